"""The cognitive loop, and the processes that run it."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from nca.runtime.mind import AsyncMind, Mind
    from nca.runtime.models.library import chat_model

__all__ = ["AsyncMind", "Mind", "chat_model"]

# Loaded on first use, so that `nca --help` and the actors import only what they need.
_LATE = {"AsyncMind": "mind", "Mind": "mind", "chat_model": "models.library"}


def __getattr__(name: str) -> Any:
    if name not in _LATE:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_LATE[name]}"), name)
