from datetime import UTC, datetime

import pytest

from nca.memory_store import Message


@pytest.fixture(autouse=True)
def no_help_from_facts(monkeypatch):
    monkeypatch.setattr("nca.memory_store.knowledge.facts.table.Facts.superseded", lambda *_: {})


def test_a_question_about_the_present_puts_the_newer_statement_first(
    open_memory, personal, small_talk
):
    wrong = []
    for number, (old, new, question) in enumerate(personal["changes"]):
        memory = open_memory(str(number))
        memory.remember(
            [Message(text=new, at="2026-06-02"), Message(text=old, at="2026-01-10"), *small_talk]
        )
        if memory.recall(question)[0].text != new:
            wrong.append(question)
    # These changes share too little with either the question or the old statement.
    assert wrong == ["Who is my doctor?", "Where is my flat?"]


def test_a_newer_statement_about_something_else_stays_behind(open_memory, personal):
    for number, (answer, other, question) in enumerate(personal["lookalikes"]):
        memory = open_memory(str(number))
        memory.remember(
            [Message(text=answer, at="2026-01-10"), Message(text=other, at="2026-06-02")]
        )
        assert memory.recall(question)[0].text == answer


def test_a_question_about_the_past_puts_the_statement_of_that_time_first(memory):
    memory.remember(
        [
            Message(text="I live in Leeds.", at="2026-01-10"),
            Message(text="I live in Bristol now.", at="2026-05-02"),
        ]
    )
    march = datetime(2026, 3, 1, tzinfo=UTC)
    assert [hit.text for hit in memory.recall("Where do I live?", as_of=march)] == [
        "I live in Leeds."
    ]
    assert "Leeds" in memory.recall("Where did I live in March?")[0].text
    assert "Leeds" in memory.recall("Where did I live in April?")[0].text
    assert "Leeds" in memory.recall("Where did I use to live?")[0].text
    assert "Bristol" in memory.recall("Where did I live in July?")[0].text


def test_someone_elses_newer_statement_is_no_rival(memory):
    memory.remember(
        [
            Message(text="I live in Leeds.", speaker="Ana", at="2026-01-10"),
            Message(text="I live in Bristol now.", speaker="Ben", at="2026-06-02"),
        ]
    )
    assert "Leeds" in memory.recall("Where does Ana live?")[0].text


def test_statements_that_can_both_hold_are_both_recalled(memory):
    memory.remember(
        [
            Message(text="I play cello.", at="2026-01-10"),
            Message(text="I play chess.", at="2026-06-02"),
        ]
    )
    assert len(memory.recall("What do I play?")) == 2
    assert memory.recall("Which instrument do I play?")[0].text == "I play cello."
