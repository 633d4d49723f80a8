import asyncio
import os
from pathlib import Path

import httpx2
import pytest
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from nca.memory_store.storage.keys import Keys
from support.commands import NCA

TOOLS = {"remember", "recall", "context", "get", "list", "update", "forget", "portrait"}


async def remember_recall_forget(server, **options):
    async with Client(server, **options) as client:
        tools = await client.list_tools()
        assert {tool.name for tool in tools.tools} == TOOLS
        kept = await client.call_tool("remember", {"text": "I live in Oslo."})
        await client.call_tool("remember", {"text": "I keep bees."})
        found = await client.call_tool("recall", {"query": "Where do I live?"})
        assert found.structured_content["memories"][0]["id"] == kept.structured_content["id"]
        assert "Oslo" in (await client.call_tool("portrait")).content[0].text
        assert not (await client.call_tool("forget", kept.structured_content)).is_error
        assert "Oslo" not in str(await client.call_tool("recall", {"query": "Oslo"}))
        assert "Oslo" not in str(await client.call_tool("portrait"))
        mistake = await client.call_tool("remember", {"text": " "})
        assert mistake.is_error and "empty" in mistake.content[0].text


def test_on_stdio_it_needs_no_runtime(tmp_path):
    arguments = ["mcp", "--data-dir", str(tmp_path)]
    server = StdioServerParameters(command=NCA, args=arguments, env=dict(os.environ))
    asyncio.run(remember_recall_forget(server))
    assert [path.name for path in tmp_path.iterdir()] == ["users"]


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_over_http_the_url_names_the_user(gateway, user, stored, mode):
    asyncio.run(remember_recall_forget(f"{gateway.url}/mcp?user={user}", mode=mode))
    assert stored() == ["I keep bees."]


def test_over_http_a_user_key_decides(strict_gateway, runtime_variables, user, stored):
    async def with_key(secret):
        # A gateway imports the SDK at its first call, which is slow on a busy machine.
        headers = {"Authorization": f"Bearer {secret}"}
        async with httpx2.AsyncClient(headers=headers, timeout=60) as http:
            url = f"{strict_gateway.url}/mcp?user={user}-other"
            await remember_recall_forget(streamable_http_client(url, http_client=http))

    keys = Keys(Path(runtime_variables["NCA_DATA_DIR"]))
    key, secret = keys.create(user)
    try:
        asyncio.run(with_key(secret))
    finally:
        keys.revoke(key.id)
    assert (stored(), stored(of=f"{user}-other")) == (["I keep bees."], [])
