"""Keeps the workspace's items. These are jobs: each runs beside the user's file."""

from typing import TYPE_CHECKING, TypeVar

from nca.memory_store.errors import ConflictError
from nca.memory_store.workspace.items import KINDS, Item

if TYPE_CHECKING:
    from nca.memory_store.parts import Parts

Shape = TypeVar("Shape", bound=Item)

_KIND = {shape: kind for kind, shape in KINDS.items()}
_LAST_CHARACTER = "\U0010ffff"


def put(parts: "Parts", item: Item) -> None:
    with parts.db.write() as sql:
        seq = parts.db.value("SELECT seq FROM messages WHERE id = ?", (item.message,))
        if item.message and not seq:
            raise ConflictError("The message that this work began with has been forgotten.")
        sql.execute(
            """INSERT INTO workspace (kind, id, conversation, message, body) VALUES (?, ?, ?, ?, ?)
               ON CONFLICT (kind, id)
               DO UPDATE SET message = excluded.message, body = excluded.body""",
            (_KIND[type(item)], item.id, item.conversation, seq, item.model_dump_json()),
        )


def get(parts: "Parts", shape: type[Shape], id: str) -> Shape | None:
    body = parts.db.value(
        "SELECT body FROM workspace WHERE kind = ? AND id = ?", (_KIND[shape], id)
    )
    return shape.model_validate_json(body) if body else None


def under(parts: "Parts", shape: type[Shape], prefix: str = "", limit: int = -1) -> list[Shape]:
    """The newest of those whose id begins so, oldest first."""
    rows = parts.db.read(
        """SELECT body FROM workspace WHERE kind = ? AND id BETWEEN ? AND ?
           ORDER BY key DESC LIMIT ?""",
        (_KIND[shape], prefix, prefix + _LAST_CHARACTER, limit),
    )
    return [shape.model_validate_json(body) for (body,) in reversed(rows)]


def drop(parts: "Parts", shape: type[Item], id: str) -> None:
    with parts.db.write() as sql:
        sql.execute("DELETE FROM workspace WHERE kind = ? AND id = ?", (_KIND[shape], id))
