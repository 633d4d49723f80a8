"""What real prompts record is enough for forgetting to follow a message."""

import subprocess

from nca.memory_store import Message
from support.rigs import in_turn, whole


def test_a_correction_reaches_a_reply_in_another_chat_and_the_next_prompt(rigs, model):
    rig = rigs()
    model.reply = in_turn("Deloitte, I see.", "Pack a suit for Deloitte. Take an umbrella.", "Hi.")
    rig.say("I work at Deloitte", "first")
    rig.say("What should I pack for Monday?", "second")
    assert "Deloitte" in whole(model.turns[-1])
    (said,) = (one.id for one in rig.store.memories(conversation="first").memories[1:])

    rig.store.edit(said, "I work at Siemens")

    # Read by another process, since closing a file here would drop its locks.
    assert b"eloitte" not in subprocess.check_output(["cat", *rigs.file.parent.glob("memory.db*")])
    rig.say("Where do I work?", "second")
    assert "Take an umbrella." in whole(model.turns[-1])
    assert "Siemens" in whole(model.turns[-1])
    everything = [whole(model.turns[-1]), rig.store.recall("Deloitte"), rig.store.portrait()]
    assert "Deloitte" not in str(everything)


def test_an_older_reply_is_untouched(rigs, model):
    rig = rigs()
    model.reply = release = "To release, bump the version, run the tests, and tag the commit."
    rig.say("How do I release?")
    (said,) = rig.store.remember([Message(text="Run the tests.", conversation="later")])
    assert rig.store.forget(said).redacted_replies == 0
    assert rig.store.memories().memories[0].text == release
