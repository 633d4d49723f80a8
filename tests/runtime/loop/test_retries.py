"""A turn that fails, is tried again, or is forgotten while it speaks."""

import time

import pytest

from nca.eval.scripted import ScriptedRefusalError, agreeable
from nca.memory_store import Message
from nca.memory_store.errors import ConflictError, NcaError
from nca.runtime.loop import running_turn
from nca.runtime.loop.records import Inspection
from nca.subminds.contract import Cue

SOFTLY = "I went to the shop."


def refuse(_):
    raise ScriptedRefusalError(401, "Bad key.")


def fail_in_grief(rig, model):
    (loss,) = rig.store.remember([Message(text="My father died.", conversation="earlier")])
    grief = {"text": "They are grieving.", "spotlight": True, "sources": (loss,)}
    rig.bus.cues = [Cue(submind="emotional_coherence", from_turn=1, **grief)]
    model.reply = refuse
    for _ in range(2):
        with pytest.raises(NcaError):
            rig.say(SOFTLY, id="first")
        rig.bus.cues = []
    model.reply = agreeable
    return loss


@pytest.mark.parametrize("turns_between", [0, 1])
def test_a_retry_gets_the_cues_of_the_first_try(rigs, model, turns_between):
    fail_in_grief(rig := rigs(), model)
    assert "401" in Inspection.of(rig.store.turns.get("first")).problem
    for _ in range(turns_between):
        assert rig.say("Are you there?").mode == "floodlight"
    again = rig.say(SOFTLY, id="first")
    assert again.mode == "spotlight"
    assert "They are grieving." in model.last_prompt
    assert rig.inspect(again).problem is None


def test_a_kept_cue_goes_with_what_it_drew_on(rigs, model):
    loss = fail_in_grief(rig := rigs(), model)
    rig.store.forget(loss)
    assert rig.say(SOFTLY, id="first").cues == ()


def test_forgetting_a_conversation_stops_its_reply(rigs, model, monkeypatch):
    monkeypatch.setattr(running_turn, "LEASE_SECONDS", 0.1)
    rig = rigs()

    def ramble(_):
        yield "Well, "
        rig.store.forget_conversation("chat")
        for _ in range(1000):
            time.sleep(0.01)
            yield "and so on. "

    model.reply = ramble
    with pytest.raises(ConflictError, match="was stopped"):
        rig.say("Thanks!")
    assert rig.store.conversations() == []
