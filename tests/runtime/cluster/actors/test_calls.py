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
