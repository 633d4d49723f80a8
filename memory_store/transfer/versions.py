"""An imported conversation from one export to the next: its title, and which branch holds."""

from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from typing import Annotated, Any

from pydantic import Field

from nca.memory_store.clock import from_seconds, in_zone
from nca.memory_store.parts import Parts
from nca.memory_store.records import MAX_NAME_LENGTH, LoggedMessage, Message, Name, Words
from nca.memory_store.storage.database import EACH, Database, each
from nca.memory_store.storage.log import logged
from nca.memory_store.storage.tombstones import Tombstones
from nca.memory_store.transfer.lines import Line, MessageLine, OptionalDate

OPENING_MESSAGES = 2

Title = Annotated[Words, Field(max_length=MAX_NAME_LENGTH)]

_LATEST = """SELECT name, title, updated_at FROM conversation_versions
             WHERE key IN (SELECT max(key) FROM conversation_versions GROUP BY name) ORDER BY key"""


class BranchLine(Line):
    """Comes before a conversation's messages. It lists their source ids, on screen or not."""

    name: Name
    updated_at: OptionalDate = None
    shown: tuple[Words, ...]
    hidden: tuple[Words, ...]
    # By source id, a reply as format 6 stored it and as it is read now, where those differ.
    reworded: dict[Words, tuple[Words, Words]] = Field(default_factory=dict)


class ConversationLine(Line):
    """Comes after them."""

    name: Name
    title: Title | None = None
    # What its user called it here.
    renamed: Title | None = None
    updated_at: OptionalDate = None


def titles(db: Database) -> dict[str, str | None]:
    return {name: title for name, title, _ in db.read(_LATEST)}


def dump(parts: Parts) -> Iterator[ConversationLine]:
    for name, title, seconds in parts.db.read(_LATEST):
        at = None if seconds is None else from_seconds(seconds)
        yield ConversationLine(type="conversation", name=name, title=title, updated_at=at)
    for name, title in parts.file.titles.given().items():
        yield ConversationLine(type="conversation", name=name, renamed=title)


