"""Runs jobs as Ray tasks, a few at a time and in the order given."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, TypeVar

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from nca.eval.jobs.calls import CachedModel
from nca.eval.jobs.lab import Lab
from nca.eval.jobs.workers import check_start, on_this_node
from nca.eval.scratch import scratch_settings
from nca.memory_store.errors import NcaError
from nca.runtime.launch import launch
from nca.runtime.settings import Settings

if TYPE_CHECKING:
    from nca.runtime.service import Service

T = TypeVar("T")
R = TypeVar("R")
Job = Callable[[Lab, CachedModel, T], Awaitable[R]]

# The embedded model takes one call at a time, and keeps a prefix only for the calls that follow.
WORKERS_FOR_A_SERVER = 4


@dataclass(frozen=True)
class Failure:
    reason: str


def workers_for(lab: Lab, wanted: int | None) -> int:
    return wanted or (1 if lab.card.embedded else WORKERS_FOR_A_SERVER)


async def attempt(job: Job[T, R], lab: Lab, item: T) -> R | Failure:
    """A job in which any model call failed has failed, whatever it made of that."""
    async with lab.model() as model:
        try:
            result = await job(lab, model, item)
        except NcaError as error:
            if not model.failures:
                model.discard_last()
            return Failure(str(error))
        return Failure(str(model.failures[0])) if model.failures else result


def _ready() -> None:
    """A worker that can run this has imported NCA."""


def _task(job: Job[T, R], lab: Lab, item: T) -> R | Failure:
    return asyncio.run(attempt(job, lab, item))


@dataclass(frozen=True)
class Pool:
    """Needs a process that has joined Ray."""

    lab: Lab
    workers: int | None = None

    def map(self, job: Job[T, R], items: Sequence[T], doing: str) -> list[R | Failure]:
        import ray

        task = on_this_node(_task)
        check_start(on_this_node(_ready))
        results: dict[int, R | Failure] = {}
        running: dict[Any, int] = {}
        columns = (*Progress.get_default_columns(), MofNCompleteColumn())
        with Progress(*columns, console=Console(stderr=True)) as progress:
            bar = progress.add_task(doing, total=len(items))
            while len(results) < len(items):
                upcoming = len(results) + len(running)
                if upcoming < len(items) and len(running) < workers_for(self.lab, self.workers):
                    running[task.remote(job, self.lab, items[upcoming])] = upcoming
                    continue
                (done,), _ = ray.wait(list(running))
                try:
                    results[running[done]] = ray.get(done)
                except ray.exceptions.RayError as error:
                    results[running[done]] = Failure(repr(getattr(error, "cause", error)))
                del running[done]
                progress.advance(bar)
        return [results[index] for index in range(len(items))]


@contextmanager
def launched(lab: Lab, workers: int | None) -> Iterator[Pool]:
    """A runtime on an empty data folder, so that nobody's memory is touched."""
    address = lab.settings.address
    with scratch_settings(lab.settings, address=address) as settings, launch(settings) as service:
        try:
            if not settings.reasoner.url:
                asyncio.run(_load_model(service))
            yield Pool(lab.model_copy(update={"settings": service.settings}), workers)
        finally:
            if address:
                _dismiss_actors(settings)


async def _load_model(service: "Service") -> None:
    from nca.runtime.cluster.clients.group import START_SECONDS

    await service.reasoner.reach(START_SECONDS)
    await service.reasoner.card()


def _dismiss_actors(settings: Settings) -> None:
    """They would outlive the command on a cluster, and their data folder will not."""
    from nca.runtime.cluster.actors.lifecycle import stop_actors

    stop_actors(settings.namespace)
