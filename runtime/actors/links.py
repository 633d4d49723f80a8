"""The actors as their callers see them: typed, and raising NCA's errors rather than Ray's."""

import asyncio
from collections.abc import AsyncGenerator, Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import TYPE_CHECKING, Any, Concatenate, cast

import ray
from ray.exceptions import RayError, RayTaskError

from nca.memory_store.errors import NcaError, UnavailableError
from nca.runtime.gpu.nvml import Gpu
from nca.runtime.models.chat import ChatMessage, ChatRequest, Delta, ModelCard, ModelRole
from nca.runtime.settings import Settings
from nca.subminds.contract import P, Percept, R

if TYPE_CHECKING:
    from nca.memory_store.parts import Parts

PERCEPTION = "perception"
REASONER = "reasoner"
MEMORY = "memory:0"


class Link:
    def __init__(self, name: str, settings: Settings) -> None:
        self.name = name
        self._namespace = settings.namespace
        self._handle: Any = None

    async def call(self, method: str, *args: object, **kwargs: object) -> Any:
        """Cancelling this leaves the actor's work to finish."""
        with self._explained():
            return await (await self._actor()).call.remote(method, *args, **kwargs)

    async def call_interruptibly(self, method: str, *args: object, **kwargs: object) -> Any:
        with self._explained():
            result = (await self._actor()).call.remote(method, *args, **kwargs)
            try:
                return await result
            except asyncio.CancelledError:
                ray.cancel(result)
                raise

    async def stream(self, method: str, *args: object) -> AsyncGenerator[Any]:
        """Closing the stream cancels the actor's work."""
        with self._explained():
            results = (await self._actor()).stream.remote(method, *args)
            try:
                async for result in results:
                    yield await result
            except (asyncio.CancelledError, GeneratorExit):
                ray.cancel(results)
                raise

    async def _actor(self) -> Any:
        if self._handle is None:
            try:
                self._handle = await asyncio.to_thread(ray.get_actor, self.name, self._namespace)
            except ValueError:
                raise self._down() from None
        return self._handle

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except RayTaskError as error:
            if isinstance(error.cause, NcaError):
                raise error.cause from None
            raise
        except RayError as error:
            raise self._down() from error

    def _down(self) -> UnavailableError:
        return UnavailableError(f"The {self.name} process is down. Try again in a few seconds.")


class MemoryLink:
    """One user's memory, on its shard."""

    def __init__(self, shard: Link, user_key: str) -> None:
        self._shard = shard
        self._user_key = user_key

    async def run(
        self, job: "Callable[Concatenate[Parts, P], R]", /, *args: P.args, **kwargs: P.kwargs
    ) -> R:
        return cast(R, await self._shard.call("run", self._user_key, job, args, kwargs))


class PerceptionLink(Link):
    async def __call__(self, text: str, at: datetime, previous: str) -> Percept:
        return cast(Percept, await self.call("perceive", text, at, previous))


class ReasonerLink(Link):
    """`role` is the model that it describes, counts for and speaks with."""

    def __init__(self, name: str, settings: Settings, role: ModelRole = "reasoner") -> None:
        super().__init__(name, settings)
        self._role = role

    async def gpus(self) -> tuple[Gpu, ...]:
        return cast(tuple[Gpu, ...], await self.call("gpus"))

    async def card(self) -> ModelCard:
        return cast(ModelCard, await self.call("card", self._role))

    async def count(self, texts: list[str]) -> list[int]:
        return cast(list[int], await self.call("count", texts, self._role))

    def speak(self, request: ChatRequest) -> AsyncGenerator[Delta]:
        return self.stream("speak", request, self._role)

    async def ask(self, request: ChatRequest) -> str:
        return cast(str, await self.call_interruptibly("ask", request, for_turn=False))

    async def ask_for_turn(self, request: ChatRequest) -> str:
        return cast(str, await self.call_interruptibly("ask", request, for_turn=True))

    async def idle(self) -> None:
        await self.call_interruptibly("idle")

    async def warm(self, prefix: tuple[ChatMessage, ...]) -> None:
        await self.call("warm", prefix)
