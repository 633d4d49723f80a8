"""What the workspace holds, and its table. Each item is stored as JSON, under a kind and an id."""

from collections.abc import Iterable, Iterator
from datetime import date, datetime
from typing import Literal, NamedTuple, TypeVar

from nca.memory_store.errors import ConflictError
from nca.memory_store.records import Record, Words
from nca.memory_store.storage.database import EACH, each
from nca.memory_store.storage.file import MemoryFile
from nca.memory_store.storage.tally import Tally, capped_count


class Item(Record):
    """`message` is the id of the user's message that it arose from, and does not outlive."""

    id: str
    conversation: str | None = None
    message: str | None = None


class ScratchpadLine(Record):
    """`id` is the message that it was taken from, where that is known."""

    text: str
    id: str | None = None


class Scratchpad(Item):
    """A conversation's working memory, under the conversation's name."""

    scratchpad: tuple[ScratchpadLine, ...] = ()
    focus: tuple[ScratchpadLine, ...] = ()
    # Of what has left the prompt's history.
    summary: tuple[ScratchpadLine, ...] = ()


class Call(Record):
    """`arguments` is JSON, as the model wrote it."""

    tool: Words
    arguments: Words


class Step(Item):
    """One call of a turn or a task. It is `begun` while nobody knows whether it took effect."""

    owner: str
    number: int
    call: Call
    state: Literal["begun", "done", "failed"]
    changes_things: bool = False
    # The id of the message that holds its result, or else the result itself.
    output: str | None = None
    remark: str = ""
    # The ids of the messages that `remark` quotes.
    sources: tuple[str, ...] = ()


class Halt(Item):
    """Calls that wait for the user. They would follow step number `after` of `owner`'s journal."""

    owner: str
    after: int = 0
    calls: tuple[Call, ...]
    conflict: int
    reasons: tuple[str, ...]
    at: datetime
    # Whether a client runs them, and so has only to be handed them.
    passed_through: bool = False
    # The ids of the message that it answered, and of the one that confirmed it.
    raised_by: str | None = None
    confirmed_by: str | None = None
    # For a task, whose user answers on the command line.
    shown: bool = False
    allowed: bool | None = None


class FailedCall(Record):
    call: Call
    state: Literal["failed", "refused"]
    reason: str = ""


class Attempt(Item):
    """How a piece of tool-using work went. Procedures and lessons are drawn from these."""

    tools: tuple[str, ...]
    succeeded: bool
    # The name is stored.
    mishaps: tuple[FailedCall, ...] = ()


class Subtask(Record):
    """With no `text`, it is the whole task."""

    text: str
    needs_earlier: bool = True


class Task(Item):
    """`message` holds the goal, and `output` the report. Only `runner` may write to its journal."""

    state: Literal["unfinished", "done", "failed"] = "unfinished"
    runner: str
    subtasks: tuple[Subtask, ...] = ()
    output: str | None = None


class Checkpoint(Item):
    """How far one subtask has come. `output` is the message that holds its finding."""

    segment: int = 1
    # The first step of the segment, and the steps made when this was saved.
    first: int = 0
    calls: int = 0
    # What earlier segments found, and what this one has done so far.
    notes: str = ""
    progress: tuple[str, ...] = ()
    gave_up: bool = False
    output: str | None = None


class Spending(Item):
    day: date
    tokens: int


# These names are stored.
KINDS: dict[str, type[Item]] = {
    "pad": Scratchpad,
    "step": Step,
    "halt": Halt,
    "attempt": Attempt,
    "task": Task,
    "checkpoint": Checkpoint,
    "spending": Spending,
}
_KIND_OF = {shape: kind for kind, shape in KINDS.items()}
_LAST_CHARACTER = "\U0010ffff"

PAGE = 200


class StoredItem(NamedTuple):
    """An item as its row holds it. `message` is a `seq`, and `body` is JSON."""

    key: int
    kind: str
    conversation: str | None
    message: int | None
    body: str


