"""Forgetting a subject over HTTP, by MCP and through a chat client."""

import asyncio

import pytest
from mcp import Client

from support.rigs import whole

ILL = "My sister Ana has cancer."
KEPT = "I keep bees."


@pytest.fixture
def told(gateway, user):
    messages = [{"text": ILL}, {"text": "Poor thing.", "role": "assistant"}, {"text": KEPT}]
    return gateway.post("/v1/memories", json={"user": user, "messages": messages}).json()["ids"][0]


def test_over_http_a_subject_is_listed_and_then_its_ids_are_erased(gateway, user, stored, told):
    def forget(**body):
        return gateway.post("/v1/forget", json={"user": user, **body})

    assert forget(about="Ana").json() == {"memories": [{"id": told, "text": ILL}]}
    for mistake in ({}, {"about": " "}, {"about": "Ana", "ids": [told]}, {"ids": told}):
        assert forget(**mistake).status_code == 422
    assert forget(ids=[told, "nope"]).status_code == 404
    assert ILL in stored()
    assert forget(ids=[told]).json() == {"memories": 1, "redacted_replies": 1}
    assert stored() == [KEPT]


def test_by_mcp_likewise(gateway, user, stored, told):
    async def forget(**arguments):
        async with Client(f"{gateway.url}/mcp?user={user}") as client:
            return await client.call_tool("forget", arguments)

    listed = asyncio.run(forget(about="Ana")).structured_content
    assert listed["memories"] == [{"id": told, "text": ILL}]
    assert asyncio.run(forget(about="Ana", ids=[told])).is_error
    assert ILL in stored()
    assert asyncio.run(forget(ids=[told])).structured_content["memories"] == 1
    assert stored() == [KEPT]


def test_a_client_that_resends_it_all_cannot_bring_it_back(client, model, user, stored):
    history = []
    model.reply = "I see."
    for text in (ILL, KEPT, "Forget what I told you about Ana", "confirm", "Hello again."):
        history.append({"role": "user", "content": text})
        answer = client.chat.completions.create(model="nca", messages=history, user=user)
        history.append({"role": "assistant", "content": answer.choices[0].message.content})
    assert stored("user") == [KEPT, "confirm", "Hello again."]
    assert "Ana" not in str(stored()) + whole(model.turns[-1])


def test_a_history_carried_into_another_chat_is_followed_there(
    gateway, client, model, user, stored
):
    (said,) = gateway.post("/v1/memories", json={"user": user, "messages": [{"text": ILL}]}).json()[
        "ids"
    ]
    model.reply = "Since Ana has cancer, rest. Trains run late."
    history = [("user", ILL), ("assistant", "Oh."), ("user", "Thanks!")]
    messages = [{"role": role, "content": text} for role, text in history]
    client.chat.completions.create(model="nca", messages=messages, user=user)
    gateway.delete(f"/v1/memories/{said}", params={"user": user})
    assert stored() == ["Thanks!", "[forgotten] Trains run late."]
