"""Lines of a MEMORY.md. Each is a message and a fact, and a note holds what else the file said."""

from datetime import datetime, timedelta
from typing import TYPE_CHECKING

from nca.memory_store.clock import from_seconds, in_zone
from nca.memory_store.knowledge.facts.provisional import line_as_fact
from nca.memory_store.knowledge.facts.records import Section, digest
from nca.memory_store.knowledge.sleep.insights import CORRECTION, RETRACTION
from nca.memory_store.records import LoggedMessage, Record

if TYPE_CHECKING:
    from nca.memory_store.parts import Parts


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


def add_note(parts: "Parts", message: LoggedMessage, note: Note) -> bool:
    """False if the message has one already."""
    times = {
        name: moment and in_zone(moment, parts.settings.zone).timestamp()
        for name, moment in (("imported_at", note.imported_at), ("until", note.until))
    }
    added = parts.db.value(
        """INSERT OR IGNORE INTO notes
           VALUES (:seq, :section, :confidence, :accessed, :source, :imported_at, :until,
                   :replaces, :agent, :owner) RETURNING seq""",
        {"seq": message.seq, **note.model_dump(), **times},
    )
    return added is not None


def all_notes(parts: "Parts") -> dict[str, Note]:
    """By message id, in the order stored."""
    zone = parts.settings.zone
    rows = parts.db.read("SELECT id, notes.* FROM notes JOIN messages USING (seq) ORDER BY seq")
    return {
        row["id"]: Note(
            **{name: row[name] for name in Note.model_fields}
            | {"imported_at": from_seconds(row["imported_at"])}
            | {
                "until": None
                if row["until"] is None
                else from_seconds(row["until"]).astimezone(zone)
            }
        )
        for row in rows
    }


def state_note(parts: "Parts", message: LoggedMessage, note: Note, taken: set[str]) -> None:
    """Makes a line a fact, unless it is one already, and ties it to the lines of its history.

    `taken` gathers the matters of one file's lines, which hold together whatever rules say.
    """
    if note.source == RETRACTION or parts.facts.changes_of(message.id):
        return
    is_users = note.source == CORRECTION
    change = line_as_fact(parts.facts, message, "user" if is_users else "import")
    until = note.until and in_zone(note.until, parts.settings.zone)
    fields: dict[str, object] = {"section": note.section, "confidence": note.confidence}
    newer = parts.db.value(
        "SELECT id FROM notes JOIN messages USING (seq) WHERE replaces = ?", (message.id,)
    )
    if following := parts.facts.changes_of(newer or ""):
        said_at = min(message.at, following[0].said_at - timedelta(seconds=1))
        fields |= {"matter": following[0].matter, "said_at": said_at, "version": digest(message.id)}
        fields |= {"valid_to": until if until and until > message.at else None}
    elif before := parts.facts.changes_of(note.replaces or ""):
        fields |= {"matter": before[0].matter, "valid_to": until}
    elif until or change.matter in taken:
        fields |= {"matter": digest(message.id), "valid_to": until}
    parts.facts.add(change := change.model_copy(update=fields))
    taken.add(change.matter)
