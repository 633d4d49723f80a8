import asyncio
import threading
import time

from nca.runtime.cluster.shards import threads


def test_short_operations_share_a_few_threads(monkeypatch):
    monkeypatch.setattr(threads, "LONG_SECONDS", 60)
    running, most = set(), []

    def work(number):
        running.add(number)
        most.append(len(running))
        time.sleep(0.002)
        running.remove(number)

    async def story():
        few = threads.FewThreads()
        await asyncio.gather(*(few.run(work, number) for number in range(30)))

    asyncio.run(story())
    assert len(most) == 30
    assert max(most) <= threads.AT_ONCE


def test_long_operations_keep_nobody_out():
    served = threading.Event()

    async def story():
        few = threads.FewThreads()
        imports = [few.run(served.wait, 30) for _ in range(threads.AT_ONCE)]
        return await asyncio.gather(*imports, few.run(served.set))

    assert asyncio.run(story()) == [*[True] * threads.AT_ONCE, None]
