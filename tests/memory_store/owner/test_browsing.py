from datetime import date, timedelta
from io import StringIO
from itertools import pairwise

import pytest

from nca.memory_store import Message
from nca.memory_store.browsing.memories import Browsing
from nca.memory_store.errors import InvalidInputError, NotFoundError


def test_pages_hold_each_memory_once_while_others_come_and_go(memory, now):
    ids = memory.remember(Message(text=f"Note {n}", at=now - timedelta(days=1)) for n in range(7))
    first = memory.memories(limit=3)
    memory.remember([Message(text="A newer note")])
    memory.forget(first.memories[-1].id)
    second = memory.memories(limit=4, cursor=first.next_cursor)
    assert [trace.id for trace in first.memories + second.memories] == ids[::-1]
    assert (second.total, second.next_cursor) == (7, None)


@pytest.mark.parametrize("cursor", ["x", "é", "A" * 24, "12"])
def test_a_bad_cursor_is_a_clear_error(memory, cursor):
    with pytest.raises(InvalidInputError, match="not a cursor"):
        memory.memories(cursor=cursor)


@pytest.mark.parametrize(
    ("mistake", "advice"),
    [
        (lambda memory: memory.recall("van", as_of="last week"), "such as 2026"),
        (lambda memory: memory.facts(valid_at=2021), "such as 2026"),
        (lambda memory: memory.recall("van", mode="wide"), "spotlight or floodlight"),
        (lambda memory: memory.forget(["an", "id"]), "argument of its own"),
        (lambda memory: memory.export(StringIO()), "binary mode"),
    ],
)
def test_a_mistaken_call_says_what_to_do(memory, mistake, advice):
    with pytest.raises(InvalidInputError, match=advice):
        mistake(memory)


def test_a_time_may_be_written_out_or_be_a_day(memory):
    memory.remember([Message(text="My van is white.", at="2021-03-04")])
    assert memory.recall("van colour", as_of="2021-03-05T09:00Z")
    assert not memory.recall("van colour", as_of=date(2021, 3, 3))


def test_a_trace_has_four_dimensions(memory):
    before, sarah, after = memory.remember(
        [
            Message(text="I read about DeepMind.", speaker="Bo"),
            Message(text="Sarah joined DeepMind last Friday.", speaker="Ana"),
            Message(text="Good for her.", role="assistant"),
        ]
    )
    trace = memory.get(sarah)
    assert trace.temporal.events[0].start.date().isoformat() == "2026-05-29"
    assert (trace.contextual.previous, trace.contextual.next) == (before, after)
    assert trace.contextual.present == ("Ana", "Bo", "assistant")
    assert trace.salience == pytest.approx(trace.experiential.weight)
    assert set(trace.associative.entities) == {"Sarah", "DeepMind"}
    assert trace.associative.linked == (before,)
    with pytest.raises(NotFoundError):
        memory.get("nope")


def test_conversations_are_listed_and_paged_apart(memory, now):
    old = Message(text="Hi", conversation="old", at=now - timedelta(days=9))
    memory.remember([old, old, Message(text="Hi", conversation="new")])
    assert [(one.name, one.messages) for one in memory.conversations()] == [("new", 1), ("old", 2)]
    assert memory.memories(conversation="old").total == 2


def test_a_pin_wakes_a_dormant_memory_until_it_is_taken_off(memory):
    (id,) = memory.remember([Message(text="ok thanks", at="2021-03-04")])
    pinned = memory.pin(id)
    assert (pinned.pinned, pinned.tier, pinned.dormant) == (True, 5, False)
    assert memory.pin(id, False).dormant


def test_the_curve_fades_jumps_at_a_retrieval_and_runs_on(memory, knowledge, now):
    (id,) = memory.remember([Message(text="I chose the Oslo job", at=now - timedelta(days=10))])
    knowledge.search.attention.reinforce([id], recalled := now - timedelta(days=2))
    curve = Browsing(knowledge).salience_curve(id)
    assert [b.at for a, b in pairwise(curve) if b.salience > a.salience] == [recalled]
    assert [point.salience for point in curve if not point.projected][-1] == memory.get(id).salience
    assert curve[-1].at == now + timedelta(days=30)
