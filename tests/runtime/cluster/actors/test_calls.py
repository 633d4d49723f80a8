from datetime import UTC, datetime

import pytest

from nca.memory_store.search.encoder import load_encoder
from nca.runtime.cluster.clients.actor import ActorClient


def test_a_turn_makes_four_calls_beside_the_reply_and_encodes_once(mind, user, monkeypatch):
    mind.say("Hello there.", user=user)
    sent, send = [], ActorClient._send

    async def noted(client, method, args, kwargs, **options):
        sent.append((args[0].operation, args[0].kwargs) if method == "perform" else (method, {}))
        return await send(client, method, args, kwargs, **options)

    monkeypatch.setattr(ActorClient, "_send", noted)
    mind.say(text := "I keep bees on the roof.", user=user)
    calls = [name for name, _ in sent if name != "turns.renew"]
    assert calls == ["turns.open", "perceive", "turns.context", "turns.close"]
    encoder, vectors = dict(sent)["turns.context"]["encoded"]
    assert (encoder, list(vectors)) == (load_encoder("english").name, [text])


def test_messages_that_are_perceived_together_are_perceived_as_they_are_alone(mind):
    at, client = datetime(2026, 3, 2, tzinfo=UTC), mind._service.actors.perception
    texts = ("Hi.", "My dog died today. I can't stop crying.", "Where is Ana tomorrow?", "Hi.")

    async def both_ways():
        alone = [await client(text, at) for text in texts]
        (together,) = [
            part async for part in client.stream_once("perceive_together", [(t, at) for t in texts])
        ]
        return alone, [together[place].result for place in range(len(texts))]

    for one, other in zip(*mind._bridge.wait(both_ways()), strict=True):
        assert other.percept.model_dump() == {
            name: pytest.approx(value, abs=0.002) if isinstance(value, float) else value
            for name, value in one.percept.model_dump().items()
        }
        assert other.encoded.vectors.keys() == one.encoded.vectors.keys()
