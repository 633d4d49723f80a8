"""The class that Ray runs. It imports an actor's code only in the actor's own process."""

import gc
from collections.abc import AsyncGenerator
from contextlib import aclosing
from importlib import import_module
from typing import Any

import structlog

from nca.runtime.settings import Settings


class ActorHost:
    def __init__(self, name: str, settings: Settings) -> None:
        kind = name.partition(":")[0]
        # What loads now lives for good, so the collector need not search it, now or later.
        gc.disable()
        try:
            module = import_module(f"nca.runtime.cluster.actors.{kind}")
            self._actor = getattr(module, f"{kind.title()}Actor")(name, settings)
        except Exception:
            structlog.get_logger().exception("actor_did_not_start", actor=name)
            raise
        gc.freeze()
        gc.enable()

    async def call(self, method: str, *args: object, **kwargs: object) -> Any:
        return await getattr(self._actor, method)(*args, **kwargs)

    async def stream(self, method: str, *args: object) -> AsyncGenerator[Any]:
        async with aclosing(getattr(self._actor, method)(*args)) as items:
            async for item in items:
                yield item
