from contextlib import closing
from datetime import UTC, datetime, timedelta

import pytest

from nca.memory_store import MemorySettings, Message
from nca.memory_store.parts import Parts
from nca.memory_store.search.encoder import load_encoder

NOW = datetime(2027, 1, 1, tzinfo=UTC)


@pytest.fixture
def parts(tmp_path):
    opened = Parts(tmp_path / "memory.db", MemorySettings(), load_encoder("english"), lambda: NOW)
    with closing(opened.db):
        yield opened


@pytest.fixture
def say(parts):
    """Stores a message, by default a week after the one before."""
    last = datetime(2026, 1, 1, tzinfo=UTC)

    def say(text, at=None, after=timedelta(days=7), **fields):
        nonlocal last
        last = datetime.fromisoformat(at).replace(tzinfo=UTC) if at else last + after
        return parts.intake.remember([Message(text=text, at=last, **fields)])[0]

    return say


@pytest.fixture
def known(parts):
    def known(at="2027-01-01"):
        moment = datetime.fromisoformat(at).replace(tzinfo=UTC)
        return [fact.text for fact in parts.facts.valid_at(moment)]

    return known
