"""What the executive layers add to a turn that uses no tools."""

import asyncio
import shutil
from collections.abc import Iterator
from itertools import cycle
from pathlib import Path
from random import Random
from statistics import median
from time import perf_counter
from typing import TYPE_CHECKING, get_args

import numpy as np

from nca.eval.bench import layers_off
from nca.eval.bench.scratch import USER, fill
from nca.eval.bench.store_text import script
from nca.eval.report import Section, Table
from nca.eval.scratch import scratch_settings
from nca.eval.scripted import ScriptedModel
from nca.memory_store.clock import system_clock
from nca.memory_store.records import Message
from nca.memory_store.storage.paths import memory_file, user_key
from nca.memory_store.store import MemoryStore
from nca.memory_store.workspace import outcomes, scratchpads
from nca.memory_store.workspace.items import ScratchpadLine
from nca.runtime.executive.regulation.domains import Domain
from nca.runtime.launch import bridged
from nca.runtime.loop.records import TurnRequest
from nca.runtime.settings import ModelSettings, Settings, ToolSettings

if TYPE_CHECKING:
    from nca.runtime.service import Service

TRACES = 5000
PAIRS = 100
WARM_UP_PAIRS = 5
# Enough for the subminds to finish with the turn before.
PAUSE_SECONDS = 0.3
RESAMPLES = 4000
TARGET_PERCENT = 15
CONVERSATION = "bench"
# By whether the layers are on. Their memories begin as copies, and hear the same messages.
USERS = {True: USER, False: "bare"}
_CHOICES: dict[outcomes.Facet, tuple[str, ...]] = {
    "model": ("reasoner", "light"),
    "recall": ("usual",),  # a deeper recall is other work, and no overhead
    "tool": ("read", "write", "search", "send"),
}


def run(settings: Settings, text: Path | None = None) -> list[Section]:
    with (
        ScriptedModel() as model,
        scratch_settings(
            settings, reasoner=ModelSettings(url=model.url), light=None, tools=ToolSettings()
        ) as scratch,
    ):
        fill(scratch, TRACES, text)
        original, copy = (memory_file(scratch.data_dir, user_key(user)) for user in USERS.values())
        with MemoryStore.open(original, settings=scratch.memory) as store:
            furnish(store)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(original, copy)
        with bridged(scratch) as (service, bridge):
            pairs = bridge.wait(_time_pairs(service, script(text, WARM_UP_PAIRS + PAIRS)))[
                WARM_UP_PAIRS:
            ]
    without, with_them = (median(pair[on] for pair in pairs) for on in (False, True))
    # The second of a pair finds its text encoded, so each pair is joined by one in the other order.
    ratios = np.array([pair[True] / pair[False] for pair in pairs]).reshape(-1, 2, 2)
    added = 100 * (np.sqrt(ratios.prod(axis=1)).ravel() - 1)
    drawn = np.random.default_rng(0).choice(added, (RESAMPLES, len(added)))
    low, high = np.percentile(np.median(drawn, axis=1), [2.5, 97.5])
    table = Table(
        title=f"A whole turn without tools (target: {TARGET_PERCENT}% added)",
        columns=("traces", "without ms", "with ms", "added %", "95% interval"),
        rows=((TRACES, without, with_them, float(np.median(added)), f"{low:.1f} to {high:.1f}"),),
        decimals=1,
    )
    method = (
        f"Medians of {PAIRS} pairs of turns on a scripted model, from the message to the committed "
        "reply. The two of a pair say the same to copies of one memory, and take it in turns to go "
        "first. What is added is the median over the geometric means of pairs in opposite orders. "
        "Each memory has a full table of outcomes, a standing rule, a wish and a full "
        "scratchpad. Without the layers, none of that is read, and there is no planning, pruning, "
        "summary, halt or disk check, spending or inferred feedback."
    )
    return [Section(title="The executive layers", tables=(table,), method=method)]


def furnish(store: MemoryStore) -> None:
    """As much as the layers ever have to read. Nothing has disappointed, so routing is steady."""
    random, said = Random(0), ("Never delete my photos.", "Please keep your answers short.")
    store.remember([Message(text=text) for text in said])
    made = (
        outcomes.Outcome(
            about=f"{facet} {number}",
            facet=facet,
            domain=random.choice(get_args(Domain)),
            choice=random.choice(choices),
            reward=1,
            at=system_clock(),
        )
        for facet, choices in _CHOICES.items()
        for number in range(outcomes.MOST_KEPT)
    )
    store.workspace.outcomes.record(made)
    for place in ("scratchpad", "focus"):
        for number in range(scratchpads.MOST[place]):
            store.workspace.scratchpads.add_line(
                CONVERSATION, place, ScratchpadLine(text=f"Step {number} is still to do.")
            )


async def _time_pairs(service: "Service", lines: Iterator[str]) -> list[dict[bool, float]]:
    # Statements and questions alternate, so the order changes every second pair.
    orders = cycle([(True, False)] * 2 + [(False, True)] * 2)
    try:
        return [
            {on: await _time_turn(service, line, on) for on in order}
            for line, order in zip(lines, orders, strict=False)
        ]
    finally:
        layers_off.switch_in_the_loop(on=True)


async def _time_turn(service: "Service", line: str, on: bool) -> float:
    layers_off.switch_in_the_loop(on=on)
    await layers_off.switch_in_the_memory_actor(service.settings.namespace, on=on)
    await asyncio.sleep(PAUSE_SECONDS)
    start = perf_counter()
    await service.take_turn(TurnRequest.of(line, user=USERS[on], conversation=CONVERSATION))
    return 1e3 * (perf_counter() - start)
