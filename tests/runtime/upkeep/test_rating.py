import asyncio

import pytest

from nca.memory_store import MemoryStore, Message
from nca.memory_store.errors import UnavailableError
from nca.runtime.models.chat import PreemptedError
from nca.runtime.models.structured import Asker
from nca.runtime.sleep.standalone import LocalMemory
from nca.runtime.upkeep.rating import rate_next
from support.local import answering

TOP_MARKS = answering(significance=5, novelty=5, density=5)


@pytest.fixture
def memory(tmp_path):
    with MemoryStore.open(tmp_path / "m.db") as memory:
        yield memory


def rate(memory, ask):
    return asyncio.run(rate_next(LocalMemory(memory._parts), ask))


def failing(error):
    async def send(request):
        raise error

    return Asker(send)


def test_only_a_moment_that_both_passes_find_grave_becomes_a_flashbulb(memory):
    said = ["My father died last night.", "I bought a stapler.", "ok thanks"]
    grave, plain, thanks = memory.remember([Message(text=text) for text in said])
    before = {id: memory.get(id).experiential for id in (grave, plain, thanks)}
    assert before[grave].intensity < 5
    while rate(memory, TOP_MARKS):
        pass
    assert [memory.get(id).tier for id in (grave, plain)] == [5, 1]
    assert memory.get(plain).experiential.weight > before[plain].weight
    assert memory.get(thanks).experiential == before[thanks]


@pytest.mark.parametrize("error", [PreemptedError("a turn"), UnavailableError("dead")])
def test_an_interrupted_rating_is_only_delayed(memory, error):
    (id,) = memory.remember([Message(text="I decided to retrain as a pilot.")])
    with pytest.raises(type(error)):
        rate(memory, failing(error))
    assert rate(memory, TOP_MARKS)
    assert memory.get(id).experiential.producer == "rating/1"


def test_an_unreadable_rating_leaves_the_first_estimate(memory):
    (id,) = memory.remember([Message(text="I decided to retrain as a pilot.")])
    before = memory.get(id).experiential
    assert rate(memory, answering(significance="very"))
    assert not rate(memory, TOP_MARKS)
    assert memory.get(id).experiential == before
