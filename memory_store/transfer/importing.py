"""Streams a file into a memory, in transactions of many records, and accounts for each one."""

import os
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from io import TextIOBase
from pathlib import Path
from typing import IO

from pydantic import ValidationError

from nca.memory_store.errors import InvalidInputError, NcaError, explain
from nca.memory_store.forgetting.erasure import redact_imported
from nca.memory_store.parts import Parts
from nca.memory_store.records import Record, encodable
from nca.memory_store.transfer.formats.detection import Reading
from nca.memory_store.transfer.formats.entries import Broken, Found, Skipped
from nca.memory_store.transfer.kinds import KINDS
from nca.memory_store.transfer.lines import EntryLine, Line, MessageLine
from nca.memory_store.transfer.restoring import EmptiedError, Outcome, Restorer

BATCH_RECORDS = 256
# Keeps a transaction short when messages are long, since other writers wait for it.
BATCH_CHARACTERS = 256 * 1024
MAX_PROBLEMS = 50
BROKEN = "broken"

Importable = str | os.PathLike[str] | IO[bytes]
# Told how much of the file is done, from 0 to 1, and how many messages have been met.
Progress = Callable[[float, int], object]


class ImportReport(Record):
    """`stored` and `known` count messages; `skipped` counts by reason, broken records included."""

    stored: int
    known: int
    skipped: dict[str, int]
    # The first few broken records, each named by its place in the file.
    problems: tuple[str, ...]
    # Likewise for sound records that were skipped against what one would expect.
    warnings: tuple[str, ...]
    # Stored messages that only their words can find as yet, because the encoder failed.
    pending: int

    @property
    def broken(self) -> int:
        return self.skipped.get(BROKEN, 0)


def import_file(parts: Parts, file: Importable, progress: Progress | None = None) -> ImportReport:
    """If this raises partway, what was stored stays, and importing again adds only the rest."""
    with _opened(file) as (name, stream):
        return _Import(parts, Reading(name, stream), progress).run()


class _Import:
    def __init__(self, parts: Parts, reading: Reading, progress: Progress | None) -> None:
        self._parts = parts
        self._reading = reading
        self._progress = progress or (lambda *_: None)
        self._restorer = Restorer(parts)
        self._messages: Counter[Outcome] = Counter()
        self._skipped: Counter[str] = Counter()
        self._problems: list[str] = []
        self._warnings: list[str] = []
        self._added = False
        self._newest_before = parts.db.value("SELECT coalesce(max(seq), 0) FROM messages")

    def run(self) -> ImportReport:
        try:
            for batch in self._batches():
                self._store(batch)
                self._progress(self._reading.fraction, self._messages.total())
        except EmptiedError:
            raise
        except NcaError as error:
            if stored := self._messages[Outcome.STORED]:
                error.args = (f"{error} Messages stored before this, and kept: {stored:,}.",)
            raise
        finally:
            if self._added and self._restorer.met_forgotten:
                redact_imported(self._parts, self._restorer.met_forgotten, self._newest_before)
        self._progress(1.0, self._messages.total())
        return ImportReport(
            stored=self._messages[Outcome.STORED],
            known=self._messages[Outcome.KNOWN],
            skipped=dict(self._skipped.most_common()),
            problems=tuple(self._problems),
            warnings=tuple(self._warnings),
            pending=self._parts.db.value(
                "SELECT count(*) FROM work WHERE kind = 'encode' AND seq > ?",
                (self._newest_before,),
            ),
        )

    def _batches(self) -> Iterator[list[tuple[str, Line]]]:
        """Valid records with their places. The rest are counted on the way."""
        batch: list[tuple[str, Line]] = []
        characters = 0
        for entry in self._reading:
            checked = _validated(entry) if isinstance(entry, Found) else entry
            if not isinstance(checked, Line):
                self._skip(checked)
                continue
            batch.append((entry.place, checked))
            characters += len(checked.text) if isinstance(checked, MessageLine | EntryLine) else 0
            if len(batch) >= BATCH_RECORDS or characters >= BATCH_CHARACTERS:
                yield batch
                batch, characters = [], 0
        if batch:
            yield batch

    def _store(self, batch: list[tuple[str, Line]]) -> None:
        with self._parts.db.write():
            self._restorer.begin()
            outcomes = [KINDS[line.type].restore(self._restorer, line) for _, line in batch]
            new = self._restorer.admit()
        self._added |= Outcome.STORED in outcomes
        for (place, line), outcome in zip(batch, outcomes, strict=True):
            if isinstance(line, MessageLine | EntryLine):
                self._messages[outcome] += 1
            if outcome not in (Outcome.STORED, Outcome.KNOWN):
                self._skip(Skipped(place, outcome.value, surprising=outcome is Outcome.CONFLICT))
        self._parts.intake.encode(new)

    def _skip(self, entry: Skipped | Broken) -> None:
        if isinstance(entry, Broken):
            self._skipped[BROKEN] += 1
            _note(self._problems, entry.place, entry.problem)
        else:
            self._skipped[entry.reason] += 1
            if entry.surprising:
                _note(self._warnings, entry.place, entry.reason)


def _note(notes: list[str], place: str, remark: str) -> None:
    if len(notes) < MAX_PROBLEMS:
        notes.append(encodable(f"{place}: {remark.rstrip('.')}."))


def _validated(found: Found) -> Line | Broken:
    if not (kind := KINDS.get(str(found.fields["type"]))):
        return Broken(found.place, f"its `type` is not one of {', '.join(KINDS)}")
    try:
        return kind.line.model_validate(found.fields)
    except ValidationError as error:
        return Broken(found.place, explain(error))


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
