"""Lines of a MEMORY.md. Each is a message and a fact, and a note holds what else the file said."""

import sqlite3
from collections.abc import Iterable
from datetime import datetime, timedelta

from nca.memory_store.clock import from_seconds, in_zone
from nca.memory_store.knowledge.facts.records import Section, digest
from nca.memory_store.knowledge.facts.table import Facts
from nca.memory_store.knowledge.insights import CORRECTION, RETRACTION
from nca.memory_store.knowledge.provisional import line_as_fact
from nca.memory_store.records import LoggedMessage, Record
from nca.memory_store.storage.file import MemoryFile


class Note(Record):
    section: Section
    confidence: float
    accessed: int = 0
    source: str
    imported_at: datetime
    # For a struck line, when it stopped holding.
    until: datetime | None = None
    # The id of the line whose place it took.
    replaces: str | None = None
    agent: str | None = None
    owner: str | None = None


class Notes:
    def __init__(self, file: MemoryFile, facts: Facts) -> None:
        self._db = file.db
        self._zone = file.settings.zone
        self._facts = facts

    def add(self, message: LoggedMessage, note: Note) -> bool:
        """False if the message has one already."""
        times = {
            name: moment and in_zone(moment, self._zone).timestamp()
            for name, moment in (("imported_at", note.imported_at), ("until", note.until))
        }
        added = self._db.value(
            """INSERT OR IGNORE INTO notes
               VALUES (:seq, :section, :confidence, :accessed, :source, :imported_at, :until,
                       :replaces, :agent, :owner) RETURNING seq""",
            {"seq": message.seq, **note.model_dump(), **times},
        )
        return added is not None

    def unstrike(self, seqs: Iterable[int]) -> None:
        """These lines hold again."""
        with self._db.write() as sql:
            sql.executemany("UPDATE notes SET until = NULL WHERE seq = ?", zip(seqs))

    def all(self) -> dict[str, Note]:
        """By message id, in the order stored."""
        find = "SELECT id, notes.* FROM notes JOIN message_headers USING (seq) ORDER BY seq"
        return {row["id"]: self._note(row) for row in self._db.read(find)}

    def state_as_fact(self, message: LoggedMessage, note: Note, taken: set[str]) -> None:
        """Makes a line a fact, unless it is one already, and ties it to the lines of its history.

        `taken` gathers the matters of one file's lines, which hold together whatever rules say.
        """
        facts = self._facts
        if note.source == RETRACTION or facts.changes_of(message.id):
            return
        change = line_as_fact(facts, message, "user" if note.source == CORRECTION else "import")
        until = note.until and in_zone(note.until, self._zone)
        fields: dict[str, object] = {"section": note.section, "confidence": note.confidence}
        newer = self._db.value(
            "SELECT id FROM notes JOIN message_headers USING (seq) WHERE replaces = ?",
            (message.id,),
        )
        if following := facts.changes_of(newer or ""):
            fields |= {
                "matter": following[0].matter,
                "version": digest(message.id),
                "said_at": min(message.at, following[0].said_at - timedelta(seconds=1)),
                "valid_to": until if until and until > message.at else None,
            }
        elif before := facts.changes_of(note.replaces or ""):
            fields |= {"matter": before[0].matter, "valid_to": until}
        elif until or change.matter in taken:
            fields |= {"matter": digest(message.id), "valid_to": until}
        facts.add(change := change.model_copy(update=fields))
        taken.add(change.matter)

    def _note(self, row: sqlite3.Row) -> Note:
        until = None if row["until"] is None else from_seconds(row["until"]).astimezone(self._zone)
        times = {"imported_at": from_seconds(row["imported_at"]), "until": until}
        return Note(**{name: row[name] for name in Note.model_fields} | times)
