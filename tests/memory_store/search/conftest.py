import itertools
import tomllib
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from nca.eval.bench.store_text import Memoised
from nca.memory_store import MemorySettings, MemoryStore, Message
from nca.memory_store.search.encoder import load_encoder

NOW = datetime(2026, 9, 1, 12, tzinfo=UTC)


@pytest.fixture(scope="session")
def encoder():
    return Memoised(load_encoder("english"))


@pytest.fixture(scope="session")
def personal():
    return tomllib.loads(Path(__file__).with_name("personal.toml").read_text("utf-8"))


@pytest.fixture
def open_memory(tmp_path, encoder):
    """It is noon on Tuesday 1 September 2026."""
    opened = []

    def open_memory(name="memory", encoder=encoder, **settings):
        path = tmp_path / f"{name}.db"
        settings = MemorySettings(**settings)
        opened.append(MemoryStore.open(path, settings=settings, encoder=encoder, clock=lambda: NOW))
        return opened[-1]

    yield open_memory
    for memory in opened:
        memory.close()


@pytest.fixture
def memory(open_memory):
    return open_memory()


@pytest.fixture(scope="session")
def small_talk(personal):
    start = NOW - timedelta(days=3)
    return [
        Message(text=text, role=role, at=start + timedelta(minutes=minute), conversation="chat")
        for minute, exchange in enumerate(personal["small_talk"])
        for text, role in zip(exchange, ("user", "assistant"), strict=True)
    ]


@pytest.fixture(scope="session")
def crowd():
    """Five hundred traces of other people's work and leisure, over the year."""
    people = ["Anton", "Bea", "Carlos", "Dana", "Emeka", "Freya", "Gus", "Hana", "Ivo", "Jun"]
    doings = [
        "is working on the quarterly budget",
        "works from home on Fridays",
        "started research on soil bacteria",
        "lent me a ladder",
        "has news about the merger",
        "is training for a marathon",
        "recommended a Korean restaurant",
        "wants to repaint the hallway",
        "gave a talk on machine learning",
        "missed the last train",
    ]
    texts = [f"{person} {doing}." for person, doing in itertools.product(people, doings)] * 5
    return [
        Message(text=text, at=NOW - timedelta(hours=11 * (500 - n)), conversation=f"c{n // 10}")
        for n, text in enumerate(texts)
    ]
