from datetime import UTC, datetime

import pytest

from nca.memory_store import MemoryStore


@pytest.fixture
def open_memory(tmp_path):
    opened = []

    def open_memory(name):
        now = datetime(2026, 6, 1, tzinfo=UTC)
        opened.append(MemoryStore.open(tmp_path / name / "m.db", clock=lambda: now))
        return opened[-1]

    yield open_memory
    for memory in opened:
        memory.close()


@pytest.fixture
def memory(open_memory):
    return open_memory("ana")


@pytest.fixture
def other(open_memory):
    return open_memory("other")
