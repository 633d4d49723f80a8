"""Long-term memory in one SQLite file per user."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from nca.memory_store.errors import NcaError
from nca.memory_store.records import Hit, Message

if TYPE_CHECKING:
    from nca.memory_store.settings import MemorySettings
    from nca.memory_store.store import MemoryStore

__all__ = ["Hit", "MemorySettings", "MemoryStore", "Message", "NcaError"]

# Loaded on first use, so that a process that needs only the records stays small.
_LATE = {"MemorySettings": "settings", "MemoryStore": "store"}


def __getattr__(name: str) -> Any:
    if name not in _LATE:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_LATE[name]}"), name)
