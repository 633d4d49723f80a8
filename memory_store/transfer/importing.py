"""Streams a file into a memory, in transactions of many records, and accounts for each one."""

import os
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from io import TextIOBase
from pathlib import Path
from typing import IO

from pydantic import ValidationError

from nca.memory_store.errors import ConflictError, InvalidInputError, NcaError, explain
from nca.memory_store.forgetting.erasure import Forgetting
from nca.memory_store.knowledge.layer import Knowledge
from nca.memory_store.records import LoggedMessage, Record, encodable
from nca.memory_store.transfer.file_reader import FileReader
from nca.memory_store.transfer.parsing.results import Broken, Found, Skipped
from nca.memory_store.transfer.past_imports import ImportRecorder
from nca.memory_store.transfer.records.base import ExportRecord, Restored
from nca.memory_store.transfer.records.log import MessageRecord
from nca.memory_store.transfer.records.memory_md import EntryRecord
from nca.memory_store.transfer.records.registry import Records
from nca.memory_store.workspace.workspace import Workspace

BATCH_RECORDS = 256
# Keeps a transaction short when messages are long, since other writers wait for it.
BATCH_CHARACTERS = 256 * 1024
MAX_PROBLEMS = 50
BROKEN = "broken"

Importable = str | os.PathLike[str] | IO[bytes]
# Told how much of the file is done, from 0 to 1, and how many messages have been met.
Progress = Callable[[float, int], object]


class ImportReport(Record):
    """Each of the file's `total` messages is `stored`, `known` or `skipped`.

    A broken record counts as one skipped message, since what it held is not known.
    """

    # What `forget_import` takes to undo it.
    id: str
    format: str
    total: int
    stored: int
    known: int
    skipped: dict[str, int]
    # Records that are not messages, such as facts and empty conversations, by reason.
    skipped_records: dict[str, int]
    # Messages of earlier imports that this export shows to have been edited away.
    replaced: int
    # Facts whose lines were deleted from a MEMORY.md.
    removed: int = 0
    # False if a record was broken or the file was not read to its end.
    complete: bool
    # The first few broken records, each named by its place in the file.
    problems: tuple[str, ...]
    # Likewise for sound records that were skipped against what one would expect.
    warnings: tuple[str, ...]
    # Stored messages that only their words can find as yet, because the encoder failed.
    pending: int

    @property
    def broken(self) -> int:
        return self.skipped.get(BROKEN, 0)


class IncompleteImportError(InvalidInputError):
    """The file breaks off or is damaged. `report` tells what was stored before that."""

    report: ImportReport


def import_file(
    knowledge: Knowledge,
    workspace: Workspace,
    file: Importable,
    progress: Progress | None = None,
    name: str | None = None,
    mem0_user: str | None = None,
) -> ImportReport:
    """If this raises partway, what was stored stays, and importing again adds only the rest."""
    with _opened(file) as (own_name, stream):
        reader = FileReader(encodable(name or own_name), stream, mem0_user)
        return _Import(knowledge, workspace, reader, progress).run()


