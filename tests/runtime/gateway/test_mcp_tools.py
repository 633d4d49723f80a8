import asyncio

import pytest
from mcp import Client

from nca.memory_store import AsyncMemoryStore, MemoryStore
from nca.runtime.gateway.mcp_tools import Connection, memory_tools

CODE = (
    "```python\n" + "".join(f"def step_{n}(x):\n    return x + {n}\n\n" for n in range(40)) + "```"
)


@pytest.fixture
def call(tmp_path):
    """A tool's result, or its error as text, on a connection with that scope."""

    async def called(tool, scope, arguments):
        async with Client(
            memory_tools(lambda _: Connection(AsyncMemoryStore(store), scope))
        ) as mcp:
            result = await mcp.call_tool(tool, arguments)
        return result.structured_content or result.content[0].text

    with MemoryStore.open(tmp_path / "ana.db") as store:
        yield lambda tool, scope=None, **given: asyncio.run(called(tool, scope or {}, given))


def texts(result):
    return [memory["text"] for memory in result["memories"]]


def test_declared_arguments_are_honoured_and_others_ignored(call):
    call("remember", text="We deploy on Monday.", conversation="a", metadata={"team": "web"})
    call("remember", text="We deploy on Friday.", conversation="b", reason="a client's own")
    assert texts(call("recall", query="deploy", conversation="b")) == ["We deploy on Friday."]
    assert texts(call("recall", query="deploy", where={"team": "web"})) == ["We deploy on Monday."]
    first = call("list", limit=1, where=None)
    assert texts(call("list", cursor=first["next_cursor"])) == ["We deploy on Monday."]


def test_code_comes_back_whole_and_is_found_by_name(call):
    long = "Some prose about nothing much.\n\n" * 200 + CODE + "\n\nAnd more prose."
    id = call("remember", text=long)["id"]
    call("remember", text="Call parse_header_v2() before fetchUserById.")
    call("remember", text="Call parse_header_v3() before fetchUserByName.")
    found = call("recall", query="step_17")["memories"][0]
    assert CODE in found["text"] and not found["is_whole"]
    assert call("get", id=id)["text"] == long
    for name in ("parse_header_v2", "fetchUserByName"):
        assert name in texts(call("recall", query=name))[0]


def test_a_project_neither_sees_nor_changes_another(call):
    shop, blog = {"project": "shop"}, {"project": "blog"}
    theirs = call("remember", blog, text="The database is SQLite.")["id"]
    own = call("remember", shop, text="The database is Postgres.")["id"]
    assert call("update", shop, id=own, text="The database is MySQL.")["metadata"] == shop
    for tool, given in {
        "recall": {"query": "database"},
        "context": {"message": "Which database?"},
        "list": {},
        "forget": {"about": "database"},
    }.items():
        seen = str(call(tool, shop, **given))
        assert "MySQL" in seen and "SQLite" not in seen
    assert texts(call("list", shop, where=blog)) == []
    for tool in ("get", "update", "forget"):
        assert "No memory" in call(tool, shop, id=theirs, text="Changed.")
    assert "sets 'project'" in call("remember", shop, text="Sneaked.", metadata=blog)
    assert texts(call("list", blog)) == ["The database is SQLite."]
