"""The models that one process can give a turn to."""

from nca.runtime.loop.model import Model
from nca.runtime.loop.small_model.adapter import adapted
from nca.runtime.models.chat import ModelRole, Reasoner
from nca.runtime.settings import Settings


class ModelPool:
    def __init__(self, reasoner: Reasoner, light: Reasoner | None, settings: Settings) -> None:
        self.has_light = light is not None
        self._servers = {"reasoner": reasoner, "light": light or reasoner}
        self._settings = settings
        self._models: dict[tuple[ModelRole, str | None], Model] = {}

    async def get(self, role: ModelRole = "reasoner", name: str | None = None) -> Model:
        """Waits until it can be called. `name` is another model of that role's server."""
        if (role, name) not in self._models:
            server = self._servers[role]
            self._models[role, name] = adapted(server, await server.card(name), self._settings)
        return self._models[role, name]
