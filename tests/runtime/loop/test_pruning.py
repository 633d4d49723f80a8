"""The context pipeline: old tool results are trimmed, then cleared, and only then compacted."""

import asyncio
from datetime import timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nca.memory_store.clock import system_clock
from nca.memory_store.workspace.items import Call
from nca.runtime.executive.tools.calls import exchange
from nca.runtime.loop.budget import Counter
from nca.runtime.loop.pruning import Pruner, as_counted
from nca.runtime.loop.records import ClientPrompt
from nca.runtime.models.chat import ChatMessage
from nca.runtime.settings import PruningSettings
from support.rigs import whole

WINDOW = 20_000
TOOLS = {"tools": [{"type": "function", "function": {"name": "read"}}]}


def tokens(text):
    return len(text) // 4 + 1


def fitted(history, tail, fixed=500, window=WINDOW):
    async def count(texts):
        return [tokens(text) for text in texts]

    pruner = Pruner(window, window // 5, PruningSettings(), Counter(count))
    return asyncio.run(pruner.fit(history, tail, fixed))


def calls(*results):
    read = Call(tool="read", arguments="{}")
    return [message for n, text in enumerate(results) for message in exchange(n, read, text)]


def chat(turns, words):
    roles = ("user", "assistant")
    return [
        ChatMessage(role=r, content=f"{n} " + "word " * words) for n in range(turns) for r in roles
    ]


def test_under_sixty_percent_nothing_is_touched():
    tail = calls(*["x" * 4000] * 11)
    pruned = fitted([], tail)
    assert 0.55 < pruned.pressure < 0.6
    assert (list(pruned.tail), pruned.cut) == (tail, ())


def test_at_sixty_percent_old_results_keep_their_ends():
    pruned = fitted([], calls(*["head" + "x" * 4000 + "end"] * 12))
    *old, a, b, c = [message.content for message in pruned.tail[1::2]]
    assert all(t.startswith("head") and t.endswith("end") and len(t) < 600 for t in old)
    assert min(map(len, (a, b, c))) > 4000


def test_at_seventy_five_percent_the_oldest_become_placeholders():
    pruned = fitted([], calls(*["x" * 1000] * 100))
    texts = [message.content for message in pruned.tail[1::2]]
    assert len(texts) == 100
    assert texts[0].startswith("[result pruned")
    assert texts[-5].startswith("xxx")


def test_compaction_comes_only_when_pruning_was_not_enough():
    assert not fitted(chat(20, 80), calls(*["x" * 9000] * 30)).dropped
    long_turns, short_turns = fitted(chat(20, 400), []), fitted(chat(300, 20), [])
    assert len(long_turns.history) == 2 * 8
    kept = sum(tokens(message.content) + 6 for message in short_turns.history)
    assert kept == pytest.approx(0.19 * WINDOW, rel=0.03)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    st.lists(st.lists(st.integers(0, 40_000), max_size=4), max_size=12),
    st.lists(st.integers(0, 200_000), max_size=30),
    st.sampled_from([4000, 16_000]),
)
def test_any_prompt_fits_and_keeps_each_call_with_its_result(earlier, latest, window):
    history = []
    for sizes in earlier:
        asked, answered = chat(1, 30)
        history += [asked, *calls(*("y" * size for size in sizes)), answered]
    pruned = fitted(history, calls(*("x" * size for size in latest)), window=window)
    kept = [*pruned.history, *pruned.tail]
    assert 500 + sum(tokens(as_counted(message)) + 6 for message in kept) <= 0.77 * window
    assert [m.tool_call_id for m in kept if m.role == "tool"] == [
        c["id"] for m in kept for c in m.tool_calls
    ]
    assert bool(pruned.tail) == bool(latest)
    assert not pruned.history or pruned.history[0].role == "user"


def test_a_clients_pruned_result_is_recalled_at_once_then_staged_and_flushed(rigs, model):
    filler = "The gauges read normal. " * 60
    report = f"{filler}Valve 7 is tagged QX-9931. {filler}"
    client = ClientPrompt(tail=tuple(calls(report, *[filler * 2] * 8)), options=TOOLS)
    rig = rigs(window=6000)
    rig.now = start = system_clock()
    for _ in range(2):
        rig.say("Go through the plant.", id="t", client=client)
    assert "QX-9931" not in whole(model.turns[-1])
    assert "QX-9931" in rig.store.recall("What is valve 7 tagged?")[0].passage
    assert [trace.role for trace in rig.store.memories().memories].count("tool") == 2

    def after(minutes):
        rig.now = start + timedelta(minutes=minutes)
        rig.say("Still here.", "other")
        wait = rig.store.workspace.tool_results.recycle()
        return [
            rig.store._knowledge.file.pending.count(kind) for kind in ("stage", "flush", "encode")
        ], wait

    assert after(29) == ([2, 0, 0], 60)
    assert after(31) == ([0, 2, 0], 29 * 60)
    assert after(61) == ([0, 0, 2], float("inf"))


def test_what_leaves_the_history_stays_in_a_summary_across_a_restart(rigs, model):
    rig = rigs(window=3000)
    rig.say("Let's focus on the Hebrides ferry timetable.")
    opening = rig.say("My cousin Orla keeps bees on Barra.")
    for day in range(12):
        rig.say(f"ok {day} " + "so and so " * 45)
    rigs(window=3000).say("ok then")
    system, *rest = model.turns[-1]["messages"]
    assert "Orla keeps bees" in system["content"]
    assert "Orla" not in str(rest)
    assert "The priority in this conversation: \"Let's focus on the Hebrides" in model.last_prompt

    rig.store.forget(rig.store.recall(rig.inspect(opening).text)[0].id)
    rig.say("ok again")
    assert "Orla" not in whole(model.turns[-1])
