from datetime import UTC, datetime
from itertools import permutations

import pytest

from nca.memory_store import MemoryStore, Message


def test_a_repainted_van_is_teal_now_and_was_white_in_march(knowledge, say, known):
    say("My van is white.", "2026-01-10")
    june = say("I had the van painted teal.", "2026-06-02")
    assert known() == ["The user's van is teal."]
    assert known("2026-03-01") == ["The user's van is white."]
    white, teal = knowledge.facts.history()
    assert (white.valid_to, white.superseded_by, teal.sources) == (june.at, teal.id, (june.id,))


@pytest.mark.parametrize(
    ("old", "new", "gone", "current"),
    [
        ("I live in Leeds.", "We moved to Porto last month.", "Leeds", "Porto"),
        ("I live in France.", "I've moved to Berlin.", "France", "Berlin"),
        ("I work at Acme.", "I started a new job at Globex.", "Acme", "Globex"),
        ("I work for Acme.", "I left Acme and joined Globex.", "Acme", "Globex"),
        ("I work at Barclays. I'm 40.", "Last day at Barclays today.", "Barclays", "40"),
        ("I'm a nurse.", "I work as a teacher now.", "nurse", "teacher"),
        ("My phone number is 555-0101.", "My new phone number is 555-0199.", "0101", "0199"),
        ("My locker code is 4417.", "I changed my locker code to 9020.", "4417", "9020"),
        ("My favorite color is blue.", "My favourite colour is green now.", "blue", "green"),
        ("My boss is Ingrid.", "Omar is my new boss.", "Ingrid", "Omar"),
        ("My hair is brown.", "I dyed my hair red.", "brown", "red"),
        ("I have a white van.", "The van is teal now.", "white", "teal"),
        ("I have two cats.", "We have three cats now.", "two", "three"),
        ("I drink coffee.", "I switched to tea.", "coffee", "tea"),
        ("I use Figma.", "I switched from Figma to Penpot.", "Figma", "Penpot"),
        ("I love olives.", "I don't like olives anymore.", " likes", "dislikes"),
        ("I'm vegetarian.", "I went vegan.", "vegetarian", "vegan"),
        ("My sister Ana lives in Rome.", "My sister moved to Oslo.", "Rome", "Oslo"),
        ("Ana is a vet. Ana lives in Rome.", "Ana has relocated to Oslo.", "Rome", "Oslo"),
        ("I play cello and chess.", "I no longer play the cello.", "cello", "chess"),
        ("I play cello and chess.", "I gave up chess.", "chess", "cello"),
        ("I have a blue van and a dog.", "I sold the van.", "van", "dog"),
        ("I work at Acme. I'm 40.", "I quit my job.", "Acme", "40"),
        ("I'm vegan. I'm 40.", "I'm not vegan any more.", "vegan", "40"),
        ("I'm allergic to figs. I'm 40.", "Turns out I'm not allergic to figs.", "figs", "40"),
        ("My girlfriend is Priya. I'm 40.", "Priya and I broke up last night.", "Priya", "40"),
        ("My partner is Jo. I'm 40.", "I split up with my partner.", "Jo", "40"),
        ("My wife is Anna. I'm 40.", "My wife and I got divorced.", "Anna", "40"),
    ],
)
def test_a_change_retires_what_it_replaces(knowledge, say, known, old, new, gone, current):
    first = say(old)
    assert gone in " ".join(known())
    second = say(new)
    assert gone not in " ".join(known())
    assert current in " ".join(known())
    assert knowledge.facts.superseded([first.seq, second.seq], second.at) == {
        first.seq: {second.seq}
    }
    assert knowledge.facts.superseded([first.seq], first.at) == {}


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("I play cello.", "I play chess."),
        ("I like tea.", "I like coffee."),
        ("I have a dog.", "I have a cat."),
        ("I live in Lyon.", "I live in France."),
        ("I work at Acme.", "I also work at Globex."),
        ("My friend Ana called.", "My friend Bea called."),
        ("My van is white.", "My bike is red."),
        ("I live in Rome.", "My brother lives in Oslo."),
        ("My wife is Anna.", "Kim and I broke up. I'm 40."),
        ("I speak Polish.", "I speak Czech now."),
    ],
)
def test_facts_that_can_both_hold_do(say, known, first, second):
    say(first), say(second)
    assert len(known()) == 2


