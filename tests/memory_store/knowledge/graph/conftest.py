from datetime import UTC, datetime, timedelta

import pytest

from nca.memory_store import MemoryStore, Message

NOW = datetime(2027, 1, 1, tzinfo=UTC)


@pytest.fixture
def memory(tmp_path):
    with MemoryStore.open(tmp_path / "memory.db", clock=lambda: NOW) as memory:
        yield memory


@pytest.fixture
def knowledge(memory):
    return memory._knowledge


@pytest.fixture
def say(knowledge):
    """Stores a message, by default a week after the one before."""
    last = datetime(2026, 1, 1, tzinfo=UTC)

    def say(text, at=None, after=timedelta(days=7), **fields):
        nonlocal last
        last = datetime.fromisoformat(at).replace(tzinfo=UTC) if at else last + after
        return knowledge.intake.remember([Message(text=text, at=last, **fields)])[0]

    return say


@pytest.fixture
def known(knowledge):
    def known(at="2027-01-01"):
        moment = datetime.fromisoformat(at).replace(tzinfo=UTC)
        return [fact.text for fact in knowledge.facts.valid_at(moment)]

    return known
