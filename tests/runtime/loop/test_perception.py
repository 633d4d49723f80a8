import asyncio
from datetime import UTC, date, datetime

import pytest

from nca.memory_store.search.encoder import load_encoder
from nca.runtime.loop.perception.refinement import refine
from nca.runtime.loop.perception.reflex import perceive
from support.local import answering


def percept(text):
    return perceive(text, datetime(2026, 3, 2, tzinfo=UTC), load_encoder("english"), 0.5)


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("ok, thanks a lot!", "pleasantry"),
        ("Hi, how are you?", "pleasantry"),
        ("I repainted the hall.", "statement"),
        ("where do i keep the keys", "question"),
        ("Please list my allergies.", "request"),
        ("No, that's wrong.", "correction"),
    ],
)
def test_the_kind_of_message(text, kind):
    assert percept(text).kind == kind


@pytest.mark.parametrize(
    "text",
    [
        "What’s my sister called?",
        "Where do I work?",
        "What do I do for a living?",
        "Which film did you recommend?",
        "Do you remember the hotel in Rome?",
        "What am I allergic to?",
        "Can you tell me what instrument I play?",
        "Which foods can I not eat?",
    ],
)
def test_questions_that_only_memory_can_answer(text):
    assert percept(text).personal


@pytest.mark.parametrize(
    "text",
    [
        "What is the capital of Peru?",
        "How do I boil an egg?",
        "Can you help me with my essay?",
        "Should I repot my fern in winter?",
        "Write a poem for my mother.",
        "What do I need for pancakes?",
        "My knee hurts. What is ibuprofen?",
    ],
)
def test_questions_that_the_model_can_answer_alone(text):
    assert not percept(text).personal


def test_the_question_names_and_dates_are_picked_out():
    seen = percept("I met Priya last Friday. Why did she move? Anyway, must dash.")
    assert (seen.driving_question, seen.depth) == ("Why did she move?", "deep")
    assert seen.entities == ("Priya",)
    assert seen.times[0].start.date() == date(2026, 2, 27)


def test_the_model_pass_completes_a_question_but_invents_no_names():
    ask = answering(
        kind="question",
        driving_question="Where does Tomasz work?",
        personal=True,
        entities=["Tomasz", "Zorro"],
    )
    refined = asyncio.run(refine(percept("And him?"), "And him?", "Priya knows Tomasz.", ask))
    assert (refined.driving_question, refined.personal) == ("Where does Tomasz work?", True)
    assert refined.entities == ("Tomasz",)


@pytest.mark.parametrize(
    ("text", "reflective"),
    [
        ("How has the move to Leeds worked out for us?", True),
        ("am i too harsh with my sister", True),
        ("What has been wearing me down since spring?", True),
        ("Why did I return the blender?", False),
        ("How many times have I been to Lyon?", False),
        ("How has jazz changed over time?", False),
        ("Why does my printer keep jamming?", False),
        ("I have changed a lot this year.", False),
    ],
)
def test_a_question_about_a_whole_life_is_told_from_the_rest(text, reflective):
    assert percept(text).reflective == reflective


@pytest.mark.parametrize(
    ("text", "asks"),
    [
        ("which seeds did i order", True),
        ("how long is my lease", True),
        ("is my passport still valid", True),
        ("What matters is my health.", False),
        ("what a week it was", False),
        ("did the washing", False),
    ],
)
def test_a_question_needs_no_question_mark(text, asks):
    assert bool(percept(text).driving_question) == asks
