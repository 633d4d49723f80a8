import asyncio
import threading
import time
from functools import partial

import pytest

from nca.runtime.cluster.shards import threads


def test_short_operations_run_one_at_a_time_and_in_order(monkeypatch):
    monkeypatch.setattr(threads, "LONG_SECONDS", 60)
    steps = []

    def work(number):
        steps.append(number)
        time.sleep(0.002)
        steps.append(number)

    async def story():
        few = threads.FewThreads()
        await asyncio.gather(*(few.run(work, number) for number in range(30)))

    asyncio.run(story())
    assert steps == sorted(2 * list(range(30)))


def test_long_operations_keep_nobody_out():
    served = threading.Event()

    async def story():
        few = threads.FewThreads()
        imports = [few.run(served.wait, 30) for _ in range(4)]
        return await asyncio.gather(*imports, few.run(served.set))

    assert asyncio.run(story()) == [*[True] * 4, None]


def test_a_long_operation_holds_back_no_result_of_those_that_came_with_it():
    released = threading.Event()

    async def story():
        parts = threads.FewThreads().run_all([lambda: "a", partial(released.wait, 30), lambda: "c"])
        early = {}
        while len(early) < 2:
            early |= await anext(parts)
        released.set()
        return early, [part async for part in parts]

    assert asyncio.run(story()) == ({0: "a", 2: "c"}, [{1: True}])


def test_an_operation_that_fails_or_is_given_up_stops_no_other(monkeypatch):
    monkeypatch.setattr(threads, "LONG_SECONDS", 60)
    released, ran = threading.Event(), []

    async def story():
        few = threads.FewThreads()
        asked = (few.run(released.wait, 30), few.run(ran.append, "unwanted"), few.run({}.pop, 1))
        _, unwanted, failing = map(asyncio.create_task, asked)
        await asyncio.sleep(0)
        unwanted.cancel()
        await asyncio.wait([unwanted])
        released.set()
        with pytest.raises(KeyError):
            await failing
        await few.run(ran.append, "wanted")

    asyncio.run(story())
    assert ran == ["wanted"]


def test_a_shard_that_is_never_idle_keeps_one_timer_however_late_it_is(monkeypatch):
    monkeypatch.setattr(threads, "LONG_SECONDS", 0.001)
    timers = []

    async def story():
        loop, few = asyncio.get_running_loop(), threads.FewThreads()
        monkeypatch.setattr(loop, "run_in_executor", lambda *_: None)
        monkeypatch.setattr(loop, "call_later", lambda *call: timers.append(call))
        for _ in range(5):
            few._queued([int])
            time.sleep(0.002)
        assert len(timers) == 1
        timers.pop()[1]()
        assert len(timers) == 1

    asyncio.run(story())
