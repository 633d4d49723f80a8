import asyncio

import pytest

from nca.memory_store import Message
from nca.memory_store.errors import PreemptedError, UnavailableError
from nca.memory_store.knowledge.sleep import cycle
from nca.runtime.upkeep.sleep import read_a_little, sleep_a_little
from support.lives import RUNNING, Life
from support.reading import failing, note, reader

BEES = note("bees on the roof", "The user keeps bees on the roof.")


def doze(life, ask):
    """As the memory actor does while the user is idle."""

    async def steps():
        while await read_a_little(life.awaited, ask) or await sleep_a_little(life.awaited, ask):
            pass

    asyncio.run(steps())


def test_a_conversation_is_read_once_it_is_quiet_or_long(life):
    life.say("I keep bees on the roof.", conversation="short")
    doze(life, ask := reader(BEES))
    assert ask.asked == []
    life.remember([Message(text=f"Note {n}.", conversation="long") for n in range(24)])
    doze(life, ask)
    assert (len(ask.readings()), life.held()) == (1, [])
    life.wait(minutes=11)
    doze(life, ask)
    assert life.held() == [BEES["text"]]


def test_somebody_who_says_little_at_a_time_costs_at_most_15_calls_in_100_messages(life):
    ask = reader(*(note(f"Note {n}.", f"The user noted {n}.") for n in range(60)))
    for day in range(60):
        life.say(f"Note {day}.", conversation=str(day))
        life.say("Noted.", role="assistant", conversation=str(day))
        life.wait(days=1)
        doze(life, ask)
    assert len(ask.asked) <= 0.15 * 120
    assert len(life.held()) >= 55
    assert {name for name, _ in ask.asked} == {"reading", "reflection", "story"}


def test_an_import_is_read_newest_first_under_a_daily_cap_that_leaves_room_for_news(tmp_path):
    with Life(tmp_path, reading={"daily_calls": 2}) as life:
        for year in (2021, 2023, 2022):
            life.remember(
                [Message(text=f"In {year}.", at=f"{year}-01-01", conversation=str(year))] * 30
            )
        life.wait(hours=1)
        doze(life, ask := reader(BEES))
        assert ["2023" in prompt for prompt in ask.readings()] == [True]
        life.say("I keep bees on the roof.")
        life.wait(hours=1)
        doze(life, ask)
        assert (life.held(), len(ask.readings())) == ([BEES["text"]], 2)
        life.wait(days=1)
        doze(life, ask)
        assert life.knowledge.file.pending.count("read") == 0


def test_a_dead_model_is_tried_ever_more_seldom_and_nothing_is_lost(life):
    life.say("I keep bees on the roof.")
    life.wait(hours=1)
    down = failing(UnavailableError("The model is down."))
    doze(life, down), doze(life, down)
    assert len(down.asked) == 1
    life.wait(minutes=1)
    with pytest.raises(PreemptedError):
        doze(life, failing(PreemptedError("A turn came first.")))
    doze(life, reader(BEES))
    assert life.held() == [BEES["text"]]


def test_the_schedule_waits_for_quiet_and_sleeps_daily_weekly_and_monthly(life):
    life.remember(RUNNING)
    doze(life, ask := reader())
    assert (life.story(), ask.asked) == ([], [])
    life.wait(minutes=11)
    depths = []
    for _ in range(31):
        depths.append(cycle.overdue(life.knowledge.file, life.now))
        doze(life, ask)
        assert cycle.overdue(life.knowledge.file, life.now) is None
        life.wait(days=1)
    assert depths[:8] == ["full", *["light"] * 6, "deep"]
    assert depths[30] == "full"


def test_what_forgetting_took_is_rebuilt_when_idle(life):
    ids = life.remember([*RUNNING, RUNNING[1].model_copy(update={"text": "I ran a 10K race."})])
    life.wait(hours=1)
    down = failing(UnavailableError("The model is down."))
    doze(life, down)
    life.forget(ids[-1])
    doze(life, down)
    assert life.themes()[0].sources == tuple(ids[:3])
