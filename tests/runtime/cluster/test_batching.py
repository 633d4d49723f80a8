import asyncio
from contextlib import aclosing

import pytest

from nca.runtime.cluster.batching import Batcher, as_they_come


def test_what_is_asked_at_once_is_sent_once_even_if_one_asker_leaves():
    sent = []

    async def send(items):
        sent.append(items)
        await asyncio.sleep(0)
        return "".join(items)

    async def story():
        batcher = Batcher(send)
        leaving, *staying = (asyncio.create_task(batcher.add(item)) for item in "abc")
        await asyncio.sleep(0)
        leaving.cancel()
        assert await asyncio.gather(*staying) == [(1, "abc"), (2, "abc")]
        assert await batcher.add("d") == (0, "d")

    asyncio.run(story())
    assert sent == [["a", "b", "c"], ["d"]]


def test_a_streams_first_item_waits_for_no_other_and_the_rest_come_together():
    async def story():
        heard = asyncio.Event()

        async def words():
            yield "one"
            await heard.wait()
            yield "two"
            yield "three"

        batches = as_they_come(words())
        assert await anext(batches) == (["one"], False)
        heard.set()
        assert [batch async for batch in batches] == [(["two", "three"], True)]

    asyncio.run(story())


def test_a_stream_that_fails_gives_what_it_had_first():
    async def words():
        yield "one"
        raise LookupError

    async def story():
        batches = as_they_come(words())
        assert await anext(batches) == (["one"], False)
        with pytest.raises(LookupError):
            await anext(batches)

    asyncio.run(story())


def test_leaving_a_stream_closes_its_source():
    closed = []

    async def words():
        try:
            yield "one"
            await asyncio.Event().wait()
        finally:
            closed.append(True)

    async def story():
        async with aclosing(as_they_come(words())) as batches:
            await anext(batches)
        assert closed

    asyncio.run(story())
