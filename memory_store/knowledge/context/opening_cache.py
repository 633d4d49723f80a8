"""Keeps openings from call to call: to save writing them, and so that prefix caches hit."""

from collections.abc import Hashable

import orjson

from nca.memory_store.knowledge.context.opening import Opening
from nca.memory_store.knowledge.context.records import ContextStyle, Conversation
from nca.memory_store.knowledge.context.stored_lines import keep_lines, kept_lines
from nca.memory_store.knowledge.context.view import View
from nca.memory_store.storage.database import Database, each

# An older conversation gets a fresh opening if it is taken up again.
MOST_IN_FILE = 64
MOST_IN_PROCESS = 32
# With no conversation, a smaller memory's opening is quick enough to write for every call.
CACHED_FROM_MESSAGES = 2000

_USUAL_STYLE = ContextStyle()


class OpeningCache:
    """A conversation's opening is kept in the file, and any other only in this process."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._recent: dict[Hashable, Opening] = {}
        # The one last read from the file, by its key there and the epoch.
        self._last_read: dict[Hashable, Opening] = {}

    def slot(self, view: View) -> "_InFile | _InProcess":
        """Take it before reading what a new opening is written from."""
        if conversation := view.request.conversation:
            return _InFile(view, conversation, self._last_read)
        return _InProcess(self._db, self._recent, _key(view))


def drop_opening(db: Database, conversation: str) -> None:
    with db.write() as sql:
        sql.execute("DELETE FROM openings WHERE conversation = ?", (conversation,))


def latest_opening_lines(db: Database) -> int:
    return db.value("SELECT json_array_length(lines) FROM openings ORDER BY key DESC LIMIT 1") or 0


class _InFile:
    def __init__(
        self, view: View, conversation: Conversation, last_read: dict[Hashable, Opening]
    ) -> None:
        self._last_read = last_read
        self._file = view.knowledge.file
        self._db = self._file.db
        self._epoch = self._db.version().epoch
        day = view.words.date(view.at)
        self._key = conversation.name, view.request.tokens, day, conversation.history_from

    def get(self) -> Opening | None:
        """None on a new day, and once anything in it has been forgotten, edited or replaced."""
        for row, through, pins, listed in self._db.read(
            """SELECT key, through, pins, lines FROM openings
               WHERE conversation = ? AND tokens = ? AND day = ? AND history_from = ?""",
            self._key,
        ):
            if known := self._last_read.get((row, self._epoch)):
                return known
            self._last_read.clear()
            keys = orjson.loads(listed)
            lines = kept_lines(self._file, keys, current=True)
            if lines.keys() == set(keys):
                opening = Opening.of([lines[key] for key in keys], through, orjson.loads(pins))
                self._last_read[row, self._epoch] = opening
                return opening
        return None

    def put(self, opening: Opening) -> None:
        """Unless something was forgotten while it was being written."""
        with self._db.write(durable=False) as sql:
            if self._db.version().epoch != self._epoch:
                return
            keys = keep_lines(self._file, opening.lines)
            listed = each(keys[line] for line in opening.lines)
            sql.execute(
                """INSERT OR REPLACE INTO openings
                       (conversation, tokens, day, history_from, through, pins, lines)
                   VALUES (?, ?, ?, ?, ?, ?, ?)""",
                (*self._key, opening.through, each(opening.pins), listed),
            )
            sql.execute(
                """DELETE FROM openings WHERE key IN (
                       SELECT key FROM openings ORDER BY key DESC LIMIT -1 OFFSET ?)""",
                (MOST_IN_FILE,),
            )


class _InProcess:
    def __init__(self, db: Database, recent: dict[Hashable, Opening], key: Hashable) -> None:
        self._lock = db.lock
        self._recent = recent
        self._key = key

    def get(self) -> Opening | None:
        return self._recent.get(self._key)

    def put(self, opening: Opening) -> None:
        """Not one that quotes everything, as a narrow filter's does: it would lack new replies."""
        if self._key and opening.lines and all(n.why != "everything" for n in opening.lines):
            with self._lock:
                self._recent[self._key] = opening
                if len(self._recent) > MOST_IN_PROCESS:
                    del self._recent[next(iter(self._recent))]


def _key(view: View) -> Hashable:
    """It changes when anything is forgotten, learned or slept on, and each day."""
    request, knowledge = view.request, view.knowledge
    is_usual = not request.in_view and request.style == _USUAL_STYLE
    if not is_usual or view.log.newest_seq() < CACHED_FROM_MESSAGES:
        return None
    return (
        repr(knowledge.file.scope.where),
        request.tokens,
        view.words.date(view.at),
        knowledge.file.db.version().epoch,
        knowledge.facts.stamp(),
        knowledge.stretches.stamp(),
        knowledge.insights.stamp(),
    )
