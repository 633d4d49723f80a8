from zoneinfo import ZoneInfo

import pytest

from nca.memory_store.browsing.search_box import Criteria
from nca.memory_store.errors import ConflictError, InvalidInputError
from support.reading import note, reader

MELANIE = {"name": "Melanie", "aliases": ["Mel"], "at": "Mel"}


def found(life, query="", zone="UTC", **filters):
    results = life.search_box.find(Criteria(query=query, **filters), ZoneInfo(zone), 50, None)
    return [one.text for one in results.memories]


def names(life):
    return {(one.name, *one.aliases) for one in life.people.find("", 50).entities}


def read_anew(life, *notes, **others):
    life.knowledge.stretches.read_again(range(100))
    life.sleep(reader(*notes, **others))


@pytest.mark.parametrize(
    ("typed", "text"),
    [
        ("zoe mull", "I met Zoë Müller."),
        ("МОСК", "Я живу в Москве."),
        ("京", "我住在北京。"),
        ("c++", "I write C++ all day."),
        ("o'bri", "Ask O’Brien."),
    ],
)
def test_the_start_of_a_word_is_found_however_it_is_typed(life, typed, text):
    life.say(text), life.say("The boiler leaks.")
    assert found(life, typed)[0] == text


def test_a_date_finds_what_was_said_then_or_tells_of_it(life):
    life.say("The boiler leaks.", "2026-03-03T02:00Z")
    life.say("The plumber comes tomorrow.", "2026-03-02T12:00Z")
    life.say("The boiler is fine.", "2026-04-20T12:00Z")
    march = ["The boiler leaks.", "The plumber comes tomorrow."]
    for typed in ("3 March", "2026-03-03", "March", "march 2026", "from 1 March to 5 March"):
        assert found(life, typed) == march, typed
    assert found(life, "3 March", "America/Los_Angeles") == march[1:]
    assert found(life, "boil in April") == ["The boiler is fine."]


def test_a_month_may_be_a_name(life):
    life.say("I had tea with April.", "2026-01-05")
    assert found(life, "April") == ["I had tea with April."]


def test_filters_narrow_a_search(life):
    life.pin(life.say("The boiler leaks.", conversation="home"))
    life.say("Bleed the boiler.", role="assistant")
    assert found(life, "boiler", role="assistant") == ["Bleed the boiler."]
    assert found(life, pinned=True) == found(life, conversation="home") == ["The boiler leaks."]


def test_capitals_that_name_nobody_are_left_out(life):
    life.say("I gave Oksana the Final draft.")
    life.say("Try the Pomodoro Technique with Oksana.", role="assistant")
    life.say("Chickpeas are cheap.", role="assistant"), life.say("I have no chickpeas.")
    life.say("Our goals are these. Streamline billing.\n- Monetise the app")
    assert names(life) == {("Oksana",)}
    assert life.people.find("pomodoro technique", 5).total == 1


def test_a_merge_reaches_recall_and_outlasts_a_reading_and_an_export(life, other_life):
    life.say("Robert plays the oboe."), life.say("I lent Bobby my bike.")
    assert life.people.merge("bobby", "Robert").mentions == 2
    read_anew(life, entities=[{"name": name, "at": name} for name in ("Robert", "Bobby")])
    other_life.load(life.exported("jsonl"))
    for memory in (life, other_life):
        assert names(memory) == {("Robert", "Bobby")}
        assert "I lent Bobby my bike." in [hit.text for hit in memory.recall("Robert")]


def test_a_split_outlasts_a_reading_and_an_export(life, other_life):
    life.say("Melanie plays the oboe."), life.say("I lent Mel my bike.")
    read_anew(life, entities=[MELANIE])
    assert names(life) == {("Melanie", "Mel")}
    life.people.split("Melanie", "Mel", None)
    life.say("I saw Mel again.")
    read_anew(life, entities=[MELANIE])
    other_life.load(life.exported("jsonl"))
    for memory in (life, other_life):
        assert names(memory) == {("Melanie",), ("Mel",)}
        assert found(memory, entity="Melanie") == ["Melanie plays the oboe."]
        assert len(found(memory, entity="Mel")) == 2
        assert not memory.knowledge.graph.aliases("Who is Melanie?")


def test_two_people_of_one_name_are_split_with_their_facts_and_merged_again(life):
    life.say("Priya plays the oboe."), life.say("Oksana is tall.")
    work = life.say("Priya audits the accounts.")
    with pytest.raises(ConflictError):
        life.people.split("Priya", "Oksana", [work])
    with pytest.raises(InvalidInputError):
        life.people.split("Priya", "priya", [work])
    life.people.split("Priya", "Priya (work)", [work])
    said = ["Priya plays the oboe.", "Priya audits the accounts."]
    notes = [note(text, text, subject="Priya") for text in said]
    read_anew(life, *notes, entities=[{"name": "Priya", "at": "Priya"}])
    for name, text in zip(("Priya", "Priya (work)"), said, strict=True):
        assert found(life, entity=name) == [text]
        assert [fact.text for fact in life.people.profile(name).facts] == [text]
    assert len(life.people.merge("Priya (work)", "Priya").facts) == 2


def test_a_name_is_split_twice(life):
    ids = [life.say(f"I met Priya at the {place}.") for place in ("gym", "bank", "pool")]
    life.people.split("Priya", "the swimmer", ids[1:])
    life.people.split("the swimmer", "the banker", ids[1:2])
    read_anew(life, entities=[{"name": "Priya", "at": "Priya"}])
    for name, place in {"Priya": "gym", "the banker": "bank", "the swimmer": "pool"}.items():
        assert found(life, entity=name) == [f"I met Priya at the {place}."]


@pytest.mark.parametrize("erase", [lambda m, id: m.forget(id), lambda m, id: m.edit(id, "Hello.")])
def test_a_merged_name_goes_with_the_last_message_that_says_it(life, erase):
    life.say("Robert plays the oboe.")
    first, last = life.say("I lent Zibby my bike."), life.say("Zibby is late.")
    life.people.merge("Zibby", "Robert")
    backup = life.exported("jsonl")
    erase(life, first)
    life.edit(last, "Zibby is early.")
    assert names(life) == {("Robert", "Zibby")}
    erase(life, last)
    life.load(backup)
    assert names(life) == {("Robert",)}
    assert b"zibby" not in life.on_disk()
