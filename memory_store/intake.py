"""How a message becomes a trace: logged and findable by its words at once, then encoded."""

from collections.abc import Sequence

import structlog

from nca.memory_store.clock import Clock
from nca.memory_store.errors import ConflictError, StorageError, UnavailableError
from nca.memory_store.knowledge.annotation import Reader
from nca.memory_store.knowledge.context.disclosures import Disclosures
from nca.memory_store.knowledge.stretches import Stretches
from nca.memory_store.records import LoggedMessage, Message
from nca.memory_store.search.attention import Attention
from nca.memory_store.search.index import Encoded, SearchIndex
from nca.memory_store.settings import MemorySettings
from nca.memory_store.storage.database import Database
from nca.memory_store.storage.log import Log, new_id
from nca.memory_store.storage.pending import PendingWork
from nca.memory_store.storage.tombstones import FORGOTTEN, Tombstones
from nca.memory_store.workspace.directives import note_directives

BATCH = 256
LEASE_SECONDS = 30

logger = structlog.get_logger()


class Intake:
    def __init__(
        self,
        db: Database,
        log: Log,
        work: PendingWork,
        attention: Attention,
        index: SearchIndex,
        reader: Reader,
        disclosures: Disclosures,
        stretches: Stretches,
        settings: MemorySettings,
        clock: Clock,
    ) -> None:
        self._db = db
        self._log = log
        self._work = work
        self._attention = attention
        self._index = index
        self._reader = reader
        self._disclosures = disclosures
        self._stretches = stretches
        self._settings = settings
        self._clock = clock

    def remember(self, messages: Sequence[Message]) -> list[LoggedMessage]:
        """One that was forgotten is not stored again: a stand-in with `seq` 0 takes its place."""
        with self._db.write():
            tombstones = Tombstones(self._db, self._settings.zone)
            appended = [self._append(message, tombstones) for message in messages]
            new = [message for message, is_new in appended if is_new]
            self.admit(new)
        self.encode(new)
        return [message for message, _ in appended]

    def admit(self, messages: Sequence[LoggedMessage]) -> None:
        """Call in the transaction that logs or edits them, and call `encode` after it."""
        self._index.add_text(messages)
        self._work.add("encode", [m.seq for m in messages], leased_for=LEASE_SECONDS)
        note_directives(self._db, [m for m in messages if m.role == "user"])
        self._stretches.owe(messages)

    def encode(self, messages: Sequence[LoggedMessage]) -> None:
        """Never raises for a failing encoder: the messages are safe, and the work stays owed."""
        for start in range(0, len(messages), BATCH):
            encoded = self._encoded(messages[start : start + BATCH])
            try:
                self._commit(encoded)
            except StorageError as error:
                logger.warning("encoding_not_stored", reason=str(error))

    def catch_up(self, limit: int = BATCH) -> int:
        """Encode what a crash or a failure left behind, and say how many were tried."""
        owed = self._log.by_seq(self._work.lease("encode", limit, LEASE_SECONDS))
        self.encode(owed)
        return len(owed)

    def _append(self, message: Message, tombstones: Tombstones) -> tuple[LoggedMessage, bool]:
        if tombstones.cover_source(message):  # it has been forgotten or edited since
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
            return self._index.encode(messages)
        except Exception as error:  # an encoder may be the caller's own, and fail in any way
            if len(messages) > 1 and not isinstance(error, UnavailableError):
                return [one for message in messages for one in self._encoded([message])]
            logger.warning("encoding_failed", error=type(error).__name__)
            self._work.fail("encode", [message.seq for message in messages])
            return []

    def _commit(self, encoded: Sequence[Encoded]) -> None:
        with self._db.write():
            current = {m.seq for m in self._log.unchanged(one.message for one in encoded)}
            encoded = [one for one in encoded if one.message.seq in current]
            self._index.add_vectors(encoded)
            self._disclosures.catch_up()
            # A model's rating, or an imported one, is worth more than a fresh reflex.
            rated = self._attention.experiences(current)
            for one, experience in zip(encoded, self._reader.read(encoded), strict=True):
                if one.message.seq not in rated:
                    self._attention.record(one.message.seq, experience)
            self._work.finish("encode", current)
