"""The two roles, `reasoner` and `light`, behind one scheduler."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import AbstractContextManager, aclosing, nullcontext

import structlog

from nca.memory_store.errors import NcaError
from nca.runtime.models.chat import (
    ChatMessage,
    ChatModel,
    ChatRequest,
    Delta,
    ModelCard,
    ModelRole,
    whole_answer,
)
from nca.runtime.models.embedded.model import EmbeddedModel
from nca.runtime.models.gpu.nvml import Gpu, gpus
from nca.runtime.models.gpu.planner import GpuPlanner
from nca.runtime.models.gpu.strain import GpuWatch
from nca.runtime.models.gpu.vllm_server import BEHIND_TURNS, VllmModel
from nca.runtime.models.remote.endpoint import Endpoint
from nca.runtime.models.scheduler import Scheduler
from nca.runtime.models.usage import ByHost, Metered, UsageLog
from nca.runtime.settings import ModelSettings, Settings

logger = structlog.get_logger()


def model_for(settings: ModelSettings, *, background: bool) -> Endpoint | EmbeddedModel | VllmModel:
    """A model by itself."""
    if settings.url:
        return Endpoint(settings.url, settings)
    if settings.vllm:
        return VllmModel("reasoner", GpuPlanner({"reasoner": settings}))
    return EmbeddedModel(settings, background=background)


class Models:
    def __init__(self, settings: Settings) -> None:
        planner, logs = GpuPlanner(settings.gpu_models), settings.log_file.parent
        self._on_gpus = {role: VllmModel(role, planner, logs) for role in planner.models}
        self._idle_only = settings.background.idle_only
        self._reasoner = self._on_gpus.get("reasoner") or model_for(
            settings.reasoner, background=False
        )
        light = settings.light or settings.reasoner
        self._light = (
            self._on_gpus.get("light", self._reasoner)
            if light.vllm
            else model_for(light, background=self._idle_only)
        )
        self._scheduler = Scheduler(settings.background, GpuWatch(settings.drives).strained)
        self._usage = UsageLog(settings.data_dir)
        self._warming: tuple[tuple[ChatMessage, ...], asyncio.Task[None]] | None = None

    async def card(self, name: str | None = None, role: ModelRole = "reasoner") -> ModelCard:
        """Asking after either model sets both loading, if they are on GPUs."""
        for model in self._on_gpus.values():
            model.start()
        return await self._model(role).card(name)

    async def close(self) -> None:
        for model in {self._reasoner, self._light}:
            await model.close()

    async def count(self, texts: list[str], role: ModelRole = "reasoner") -> list[int]:
        return await self._model(role).count(texts)

    async def gpus(self) -> tuple[Gpu, ...]:
        return await asyncio.to_thread(gpus)

    async def usage(self) -> ByHost:
        return await asyncio.to_thread(self._usage.recent)

    async def speak(
        self, request: ChatRequest, role: ModelRole = "reasoner"
    ) -> AsyncGenerator[Delta]:
        """The call that answers a turn."""
        self._stop_warming(unless_for=request.messages)
        with (
            self._scheduler.turn(),
            self._light_held_back() if role == "reasoner" else nullcontext(),
        ):
            async with aclosing(self._model(role).stream(request)) as deltas:
                async for delta in deltas:
                    yield delta

    async def ask(self, request: ChatRequest, *, for_turn: bool = False) -> str:
        """The light model's whole answer. As background work it may raise `PreemptedError`."""
        light = self._model("light")
        if not for_turn:
            if isinstance(self._light, VllmModel):
                behind = request.preferences | BEHIND_TURNS
                request = request.model_copy(update={"preferences": behind})
            return await self._scheduler.background(lambda: whole_answer(light, request))
        with self._scheduler.turn():
            return await whole_answer(light, request)

    async def idle(self) -> None:
        """Returns when background work would be admitted."""
        await self._scheduler.idle()

    async def warm(self, prefix: tuple[ChatMessage, ...]) -> None:
        """Have the embedded model read the next turn's prefix while the user types."""
        if not self._scheduler.busy:
            self._stop_warming(unless_for=())
            self._warming = prefix, asyncio.create_task(self._read(prefix))

    def _model(self, role: ModelRole) -> ChatModel:
        return Metered(self._light if role == "light" else self._reasoner, self._usage)

    def _light_held_back(self) -> AbstractContextManager[None]:
        """An embedded light model would share the reasoner's cores."""
        if isinstance(self._light, EmbeddedModel) and self._idle_only:
            return self._light.paused()
        return nullcontext()

    def _stop_warming(self, *, unless_for: tuple[ChatMessage, ...]) -> None:
        if self._warming:
            prefix, reading = self._warming
            if unless_for[: len(prefix)] != prefix:
                reading.cancel()

    async def _read(self, prefix: tuple[ChatMessage, ...]) -> None:
        try:
            await whole_answer(self._model("reasoner"), prefix_request(prefix))
        except NcaError as error:
            logger.warning("warming_failed", error=type(error).__name__)


def prefix_request(prefix: tuple[ChatMessage, ...]) -> ChatRequest:
    """The cheapest request that leaves `prefix` in a server's cache."""
    opened = (*prefix, ChatMessage(role="user", content=""))
    return ChatRequest(messages=opened, options={"max_tokens": 1}, purpose="warming")
