"""The portrait that opens a conversation's prompts, kept as it was so that prefix caches hit."""

import json
from typing import TYPE_CHECKING, NamedTuple

from nca.memory_store.database import EACH, each

if TYPE_CHECKING:
    from nca.memory_store.parts import Parts

# An older conversation gets a fresh portrait if it is taken up again.
CONVERSATIONS_KEPT = 64
# How a theme reads until a model has put it into words.
UNWORDED = "kept coming back to:"


class PortraitLine(NamedTuple):
    text: str
    # Ids of the messages that it rests on.
    sources: tuple[str, ...]

    @property
    def is_word_list(self) -> bool:
        return UNWORDED in self.text


def portrait_for(parts: "Parts", conversation: str) -> tuple[PortraitLine, ...]:
    """Most important first. Only forgetting, a correction or a long silence changes it."""
    with parts.db.write() as sql:
        latest = sql.execute(
            """SELECT position, said_at FROM messages WHERE conversation = ?
               ORDER BY position DESC LIMIT 2""",
            (conversation,),
        ).fetchall()
        position = latest[0]["position"] if latest else 0
        silence = latest[0]["said_at"] - latest[-1]["said_at"] if latest else 0
        is_resumed = silence > parts.settings.portrait.renew_after_hours * 3600
        kept = sql.execute(
            "SELECT position, lines FROM openings WHERE conversation = ?", (conversation,)
        ).fetchone()
        if kept and not (is_resumed and kept["position"] != position):
            return tuple(PortraitLine(text, tuple(ids)) for text, ids in json.loads(kept["lines"]))

        from nca.memory_store.sleep.sketch import sketch

        lines = sketch(parts)
        sql.execute("DELETE FROM openings WHERE conversation = ?", (conversation,))
        (key,) = sql.execute(
            "INSERT INTO openings (conversation, position, lines) VALUES (?, ?, ?) RETURNING key",
            (conversation, position, json.dumps(lines, ensure_ascii=False)),
        ).fetchone()
        sql.execute(
            f"INSERT INTO opening_sources SELECT ?, seq FROM messages WHERE id IN {EACH}",
            (key, each({id for line in lines for id in line.sources})),
        )
        sql.execute(
            """DELETE FROM openings WHERE key IN (
                   SELECT key FROM openings ORDER BY key DESC LIMIT -1 OFFSET ?)""",
            (CONVERSATIONS_KEPT,),
        )
        return lines
