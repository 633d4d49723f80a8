"""Deleting and correcting: the message, all that came of it, and then its bytes."""

import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from nca.memory_store.errors import NotFoundError, StorageError
from nca.memory_store.forgetting import subjects
from nca.memory_store.forgetting.redaction import Redaction
from nca.memory_store.forgetting.repeats import Repeats
from nca.memory_store.knowledge.context.opening_cache import drop_opening
from nca.memory_store.knowledge.layer import Knowledge
from nca.memory_store.records import LoggedMessage, Record, checked_text, encodable
from nca.memory_store.storage.log import Log, Selection
from nca.memory_store.storage.turns import TurnRow
from nca.memory_store.storage.wiping import schedule_wipe, wipe
from nca.memory_store.workspace.workspace import Workspace


class Forgotten(Record):
    """How many memories went, and how many replies went or were redacted along with them."""

    memories: int
    redacted_replies: int = 0


@dataclass
class _Erasure:
    messages: list[LoggedMessage]
    # How many replies went or changed with them.
    replies: int
    # Every message that has a new text, to encode after the commit.
    rewritten: list[LoggedMessage]


class Forgetting:
    """Each erasure is one transaction, after which the file holds no byte of what went."""

    def __init__(self, knowledge: Knowledge, workspace: Workspace) -> None:
        self._file = knowledge.file
        self._log = knowledge.file.log
        self._search = knowledge.search
        self._intake = knowledge.intake
        self._workspace = workspace

    def about(self, subject: str, among: Log | None = None) -> list[subjects.Memory]:
        """What to forget in order to forget a subject. `among` may show only some messages."""
        return subjects.about(self._search, self._workspace.items, subject, among or self._log)

    def forget(self, ids: Iterable[str]) -> Forgotten:
        """All of them or, if one is unknown, none."""
        wanted = set(ids)
        with self._erasing(lambda: [self._log.get(id) for id in wanted]) as erasure:
            return self._delete(erasure)

    def forget_existing(self, seqs: Collection[int]) -> Forgotten:
        """Those that exist, and each conversation that this leaves empty."""
        with self._erasing(lambda: self._log.by_seq(seqs)) as erasure:
            forgotten = self._delete(erasure)
            self._drop_if_empty({message.conversation for message in erasure.messages})
        return forgotten

    def forget_conversation(self, name: str) -> Forgotten:
        stored_name = encodable(name)

        def messages() -> list[LoggedMessage]:
            said = self._log.messages(Selection(stored_name, superseded=None))
            if not (said or self._file.turns.has_conversation(stored_name)):
                raise NotFoundError(f"No conversation is named {name!r}.")
            return said

        with self._erasing(messages) as erasure:
            forgotten = self._delete(erasure)
            self._drop_if_empty([stored_name])
        return forgotten

    def forget_all(self) -> Forgotten:
        """Leaves what a new file holds, and the time. Even tombstones are a trace of the user."""
        with self.wiping():
            count = self._log.count()
            self._file.db.clear()
            self._file.tombstones.note_emptied(time.time())
        return Forgotten(memories=count)

    def edit(self, id: str, text: str) -> None:
        """The message keeps its id, date, pin and retrievals; its old text is forgotten."""
        text = checked_text(text)
        if self._log.get(id).text == text:
            self._wipe()  # it may be a repeat of an edit whose wipe was blocked
            return
        with self._erasing(lambda: [self._log.get(id)], kept=text) as erasure:
            (message,) = erasure.messages
            self._log.mark_edited(message.seq)
            self._search.attention.drop_experience(message.seq)
            erasure.rewritten += self._rewrite({message.seq: text})

    def rewrite(self, texts: Mapping[int, str]) -> None:
        """Gives messages, by `seq`, the text that an erasure left them in another copy."""
        with self.wiping():
            rewritten = self._rewrite(texts)
        self._intake.encode(rewritten)

    def redact_after(self, seq: int, forgotten: Sequence[LoggedMessage]) -> list[LoggedMessage]:
        """For an import that met forgotten messages again, and stored replies that repeat them.

        Call it in the transaction that stores them, so that no crash leaves them whole. Give what
        it returns to `finish` after the commit.
        """
        rowless = [message.model_copy(update={"seq": seq, "position": 0}) for message in forgotten]
        with self._redacting(lambda: rowless) as erasure:
            return erasure.rewritten

    def finish(self, rewritten: Sequence[LoggedMessage]) -> None:
        self._wipe()
        self._intake.encode(rewritten)

    def withdraw(self, seqs: list[int]) -> None:
        """For messages that were replaced. They stay in the log, and leave recall and facts."""
        with self._file.db.write():
            self._workspace.scratchpads.drop_lines_from(self._log.by_seq(seqs))
            self._search.index.remove(seqs)
            self._intake.withdraw(seqs)
            self._file.pending.cancel(seqs)
            self._log.set_superseded(seqs)

    def withdraw_from(self, turn: TurnRow) -> None:
        """An edit in a chat client replaces a turn and all that followed it."""
        with self._file.db.write():
            self.withdraw(self._file.turns.mark_superseded_from(turn))

    @contextmanager
    def wiping(self) -> Iterator[None]:
        """A transaction that deletes. What it deleted is wiped from the disk afterwards."""
        with self._then_wiping(), self._deleting():
            yield

    @contextmanager
    def _deleting(self) -> Iterator[None]:
        with (db := self._file.db).write():
            yield
            db.invalidate()
            schedule_wipe(db)

    @contextmanager
    def _then_wiping(self) -> Iterator[None]:
        try:
            yield
        except NotFoundError:
            # To whoever repeats an erasure whose wipe was blocked, this says that all is gone.
            self._wipe()
            raise
        self._wipe()

    def _wipe(self) -> None:
        try:
            wipe(self._file.db)
        except StorageError as error:
            raise type(error)(
                f"The change is made, but the old bytes are not wiped yet. {error} "
                "NCA wipes them when it next opens the file."
            ) from error

    @contextmanager
    def _erasing(
        self, select: Callable[[], Iterable[LoggedMessage]], *, kept: str = ""
    ) -> Iterator[_Erasure]:
        with self._then_wiping(), self._redacting(select, kept) as erasure:
            yield erasure
        self._intake.encode(erasure.rewritten)

    @contextmanager
    def _redacting(
        self, select: Callable[[], Iterable[LoggedMessage]], kept: str = ""
    ) -> Iterator[_Erasure]:
        """Redacts whatever repeats the selected messages, and leaves those to the caller.

        The slow part, judging sentences, is done before the file is locked. If it was written to
        meanwhile, only the new texts are judged under the lock.
        """
        file, items = self._file, self._workspace.items
        version = file.db.version()
        repeats = Repeats(self._search, select(), kept)
        redaction = Redaction(file, items, repeats)
        with self._deleting():
            if file.db.version() != version:
                current = Repeats(self._search, select(), kept)
                repeats = repeats if current.forgotten == repeats.forgotten else current
                redaction = Redaction(file, items, repeats)
            for key, records in redaction.turns.items():
                file.turns.set_records(key, *records)
            for key, body in redaction.workspace.items():
                items.rewrite(key, body)
            self._delete_messages(redaction.answers)
            replies = len(redaction.answers) + len(redaction.texts)
            yield _Erasure(repeats.forgotten, replies, self._rewrite(redaction.texts))

    def _delete(self, erasure: _Erasure) -> Forgotten:
        self._delete_messages(erasure.messages)
        return Forgotten(memories=len(erasure.messages), redacted_replies=erasure.replies)

    def _delete_messages(self, messages: Sequence[LoggedMessage]) -> None:
        self._file.tombstones.add_for(messages, with_ids=True)
        self._remove_derived(seqs := [message.seq for message in messages])
        self._log.delete(seqs)

    def _rewrite(self, texts: Mapping[int, str]) -> list[LoggedMessage]:
        """Gives the messages to encode after the commit."""
        self._file.tombstones.add_for(self._log.by_seq(texts), with_ids=False)
        self._remove_derived(list(texts))
        self._log.set_texts(texts)
        current = self._log.unchanged(self._log.by_seq(texts))  # the superseded stay out of recall
        self._intake.admit(current)
        return current

    def _remove_derived(self, seqs: list[int]) -> None:
        """What no trigger removes goes here, while the messages' rows still exist."""
        self._intake.withdraw(seqs)
        self._search.index.remove(seqs)
        self._file.titles.drop_quoting(seqs)

    def _drop_if_empty(self, conversations: Iterable[str]) -> None:
        """So that not even its name stays."""
        for name in conversations:
            if not self._log.has_conversation(name):
                self._file.turns.delete_conversation(name)
                self._workspace.items.drop_conversation(name)
                drop_opening(self._file.db, name)
