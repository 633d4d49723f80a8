"""What the loop adds before the reasoner is asked, and what its processes weigh."""

import asyncio
import multiprocessing
from collections.abc import Iterator
from concurrent.futures import Executor, ProcessPoolExecutor
from itertools import pairwise
from pathlib import Path
from statistics import median, quantiles
from time import perf_counter
from typing import TYPE_CHECKING, NamedTuple

import psutil

from nca.eval.bench.scratch import USER, fill
from nca.eval.bench.serving import usage
from nca.eval.bench.store_text import script
from nca.eval.report import Section, Table
from nca.eval.scratch import scratch_settings
from nca.eval.scripted import ScriptedModel, agreeable
from nca.memory_store.search.encoder import load_encoder
from nca.memory_store.text.sizes import tokens
from nca.runtime.cluster.run_folder import RunFolder
from nca.runtime.launch import bridged
from nca.runtime.loop.records import TurnRequest
from nca.runtime.models.chat import Json
from nca.runtime.settings import ModelSettings, Settings

if TYPE_CHECKING:
    from nca.runtime.service import Service

TRACES = 5000
TURNS = 60
WARM_UP_TURNS = 5
# Less than anyone takes to read and type, and enough for the subminds to finish.
PAUSE_SECONDS = 0.3
# The steps of `Turn.timings` that come before the request.
STEPS = ("logged", "perceived", "recalled", "assembled")


class _Arrival(NamedTuple):
    at: float
    body: Json


class _Sample(NamedTuple):
    """In milliseconds. `steps` has the length of each of `STEPS`, and then of the sending."""

    encoder: float
    trip: float
    turn: float
    steps: list[float]
    prompt_tokens: int


def run(settings: Settings, text: Path | None = None) -> list[Section]:
    arrivals: list[_Arrival] = []

    def answer(body: Json) -> str:
        arrivals.append(_Arrival(perf_counter(), body))
        return agreeable(body)

    with (
        ScriptedModel(answer) as model,
        scratch_settings(settings, reasoner=ModelSettings(url=model.url), light=None) as scratch,
    ):
        # The encoder is used in another process, so that this one weighs what a command does.
        aside = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
        aside.submit(fill, scratch, TRACES, text).result()
        with bridged(scratch) as (service, bridge):
            with aside:
                timing = _time_turns(service, script(text, WARM_UP_TURNS + TURNS), arrivals, aside)
                samples = bridge.wait(timing)[WARM_UP_TURNS:]
            megabytes = _megabytes(scratch)
    encoder, trip = median(one.encoder for one in samples), median(one.trip for one in samples)
    turns, size = [one.turn for one in samples], round(median(one.prompt_tokens for one in samples))
    turn, slowest = median(turns), quantiles(turns, n=20)[-1]
    # The script begins with a statement.
    statements, questions = samples[WARM_UP_TURNS % 2 :: 2], samples[1 - WARM_UP_TURNS % 2 :: 2]
    tables = (
        Table(
            title="From message to the reasoner's request (target: 3×)",
            columns=(
                "traces",
                "prompt tokens",
                "encoder ms",
                "round trip ms",
                "median ms",
                "p95 ms",
                "median / both",
            ),
            rows=((TRACES, size, encoder, trip, turn, slowest, turn / (encoder + trip)),),
            decimals=2,
        ),
        Table(
            title="Median milliseconds in each step",
            columns=("message", *STEPS, "sent", "in all"),
            rows=(("statement", *_steps(statements)), ("question", *_steps(questions))),
            decimals=1,
        ),
        Table(
            title="All processes but the model server",
            columns=("traces", "resident MB (PSS)", "target MB"),
            rows=((TRACES, megabytes, 1000),),
        ),
    )
    method = (
        f"{TURNS} turns, statements and questions by turns, timed until the request reaches a "
        "scripted model over HTTP. The floor is one encoder call on the same text and one empty "
        "call to an actor. Memory is taken after the last turn, and includes the command's own "
        "process. Where the system reports no PSS it is the unique set size."
    )
    return [Section(title="One turn", tables=tables, method=method)]


async def _time_turns(
    service: "Service", lines: Iterator[str], arrivals: list[_Arrival], aside: Executor
) -> list[_Sample]:
    samples = []
    for line in lines:
        await asyncio.sleep(PAUSE_SECONDS)
        encoding = aside.submit(_time_encoder, service.settings.memory.encoder, line).result()
        start = perf_counter()
        await service.reasoner.count([])
        arrivals.clear()
        sent = perf_counter()
        turn = await service.take_turn(TurnRequest.of(line, user=USER))
        arrived, body = arrivals[-1]
        marks = [0, *(turn.timings[step] for step in STEPS), whole := 1e3 * (arrived - sent)]
        steps = [end - begin for begin, end in pairwise(marks)]
        size = sum(tokens(message["content"]) for message in body["messages"])
        samples.append(_Sample(1e3 * encoding, 1e3 * (sent - start), whole, steps, size))
    return samples


def _steps(samples: list[_Sample]) -> list[float]:
    rows = ([*one.steps, one.turn] for one in samples)
    return [median(column) for column in zip(*rows, strict=True)]


def _time_encoder(name: str, text: str) -> float:
    encoder, start = load_encoder(name), perf_counter()
    encoder.encode([text])
    return perf_counter() - start


def _megabytes(settings: Settings) -> int:
    contact = RunFolder(settings.data_dir).contact()
    assert contact
    keeper = psutil.Process(contact.keeper)
    return usage(psutil.Process(), keeper, *keeper.children(recursive=True)).megabytes
