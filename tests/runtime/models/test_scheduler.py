import asyncio

import pytest

from nca.memory_store.errors import PreemptedError
from nca.runtime.models.scheduler import Scheduler
from nca.runtime.settings import BackgroundSettings


async def started_call(scheduler):
    """A background call that runs until its event is set."""
    begun, finish = asyncio.Event(), asyncio.Event()

    async def call():
        begun.set()
        return await finish.wait()

    task = asyncio.create_task(scheduler.background(call))
    await begun.wait()
    return task, finish


def test_a_turn_cancels_background_work_which_resumes_when_all_is_quiet():
    async def story():
        scheduler = Scheduler(BackgroundSettings(idle_seconds=0))
        running, _ = await started_call(scheduler)
        with scheduler.turn():
            with pytest.raises(PreemptedError):
                await running
            with scheduler.turn():
                pass
            await asyncio.sleep(0.01)
            with pytest.raises(PreemptedError):
                await scheduler.background(lambda: asyncio.sleep(0))
        await scheduler.idle()
        assert await scheduler.background(lambda: asyncio.sleep(0, "done")) == "done"

    asyncio.run(story())


def test_a_server_with_room_to_spare_works_on_through_a_turn():
    async def story():
        scheduler = Scheduler(BackgroundSettings(idle_only=False))
        running, finish = await started_call(scheduler)
        with scheduler.turn():
            finish.set()
            assert await running

    asyncio.run(story())
