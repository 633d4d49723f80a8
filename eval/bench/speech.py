"""How soon the embedded model speaks inside the loop, beside the same prompt sent to it alone."""

import asyncio
from collections.abc import AsyncGenerator, Iterator
from contextlib import AsyncExitStack, ExitStack, aclosing, contextmanager, suppress
from pathlib import Path
from statistics import median
from time import perf_counter
from typing import TYPE_CHECKING, NamedTuple

import psutil

from nca.eval.bench.scratch import USER, fill
from nca.eval.report import Section, Table
from nca.eval.scratch import scratch_settings
from nca.runtime.cluster.run_folder import RunFolder
from nca.runtime.launch import bridged
from nca.runtime.loop.loop import Loop
from nca.runtime.loop.records import Turn, TurnRequest
from nca.runtime.models.chat import (
    ChatMessage,
    ChatRequest,
    Delta,
    ModelCard,
    Reasoner,
    whole_answer,
)
from nca.runtime.models.embedded.model import EmbeddedModel
from nca.runtime.models.roles import prefix_request
from nca.runtime.settings import Settings

if TYPE_CHECKING:
    from nca.runtime.service import Service

TRACES = 5000
SCRIPT = (
    "I signed up for a pottery class this morning.",
    "My sister Ines is visiting from Porto next weekend.",
    "What is a good gift for someone who likes hiking?",
    "The kiln cracked my first bowl, sadly.",
    "Where does my sister live?",
    "ok thanks",
    "How long should I boil an egg?",
    "Which class did I sign up for?",
    "What is my blood type?",
)
# Beyond the idle delay, so that each turn arrives while a background call is running.
TYPING_SECONDS = 5


class _Sample(NamedTuple):
    uncached: int
    # In the loop, this is part of the next.
    before_request: float
    in_the_loop: float
    alone: float


class _Listening:
    """The reasoner, noting what it was last sent."""

    def __init__(self, reasoner: Reasoner) -> None:
        self._reasoner = reasoner
        self.prefix: tuple[ChatMessage, ...] = ()
        self.request = ChatRequest(messages=())

    async def card(self, name: str | None = None) -> ModelCard:
        return await self._reasoner.card()

    async def count(self, texts: list[str]) -> list[int]:
        return await self._reasoner.count(texts)

    def speak(self, request: ChatRequest) -> AsyncGenerator[Delta]:
        self.request = request
        return self._reasoner.speak(request)

    async def warm(self, prefix: tuple[ChatMessage, ...]) -> None:
        self.prefix = prefix
        await self._reasoner.warm(prefix)


def run(settings: Settings, text: Path | None = None) -> list[Section]:
    if not settings.reasoner.is_embedded:
        return []
    with scratch_settings(settings) as scratch:
        fill(scratch, TRACES, text)
        with bridged(scratch) as (service, bridge):
            samples = bridge.wait(_in_the_loop(service))
    figures = [(*sample, sample.in_the_loop / sample.alone) for sample in samples]
    rows = [(line, *row) for line, row in zip(SCRIPT, figures, strict=True)]
    medians = ("median", *map(median, zip(*figures, strict=True)))
    table = Table(
        title="First spoken token (targets: 1.1×, and 150 uncached tokens)",
        columns=(
            "message",
            "uncached tokens",
            "before the request s",
            "in the loop s",
            "alone s",
            "ratio",
        ),
        rows=(*rows, medians),
        decimals=3,
    )
    method = (
        f"{settings.reasoner.label}, over {TRACES:,} traces that still owe background work. Each "
        f"message comes {TYPING_SECONDS} s after that work has resumed. Alone is the same request "
        "to an idle server whose cache holds the same prefix, straight after the turn and with "
        "NCA's processes suspended."
    )
    return [Section(title="The embedded model", tables=(table,), method=method)]


async def _in_the_loop(service: "Service") -> list[_Sample]:
    reasoner = _Listening(service.reasoner)
    loop = Loop(
        service.settings,
        memory=service.loop.memory,
        perceive=service.actors.perception,
        bus=service.bus,
        reasoner=reasoner,
    )
    model, samples = EmbeddedModel(service.settings.reasoner), []
    async with AsyncExitStack() as held:
        held.push_async_callback(model.close)
        await model.card()
        await loop.prepare(USER, "default")
        await asyncio.sleep(2 * TYPING_SECONDS)
        for line in SCRIPT:
            await asyncio.sleep(service.settings.background.idle_seconds + TYPING_SECONDS)
            prefix, start, spoken = reasoner.prefix, perf_counter(), []
            async for event in loop.take_turn(TurnRequest.of(line, user=USER)):
                spoken.append(perf_counter() - start)
                turn = event
            assert isinstance(turn, Turn)
            # Now, since a shared machine's speed changes from minute to minute.
            with _suspended(service.settings):
                alone = await _alone(model, prefix, reasoner.request)
            uncached = turn.usage.prompt_tokens - turn.usage.cached_tokens
            samples.append(_Sample(uncached, turn.timings["assembled"] / 1000, spoken[0], alone))
    return samples


async def _alone(
    model: EmbeddedModel, prefix: tuple[ChatMessage, ...], request: ChatRequest
) -> float:
    await whole_answer(model, prefix_request(prefix))
    start = perf_counter()
    async with aclosing(model.stream(request)) as deltas:
        await anext(delta async for delta in deltas if delta.text)
        return perf_counter() - start


@contextmanager
def _suspended(settings: Settings) -> Iterator[None]:
    """The Ray, actors and model servers of the benchmark's own data folder."""
    contact = RunFolder(settings.data_dir).contact()
    assert contact
    with ExitStack() as resuming:
        for process in psutil.Process(contact.keeper).children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                process.suspend()
                resuming.callback(process.resume)
        yield
