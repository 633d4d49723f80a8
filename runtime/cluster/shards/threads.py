"""Runs a shard's operations on few threads, since many spend their time passing the GIL around."""

import asyncio
from collections.abc import Callable
from typing import ParamSpec, TypeVar

P = ParamSpec("P")
R = TypeVar("R")

# More than one, so that one can run while another waits for the disk or the encoder.
AT_ONCE = 3
# An operation that has run for so long is an import, or waits for a lock. It no longer counts.
LONG_SECONDS = 0.1


class FewThreads:
    """Operations begin in their order of arrival."""

    def __init__(self) -> None:
        self._places = asyncio.Semaphore(AT_ONCE)

    async def run(self, work: Callable[P, R], *args: P.args, **kwargs: P.kwargs) -> R:
        await self._places.acquire()
        has_place = True

        def make_way() -> None:
            nonlocal has_place
            if has_place:
                has_place = False
                self._places.release()

        timer = asyncio.get_running_loop().call_later(LONG_SECONDS, make_way)
        try:
            return await asyncio.to_thread(work, *args, **kwargs)
        finally:
            timer.cancel()
            make_way()
