"""Every row at every budget, from storing to report."""

import random
import tempfile
from collections.abc import Iterable, Sequence
from contextlib import closing
from pathlib import Path
from statistics import fmean
from typing import NamedTuple, TypeVar

from rich.console import Console
from rich.progress import track

from nca.eval.context.memories import Memories
from nca.eval.context.rows import Row
from nca.eval.context.trial import QUOTED, WINDOW, Outcome, Trial
from nca.eval.datasets import History, Question
from nca.eval.report import Report, Section, Table
from nca.eval.retrieval.trial import scored
from nca.eval.retrieval.vector_cache import CachedEncoder
from nca.memory_store.errors import InvalidInputError
from nca.memory_store.search.encoder import load_encoder
from nca.runtime.bridge import Bridge
from nca.runtime.settings import Settings, ToolSettings

T = TypeVar("T")

METHOD = (
    "Each history is stored with its dates and slept on. Each request is then sent through the "
    f"loop, in a new conversation, to a model with a window of {WINDOW:,} tokens. A message of its "
    f"evidence is quoted if {QUOTED:.0%} of it stands in the prompt, and is in the prompt if it is "
    "quoted or a fact there rests on it. Gists and themes do not count. The stable prefix is the "
    "share of a prompt that is as the last one began, over several requests in one conversation."
)


class Result(NamedTuple):
    row: str
    budget: int
    outcomes: list[Outcome]
    stable: list[float]


def evaluate(
    rows: Sequence[Row],
    settings: Settings,
    cache: Path,
    *,
    budgets: Sequence[int],
    read: bool,
    sample: int | None,
) -> Report:
    results = []
    with (
        closing(
            CachedEncoder(load_encoder(settings.memory.encoder), cache / "vectors.db")
        ) as encoder,
        closing(Bridge()) as bridge,
        tempfile.TemporaryDirectory(prefix="nca-eval-") as scratch,
    ):
        memories = Memories(cache if read else Path(scratch), settings, encoder, read=read)
        for row in rows:
            cases = _cases(row, sample)
            files = {
                history.id: memories.of(row.talk, history.messages, history.questions[0].at)
                for history in _tracked(row.histories, f"Sleeping on {row.name}")
                if scored(history)
            }
            for budget in budgets:
                within = _with_budget(settings, budget)
                trials = {id: Trial(file, within, encoder, bridge) for id, file in files.items()}
                outcomes = [
                    trials[history.id].ask(history, question)
                    for history, question in _tracked(cases, f"Asking {row.name}")
                ]
                stable = [
                    share
                    for history in row.histories
                    if history.id in trials
                    for share in trials[history.id].stable_shares(scored(history))
                ]
                results.append(Result(row.name, budget, outcomes, stable))
    reader = (settings.light or settings.reasoner).label
    notice = f"{reader} has read the histories, with {memories.calls:,} calls in this run."
    return _report(results, notice if read else "No model has read the histories.", rows)


def _cases(row: Row, sample: int | None) -> list[tuple[History, Question]]:
    cases = [(history, question) for history in row.histories for question in scored(history)]
    if not cases:
        raise InvalidInputError(f"No request of {row.name} cites a message as its evidence.")
    return random.Random(0).sample(cases, sample) if sample and sample < len(cases) else cases


def _with_budget(settings: Settings, tokens: int) -> Settings:
    """With no tools of the user's, which an evaluation must not start."""
    served = settings.context.served.model_copy(update={"memory": tokens})
    context = settings.context.model_copy(update={"served": served})
    return settings.model_copy(update={"context": context, "tools": ToolSettings()})


def _tracked(items: Sequence[T], doing: str) -> Iterable[T]:
    return track(items, doing, console=Console(stderr=True), transient=True)


def _report(results: Sequence[Result], notice: str, rows: Sequence[Row]) -> Report:
    table = Table(
        columns=(
            "data",
            "budget",
            "requests",
            "in the prompt",
            "quoted",
            "mean tokens",
            "stable prefix",
        ),
        rows=tuple(
            (
                *(result.row, result.budget, len(result.outcomes)),
                fmean(outcome.reached for outcome in result.outcomes),
                fmean(outcome.quoted for outcome in result.outcomes),
                round(fmean(outcome.tokens for outcome in result.outcomes)),
                fmean(result.stable) if result.stable else None,
            )
            for result in results
        ),
    )
    credits = "".join(f" Data: {row.credit}." for row in rows if row.credit)
    return Report(
        title="What reaches the prompt",
        notices=(notice,),
        sections=(
            Section(title="Evidence in the prompt", tables=(table,), method=METHOD + credits),
        ),
        data={
            "outcomes": [
                {"data": result.row, "budget": result.budget, **outcome.model_dump()}
                for result in results
                for outcome in result.outcomes
            ]
        },
    )
