import subprocess
from datetime import UTC, datetime

import pytest

from nca.memory_store import MemoryStore, Message
from nca.memory_store.records import Record
from support.turns import record_turn


class Notes(Record):
    model_config = {"extra": "allow"}


@pytest.fixture
def now():
    return datetime(2026, 6, 1, tzinfo=UTC)


@pytest.fixture
def memory(tmp_path, now):
    with MemoryStore.open(tmp_path / "ana" / "m.db", clock=lambda: now) as memory:
        yield memory


@pytest.fixture
def knowledge(memory):
    return memory._knowledge


@pytest.fixture
def other(tmp_path, now):
    with MemoryStore.open(tmp_path / "other" / "m.db", clock=lambda: now) as other:
        yield other


@pytest.fixture
def on_disk(knowledge):
    """Every byte of the user's files. Read by another process: closing a file drops our locks."""
    return lambda: subprocess.check_output(
        ["cat", *knowledge.file.db.path.parent.iterdir()]
    ).lower()


@pytest.fixture
def talk(memory, knowledge):
    """Records a whole turn, as the runtime does."""
    turns = knowledge.file.turns

    def talk(text, reply, *, conversation="chat", sources=(), thoughts="", **inspection):
        said = Message(text=text, conversation=conversation)
        spoken = Message(text=reply, role="assistant", conversation=conversation)
        turn = record_turn(memory, said, spoken, inspection=Notes(**inspection), sources=sources)
        turns.set_deliberation(turn.key, Notes(thoughts=thoughts).model_dump_json())
        knowledge.intake.encode([turn.message, turn.reply])
        return turns.get(turn.key)

    return talk