def test_the_agent_repeating_a_fact_adds_nothing(knowledge, say):
    original = say("I live in Lisbon.")
    for _ in range(50):
        say("You live in Lisbon. I live in Lisbon too. The user is a pilot.", role="assistant")
    (fact,) = knowledge.facts.history()
    assert (fact.sources, fact.confidence) == ((original.id,), 0.8)


def test_luis_is_the_vet_and_ana_does_not_sail(say, known):
    say("My brother Luis is a vet.", speaker="Ana")
    say("I love sailing.", role="assistant")
    assert known() == ["Ana's brother is named Luis.", "Luis is a vet."]


def test_an_imported_fact_dates_from_when_it_was_said(tmp_path):
    then = datetime(2021, 3, 4, tzinfo=UTC)
    with MemoryStore.open(tmp_path / "memory.db") as memory:
        memory.remember([Message(text="I live in Oslo.")])
        memory.remember([Message(text="I live in Bergen.", at=then)])
        assert [fact.value for fact in memory.facts()] == ["Oslo"]
        assert [(f.value, f.valid_from) for f in memory.facts(valid_at=then)] == [("Bergen", then)]


@pytest.mark.parametrize("order", list(permutations(range(3))))
def test_the_order_of_arrival_does_not_matter(knowledge, say, order):
    homes = [("Rome", "2024-01-01"), ("Oslo", "2025-01-01"), ("Rome", "2026-01-01")]
    for place in order:
        say(f"I live in {homes[place][0]}.", homes[place][1])
    history = [
        (fact.value, fact.valid_to and fact.valid_to.year) for fact in knowledge.facts.history()
    ]
    assert history == [("Rome", 2025), ("Oslo", 2026), ("Rome", None)]


def test_a_repeat_is_one_firmer_fact(knowledge, say):
    first, second = say("I'm a software engineer."), say("I work as an engineer.")
    (fact,) = knowledge.facts.history()
    assert fact.sources == (first.id, second.id)
    assert fact.confidence > 0.8


def test_a_move_long_ago_does_not_undo_the_present(say, known):
    say("I live in Rome."), say("I moved to Paris in 2010.")
    assert known() == ["The user lives in Rome."]


def test_a_move_holds_from_when_it_was_made(say, known):
    say("I live in Leeds.", "2026-01-10"), say("We moved to Bristol in March.", "2026-06-02")
    assert known("2026-04-15") == ["The user lives in Bristol."]


def test_a_message_dated_far_ahead_does_not_hide_the_present(memory, say, known):
    say("I live in Kyoto.", "2099-01-01"), say("I live in Perth.", "2026-12-31")
    assert known() == ["The user lives in Perth."]
    assert "Perth" in memory.portrait()
    assert "Kyoto" not in memory.portrait()


def test_a_condition_is_a_constraint(knowledge, say):
    say("I'm a type 1 diabetic.")
    assert [(f.kind, f.quote) for f in knowledge.facts.history()] == [
        ("constraint", "I'm a type 1 diabetic")
    ]


def test_what_replaced_a_fact_is_recalled_ahead_of_it_whatever_else_matches(memory, say):
    say("I live in Leeds and I work at Barclays as a data analyst.", "2026-01-05")
    say("We finally moved to London, the flat is in Hackney.", "2026-04-12")
    for number, place in enumerate(("Lisbon", "Rome", "Oslo", "Bern", "Riga", "Graz", "Cork")):
        say(f"I wish I lived in {place}.", f"2026-05-0{number + 1}")
    hits = memory.recall("Where do I live?")
    assert ["London" in hit.text for hit in hits if "wish" not in hit.text] == [True, False]


@pytest.mark.parametrize(("moved", "hired"), list(permutations(["2026-05-15", "2026-05-20"])))
def test_of_two_changes_to_one_message_the_one_asked_about_comes_first(memory, say, moved, hired):
    say("My sister Hannah lives in Bristol and works at Airbus.", "2026-01-10")
    say("Hannah lives in Bath now.", moved)
    say("Hannah works at Dyson now.", hired)
    assert "Bath" in memory.recall("Where does Hannah live?")[0].text
    assert "Dyson" in memory.recall("Where does Hannah work?")[0].text
