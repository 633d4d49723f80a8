"""Messages, turns and tombstones: what was said, and what must not come back."""

import hashlib
import json
from collections import Counter
from collections.abc import Iterator
from datetime import date
from typing import Annotated, Literal

from pydantic import Field

from nca.memory_store.clock import in_zone
from nca.memory_store.records import (
    Experience,
    LoggedMessage,
    Message,
    Name,
    Record,
)
from nca.memory_store.search.search import Search
from nca.memory_store.storage.ids import as_letters
from nca.memory_store.storage.tombstones import DIGEST_BYTES, KEY_BYTES, MAX_KEYS
from nca.memory_store.storage.turns import PortableTurn
from nca.memory_store.transfer.records.base import (
    Count,
    Date,
    ExportRecord,
    JsonObject,
    OptionalDate,
    Restored,
)
from nca.memory_store.transfer.records.conversations import ConversationTransfer

PAGE = 200


class Retrieval(Record):
    day: date
    at: Date


class MessageRecord(Message, ExportRecord):
    """`id` is the caller's own, as in `POST /v1/memories`; `memory_id` is ours."""

    type: str = "message"
    at: OptionalDate = None
    memory_id: Name | None = None
    position: Count = 0
    recorded_at: OptionalDate = None
    edited_at: OptionalDate = None
    pinned: bool = False
    superseded: bool = False
    experience: Experience | None = None
    retrievals: tuple[Retrieval, ...] = ()


class TurnRecord(ExportRecord):
    """`message`, `reply` and `sources` are memory ids, and `parent` is a turn's id."""

    type: str = "turn"
    id: Name
    conversation: Name
    number: Count
    state: Literal["open", "done", "failed", "superseded"]
    parent: Name | None = None
    message: Name | None = None
    reply: Name | None = None
    sources: tuple[Name, ...] = ()
    inspection: JsonObject | None = None
    deliberation: JsonObject | None = None


class TombstoneKeysRecord(ExportRecord):
    type: str = "tombstone_keys"
    keys: tuple[Annotated[bytes, Field(min_length=KEY_BYTES, max_length=KEY_BYTES)], ...] = Field(
        min_length=1, max_length=MAX_KEYS
    )


class TombstoneRecord(ExportRecord):
    type: str = "tombstone"
    digest: bytes = Field(min_length=DIGEST_BYTES, max_length=DIGEST_BYTES)


