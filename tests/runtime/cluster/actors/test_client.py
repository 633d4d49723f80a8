import asyncio
import gc
import weakref

from nca.runtime.cluster.clients.actor import ActorClient
from nca.runtime.settings import Settings


def test_a_finished_call_is_freed_without_the_collector():
    """Or every answer would stay in memory until the next full collection."""

    async def call():
        async with ActorClient("memory:0", Settings())._watched(0):
            pass
        return weakref.ref(asyncio.current_task())

    gc.disable()
    try:
        assert asyncio.run(call())() is None
    finally:
        gc.enable()
