import pytest

from nca.memory_store import MemoryStore, Message
from nca.memory_store.errors import ConflictError

NEWTS = Message(text="I keep newts.", id="m1")
GLIDERS = Message(text="My uncle flies gliders.", id="m1")


@pytest.fixture
def memory(tmp_path):
    with MemoryStore.open(tmp_path / "m.db") as memory:
        yield memory


def texts(memory):
    return [trace.text for trace in memory.memories().memories]


def test_other_text_under_an_id_is_a_conflict_and_stores_none_of_its_batch(memory):
    memory.remember([NEWTS])
    with pytest.raises(ConflictError, match="'m1' already names another message"):
        memory.remember([Message(text="I row."), GLIDERS])
    assert texts(memory) == [NEWTS.text]


def test_so_it_is_within_one_batch(memory):
    with pytest.raises(ConflictError):
        memory.remember([NEWTS, GLIDERS])
    assert texts(memory) == []


def test_a_retry_after_an_edit_is_no_conflict(memory):
    (id,) = memory.remember([NEWTS])
    memory.edit(id, "I keep frogs.")
    assert memory.remember([NEWTS]) == [id]
    with pytest.raises(ConflictError):
        memory.remember([GLIDERS])
    assert texts(memory) == ["I keep frogs."]


def test_the_id_of_a_forgotten_message_is_free_for_other_text(memory):
    memory.forget(*memory.remember([NEWTS]))
    memory.remember([GLIDERS])
    assert texts(memory) == [GLIDERS.text]
