"""Keeps the lines that open a conversation's prompts as they were, so that prefix caches hit."""

import json
from typing import NamedTuple

from nca.memory_store.knowledge.context.records import Conversation, Line
from nca.memory_store.knowledge.context.stored_lines import keep_lines, kept_lines
from nca.memory_store.knowledge.context.view import View

# An older conversation gets a fresh opening if it is taken up again.
OPENINGS_KEPT = 64
# With no conversation, a smaller memory's opening is quick enough to write for every call.
HELD_FROM_MESSAGES = 2000
MOST_HELD = 4


class Opening(NamedTuple):
    lines: list[Line]
    # The `seq` of the newest message that it could draw on.
    through: int
    # The `seq` of each message that was pinned then, shown or not.
    pins: list[int]


class Held:
    """For calls that name no conversation: a large memory's last openings, in this process only.

    One lasts until anything is forgotten, learned or slept on, or the day ends.
    """

    def __init__(self, view: View) -> None:
        self._parts, request = view.parts, view.request
        self._purpose: tuple[object, ...] | None = None
        is_plain = not (request.conversation or request.in_view or request.small_model)
        if is_plain and view.parts.log.newest_seq() >= HELD_FROM_MESSAGES:
            (derived,) = view.parts.db.read(
                "SELECT (SELECT max(key) FROM stretches), max(key), count(*) FROM insights"
            )
            known = (view.parts.db.version().epoch, view.parts.facts.stamp(), *derived)
            self._purpose = (request.tokens, view.words.date(view.at), *known)

    def opening(self) -> Opening | None:
        return self._parts.held_openings.get(self._purpose)

    def keep(self, opening: Opening) -> None:
        """Not one that quotes everything, as a small scope's does: it would lack later replies."""
        if self._purpose and opening.lines and all(n.why != "everything" for n in opening.lines):
            others = list(self._parts.held_openings.items())[1 - MOST_HELD :]
            self._parts.held_openings = dict([*others, (self._purpose, opening)])


def kept_opening(view: View, conversation: Conversation) -> Opening | None:
    """None on a new day, and once anything in it has been forgotten, edited or replaced."""
    db = view.parts.db
    for through, pins, listed in db.read(
        """SELECT through, pins, lines FROM openings
           WHERE conversation = ? AND tokens = ? AND day = ? AND history_from = ?""",
        _purpose(view, conversation),
    ):
        keys = json.loads(listed)
        lines = kept_lines(db, keys, current=True)
        if lines.keys() == set(keys):
            return Opening([lines[key] for key in keys], through, json.loads(pins))
    return None


def keep_opening(view: View, conversation: Conversation, opening: Opening, epoch: int) -> None:
    """Unless something was forgotten since `epoch`, in which the opening was read."""
    db = view.parts.db
    with db.write() as sql:
        if db.version().epoch != epoch:
            return
        keys = keep_lines(db, opening.lines)
        listed = json.dumps([keys[line] for line in opening.lines])
        sql.execute(
            """INSERT OR REPLACE INTO openings
                   (conversation, tokens, day, history_from, through, pins, lines)
               VALUES (?, ?, ?, ?, ?, ?, ?)""",
            (*_purpose(view, conversation), opening.through, json.dumps(opening.pins), listed),
        )
        sql.execute(
            """DELETE FROM openings WHERE key IN (
                   SELECT key FROM openings ORDER BY key DESC LIMIT -1 OFFSET ?)""",
            (OPENINGS_KEPT,),
        )


def _purpose(view: View, conversation: Conversation) -> tuple[str, int, str, int]:
    day = view.words.date(view.at)
    return conversation.name, view.request.tokens, day, conversation.history_from
