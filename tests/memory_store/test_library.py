import asyncio
import json
from importlib import import_module

import pytest

from nca.memory_store import AsyncMemoryStore, MemoryStore, NcaError
from nca.memory_store.knowledge.context import opening_cache
from nca.memory_store.storage import scope
from nca.runtime import chat_model
from support.reading import note, over_http, read

NUTS = note("No nuts, ever", "The user never eats nuts.", kind="constraint")


@pytest.fixture
def memory(tmp_path):
    with MemoryStore.open(tmp_path / "ana.db") as memory:
        yield memory


def reader(*notes, **others):
    def model(messages):
        if "# Conversations" not in (prompt := messages[-1]["content"]):
            return '{"themes": [], "passages": []}'
        model.prompts.append(prompt)
        return f"```json\n{json.dumps(read(prompt, notes, **others))}\n```"

    model.prompts = []
    return model


def test_an_endpoint_reads_even_inside_a_running_event_loop(memory, model):
    async def in_a_notebook():
        return memory.sleep(endpoint)

    model.answers["reading"] = over_http(NUTS)
    endpoint = chat_model(model.url, api_key="unused")
    for sleep in (lambda: asyncio.run(in_a_notebook()), lambda: memory.sleep(endpoint)):
        memory.remember("No nuts, ever.")
        assert sleep().messages_read == 1
    assert NUTS["text"] in memory.context("A cake for Sunday?").text


def test_a_function_that_fails_loses_nothing(memory):
    memory.remember("No nuts, ever.")
    report = memory.sleep(lambda _: 1 / 0)
    assert report.unread == 1 and "ZeroDivisionError" in report.model_error
    assert memory.sleep(reader(NUTS)).new_facts == (NUTS["text"],)
    with pytest.raises(NcaError, match="chat_model"):
        memory.sleep("gpt-4.1")


def test_every_method_is_awaited_and_so_may_the_model_be(tmp_path):
    async def model(messages):
        loops.add(asyncio.get_running_loop())
        return reader(NUTS)(messages)

    async def use():
        loops.add(asyncio.get_running_loop())
        async with AsyncMemoryStore.open(tmp_path / "ana.db") as memory:
            await memory.remember("No nuts, ever.")
            await memory.sleep(model)
            return await memory.facts()

    loops = set()
    assert [fact.text for fact in asyncio.run(use())] == [NUTS["text"]]
    assert len(loops) == 1
    assert {name for name in vars(MemoryStore) if name[0] != "_"} <= set(dir(AsyncMemoryStore))


def test_each_scope_is_read_by_itself_and_keeps_its_own_facts(memory):
    for project, database in (("shop", "Postgres"), ("blog", "SQLite")):
        memory.remember(f"We settled on {database}.", metadata={"project": project})
    notes = [note(f"on {db}", f"The user settled on {db}.") for db in ("Postgres", "SQLite")]
    memory.sleep(model := reader(*notes))
    assert [("Postgres" in one) + ("SQLite" in one) for one in model.prompts] == [1, 1]
    shop = {"project": "shop"}
    assert [fact.text for fact in memory.facts(where=shop)] == ["The user settled on Postgres."]
    seen = [memory.context("Which database?", where=shop), memory.portrait(where=shop)]
    assert "SQLite" not in str([*seen, memory.story(where=shop), memory.themes(where=shop)])
    assert "SQLite" in memory.portrait()


def test_labels_do_not_split_the_reading_and_borrowed_words_stay_out(memory, monkeypatch):
    monkeypatch.setattr(scope, "MOST_DIVISIONS", 1)
    memory.remember("My sister is Ines.", metadata={"request": 1})
    memory.remember("She moved to Porto last spring.", metadata={"request": 2})
    moved = note("She moved to Porto last spring", "The user's sister Ines moved to Porto.")
    memory.sleep(model := reader(moved, gist="They spoke of Ines."))
    assert len(model.prompts) == 1
    assert [fact.text for fact in memory.facts()] == [moved["text"]]
    assert [fact.text for fact in memory.facts(where={"request": 2})] == [moved["quote"]]
    assert "Ines" not in str(memory.context("Who is in Porto?", where={"request": 2}))


def test_a_large_memorys_opening_is_held_and_still_shows_news_and_forgets(memory, monkeypatch):
    def known():
        return memory.context("Hello.", tokens=600).text

    monkeypatch.setattr(opening_cache, "CACHED_FROM_MESSAGES", 1)
    ids = memory.remember([f"The ferry was {n} minutes late again." for n in range(100)])
    opening = known().partition("</memories>")[0]
    assert "99 minutes" in opening
    memory.remember("The kettle broke.")
    assert known().startswith(opening) and "kettle" in known()
    memory.forget(ids[-1])
    assert "99 minutes" not in known()
    memory.remember("No nuts, ever.")
    memory.sleep(reader(NUTS))
    assert NUTS["text"] in known()


def test_every_public_name_can_be_imported():
    package = import_module("nca.memory_store")
    assert [getattr(package, name).__name__ for name in package.__all__] == package.__all__
