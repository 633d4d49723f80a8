from statistics import fmean

import pytest

from nca.memory_store import Message


def test_a_pet_is_found_by_other_words(memory, small_talk):
    memory.remember([*small_talk, Message(text="My beagle Biscuit hates the rain.")])
    assert "Biscuit" in memory.recall("what's my pet called?")[0].text


@pytest.mark.parametrize(("others", "share_found"), [(0, 0.9), (40, 0.8), (540, 0.65)])
def test_paraphrases_pass_and_unmentioned_subjects_do_not(
    memory, personal, small_talk, crowd, others, share_found
):
    facts = personal["facts"][: 30 if others else 10]
    memory.remember([*[*small_talk, *crowd][:others], *(Message(text=fact[0]) for fact in facts)])
    found = [
        fact in [hit.text for hit in memory.recall(question)]
        for fact, *questions in facts
        for question in questions
    ]
    silent = [not memory.recall(question) for question in personal["unmentioned"]]
    assert fmean(found) >= share_found
    assert fmean(silent) >= 0.8


def test_the_floor_can_be_switched_off(open_memory):
    memory = open_memory(search={"floor": {"level": -1}})
    memory.remember([Message(text="I keep bees.")])
    assert memory.recall("What is the capital of Mongolia?")


def test_unrelated_notes_stored_beside_a_match_stay_out(memory):
    notes = ["The invoice is overdue.", "I am allergic to peanuts.", "Trains stop at midnight."]
    memory.remember(Message(text=note) for note in notes)
    assert [hit.text for hit in memory.recall("What am I allergic to?")] == [notes[1]]


def test_one_word_deep_in_a_long_reply_is_no_bearing(memory):
    reply = "Knead the dough gently, then let it rest. " * 20 + "Use one capital letter."
    memory.remember([Message(text=reply, role="assistant")])
    assert memory.recall("What is the capital of Mongolia?") == []
