import asyncio

import pytest

from nca.memory_store.errors import UnavailableError
from nca.memory_store.sleep import cycle
from nca.runtime.models.chat import PreemptedError
from nca.runtime.sleep import whole
from nca.runtime.sleep.schedule import sleep_a_little
from nca.subminds import consolidation
from nca.subminds.contract import FinishedTurn, Percept
from support.lives import RUNNING, answering

BEES = "The user keeps bees on the roof."
THEME = "The user is taking up distance running."


def doze(life, ask):
    """As the memory actor does while the user is idle."""
    while asyncio.run(sleep_a_little(life.link, ask)):
        pass


def test_the_model_adds_facts_and_words_themes_and_it_all_exports(life, other_life):
    life.remember(RUNNING)
    bees = life.say("I keep bees on the roof.")
    life.say("I keep parrots in the cellar.", role="assistant")
    ask = answering(
        facts=[BEES, "The user keeps parrots in the cellar."],
        theme=THEME,
        story="The user signed up for a 5K.",
    )
    report = life.sleep(ask)
    assert report.new_facts == (BEES,)
    assert [(fact.text, fact.sources) for fact in life.facts()] == [(BEES, (bees,))]
    assert [theme.text for theme in life.themes()] == [THEME]
    assert life.story()[0].text == "January 2026: the user signed up for a 5K."
    assert "five-mile" in life.story()[1].text
    assert life.sleep(ask).model_calls == 0
    assert [theme.text for theme in life.themes()] == [THEME]

    other_life.load(life.exported("jsonl"))
    assert (other_life.facts(), other_life.themes(), other_life.story()) == (
        life.facts(),
        life.themes(),
        life.story(),
    )
    life.forget(bees)
    assert b"bees" not in life.on_disk()


def test_a_dead_model_costs_three_calls_and_the_next_sleep_takes_up_the_work(life):
    life.remember(RUNNING)
    life.say("I keep bees on the roof.")
    down = UnavailableError("The model is down.")
    report = life.sleep(answering(facts=down, theme=down, story=down))
    assert (report.model_calls, report.model_error) == (3, "The model is down.")
    assert report.themes
    assert report.story
    assert "5K" in life.portrait()
    assert life.sleep(answering(facts=[BEES], theme=THEME)).themes[0].text == THEME
    assert life.held() == [BEES]


@pytest.mark.parametrize("nonsense", ["", "lorem ipsum.", "The user enjoys baking rye bread."])
def test_nonsense_changes_nothing(life, nonsense):
    life.remember(RUNNING)
    before = life.sleep()
    after = life.sleep(answering(facts=[nonsense], theme=nonsense, story=nonsense))
    assert (after.themes, after.story, after.new_facts) == (before.themes, before.story, ())


def test_a_call_gives_way_to_a_turn_and_is_made_again(life, monkeypatch):
    monkeypatch.setattr(whole, "AFTER_A_TURN_SECONDS", 0)
    life.say("I keep bees on the roof.")
    answers = iter([PreemptedError("A turn came first."), [BEES]])
    report = life.sleep(answering(facts=lambda _: next(answers)))
    assert (report.new_facts, report.failed_calls) == ((BEES,), 0)


def test_an_answer_about_what_was_forgotten_meanwhile_is_dropped(life):
    bees = life.say("I keep bees on the roof.")
    life.sleep(answering(facts=lambda _: life.forget(bees) and [BEES]))
    assert b"bees" not in life.on_disk()


def test_few_calls_go_to_the_newest_and_weightiest(life):
    life.say("I restore old radios in the shed.", "2020-01-01")
    life.say("I keep bees on the roof.", "2026-05-30")
    life.say("I collect Danish stamps.", "2021-01-01")
    assert life.sleep(ask := answering(), calls=2).at_limit
    assert [text for prompt, text in ask.asked if prompt == "facts"] == [
        '"I keep bees on the roof"'
    ]


def test_the_schedule_waits_for_quiet_and_sleeps_daily_weekly_and_monthly(life):
    life.remember(RUNNING)
    doze(life, ask := answering(theme=THEME))
    assert (life.themes(), ask.asked) == ([], [])
    life.wait(minutes=11)
    depths = []
    for _ in range(31):
        depths.append(cycle.overdue(life.parts, life.now))
        doze(life, ask)
        assert cycle.overdue(life.parts, life.now) is None
        life.wait(days=1)
    assert depths[:8] == ["full", *["light"] * 6, "deep"]
    assert depths[30] == "full"
    assert life.themes()[0].text == THEME


def test_a_scheduled_sleep_resumes_keeps_to_its_calls_and_rebuilds_after_forgetting(life):
    ids = life.remember([*RUNNING, RUNNING[1].model_copy(update={"text": "I ran a 10K race."})])
    life.wait(hours=1)
    with pytest.raises(PreemptedError):
        doze(life, answering(theme=PreemptedError("A turn came first.")))
    assert cycle.allowance(life.parts)[1] == 0
    cycle.allow_calls(life.parts, 2)
    doze(life, ask := answering(theme=THEME))
    assert len(ask.asked) == 2
    life.forget(ids[-1])
    doze(life, ask)
    assert life.themes()[0].sources == tuple(ids[:3])


def test_the_consolidation_submind_offers_the_theme_that_bears_on_the_turn(life):
    ids = life.remember(RUNNING)
    life.sleep(answering(theme=THEME))
    message = life.parts.log.get(life.say("Which shoes should I get for my 5K run?"))
    turn = FinishedTurn(
        message=message,
        reply="Light ones.",
        percept=Percept(kind="question"),
        number=1,
        mode="floodlight",
        hits=(),
        earlier=(),
    )
    found = asyncio.run(consolidation.analyse(turn, life.link))
    assert THEME in found.text
    assert found.sources == tuple(ids)
    assert asyncio.run(consolidation.deepen(turn, life.link, found, answering())) is None
