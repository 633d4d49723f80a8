"""What the turns of one process share."""

from nca.memory_store.clock import Clock
from nca.runtime.executive.regulation.planning import Regulator
from nca.runtime.executive.tools.toolbox import Toolbox
from nca.runtime.loop.context import Assembler
from nca.runtime.loop.ports import Ports, Reasoner
from nca.runtime.models.chat import ModelRole
from nca.runtime.settings import Settings


class Faculties:
    def __init__(self, ports: Ports, settings: Settings, clock: Clock) -> None:
        self.ports = ports
        self.settings = settings
        self.clock = clock
        self.toolbox = Toolbox(settings.tools)
        self.regulator = Regulator(settings.regulation, settings.drives)
        # A model that thought unasked last time is not asked for a cognition block as well.
        self.thinks: dict[ModelRole, bool] = {}
        self.assemblers: dict[tuple[ModelRole, str | None], Assembler] = {}

    @property
    def has_light(self) -> bool:
        """An embedded model would be slower than the reasoner that it was meant to spare."""
        light = self.settings.light
        return self.ports.light is not None and not (light and light.is_embedded)

    def model(self, role: ModelRole) -> Reasoner:
        return (self.ports.light if role == "light" else None) or self.ports.reasoner

    async def assembler(self, role: ModelRole = "reasoner", name: str | None = None) -> Assembler:
        """`name` is another model of that role's server, with a window of its own."""
        if (role, name) not in self.assemblers:
            model = self.model(role)
            card = await model.card(name)
            self.assemblers[role, name] = Assembler(card, self.settings, model.count)
        return self.assemblers[role, name]
