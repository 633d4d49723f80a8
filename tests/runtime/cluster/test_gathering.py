import asyncio
from collections import defaultdict

import pytest

from nca.memory_store.errors import NotFoundError
from nca.runtime.cluster import gathering
from nca.runtime.cluster.gathering import Gatherer, outcome_of


def shout(word):
    if word == "missing":
        raise NotFoundError(word)
    return word.upper()


class Shouter:
    """It holds a word that begins with "slow" until that word's event is set."""

    def __init__(self):
        self.trips, self.released = [], defaultdict(asyncio.Event)
        self.gatherer = Gatherer(self, "shout")

    def ask(self, *words):
        return [asyncio.create_task(self.gatherer.call(word)) for word in words]

    async def call(self, method, word):
        self.trips.append(word)
        await self._held(word)
        return shout(word)

    async def stream_once(self, method, words):
        assert method == "shout_together"
        self.trips.append(words)
        for place, word in enumerate(words):
            await self._held(word)
            yield {place: outcome_of(shout, word)}

    async def _held(self, word):
        await (self.released[word].wait() if str(word).startswith("slow") else asyncio.sleep(0))


@pytest.fixture
def patient(monkeypatch):
    monkeypatch.setattr(gathering, "GATHER_SECONDS", 600)


def test_calls_one_after_another_wait_for_nothing(patient):
    async def story():
        actor = Shouter()
        assert [await actor.gatherer.call(word) for word in "abc"] == ["A", "B", "C"]
        assert actor.trips == ["a", "b", "c"]

    asyncio.run(story())


def test_calls_behind_another_go_together_and_each_gets_its_own_answer_or_error(patient):
    async def story():
        actor = Shouter()
        answers = await asyncio.gather(
            *actor.ask("a", "b", "missing", 7, "c"), return_exceptions=True
        )
        kinds = [one if isinstance(one, str) else type(one) for one in answers]
        assert kinds == ["A", "B", NotFoundError, AttributeError, "C"]
        assert actor.trips == ["a", ["b", "missing", 7, "c"], 7]

    asyncio.run(story())


def test_a_slow_call_holds_up_neither_later_ones_nor_its_company():
    async def story():
        actor = Shouter()
        first, quick, slow = actor.ask("slow first", "quick", "slow")
        assert await quick == "QUICK"
        assert await actor.gatherer.call("later") == "LATER"
        for event in actor.released.values():
            event.set()
        assert await asyncio.gather(first, slow) == ["SLOW FIRST", "SLOW"]

    asyncio.run(story())


def test_a_call_that_is_given_up_while_it_waits_is_never_sent(patient):
    async def story():
        actor = Shouter()
        first, unwanted, *rest = actor.ask("slow", "unwanted", "b", "c")
        await asyncio.sleep(0)
        unwanted.cancel()
        first.cancel()
        assert await asyncio.gather(*rest) == ["B", "C"]
        assert actor.trips == ["slow", ["b", "c"]]

    asyncio.run(story())
