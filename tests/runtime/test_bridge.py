import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from nca.memory_store.errors import UnavailableError
from nca.runtime.bridge import Bridge


def test_closing_a_mind_frees_the_threads_that_wait_on_it():
    bridge, begun = Bridge(), threading.Event()

    async def for_ever():
        begun.set()
        await asyncio.Event().wait()

    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(bridge.wait, for_ever())
        begun.wait()
        bridge.close()
        assert "closed" in str(waiting.exception())
    with pytest.raises(UnavailableError, match="closed"):
        bridge.wait(for_ever())
