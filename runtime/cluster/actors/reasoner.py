"""The actor that owns the chat models and their scheduler."""

from contextlib import suppress

from nca.memory_store.errors import NcaError
from nca.runtime.cluster.actors.base import Actor
from nca.runtime.models.roles import Models
from nca.runtime.settings import Settings


class ReasonerActor(Actor, Models):
    def __init__(self, name: str, settings: Settings) -> None:
        Actor.__init__(self, name, settings)
        Models.__init__(self, settings)
        if not settings.reasoner.url:
            self.spawn(self._load())

    async def _load(self) -> None:
        """While the other actors start. Whoever next asks for the model hears of a failure."""
        with suppress(NcaError):
            await self.card()
