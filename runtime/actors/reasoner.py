"""The actor that owns the chat models and their scheduler."""

from nca.runtime.actors.base import Actor
from nca.runtime.models.roles import Models
from nca.runtime.settings import Settings


class ReasonerActor(Actor, Models):
    def __init__(self, name: str, settings: Settings) -> None:
        Actor.__init__(self, name, settings)
        Models.__init__(self, settings)
