import subprocess
from datetime import UTC, datetime

import pytest

from nca.memory_store import MemorySettings, MemoryStore, Message
from nca.memory_store.parts import Parts
from nca.memory_store.records import Record
from nca.memory_store.search.encoder import load_encoder
from support.turns import record_turn


class Notes(Record):
    model_config = {"extra": "allow"}


@pytest.fixture
def now():
    return datetime(2026, 6, 1, tzinfo=UTC)


@pytest.fixture
def parts(tmp_path, now):
    parts = Parts(tmp_path / "ana" / "m.db", MemorySettings(), load_encoder("english"), lambda: now)
    yield parts
    parts.db.close()


@pytest.fixture
def memory(parts):
    return MemoryStore(parts)


@pytest.fixture
def other(tmp_path, now):
    with MemoryStore.open(tmp_path / "other" / "m.db", clock=lambda: now) as other:
        yield other


@pytest.fixture
def on_disk(parts):
    """Every byte of the user's files. Read by another process: closing a file drops our locks."""
    return lambda: subprocess.check_output(["cat", *parts.db.path.parent.iterdir()]).lower()


@pytest.fixture
def talk(memory, parts):
    """Records a whole turn, as the runtime does."""
    turns = parts.file.turns

    def talk(text, reply, *, conversation="chat", sources=(), thoughts="", **inspection):
        said = Message(text=text, conversation=conversation)
        spoken = Message(text=reply, role="assistant", conversation=conversation)
        turn = record_turn(memory, said, spoken, inspection=Notes(**inspection), sources=sources)
        turns.set_deliberation(turn.key, Notes(thoughts=thoughts).model_dump_json())
        parts.intake.encode([turn.message, turn.reply])
        return turns.get(turn.key)

    return talk
