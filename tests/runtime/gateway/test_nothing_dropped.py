import asyncio

import pytest
from mcp import Client


def call(gateway, user, tool, **arguments):
    async def ask():
        async with Client(f"{gateway.url}/mcp?user={user}") as client:
            return await client.call_tool(tool, arguments)

    return asyncio.run(ask())


def test_other_text_under_a_used_id_is_a_conflict(gateway, user, stored):
    def remember(text):
        body = {"user": user, "messages": [{"text": text, "id": "m1"}]}
        return gateway.post("/v1/memories", json=body).status_code

    assert [remember(text) for text in ("I keep newts.",) * 2 + ("I glide.",)] == [200, 200, 409]
    refused = call(gateway, user, "remember", text="I glide.", id="m1")
    assert refused.is_error and "already names another" in refused.content[0].text
    assert stored() == ["I keep newts."]


@pytest.mark.parametrize("nothing", ["", None, "null"])
def test_a_models_empty_arguments_are_absent(gateway, user, nothing):
    optional = dict.fromkeys(("speaker", "at", "conversation", "id"), nothing)
    for text in ("I keep newts.", "null"):
        assert not call(gateway, user, "remember", text=text, **optional).is_error
    memories = gateway.get("/v1/memories", params={"user": user}).json()["memories"]
    assert [(m["text"], m["speaker"], m["conversation"], m["source_id"]) for m in memories] == [
        ("null", None, "default", None),
        ("I keep newts.", None, "default", None),
    ]
    found = call(gateway, user, "recall", query="newts", limit=nothing, as_of=nothing)
    assert found.structured_content["memories"][0]["text"] == "I keep newts."


@pytest.mark.parametrize("route", ["episodes", "memories"])
def test_paging_goes_past_ties(gateway, user, route):
    said = {"text": "I planted garlic by the shed.", "at": "2025-03-01T09:00:00.123456Z"}
    messages = [said | {"conversation": str(number)} for number in range(7)]
    assert gateway.post("/v1/memories", json={"user": user, "messages": messages}).is_success
    pages, cursor = [], ""
    while cursor is not None:
        query = {"user": user, "limit": 3, "cursor": cursor}
        page = gateway.get(f"/v1/{route}", params=query).json()
        pages.append("".join(one["conversation"] for one in page[route]))
        cursor = page["next_cursor"]
    assert pages == ["654", "321", "0"]