Shape = TypeVar("Shape", bound=Item)


class Items:
    def __init__(self, file: MemoryFile) -> None:
        self._db = file.db
        self._log = file.log

    def put(self, item: Item) -> None:
        with self._db.write() as sql:
            seq = item.message and self._log.seqs_of([item.message]).get(item.message)
            if item.message and not seq:
                raise ConflictError("The message that this work began with has been forgotten.")
            sql.execute(
                """INSERT INTO workspace (kind, id, conversation, message, body)
                   VALUES (?, ?, ?, ?, ?) ON CONFLICT (kind, id)
                   DO UPDATE SET message = excluded.message, body = excluded.body""",
                (
                    _KIND_OF[type(item)],
                    item.id,
                    item.conversation,
                    seq or None,
                    item.model_dump_json(),
                ),
            )

    def get(self, shape: type[Shape], id: str) -> Shape | None:
        body = self._db.value(
            "SELECT body FROM workspace WHERE kind = ? AND id = ?", (_KIND_OF[shape], id)
        )
        return shape.model_validate_json(body) if body else None

    def find(self, shape: type[Shape], prefix: str = "", limit: int = -1) -> list[Shape]:
        """The newest of those whose id has that prefix, oldest first."""
        rows = self._db.read(
            """SELECT body FROM workspace WHERE kind = ? AND id BETWEEN ? AND ?
               ORDER BY key DESC LIMIT ?""",
            (_KIND_OF[shape], prefix, prefix + _LAST_CHARACTER, limit),
        )
        return [shape.model_validate_json(body) for (body,) in reversed(rows)]

    def tally(self, shape: type[Item]) -> Tally:
        rows, kind = "FROM workspace WHERE kind = ?", _KIND_OF[shape]
        seq = self._db.value(f"SELECT message {rows} ORDER BY key DESC LIMIT 1", (kind,))
        last = self._log.recorded_at(seq) if seq else None
        return Tally(capped_count(self._db, rows, kind), last)

    def drop(self, shape: type[Item], id: str) -> None:
        with self._db.write() as sql:
            sql.execute("DELETE FROM workspace WHERE kind = ? AND id = ?", (_KIND_OF[shape], id))

    def stored(self) -> Iterator[StoredItem]:
        """All of them, oldest first. No lock is held between pages."""
        return self._stored("1")

    def steps_and_those_of(
        self, conversations: Iterable[str], seqs: Iterable[int]
    ) -> Iterator[StoredItem]:
        """Every step of a journal, and the items of these conversations and of these messages."""
        where = f"(kind = 'step' OR conversation IN {EACH} OR message IN {EACH})"
        return self._stored(where, each(conversations), each(seqs))

    def _stored(self, where: str, *parameters: object) -> Iterator[StoredItem]:
        find = f"""SELECT {", ".join(StoredItem._fields)} FROM workspace NOT INDEXED
                   WHERE {where} AND key > ? ORDER BY key LIMIT ?"""
        last = 0
        while rows := self._db.read(find, (*parameters, last, PAGE)):
            yield from map(StoredItem._make, rows)
            last = rows[-1]["key"]

    def rewrite(self, key: int, body: str | None) -> None:
        """With no body, the item goes."""
        with self._db.write() as sql:
            if body is None:
                sql.execute("DELETE FROM workspace WHERE key = ?", (key,))
            else:
                sql.execute("UPDATE workspace SET body = ? WHERE key = ?", (body, key))

    def conversations_with(self, shape: type[Item]) -> set[str]:
        find = "SELECT conversation FROM workspace WHERE kind = ?"
        return {name for (name,) in self._db.read(find, (_KIND_OF[shape],)) if name}

    def drop_conversation(self, conversation: str) -> None:
        with self._db.write() as sql:
            sql.execute("DELETE FROM workspace WHERE conversation = ?", (conversation,))
