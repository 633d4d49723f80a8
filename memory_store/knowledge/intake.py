"""How a message becomes a trace: logged and findable by its words at once, then encoded."""

from collections.abc import Iterable, Sequence

import structlog

from nca.memory_store.errors import ConflictError, StorageError, UnavailableError
from nca.memory_store.knowledge.directives import note_directives
from nca.memory_store.knowledge.disclosures import Disclosures
from nca.memory_store.knowledge.episodes import Segmenter
from nca.memory_store.knowledge.facts.table import Facts
from nca.memory_store.knowledge.graph.causes import Causes
from nca.memory_store.knowledge.graph.names import Names
from nca.memory_store.knowledge.provisional import line_as_fact, note_provisional
from nca.memory_store.knowledge.reflex import Signs, estimate
from nca.memory_store.knowledge.stretches import Stretches, is_written_as_fact
from nca.memory_store.records import Experience, LoggedMessage, Message
from nca.memory_store.search.emotion import feeling
from nca.memory_store.search.encoder import Vectors
from nca.memory_store.search.encoding import Encoded
from nca.memory_store.search.search import Search
from nca.memory_store.storage.ids import new_id
from nca.memory_store.storage.tombstones import FORGOTTEN
from nca.memory_store.text.prose import prose
from nca.memory_store.text.topics import meaningful_words

BATCH = 256
LEASE_SECONDS = 30
TOOL_WEIGHT = 0.1

logger = structlog.get_logger()


class Intake:
    def __init__(
        self,
        search: Search,
        facts: Facts,
        names: Names,
        stretches: Stretches,
        causes: Causes,
        segmenter: Segmenter,
        disclosures: Disclosures,
    ) -> None:
        self._db = search.file.db
        self._log = search.file.log
        self._pending = search.file.pending
        self._clock = search.file.clock
        self._settings = search.file.settings
        self._encoder = search.encoder
        self._tombstones = search.file.tombstones
        self._index = search.index
        self._vectors = search.vectors
        self._attention = search.attention
        self._facts = facts
        self._names = names
        self._stretches = stretches
        self._causes = causes
        self._segmenter = segmenter
        self._disclosures = disclosures

    def remember(self, messages: Sequence[Message]) -> list[LoggedMessage]:
        """One that was forgotten is not stored again: a stand-in with `seq` 0 takes its place."""
        with self._db.write():
            appended = [self._append(message) for message in messages]
            new = [message for message, is_new in appended if is_new]
            self.admit(new)
        self.encode(new)
        return [message for message, _ in appended]

    def admit(self, messages: Sequence[LoggedMessage]) -> None:
        """Call in the transaction that logs or edits them, and call `encode` after it."""
        self._index.add_text(messages)
        self._pending.add("encode", [m.seq for m in messages], leased_for=LEASE_SECONDS)
        note_directives(self._db, [m for m in messages if m.role == "user"])
        self._stretches.queue(messages)

    def encode(self, messages: Sequence[LoggedMessage]) -> None:
        """Never raises for a failing encoder: the messages are safe, and the work stays pending."""
        self.encode_without_packing(messages)
        self._index.pack(len(messages))

    def encode_without_packing(self, messages: Sequence[LoggedMessage]) -> None:
        """For a turn that has yet to ask its model. The next `encode` packs the index."""
        for start in range(0, len(messages), BATCH):
            encoded = self._encoded(messages[start : start + BATCH])
            try:
                self._commit(encoded)
            except StorageError as error:
                logger.warning("encoding_not_stored", reason=str(error))

    def catch_up(self, limit: int = BATCH) -> int:
        """Encode what a crash or a failure left behind, and say how many were tried."""
        waiting = self._log.by_seq(self._pending.lease("encode", limit, LEASE_SECONDS))
        self.encode(waiting)
        return len(waiting)

    def mark_disclosures(self) -> None:
        """In a file from before they were marked, or one that has just been encoded anew."""
        self._disclosures.catch_up()

    def withdraw(self, seqs: Iterable[int]) -> None:
        """Call in the transaction that deletes, edits or supersedes these messages, before that."""
        seqs = list(seqs)
        self._names.remove(seqs)
        self._causes.remove(seqs)
        self._segmenter.remove(seqs)

    def _append(self, message: Message) -> tuple[LoggedMessage, bool]:
        if self._tombstones.covers_source(message):  # it has been forgotten or edited since
            return self._log.find(message) or self._stand_in(message), False
        stored, is_new = self._log.append(message)
        if stored.text != message.text:
            raise ConflictError(
                f"The id {message.id!r} already names another message in this conversation, so "
                "nothing was stored. Send a new id, or edit that memory."
            )
        return stored, is_new

    def _stand_in(self, message: Message) -> LoggedMessage:
        return LoggedMessage(
            **message.model_dump(include={"conversation", "role", "speaker"}),
            seq=0,
            id=new_id(),
            source_id=message.id,
            position=0,
            text=FORGOTTEN,
            at=self._clock(),
        )

    def _encoded(self, messages: Sequence[LoggedMessage]) -> list[Encoded]:
        try:
            return self._vectors.encode(messages)
        except Exception as error:  # an encoder may be the caller's own, and fail in any way
            if len(messages) > 1 and not isinstance(error, UnavailableError):
                return [one for message in messages for one in self._encoded([message])]
            logger.warning("encoding_failed", error=type(error).__name__)
            self._pending.fail("encode", [message.seq for message in messages])
            return []

    def _commit(self, encoded: Sequence[Encoded]) -> None:
        # If it is lost, the messages are still pending.
        with self._db.write(durable=False):
            current = {m.seq for m in self._log.unchanged(one.message for one in encoded)}
            encoded = [one for one in encoded if one.message.seq in current]
            self._vectors.add(encoded)
            self._disclosures.catch_up()
            # A model's rating, or an imported one, is worth more than a fresh reflex.
            rated = self._attention.experiences(current)
            unread = self._stretches.unread(current)
            self._names.remove(unread)
            for one in encoded:
                experience = self._annotate(one.message, one.vector, one.message.seq in unread)
                if one.message.seq not in rated:
                    self._attention.record(one.message.seq, experience)
            self._pending.finish("encode", current)

    def _annotate(self, message: LoggedMessage, vector: Vectors, is_unread: bool) -> Experience:
        """All that is understood with no chat model. Doing it again changes nothing."""
        if message.role == "tool":  # it has no feelings, and its names are not the user's people
            return Experience(weight=TOOL_WEIGHT, producer="reflex")
        names = self._names.record(message) if is_unread else []
        said = (
            note_provisional(self._facts, self._names, message, self._settings) if is_unread else 0
        )
        if is_written_as_fact(message) and self._log.is_edited(message):
            # The edit took the line's fact, and its new words are one too.
            self._facts.add(line_as_fact(self._facts, message, "user"))
        if message.role == "user":
            self._causes.record(message)
        words = len(meaningful_words(message.text))
        surprise = self._segmenter.place(message, vector, words)
        felt = feeling(message.text, vector, self._encoder)
        signs = Signs(words, len(names), said, surprise)
        return estimate(" ".join(prose(message.text)), message.role, felt, signs)
