"""Each life stored, read and slept on, and its facts held against its labels."""

import asyncio
from collections.abc import Iterable, Sequence
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from nca.eval.facts.lives import Label, Life
from nca.eval.facts.verdicts import Verdict, by_markers, judged
from nca.eval.report import Report, Section, Table
from nca.memory_store.async_store import AsyncMemoryStore
from nca.memory_store.clock import Clock
from nca.memory_store.errors import UnavailableError
from nca.memory_store.knowledge.facts.records import Fact, digest
from nca.memory_store.knowledge.sleep.run import sleep
from nca.memory_store.knowledge.sleep.steps import SleepReport
from nca.memory_store.memory import Memory
from nca.memory_store.search.encoder import load_encoder
from nca.memory_store.store import MemoryStore
from nca.runtime.cli.light_model import LightModel, with_model
from nca.runtime.settings import ModelSettings, Settings

METHOD = (
    "Each life is stored with its dates, read whole and slept on. The facts that hold a day after "
    "its last message are then held against its labels."
)
BY_MARKERS = (
    "No judge was given, so marker words decide. They miss other wordings, take a mention for a "
    "claim, and cannot tell what is worth keeping."
)


class Result(NamedTuple):
    life: Life
    held: list[Fact]
    portrait: str
    calls: int
    verdict: Verdict


def evaluate(
    lives: Sequence[Life],
    settings: Settings,
    cache: Path,
    *,
    read: bool,
    newest_first: bool,
    judge: ModelSettings | None,
) -> Report:
    reader = (settings.light or settings.reasoner).label if read else "No model"
    # A runtime on the real data folder would lend its own model, to the judge too.
    settings = settings.model_copy(update={"data_dir": cache.resolve()})
    results = []
    for life in lives:
        now = life.history.questions[0].at
        name = digest(reader, str(newest_first), life.history.model_dump_json())
        encoder = load_encoder(settings.memory.encoder)
        with MemoryStore(cache / f"{name}.db", settings.memory, encoder, _stopped_at(now)) as store:
            store.remember(life.history.messages)
            calls = _sleep(store, now, settings if read else None, newest_first)
            held = store.facts()
            verdict = _verdict(store, settings, judge, life, held)
            results.append(Result(life, held, store.portrait(), calls, verdict))
    judging = f"The judge is a model: {judge.label}." if judge else BY_MARKERS
    return _report(results, (f"{reader} read the lives.", judging), is_judged=bool(judge))


def _stopped_at(now: datetime) -> Clock:
    return lambda: now


def _sleep(store: MemoryStore, now: datetime, settings: Settings | None, newest_first: bool) -> int:
    """The calls that it took. With `newest_first`, one a sleep, as an import is read over days."""
    if settings is None:
        return asyncio.run(sleep(AsyncMemoryStore(store).sleeping, None, now)).model_calls

    async def read(memory: Memory, light: LightModel) -> int:
        reports: list[SleepReport] = []
        while not reports or (reports[-1].model_calls and not reports[-1].model_error):
            calls = 1 if newest_first and store.counts.overview(0, 0).unrated.number else None
            profile = light.profile
            reports.append(
                await sleep(
                    memory.sleeping, light, now, calls=calls, everything=True, profile=profile
                )
            )
        if error := reports[-1].model_error:
            raise UnavailableError(f"{error} Run it again to resume.")
        return sum(report.model_calls for report in reports)

    return with_model(settings, AsyncMemoryStore(store), read)


def _verdict(
    store: MemoryStore,
    settings: Settings,
    judge: ModelSettings | None,
    life: Life,
    held: list[Fact],
) -> Verdict:
    if judge is None:
        return by_markers(life, held)
    apart = settings.model_copy(update={"reasoner": judge, "light": None})
    return with_model(apart, AsyncMemoryStore(store), lambda _, ask: judged(ask, life, held))


def _report(results: Sequence[Result], notices: tuple[str, ...], *, is_judged: bool) -> Report:
    def row(name: str, some: Sequence[Result]) -> tuple[str | int | float | None, ...]:
        def share(pairs: Iterable[tuple[Sequence[Label], Sequence[int]]]) -> str:
            counts = [(len(_named(labels, found)), len(labels)) for labels, found in pairs]
            return "{} of {}".format(*map(sum, zip(*counts, strict=True)))

        kept = sum(len(one.held) for one in some)
        faults = sum(len(_faults(one)) for one in some)
        return (
            name,
            share((one.life.facts, one.verdict.known) for one in some),
            share((one.life.stale, one.verdict.stale) for one in some),
            share((one.life.untrue, one.verdict.untrue) for one in some),
            *(kept, 1 - faults / kept if is_judged and kept else None),
            sum(one.calls for one in some) / sum(len(one.life.history.messages) for one in some),
        )

    columns = ("life", "known", "stale", "untrue", "kept", "right and worth it", "calls a message")
    rows = (*(row(one.life.name, [one]) for one in results), row("all", results))
    misses = Table(
        title="Misses",
        columns=("life", "what", "statement"),
        rows=tuple((one.life.name, *miss) for one in results for miss in _misses(one)),
    )
    return Report(
        title="What the memory knows",
        notices=notices,
        sections=(
            Section(
                title="Facts", tables=(Table(columns=columns, rows=rows), misses), method=METHOD
            ),
        ),
        data={
            one.life.name: {
                "facts": [fact.model_dump(mode="json") for fact in one.held],
                "portrait": one.portrait,
                "verdict": one.verdict.model_dump(),
            }
            for one in results
        },
    )


def _named(labels: Sequence[Label], numbers: Sequence[int]) -> list[Label]:
    return [label for number, label in enumerate(labels, start=1) if number in numbers]


def _faults(result: Result) -> dict[int, str]:
    found = result.verdict.faults
    return {fault.entry: fault.why for fault in found if 1 <= fault.entry <= len(result.held)}


def _misses(result: Result) -> list[tuple[str, str]]:
    life, verdict = result.life, result.verdict
    known = _named(life.facts, verdict.known)
    return [
        *(("not known", label.fact) for label in life.facts if label not in known),
        *(("stale", label.fact) for label in _named(life.stale, verdict.stale)),
        *(("untrue", label.fact) for label in _named(life.untrue, verdict.untrue)),
        *((why, result.held[entry - 1].text) for entry, why in _faults(result).items()),
    ]