class LogTransfer:
    """New messages are added to `to_admit`."""

    def __init__(
        self, search: Search, conversations: ConversationTransfer, to_admit: list[LoggedMessage]
    ) -> None:
        # Messages that were left out because they had been forgotten.
        self.met_forgotten: list[LoggedMessage] = []
        self._file = search.file
        self._attention = search.attention
        self._conversations = conversations
        self._to_admit = to_admit
        self._repeats: Counter[bytes] = Counter()

    def dump_messages(self) -> Iterator[MessageRecord]:
        """A page at a time, so that no writer waits for a download."""
        last = 0
        while True:
            with self._file.db.snapshot():
                if not (entries := self._file.log.entries_after(last, PAGE)):
                    return
                seqs = [entry.message.seq for entry in entries]
                experiences = self._attention.experiences(seqs)
                retrievals = self._attention.retrievals(seqs)
            last = seqs[-1]
            for said, recorded_at, edited_at, pinned, superseded in entries:
                used = retrievals.get(said.seq, {})
                # Not validated again: a stored message must leave whatever the limits are today.
                yield MessageRecord.model_construct(
                    text=said.text,
                    id=said.source_id,
                    role=said.role,
                    speaker=said.speaker,
                    at=said.at,
                    conversation=said.conversation,
                    metadata=said.metadata,
                    memory_id=said.id,
                    position=said.position,
                    recorded_at=recorded_at,
                    edited_at=edited_at,
                    pinned=pinned,
                    superseded=superseded,
                    experience=experiences.get(said.seq),
                    retrievals=tuple(Retrieval(day=day, at=at) for day, at in used.items()),
                )

    def restore_message(self, record: MessageRecord) -> Restored:
        log, tombstones = self._file.log, self._file.tombstones
        named = record if record.id or record.memory_id else self._with_derived_id(record)
        known = log.find(named, record.memory_id)
        is_same = known is not None and known.text.split() == record.text.split()
        is_withheld = not is_same and tombstones.covers_imported(record, record.memory_id)
        self._conversations.count_message(
            record.conversation, superseded=record.superseded, is_withheld=is_withheld
        )
        if is_same or (known and is_withheld):  # the latter in its edited or redacted form
            return Restored.KNOWN
        if is_withheld:
            self.met_forgotten.append(self._unstored(record))
            return Restored.FORGOTTEN
        if self._conversations.is_outdated(record.conversation):
            return Restored.OUTDATED
        if known:
            if not (rewritten := self._conversations.rewrite(known, record)):
                return Restored.CONFLICT
            self._to_admit.append(rewritten)
            return Restored.STORED
        message, _ = log.append(named, record.memory_id)
        if record.memory_id:
            message = self._restore_history(message, record)
        if not record.superseded:
            self._to_admit.append(message)
        return Restored.STORED

    def dump_turns(self) -> Iterator[TurnRecord]:
        return (TurnRecord.model_construct(**turn._asdict()) for turn in self._file.turns.dump())

    def restore_turn(self, record: TurnRecord) -> Restored:
        turns = self._file.turns
        if turns.with_id(record.id, record.conversation):
            return Restored.KNOWN
        is_stored = turns.restore(PortableTurn(**record.model_dump(exclude={"type"})))
        return Restored.STORED if is_stored else Restored.ORPHAN

    def dump_tombstone_keys(self) -> Iterator[TombstoneKeysRecord]:
        if not self._file.tombstones.is_empty:
            yield TombstoneKeysRecord(keys=tuple(self._file.tombstones.keys()))

    def restore_tombstone_keys(self, record: TombstoneKeysRecord) -> Restored:
        self._file.tombstones.learn(record.keys)
        return Restored.KNOWN

    def dump_tombstones(self) -> Iterator[TombstoneRecord]:
        return (TombstoneRecord(digest=digest) for digest in self._file.tombstones.digests())

    def restore_tombstone(self, record: TombstoneRecord) -> Restored:
        return Restored.STORED if self._file.tombstones.add(record.digest) else Restored.KNOWN

    def _with_derived_id(self, record: MessageRecord) -> MessageRecord:
        """The same in every import of the file. A repeated "ok" is told apart by its number."""
        at = record.at and in_zone(record.at, self._file.settings.zone).timestamp()
        content = [record.conversation, record.role, record.speaker, at, record.text]
        digest = hashlib.sha256(json.dumps(content).encode()).digest()[:10]
        self._repeats[digest] += 1
        return record.model_copy(
            update={"id": f"import:{as_letters(digest)}:{self._repeats[digest]}"}
        )

    def _restore_history(self, message: LoggedMessage, record: MessageRecord) -> LoggedMessage:
        position = max(message.position, record.position)
        self._file.log.restore_history(
            message.seq,
            position=position,
            recorded_at=record.recorded_at,
            edited_at=record.edited_at,
            pinned=record.pinned,
            superseded=record.superseded,
        )
        used = {retrieval.day: retrieval.at for retrieval in record.retrievals}
        self._attention.restore_retrievals(message.seq, used)
        if record.experience:
            self._attention.record(message.seq, record.experience)
        return message.model_copy(update={"position": position})

    def _unstored(self, record: MessageRecord) -> LoggedMessage:
        return LoggedMessage(
            **record.model_dump(include={"conversation", "role", "speaker", "text"}),
            seq=0,
            id=record.memory_id or "",
            source_id=record.id,
            position=0,
            at=self._file.clock(),
        )
