"""What a question brings to the prompt beyond its closest match."""

from datetime import UTC, datetime

from nca.memory_store import Message
from nca.runtime.loop.records import ClientPrompt


def told(rig, *texts, **fields):
    rig.store.remember(
        [Message(text=t, conversation=str(n), **fields) for n, t in enumerate(texts)]
    )


def test_a_question_about_a_pattern_gathers_what_shares_no_word_with_it(rigs, model):
    rig = rigs()
    told(rig, "After the row I scrubbed the oven.", "Angry at work, so I weeded until dark.")
    rig.say("What do I usually do when things go badly?")
    assert all(part in model.last_prompt for part in ("oven", "weeded", "Connect the memories"))
    rig.say("Should I use tabs or spaces in Go?", "other")
    assert "oven" not in model.last_prompt


def test_a_pronoun_is_read_with_the_message_before(rigs, model):
    rig = rigs()
    told(rig, "Ilse is allergic to walnuts.", "Bram took up the oboe.", "The shed roof leaks.")
    rig.say("Ilse is coming to dinner.")
    rig.say("What must she avoid?")
    assert "walnuts" in model.last_prompt


def test_a_relative_date_is_worked_out_for_a_question_of_when(rigs, model):
    rig = rigs()
    told(rig, "I sold the kayak yesterday.", at=datetime(2025, 3, 1, 12, tzinfo=UTC))
    rig.say("When did I sell the kayak?")
    assert "yesterday [28 February 2025]" in model.last_prompt


def test_one_speaker_is_not_credited_with_anothers_life(rigs, model):
    rig = rigs()
    said = {"Ana": "I ran the Porto marathon last spring.", "Ben": "I ran out of flour again."}
    rig.store.remember([Message(text=t, speaker=who, conversation=who) for who, t in said.items()])
    rig.say("Which marathon did Ben run?")
    assert "not Ben's" in model.last_prompt
    rig.say("Which marathon did Ana run?", "other")
    assert "another speaker's" not in model.last_prompt


def test_a_factual_question_on_a_heavy_subject_still_gets_its_evidence(rigs, model):
    rig = rigs(focus={"spotlight_charge": 0})
    told(rig, "Ilse's funeral is at St Brendan's.", at=datetime(2019, 3, 1, tzinfo=UTC))
    assert rig.say("Where is Ilse's funeral?").mode == "spotlight"
    assert "St Brendan's" in model.last_prompt


def test_a_request_is_held_against_what_is_known_unless_a_client_is_doing_a_job(rigs, model):
    rig, advice = rigs(), "Hold it against all that you know"
    rig.say("Pick three colours for a chart.", "first")
    assert advice not in model.last_prompt
    told(rig, "I can't tell red from green.")
    rig.say("Pick a font for a poster.", "second")
    assert advice in model.last_prompt
    rig.say("Thanks!", "second")
    assert advice not in model.last_prompt
    job = ClientPrompt(options={"response_format": {"type": "json_object"}})
    rig.say("Pick a font for a leaflet.", "third", client=job)
    assert advice not in model.last_prompt


def test_a_heavy_question_is_answered_from_the_past_and_a_heavy_statement_is_stayed_with(
    rigs, model
):
    rig = rigs()
    told(rig, "My mother died in March.", "I cleared out my mother's flat alone.")
    rig.say("I am heartbroken and can't stop crying. Why do I still miss my mother so much?")
    assert "answer honestly from the particulars" in model.last_prompt
    rig.say("I am heartbroken and can't stop crying.", "other")
    assert "Be present, and stay with it" in model.last_prompt
