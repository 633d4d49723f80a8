import asyncio
import json
from pathlib import Path

from nca.memory_store.storage.keys import Keys
from nca.runtime import AsyncMind


def remember(gateway, user, text, **fields):
    messages = [{"role": "system", "content": "Hi."}, {"role": "user", "content": text}]
    reply = gateway.post("/v1/memories", json={"user": user, "messages": messages, **fields})
    assert len(reply.json()["ids"]) == 1


def test_every_reading_route_takes_a_filter(gateway, user):
    remember(gateway, user, "I live in Oslo.", metadata={"app": "a"})
    remember(gateway, user, "I work at Globex.", metadata={"app": "b"})
    asked, where = "Where do I live and work?", {"app": ["a", "c"]}
    replies = [
        gateway.post("/v1/context", json={"user": user, "message": asked, "where": where}),
        gateway.post("/v1/recall", json={"user": user, "query": asked, "where": where}),
        *(
            gateway.get(f"/v1/{route}", params={"user": user, "where": json.dumps(where)})
            for route in ("memories", "facts", "portrait")
        ),
    ]
    assert replies[0].json().keys() == {"text", "tokens", "memories", "facts"}
    assert [("Oslo" in one.text, "Globex" in one.text) for one in replies] == [(True, False)] * 5
    assert gateway.get("/v1/facts", params={"where": "app"}).status_code == 422


def test_a_key_reads_only_what_it_lists_and_lists_no_users(strict_gateway, runtime_variables, user):
    team, other = f"{user}-team", f"{user}-other"
    remember(strict_gateway, team, "We deploy on Tuesdays.")
    keys = Keys(Path(runtime_variables["NCA_DATA_DIR"]))
    key, secret = keys.create(user, reads=[team])
    own = {"Authorization": f"Bearer {secret}"}
    try:
        for route, field in (("/v1/context", "message"), ("/v1/recall", "query")):
            allowed, refused = (
                strict_gateway.post(route, json={field: "deploy", "shared": [name]}, headers=own)
                for name in (team, other)
            )
            assert [one["shared"] for one in allowed.json()["memories"]] == [team]
            assert refused.status_code == 403
        assert strict_gateway.get("/v1/users", headers=own).status_code == 403
    finally:
        keys.revoke(key.id)


def test_a_mind_is_awaited_and_its_users_are_listed(
    gateway, model, user, runtime_variables, monkeypatch
):
    for name, value in runtime_variables.items():
        monkeypatch.setenv(name, value)

    async def talk():
        async with AsyncMind.start() as mind:
            turn = await mind.say("I live in Oslo.", user=user)
            pieces = [piece async for piece in mind.stream("I keep bees.", user=user)]
            assert "".join(pieces) == turn.speech
            await mind.remember("We meet on Mondays.", user=f"{user}-team")
            return await mind.context("When do we meet?", user=f"{user}-b", shared=[f"{user}-team"])

    assert "Mondays" in asyncio.run(talk()).text
    users = gateway.get("/v1/users").json()["users"]
    listed = {one["user"]: one["memories"] for one in users if user in (one["user"] or "")}
    assert listed == {user: 4, f"{user}-team": 1}
