"""Which GPU each actor sits on."""

from typing import Any

from nca.runtime.settings import Settings


def node_resources(settings: Settings) -> dict[str, float]:
    """The custom resources that a private Ray's one node declares."""
    return {}


def actor_options(name: str, settings: Settings) -> dict[str, Any]:
    """Ray's options that pin the actor of this name."""
    return {}
