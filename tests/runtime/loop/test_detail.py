import pytest

ASKING_FOR_DETAIL = [
    "Walk me through it",
    "Walk me through it.",
    "Can you talk me through that?",
    "I'm lost, take me through it again",
    "Break it down for me",
    "Explain that properly",
]


def last_notes(model):
    return model.last_prompt.lower()


@pytest.mark.parametrize("text", ASKING_FOR_DETAIL)
def test_a_request_for_detail_is_no_heavy_moment_and_gets_room(rigs, model, text):
    rig = rigs()
    for terse in ("fix my regex", "still broken", "no luck"):
        rig.say(terse)
    assert "a sentence or two" in last_notes(model)
    turn = rig.say(text)
    assert turn.mode == "floodlight"
    assert not rig.inspect(turn).perception.reflective
    assert "brief:" not in last_notes(model)
    assert "a sentence or two" not in last_notes(model)


@pytest.mark.parametrize("text", ["Write a sad poem about autumn.", "I'm lost.", "Kill the job."])
def test_sad_words_about_the_task_are_no_heavy_moment(rigs, text):
    assert rigs().say(text).mode == "floodlight"


def test_somebody_in_grief_who_asks_for_the_steps_gets_them(rigs, model):
    turn = rigs().say("Dad died last night. Walk me through what I need to do.")
    assert turn.mode == "spotlight"
    assert "no advice" not in last_notes(model)
