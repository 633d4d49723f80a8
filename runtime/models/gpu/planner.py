"""Plans the GPU memory of all of a process's vLLM servers before the first one starts."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress

from nca.memory_store.errors import UnavailableError
from nca.runtime.models.chat import ModelRole
from nca.runtime.models.gpu.checkpoints import footprint
from nca.runtime.models.gpu.nvml import Gpu, gpus
from nca.runtime.models.gpu.plan import GIB, Demand, Share, cards, plan
from nca.runtime.settings import ModelSettings

WINDOW = 8192
# The servers of an actor that was just killed take a moment to give their memory back.
RELEASE_SECONDS = 5


def shares_for(
    models: Mapping[ModelRole, ModelSettings], devices: Sequence[Gpu]
) -> dict[ModelRole, Share]:
    cards(devices)  # so that a machine with no GPU hears that, and asks the hub nothing
    return plan([_demand(role, model) for role, model in models.items()], devices)


def _demand(role: ModelRole, model: ModelSettings) -> Demand:
    size, window = footprint(model.label), model.window or WINDOW
    fixed = model.vllm.memory_gib if model.vllm else None
    return Demand(
        role=role,
        name=model.label,
        window=window,
        weights=size.weights,
        cache=size.cache_per_token * window,
        fixed=int(fixed * GIB) if fixed else None,
    )


class GpuPlanner:
    def __init__(self, models: Mapping[ModelRole, ModelSettings]) -> None:
        self.models = models
        self._shares: dict[ModelRole, Share] = {}
        self._planning = asyncio.Lock()
        self._loading: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    @asynccontextmanager
    async def loading(self, role: ModelRole) -> AsyncIterator[Share]:
        """One at a time on a card: vLLM measures itself by how far the card's free memory falls."""
        async with self._planning:
            self._shares = self._shares or await self._plan()
        async with self._loading[self._shares[role].gpu.uuid]:
            yield self._shares[role]

    async def _plan(self) -> dict[ModelRole, Share]:
        def plan_now() -> dict[ModelRole, Share]:
            return shares_for(self.models, gpus())

        with suppress(UnavailableError):
            return await asyncio.to_thread(plan_now)
        await asyncio.sleep(RELEASE_SECONDS)
        return await asyncio.to_thread(plan_now)
