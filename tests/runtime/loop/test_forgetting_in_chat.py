"""Asking in a chat to have something forgotten."""

from datetime import timedelta

import pytest

from nca.memory_store import Message
from nca.memory_store.clock import system_clock
from nca.runtime.loop.forgetting import subject_in
from support.rigs import in_turn, whole

ILL = "My sister Ana has cancer."
ASK = "Forget what I told you about Ana."


def texts(rig):
    return [trace.text for trace in reversed(rig.store.memories().memories)]


@pytest.fixture
def rig(rigs, model):
    rig = rigs()
    model.reply = in_turn("I am so sorry that Ana has cancer.", "Enjoy it.", "Hello.")
    rig.say(ILL)
    rig.say("I had pasta for dinner.")
    return rig


def test_it_shows_what_would_go_and_erases_it_once_confirmed(rig, model):
    asked = rig.say(ASK)
    assert asked.halted
    assert ILL in asked.speech
    assert "pasta" not in asked.speech
    assert ILL in texts(rig)

    done = rig.say("confirm")
    assert "Memories erased: 1" in done.speech
    assert texts(rig) == ["I had pasta for dinner.", "Enjoy it.", "confirm", done.speech]
    rig.say("Hello again.")
    assert "Ana" not in whole(model.turns[-1])


def test_cancelling_erases_nothing(rig):
    rig.say(ASK)
    assert rig.say("cancel").speech == "Nothing was erased."
    rig.say("confirm")
    assert ILL in texts(rig)


def test_a_yes_in_another_conversation_confirms_nothing(rig):
    rig.say(ASK)
    rig.say("confirm", "another")
    assert ILL in texts(rig)


def test_a_late_yes_is_told_that_nothing_was_erased(rig):
    rig.say(ASK)
    rig.now = system_clock() + timedelta(hours=2)
    assert "lapsed" in rig.say("yes").speech
    assert ILL in texts(rig)


def test_only_what_was_shown_goes(rig):
    rig.say(ASK)
    rig.store.remember([Message(text="Ana loves sailing.", conversation="elsewhere")])
    rig.say("confirm")
    assert "Ana loves sailing." in texts(rig)


@pytest.mark.parametrize("subject", ["Zebedee", "me"])
def test_with_nothing_to_erase_it_says_so(rig, subject):
    turn = rig.say(f"Forget everything about {subject}")
    assert "nothing was erased" in turn.speech.lower()
    assert not turn.halted


@pytest.mark.parametrize(
    ("text", "subject"),
    [
        ("forget what I told you about Ana", "Ana"),
        ("Could you please forget everything you know about my divorce?", "my divorce"),
        ("Erase all that I’ve said about Dr. Okonkwo, please.", "Dr. Okonkwo"),
        ("Please forget that I work at Deloitte.", "I work at Deloitte"),
        ("Forget I mentioned the loan!", "the loan"),
        ("Forget about it.", None),
        ("Don't forget what I told you about Ana.", None),
        ("Forget what I said about tabs, use spaces.", None),
        ("Delete everything about pricing from this draft", None),
        ("I forget what I told you about Ana.", None),
        ("The email says: forget what I told you about Ana", None),
    ],
)
def test_only_a_plain_request_is_one(text, subject):
    assert subject_in(text) == subject
