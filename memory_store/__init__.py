"""Long-term memory in one SQLite file per user."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from nca.memory_store.errors import NcaError
from nca.memory_store.records import Hit, Message

if TYPE_CHECKING:
    from nca.memory_store.async_store import AsyncMemoryStore
    from nca.memory_store.browsing.traces import Conversation, Page, Trace
    from nca.memory_store.forgetting.erasure import Forgotten
    from nca.memory_store.knowledge.context.block import ContextBlock
    from nca.memory_store.knowledge.sleep.steps import SleepReport
    from nca.memory_store.memory_folder import MemoryFolder
    from nca.memory_store.settings import MemorySettings
    from nca.memory_store.store import MemoryStore
    from nca.memory_store.transfer.importing import ImportReport, IncompleteImportError
    from nca.memory_store.transfer.past_imports import PastImport

__all__ = [
    "AsyncMemoryStore",
    "ContextBlock",
    "Conversation",
    "Forgotten",
    "Hit",
    "ImportReport",
    "IncompleteImportError",
    "MemoryFolder",
    "MemorySettings",
    "MemoryStore",
    "Message",
    "NcaError",
    "Page",
    "PastImport",
    "SleepReport",
    "Trace",
]

# Loaded on first use, so that a process that needs only the records stays small.
_LATE = {
    "AsyncMemoryStore": "async_store",
    "ContextBlock": "knowledge.context.block",
    "Conversation": "browsing.traces",
    "Forgotten": "forgetting.erasure",
    "ImportReport": "transfer.importing",
    "IncompleteImportError": "transfer.importing",
    "MemoryFolder": "memory_folder",
    "MemorySettings": "settings",
    "MemoryStore": "store",
    "Page": "browsing.traces",
    "PastImport": "transfer.past_imports",
    "SleepReport": "knowledge.sleep.steps",
    "Trace": "browsing.traces",
}


def __getattr__(name: str) -> Any:
    if name not in _LATE:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_LATE[name]}"), name)
