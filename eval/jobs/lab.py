"""What every job is given: the settings, the model and a folder of its own."""

import asyncio
from collections.abc import AsyncGenerator, AsyncIterator, Iterator
from contextlib import asynccontextmanager, closing, contextmanager
from pathlib import Path
from typing import Self

from nca.eval.jobs.calls import CachedModel
from nca.eval.retrieval.vector_cache import CachedEncoder
from nca.memory_store.errors import InvalidInputError
from nca.memory_store.records import Record
from nca.memory_store.search.encoder import Encoder, load_encoder, warm_up
from nca.runtime.loop.phrasing import Phrasing
from nca.runtime.loop.small_model.adapter import profile_for
from nca.runtime.models.chat import ChatRequest, Delta, ModelCard
from nca.runtime.models.embedded.model import WINDOW
from nca.runtime.models.embedded.weights import cached_gguf
from nca.runtime.models.gpu import planner
from nca.runtime.models.remote.endpoint import Endpoint
from nca.runtime.settings import Budget, ModelSettings, Settings


class Lab(Record):
    settings: Settings
    card: ModelCard
    folder: Path
    seed: int
    # For each history: reading and a sleep.
    upkeep_calls: int

    @classmethod
    def of(cls, settings: Settings, folder: Path, *, seed: int, upkeep_calls: int) -> Self:
        """One model does everything, so `light` is set aside."""
        card = asyncio.run(_card(settings))
        # By name, for the report, and in case a server's list changes during the run.
        named = settings.reasoner.model_copy(update={"name": card.name})
        return cls(
            settings=settings.model_copy(update={"reasoner": named, "light": None}),
            card=card,
            folder=folder.resolve(),
            seed=seed,
            upkeep_calls=upkeep_calls,
        )

    def with_model(self, model: ModelSettings) -> Self:
        settings = self.settings.model_copy(update={"reasoner": model})
        return self.of(settings, self.folder, seed=self.seed, upkeep_calls=self.upkeep_calls)

    @property
    def budget(self) -> Budget:
        return profile_for(self.card, self.settings.context).budget

    @property
    def phrase(self) -> Phrasing:
        return Phrasing(profile_for(self.card, self.settings.context), self.settings.memory.zone)

    @asynccontextmanager
    async def model(self) -> AsyncIterator[CachedModel]:
        chosen = self.settings.reasoner
        model = Endpoint(chosen.url, chosen) if chosen.url else _RuntimesModel(self.settings)
        try:
            yield CachedModel(model, self.card, chosen.label, self.folder / "calls", self.seed)
        finally:
            if isinstance(model, Endpoint):
                await model.close()

    @contextmanager
    def encoder(self) -> Iterator[Encoder]:
        warm_up(encoder := load_encoder(self.settings.memory.encoder))
        with closing(CachedEncoder(encoder, self.folder / "vectors.db")) as cached:
            yield cached


class _RuntimesModel:
    """The embedded model, whose one server belongs to the reasoner actor."""

    def __init__(self, settings: Settings) -> None:
        from nca.runtime.cluster.clients.reasoner import ReasonerClient
        from nca.runtime.cluster.names import REASONER

        self._link = ReasonerClient(REASONER, settings)

    async def card(self, name: str | None = None) -> ModelCard:
        return await self._link.card()

    async def count(self, texts: list[str]) -> list[int]:
        return await self._link.count(texts)

    def stream(self, request: ChatRequest) -> AsyncGenerator[Delta]:
        return self._link.speak(request)


async def _card(settings: Settings) -> ModelCard:
    """Without downloading or starting anything, since the estimate comes first."""
    model = settings.reasoner
    if model.url:
        endpoint = Endpoint(model.url, model)
        try:
            return await endpoint.card()
        finally:
            await endpoint.close()
    if not model.is_embedded:
        return ModelCard(name=model.label, window=model.window or planner.WINDOW, embedded=False)
    if not settings.embedded:
        raise InvalidInputError("This profile needs a model server. Set NCA_MODEL_URL.")
    cached_gguf(model.label)  # refuses a name that is no model's
    return ModelCard(name=model.label, window=model.window or WINDOW, embedded=True)