class _Import:
    def __init__(
        self,
        knowledge: Knowledge,
        workspace: Workspace,
        reader: FileReader,
        progress: Progress | None,
    ) -> None:
        self._file = file = knowledge.file
        self._intake = knowledge.intake
        self._forgetting = Forgetting(knowledge, workspace)
        self._reader = reader
        self._progress = progress or (lambda *_: None)
        self._records = Records(knowledge, workspace)
        self._recorder = ImportRecorder(file)
        self._messages: Counter[Restored] = Counter()
        self._skipped: Counter[str] = Counter()
        self._skipped_records: Counter[str] = Counter()
        self._problems: list[str] = []
        self._warnings: list[str] = []
        self._cut: str | None = None
        self._has_read = self._added = False
        self._newest_before = file.log.newest_seq()
        self._emptied_at = file.tombstones.emptied_at()

    def run(self) -> ImportReport:
        try:
            for batch in self._batches():
                self._store(batch)
                self._progress(self._reader.fraction, self._messages.total())
            self._check_whole()
        except NcaError as error:
            if not self._added or self._recorder.was_undone:
                raise
            raise self._partway(error) from None
        finally:
            if met := self._records.log.met_forgotten:
                # In a file of any order, a reply may have come a batch before its message.
                redact = self._forgetting.redact_after
                self._forgetting.finish(redact(self._newest_before, met) if self._added else ())
        if not self._has_read:
            self._store([])  # so that the report's id names an import
        self._progress(1.0, self._messages.total())
        return self._report(complete=not self._problems)

    def _check_whole(self) -> None:
        name = self._reader.name
        if self._cut:
            raise InvalidInputError(f"{self._cut} Get a whole copy and import that.")
        if self._problems and not self._has_read:
            raise InvalidInputError(f"Nothing in {name} can be imported. {self._problems[0]}")
        if self._reader.format is None:
            raise InvalidInputError(f"{name} holds no messages.")

    def _partway(self, error: NcaError) -> NcaError:
        report = self._report(complete=False)
        error.args = (
            f"{error} Messages stored before this, and kept: {report.stored:,}. "
            f"The import's id, to undo it, is {report.id}.",
        )
        if type(error) is InvalidInputError:
            error = IncompleteImportError(*error.args)
            error.report = report
        return error

    def _report(self, *, complete: bool) -> ImportReport:
        stored, known = self._messages[Restored.STORED], self._messages[Restored.KNOWN]
        return ImportReport(
            id=self._recorder.id,
            format=self._format,
            total=stored + known + self._skipped.total(),
            stored=stored,
            known=known,
            skipped=dict(self._skipped.most_common()),
            skipped_records=dict(self._skipped_records.most_common()),
            replaced=self._records.conversations.replaced,
            removed=self._records.memory_md.removed,
            complete=complete,
            problems=tuple(self._problems),
            warnings=(*self._encoding_warnings(), *self._warnings)[:MAX_PROBLEMS],
            pending=self._file.pending.count("encode", after_seq=self._newest_before),
        )

    def _encoding_warnings(self) -> list[str]:
        return [
            _remark(name, f"read as {encoding}. If letters look wrong, undo this and save as UTF-8")
            for name, encoding in self._reader.guessed_encodings.items()
        ]

    @property
    def _format(self) -> str:
        assert self._reader.format, "a record was read, so its format is known"
        return self._reader.format

    def _batches(self) -> Iterator[list[tuple[str, ExportRecord]]]:
        """Valid records with their places. The rest are counted on the way."""
        batch: list[tuple[str, ExportRecord]] = []
        characters = 0
        for result in self._reader:
            checked = self._validated(result) if isinstance(result, Found) else result
            if not isinstance(checked, ExportRecord):
                self._skip(checked)
                continue
            batch.append((result.place, checked))
            characters += (
                len(checked.text) if isinstance(checked, MessageRecord | EntryRecord) else 0
            )
            if len(batch) >= BATCH_RECORDS or characters >= BATCH_CHARACTERS:
                yield batch
                batch, characters = [], 0
        if batch:
            yield batch

    def _validated(self, found: Found) -> ExportRecord | Broken:
        kinds = self._records.kinds
        if not (kind := kinds.get(str(found.fields["type"]))):
            return Broken(found.place, f"its `type` is not one of {', '.join(kinds)}")
        try:
            return kind.shape.model_validate(found.fields)
        except ValidationError as error:
            return Broken(found.place, explain(error))

    def _store(self, batch: list[tuple[str, ExportRecord]]) -> None:
        with self._file.db.write():
            if self._file.tombstones.emptied_at() != self._emptied_at:
                raise ConflictError("The import was stopped, because everything was forgotten.")
            before = self._file.log.newest_seq()
            with self._recorder.recording(self._format):
                outcomes = [self._records.restore(record) for _, record in batch]
                new = self._records.admit()
            new += self._redact(new, before)
            met = sum(isinstance(record, MessageRecord | EntryRecord) for _, record in batch)
            self._recorder.advance(self._reader.fraction, self._messages.total() + met)
        self._has_read = True
        self._added |= Restored.STORED in outcomes
        for (place, record), outcome in zip(batch, outcomes, strict=True):
            if is_message := isinstance(record, MessageRecord | EntryRecord):
                self._messages[outcome] += 1
            if outcome not in (Restored.STORED, Restored.KNOWN):
                self._skip(Skipped(place, outcome.value, outcome is Restored.CONFLICT, is_message))
        self._intake.encode(new)

    def _redact(self, new: list[LoggedMessage], after: int) -> list[LoggedMessage]:
        """Along with each batch, since an import that is killed never comes to its end."""
        replied_in = {message.conversation for message in new if message.role != "user"}
        met = [one for one in self._records.log.met_forgotten if one.conversation in replied_in]
        return self._forgetting.redact_after(after, met) if met else []

    def _skip(self, result: Skipped | Broken) -> None:
        if isinstance(result, Broken):
            self._skipped[BROKEN] += 1
            _note(self._problems, result.place, result.problem)
            if result.is_cut and not self._cut:
                self._cut = _remark(result.place, result.problem)
        else:
            (self._skipped if result.is_message else self._skipped_records)[result.reason] += 1
            if result.surprising:
                _note(self._warnings, result.place, result.reason)


def _note(notes: list[str], place: str, remark: str) -> None:
    if len(notes) < MAX_PROBLEMS:
        notes.append(_remark(place, remark))


def _remark(place: str, remark: str) -> str:
    return encodable(f"{place}: {remark.rstrip('.')}.")


@contextmanager
def _opened(file: Importable) -> Iterator[tuple[str, IO[bytes]]]:
    if not isinstance(file, str | os.PathLike):
        if isinstance(file, TextIOBase):
            raise InvalidInputError("Open the file in binary mode: its encoding is detected.")
        yield "the file", file
        return
    path = Path(file).expanduser()
    try:
        with path.open("rb") as stream:
            yield path.name, stream
    except OSError as error:
        raise InvalidInputError(f"Cannot read {path}: {error.strerror or error}.") from error
