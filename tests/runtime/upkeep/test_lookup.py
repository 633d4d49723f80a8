import asyncio

import pytest

from nca.memory_store.errors import InvalidInputError, UnavailableError
from nca.runtime.upkeep import lookup
from support.lives import answering


@pytest.fixture(autouse=True)
def known(life):
    life.say("I live in Porto. I drive a Skoda. I like jazz. My mum is called Rosa.")
    life.load("## Projects\n- Kestrel: a billing service on Postgres\n")


def test_the_index_answers_with_no_model_call(life):
    ask = answering()
    (entry,) = asyncio.run(lookup.context(life.awaited, ask, "Where do I live?")).entries
    assert (entry.section, entry.key, entry.value) == ("Identity", "user lives in", "Porto")
    for query, section in {
        "kestrel database": "Projects",
        "my mother": "People",
        "any habits?": "Patterns",
    }.items():
        assert asyncio.run(lookup.route(life.awaited, ask, query)).section == section
    assert ask.asked == []


def test_budget_and_stats_follow_the_memory(life):
    assert life.index.budget(1).entries[0].value == "Porto"
    before = life.index.stats()
    assert before.entries == before.keyed == sum(before.sections.values()) == 5
    life.forget_conversation("default")
    assert life.index.stats().entries == 1
    with pytest.raises(InvalidInputError, match="between 1 and"):
        life.index.budget(0)


def test_the_light_model_rephrases_a_fuzzy_query_and_may_be_dead(life):
    query = "what are my wheels?"
    ask = answering(search_phrases=["car", "drives"])
    found = asyncio.run(lookup.context(life.awaited, ask, query))
    assert ([entry.value for entry in found.entries], found.phrases) == (
        ["a Skoda"],
        ("car", "drives"),
    )
    for ask in (None, answering(search_phrases=UnavailableError("Down."))):
        assert asyncio.run(lookup.route(life.awaited, ask, query)).section is None
