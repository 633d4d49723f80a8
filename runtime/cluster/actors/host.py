"""The class that Ray runs. It imports an actor's code only in the actor's own process."""

import gc
import pickle
from collections.abc import AsyncGenerator
from contextlib import aclosing
from importlib import import_module

import structlog

from nca.memory_store import heap
from nca.runtime.cluster.batching import as_they_come
from nca.runtime.settings import Settings


class ActorHost:
    """Arguments and results come pickled: Ray passes bytes far more cheaply than objects."""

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
        heap.keep_trimming()

    async def call(self, method: str, arguments: bytes | None = None) -> bytes:
        args, kwargs = pickle.loads(arguments) if arguments else ((), {})
        return pickle.dumps(await getattr(self._actor, method)(*args, **kwargs))

    async def stream(self, method: str, arguments: bytes) -> AsyncGenerator[bytes]:
        stream = getattr(self._actor, method)(*pickle.loads(arguments))
        async with aclosing(as_they_come(stream)) as batches:
            async for batch in batches:
                yield pickle.dumps(batch)
