"""The cognitive loop, and the processes that run it."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from nca.runtime.mind import Mind

__all__ = ["Mind"]


def __getattr__(name: str) -> Any:
    """Loaded on first use, so that `nca --help` and the actors import only what they need."""
    if name != "Mind":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from nca.runtime.mind import Mind

    return Mind
