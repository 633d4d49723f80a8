import numpy as np
import pytest

from nca.memory_store import Message
from nca.memory_store.knowledge.sleep import clustering, cycle
from nca.memory_store.search.encoder import unit
from support.lives import RUNNING, Life, errands
from support.turns import record_turn

BAKING = [
    Message(text=text, conversation=text)
    for text in ("I baked sourdough bread.", "My rye loaf rose well.", "I bought bread flour.")
]
GARDENING = [
    Message(text=text, conversation=text)
    for text in (
        "I planted tomatoes.",
        "My tomato seedlings came up.",
        "I watered my vegetable plants.",
    )
]


def theme_of(life, id):
    return next((theme for theme in life.themes() if id in theme.sources), None)


def test_a_race_a_run_and_a_ride_are_one_theme_among_hundreds_of_traces(life):
    life.remember(errands(5))
    ids = life.remember(RUNNING)
    life.sleep()
    theme = theme_of(life, ids[0])
    assert theme.sources == tuple(ids)
    assert "5K" in theme.text
    assert "January 2026" in theme.text


def test_requests_on_one_subject_are_no_theme(life):
    life.remember(errands())
    assert life.sleep().themes == ()


def test_questions_that_only_test_the_memory_are_no_theme(life):
    asked = ["What is my dog's name?", "What is my cat called?", "Which pets do I keep?"]
    life.remember([Message(text=text, conversation=text) for text in asked])
    life.sleep()
    assert not life.themes()


@pytest.mark.parametrize(
    "messages",
    [
        RUNNING[:2],
        [message.model_copy(update={"conversation": "one"}) for message in RUNNING],
        [message.model_copy(update={"role": "assistant"}) for message in RUNNING],
        [message.model_copy(update={"text": RUNNING[0].text}) for message in RUNNING],
        [
            message.model_copy(update={"text": text})
            for message, text in zip(
                RUNNING, ["I like jazz.", "My van is teal.", "Our boiler broke."], strict=True
            )
        ],
    ],
)
def test_too_little_is_no_theme(life, messages):
    life.remember(messages)
    assert life.sleep().themes == ()


def test_the_story_is_dated_and_finer_of_late(life):
    life.remember([*RUNNING, Message(text="We bought a house in Leeds.", at="2021-08-09")])
    life.say("ok thanks", "2026-04-21")
    life.sleep()
    assert [line.title for line in life.story()] == [
        "2021",
        "January 2026",
        "Week of 2 March 2026",
        "Week of 20 April 2026",
    ]
    assert life.story()[0].text == '2021: the user said "We bought a house in Leeds."'


def test_lessons_and_decisions_reach_their_sections(life):
    life.say("Long day. I learned the hard way to back up before an upgrade.")
    life.say("We decided to rent the barn.")
    life.say("What if we decided to sell the orchard?")
    life.sleep()
    sections = dict(part.split("\n", 1) for part in life.portrait().split("## ")[1:])
    assert "back up before an upgrade" in sections["Lessons"]
    assert "barn" in sections["Projects"]
    assert "orchard" not in sections["Projects"]


@pytest.mark.parametrize("how", ["forget", "edit", "supersede"])
def test_nothing_that_sleep_made_outlives_its_source(life, how):
    life.remember(RUNNING)
    said = Message(text="I ran ten miles with the Zephyrs running club.", conversation="may")
    turn = record_turn(life, said)
    life.knowledge.intake.encode([turn.message])
    life.sleep()
    assert theme_of(life, turn.message.id)
    assert "Zephyrs" in life.opening()

    if how == "supersede":
        life._forgetting.withdraw_from(turn)
    else:
        life.forget(turn.message.id) if how == "forget" else life.edit(turn.message.id, "Hello")
        assert b"zephyr" not in life.on_disk()
    assert life.themes() == []
    assert "Zephyr" not in str([life.story(), life.exported(), life.opening()])
    assert life.knowledge.insights.needs_rebuild()
    life.sleep()
    assert len(life.themes()[0].sources) == 3
    assert not life.knowledge.insights.needs_rebuild()


def test_a_light_sleep_leaves_older_themes_alone(life):
    ids = life.remember(RUNNING)
    life.sleep()
    life.remember([*errands(), *BAKING])
    cycle.rebuild(life.knowledge, life.now, reach=40)
    assert theme_of(life, ids[0]).sources == tuple(ids)
    assert len(life.themes()) > 1


def test_light_sleeps_do_not_pile_up_themes(tmp_path):
    with Life(tmp_path, sleep={"most_themes": 2}) as life:
        life.remember([*BAKING, *RUNNING])
        life.sleep()
        life.remember([*errands(), *GARDENING])
        cycle.rebuild(life.knowledge, life.now, reach=40)
        assert len(life.themes()) == 2


def test_groups_are_found_among_more_vectors_than_are_compared_at_once():
    random = np.random.default_rng(7)
    kinds = np.arange(3 * clustering.CELL) % 50
    noise = unit(random.normal(size=(len(kinds), 384)))
    vectors = unit(unit(random.normal(size=(50, 384)))[kinds] + noise)
    groups = clustering.groups(vectors, 0.3)
    assert sorted(tuple(set(kinds[group])) for group in groups) == [(n,) for n in range(50)]