class Versions:
    """One for each import. Call its methods inside a transaction."""

    def __init__(self, parts: Parts) -> None:
        self._parts = parts
        # How many stored messages have left recall because the export no longer shows them.
        self.replaced = 0
        self._is_current: dict[str, bool] = {}
        self._changed: set[str] = set()
        self._met: Counter[str] = Counter()
        self._untitled: set[str] = set()
        self._withheld_from: set[str] = set()

    def is_outdated(self, conversation: str) -> bool:
        """Whether a newer export of it was imported before."""
        return self._is_current.get(conversation) is False

    def follow(self, line: BranchLine) -> list[LoggedMessage]:
        """Withdraw what was edited away, and return what is shown again and must be admitted."""
        self._keep_forgotten(line)
        # What was said to NCA in the same conversation is in no export.
        rows = self._parts.db.read(
            """SELECT * FROM messages WHERE conversation = ? AND source_id IS NOT NULL
               AND NOT EXISTS (SELECT 1 FROM turns WHERE message = seq OR reply = seq)""",
            (line.name,),
        )
        at, before = self._seconds(line.updated_at), self._latest(line.name)[1]
        if before is None:  # format 6 kept no versions
            dated = (row["said_at"] for row in rows if row["said_at"] < row["recorded_at"])
            before = max(dated, default=None)
        self._is_current[line.name] = at is None or before is None or at >= before
        self._met[line.name] = 0
        if not self._is_current[line.name]:
            return []
        shown, hidden = set(line.shown), set(line.hidden)
        live = {row["source_id"]: row for row in rows if not row["superseded"]}
        # Some exports leave out abandoned branches. One that only stops early abandons nothing.
        if shown - live.keys():
            hidden |= {id for id, row in live.items() if before is None or row["said_at"] <= before}
        gone = [row["seq"] for id, row in live.items() if id in hidden and id not in shown]
        back = [logged(row) for row in rows if row["superseded"] and row["source_id"] in shown]
        self._withdraw(line.name, gone)
        if back:
            self._changed.add(line.name)
            self._parts.db.read(
                f"UPDATE messages SET superseded = 0 WHERE seq IN {EACH}",
                (each(message.seq for message in back),),
            )
        return back

    def rewrite(self, old: LoggedMessage, line: MessageLine) -> LoggedMessage | None:
        """Put a newer export's words in their id's place, unless the user has edited it here."""
        db, log = self._parts.db, self._parts.log
        edited_at = db.value("SELECT edited_at FROM messages WHERE seq = ?", (old.seq,))
        if edited_at is not None or not self._is_current.get(old.conversation):
            return None
        self._withdraw(old.conversation, [old.seq])
        db.read("UPDATE messages SET source_id = NULL WHERE seq = ?", (old.seq,))
        new, _ = log.append(line)
        for position, seq in ((0, old.seq), (old.position, new.seq), (new.position, old.seq)):
            db.read("UPDATE messages SET position = ? WHERE seq = ?", (position, seq))
        return new.model_copy(update={"position": old.position})

    def meet(self, line: MessageLine, *, is_withheld: bool) -> None:
        """A title must not bring back the words of an opening that was forgotten or edited."""
        if is_withheld:
            self._withheld_from.add(line.conversation)
        if not line.superseded:
            self._met[line.conversation] += 1
            if is_withheld and self._met[line.conversation] <= OPENING_MESSAGES:
                self._untitled.add(line.conversation)

    def record(self, line: ConversationLine) -> bool:
        """Whether it told anything new."""
        db, name = self._parts.db, line.name
        if line.renamed:
            return name not in self._withheld_from and self._parts.file.titles.restore(
                name, line.renamed
            )
        opening = db.read(
            "SELECT seq FROM messages WHERE conversation = ? ORDER BY superseded, position LIMIT ?",
            (name, OPENING_MESSAGES),
        )
        title = None if name in self._untitled else line.title
        at, latest = self._seconds(line.updated_at), self._latest(name)
        is_older = at is not None and latest[1] is not None and at < latest[1]
        is_same = (title, at) == latest and name not in self._changed
        if not opening or is_older or is_same or self.is_outdated(name):
            return False
        db.read(
            "INSERT INTO conversation_versions VALUES (NULL, ?, ?, ?, ?, ?)",
            (name, title, at, opening[0]["seq"], opening[-1]["seq"]),
        )
        return True

    def _keep_forgotten(self, line: BranchLine) -> None:
        """A tombstone knows a reply by its words, and so would miss it in other words."""
        tombstones = Tombstones(self._parts.db, self._parts.settings.zone)
        reply: dict[str, Any] = {"role": "assistant", "conversation": line.name, "speaker": None}
        for id, (old, new) in line.reworded.items():
            if tombstones.cover_source(Message.model_construct(**reply, id=id, text=old)):
                again = LoggedMessage(
                    **reply,
                    seq=0,
                    id="",
                    source_id=id,
                    position=0,
                    text=new,
                    at=self._parts.clock(),
                )
                tombstones.bury([again], with_ids=False)

    def _withdraw(self, conversation: str, seqs: list[int]) -> None:
        if seqs:
            self._parts.forgetting.withdraw(seqs)
            self.replaced += len(seqs)
            self._changed.add(conversation)

    def _latest(self, name: str) -> tuple[str | None, float | None]:
        rows = self._parts.db.read(
            """SELECT title, updated_at FROM conversation_versions
               WHERE name = ? ORDER BY key DESC LIMIT 1""",
            (name,),
        )
        return (rows[0]["title"], rows[0]["updated_at"]) if rows else (None, None)

    def _seconds(self, moment: datetime | None) -> float | None:
        return in_zone(moment, self._parts.settings.zone).timestamp() if moment else None
