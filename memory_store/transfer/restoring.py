"""Puts an export's records into a store, each at most once."""

import hashlib
import json
from collections import Counter
from datetime import datetime
from enum import Enum

from nca.memory_store.clock import in_zone
from nca.memory_store.errors import ConflictError
from nca.memory_store.parts import Parts
from nca.memory_store.records import LoggedMessage
from nca.memory_store.storage.database import EACH, each
from nca.memory_store.storage.log import spelled
from nca.memory_store.storage.tombstones import Tombstones
from nca.memory_store.transfer.lines import MessageLine, TombstoneKeysLine, TombstoneLine, TurnLine
from nca.memory_store.transfer.versions import BranchLine, ConversationLine, Versions


class Outcome(Enum):
    """The value of one that skips a record is the reason that the user reads."""

    STORED = "stored"
    KNOWN = "known"
    FORGOTTEN = "forgotten earlier"
    CONFLICT = "its id already names other text"
    OUTDATED = "not in a newer export that was imported earlier"
    MALFORMED = "it does not have the fields of its kind"
    ORPHAN = "its message is not in this memory"


class Restorer:
    """One for each import. Call its methods inside a transaction, between `begin` and `admit`."""

    def __init__(self, parts: Parts) -> None:
        self.parts = parts
        self._repeats: Counter[bytes] = Counter()
        self.new: list[LoggedMessage] = []
        # The MEMORY.md that is being read, and how many lines were deleted from it.
        self.memory_md: object = None
        self.removed = 0
        self.met_forgotten: list[LoggedMessage] = []
        self.versions = Versions(parts)
        self.now = parts.clock()
        self._emptied_at = parts.file.tombstones.emptied_at()
        self.begin()

    def begin(self) -> None:
        """Another process may have forgotten something since the last transaction."""
        if self.parts.file.tombstones.emptied_at() != self._emptied_at:
            raise ConflictError("The import was stopped, because everything was forgotten.")
        self.tombstones = Tombstones(self.parts.db, self.parts.settings.zone)

    def admit(self) -> list[LoggedMessage]:
        """Make the new messages findable, and return them to be encoded after the commit."""
        # A later record of the same file may have replaced some already.
        new, self.new = self.parts.log.unchanged(self.new), []
        self.parts.intake.admit(new)
        return new

    def message(self, line: MessageLine) -> Outcome:
        log = self.parts.log
        named = line if line.id or line.memory_id else self._with_derived_id(line)
        known = log.find(named, line.memory_id)
        is_same = known is not None and known.text.split() == line.text.split()
        is_withheld = not is_same and self.tombstones.cover_imported(line, line.memory_id)
        self.versions.meet(line, is_withheld=is_withheld)
        if is_same or (known and is_withheld):  # the latter in its edited or redacted form
            return Outcome.KNOWN
        if is_withheld:
            self.met_forgotten.append(self._unstored(line))
            return Outcome.FORGOTTEN
        if self.versions.is_outdated(line.conversation):
            return Outcome.OUTDATED
        if known:
            if not (rewritten := self.versions.rewrite(known, line)):
                return Outcome.CONFLICT
            self.new.append(rewritten)
            return Outcome.STORED
        message, _ = log.append(named, line.memory_id)
        if line.memory_id:
            message = self._restore_history(message, line)
        if not line.superseded:
            self.new.append(message)
        return Outcome.STORED

    def branch(self, line: BranchLine) -> Outcome:
        self.new += self.versions.follow(line)
        return Outcome.KNOWN

    def conversation(self, line: ConversationLine) -> Outcome:
        return Outcome.STORED if self.versions.record(line) else Outcome.KNOWN

    def turn(self, line: TurnLine) -> Outcome:
        db = self.parts.db
        find = "SELECT key FROM turns WHERE id = ? AND conversation = ?"
        if db.value(find, (line.id, line.conversation)):
            return Outcome.KNOWN
        message, reply = (
            db.value("SELECT seq FROM messages WHERE id = ?", (id,))
            for id in (line.message, line.reply)
        )
        if (line.message and not message) or (line.reply and not reply):
            return Outcome.ORPHAN
        parent = db.value(find, (line.parent, line.conversation))
        records = [
            None if r is None else json.dumps(r) for r in (line.inspection, line.deliberation)
        ]
        with db.write() as sql:
            key = sql.execute(
                """INSERT INTO turns (id, conversation, number, state, parent, message, reply,
                                      inspection, deliberation)
                   VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)""",
                (
                    line.id,
                    line.conversation,
                    line.number,
                    line.state,
                    parent,
                    message,
                    reply,
                    *records,
                ),
            ).lastrowid
            sql.execute(
                f"INSERT INTO turn_sources SELECT ?, seq FROM messages WHERE id IN {EACH}",
                (key, each(line.sources)),
            )
        return Outcome.STORED

    def tombstone_keys(self, line: TombstoneKeysLine) -> Outcome:
        self.tombstones.learn(line.keys)
        return Outcome.KNOWN

    def tombstone(self, line: TombstoneLine) -> Outcome:
        return Outcome.STORED if self.tombstones.add(line.digest) else Outcome.KNOWN

    def _with_derived_id(self, line: MessageLine) -> MessageLine:
        """The same in every import of the file. A repeated "ok" is told apart by its number."""
        content = [line.conversation, line.role, line.speaker, self._seconds(line.at), line.text]
        digest = hashlib.sha256(json.dumps(content).encode()).digest()[:10]
        self._repeats[digest] += 1
        return line.model_copy(update={"id": f"import:{spelled(digest)}:{self._repeats[digest]}"})

    def _restore_history(self, message: LoggedMessage, line: MessageLine) -> LoggedMessage:
        position = max(message.position, line.position)
        times = (self._seconds(line.recorded_at), self._seconds(line.edited_at))
        with self.parts.db.write() as sql:
            sql.execute(
                """UPDATE messages SET recorded_at = coalesce(?, recorded_at), edited_at = ?,
                                       position = ?, pinned = ?, superseded = ? WHERE seq = ?""",
                (*times, position, line.pinned, line.superseded, message.seq),
            )
            sql.executemany(
                "INSERT OR IGNORE INTO retrievals VALUES (?, ?, ?)",
                [(message.seq, r.day.isoformat(), self._seconds(r.at)) for r in line.retrievals],
            )
        if line.experience:
            self.parts.attention.record(message.seq, line.experience)
        return message.model_copy(update={"position": position})

    def _unstored(self, line: MessageLine) -> LoggedMessage:
        return LoggedMessage(
            **line.model_dump(include={"conversation", "role", "speaker", "text"}),
            seq=0,
            id=line.memory_id or "",
            source_id=line.id,
            position=0,
            at=self.parts.clock(),
        )

    def _seconds(self, moment: datetime | None) -> float | None:
        return in_zone(moment, self.parts.settings.zone).timestamp() if moment else None
