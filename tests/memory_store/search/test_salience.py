from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nca.memory_store import MemoryStore, Message
from nca.memory_store.search.salience import Use, salience, tier
from nca.memory_store.settings import Ntas

START = datetime(2026, 1, 1, tzinfo=UTC)


def after(**span):
    return START + timedelta(**span)


def used_on(*days, weight=0.5):
    return Use(said_at=START, weight=weight, retrievals=tuple(after(days=day) for day in days))


def salience_at(use, now, **ntas):
    return salience(use, now, Ntas(**ntas))


def test_salience_halves_in_138_hours():
    assert salience_at(used_on(weight=0.8), after(hours=138)) == pytest.approx(0.4, abs=0.002)


def test_a_retrieval_restarts_the_clock_and_boosts():
    assert salience_at(used_on(10), after(days=10)) == pytest.approx(0.5 * 1.15)


def test_a_retrieval_that_has_not_happened_yet_counts_for_nothing():
    assert salience_at(used_on(10), after(days=5)) == salience_at(used_on(), after(days=5))


def test_three_references_in_a_week_promote_and_a_month_of_silence_demotes():
    assert tier(used_on(1, 2), after(days=3)) == 1
    assert tier(used_on(1, 5, 9), after(days=10)) == 1
    busy = used_on(*range(1, 10))
    assert [tier(busy, after(days=day)) for day in (9, 38, 39, 69, 999)] == [4, 4, 3, 2, 1]


def test_the_upper_tiers_do_not_go_dormant():
    modest = used_on(*range(1, 10), weight=0.05)
    assert salience_at(modest, after(days=38)) >= Ntas().dormant_below
    assert salience_at(modest, after(days=38), strict=True) < Ntas().dormant_below


def test_a_flashbulb_is_for_ever():
    flashbulb = Use(said_at=START, weight=0.9, flashbulb=True)
    assert tier(flashbulb, after(days=9000)) == 5
    assert salience_at(flashbulb, after(days=9000)) > Ntas().dormant_below


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.floats(0.05, 1), st.integers(0, 6000), st.integers(-10, 100_000))
def test_salience_stays_between_0_and_1(weight, retrievals, day):
    assert 0 <= salience_at(used_on(*range(retrievals), weight=weight), after(days=day)) <= 1


def test_small_talk_fades_in_days_while_an_old_fact_still_answers(tmp_path):
    now = START
    with MemoryStore.open(tmp_path / "m.db", clock=lambda: now) as memory:
        thanks, fact = memory.remember(
            [Message(text="ok thanks"), Message(text="My passport number ends in 7731.")]
        )
        now = after(days=5)
        assert memory.get(thanks).dormant
        assert not memory.get(fact).dormant
        now = after(days=700)
        assert memory.get(fact).dormant
        assert memory.recall("What does my passport number end in?")[0].id == fact
