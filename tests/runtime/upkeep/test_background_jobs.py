import asyncio
import time

import pytest

from nca.memory_store import MemoryStore, Message, open_stores
from nca.memory_store.storage.paths import memory_file, user_key
from nca.memory_store.upkeep import Upkeep
from nca.runtime.settings import BackgroundSettings, Settings
from nca.runtime.upkeep import background_jobs, job_queue

USERS = [user_key(name) for name in ("ana", "ben", "cai")]


@pytest.fixture
def shard(tmp_path, monkeypatch):
    """Runs a newly started shard's upkeep until something is true. `recycled` lists its calls."""
    settings = Settings(data_dir=tmp_path, background=BackgroundSettings(enabled=False))
    for user in USERS:
        MemoryStore.open(memory_file(tmp_path, user)).close()

    def recycle(upkeep):
        run.recycled.append(user := upkeep._knowledge.file.db.path.stem)
        return run.rests.pop(user, float("inf"))

    def run(until):
        async def keep_up():
            running = asyncio.create_task(upkeep.run())
            async with asyncio.timeout(60):
                while not until():
                    await asyncio.sleep(0.01)
            # A dozen more sweeps, for whatever should not happen.
            await asyncio.sleep(0.3)
            running.cancel()

        run.recycled, files = [], open_stores.OpenStores(tmp_path, 0, settings.memory, 8)
        upkeep = background_jobs.BackgroundJobs(
            files, tmp_path, settings, send=None, idle=None, card=None
        )
        asyncio.run(keep_up())
        assert len(files.open_users()) <= 1
        files.close()
        return run.recycled

    run.rests = {}
    monkeypatch.setattr(Upkeep, "recycle", recycle)
    monkeypatch.setattr(background_jobs, "SWEEP_FILES", 2)
    monkeypatch.setattr(background_jobs, "SWEEP_SECONDS", 0.02)
    monkeypatch.setattr(open_stores, "MOST_FOR_BACKGROUND", 1)
    monkeypatch.setattr(job_queue, "POLL_SECONDS", 0.02)
    return run


def test_after_a_restart_only_files_that_were_written_are_opened(shard, tmp_path):
    shard(until=lambda: set(shard.recycled) == set(USERS))
    with MemoryStore.open(memory_file(tmp_path, USERS[1])) as memory:
        memory.remember([Message(text="I row.")])
    assert set(shard(until=lambda: shard.recycled)) == {USERS[1]}


def test_recycling_comes_again_when_it_asked_to_even_after_a_restart(shard, monkeypatch):
    shard.rests[USERS[2]] = 1800
    assert shard(until=lambda: set(shard.recycled) == set(USERS)).count(USERS[2]) == 1
    assert shard(until=lambda: True) == []
    later = time.time() + 1801
    monkeypatch.setattr(time, "time", lambda: later)
    assert shard(until=lambda: shard.recycled) == [USERS[2]]


def test_a_damaged_timetable_costs_only_a_second_look(shard, tmp_path):
    (tmp_path / "run").mkdir()
    (tmp_path / "run" / "timetable.db").write_text("Not a database. " * 100)
    assert set(shard(until=lambda: len(shard.recycled) >= len(USERS))) == set(USERS)
