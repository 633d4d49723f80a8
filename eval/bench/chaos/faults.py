"""Which faults fall together, and how each is inflicted."""

import asyncio
import random
import time
from collections.abc import Iterator
from itertools import count, cycle
from typing import NamedTuple

import psutil

from nca import subminds
from nca.eval.bench.chaos.machines import kill
from nca.eval.bench.chaos.site import GATEWAY_PORTS, MODEL_PORT, REDIS_PORT, Site
from nca.eval.bench.chaos.tally import Tally
from nca.runtime.models.chat import Json

ACTOR_FAULTS = ("memory", "perception", "reasoner", "submind")
SLOW_FAULTS = ("link", "worker node")
# Each kind's targets, and the chance of each to be among a burst's.
TARGETS: dict[str, tuple[tuple[str, ...], float]] = {
    "memory": (("memory:0", "memory:1"), 0.95),
    "perception": (("perception",), 0.35),
    "reasoner": (("reasoner", "reasoner:1"), 0.8),
    "submind": (tuple(f"submind:{name}" for name in subminds.NAMES), 0.2),
    "gateway": (tuple(map(str, GATEWAY_PORTS)), 0.2),
    "Redis": ((str(REDIS_PORT),), 0.95),
    "model server": ((str(MODEL_PORT),), 0.9),
}
KINDS = (*TARGETS, *SLOW_FAULTS)
LONE_EVERY, SLOW_EVERY = 20, 30
# Seconds after the users are warned, spread over a short forgetting and a long import alike.
SOONEST, LATEST = 0.03, 0.8
# Longer than the patience of calls, so that they give up.
CUT_BEYOND_PATIENCE_SECONDS = 4
OUTAGE_SECONDS = 1


class Fault(NamedTuple):
    kind: str
    target: str = ""
    delay: float = 0


def bursts(chance: random.Random) -> Iterator[list[Fault]]:
    """First each kind alone, and then now and again, since only that times its own recovery."""

    def fault(kind: str, target: str) -> Fault:
        return Fault(kind, target, SOONEST * (LATEST / SOONEST) ** chance.random())

    def alone(kind: str) -> list[Fault]:
        return [fault(kind, chance.choice(TARGETS[kind][0]) if kind in TARGETS else "")]

    yield from map(alone, chance.sample(KINDS, len(KINDS)))
    lone, slow = cycle(ACTOR_FAULTS), cycle(SLOW_FAULTS)
    for number in count(1):
        burst = [
            fault(kind, target)
            for kind, (targets, share) in TARGETS.items()
            for target in targets
            if chance.random() < share
        ]
        yield burst if number % SLOW_EVERY else [*burst, fault(next(slow), "")]
        if not number % LONE_EVERY:
            yield alone(next(lone))


class Striker:
    """For one burst. Each target's process is found beforehand, so that a kill takes no time."""

    def __init__(self, site: Site, tally: Tally, actors: dict[str, Json], patience: float) -> None:
        self.killed: list[Json] = []
        # From when recovery is timed: the last kill, or the mending of the link.
        self.since = time.monotonic()
        self._site = site
        self._tally = tally
        self._actors = actors
        self._cut_seconds = patience + CUT_BEYOND_PATIENCE_SECONDS
        on_head, on_worker = site.head.processes(), site.worker.processes()
        self._processes: dict[str, psutil.Process | None] = {
            name: (on_head if actor["node"] == actors["memory:0"]["node"] else on_worker).get(
                actor["pid"]
            )
            for name, actor in actors.items()
        }

    async def inflict(self, fault: Fault) -> None:
        """It is counted only if its target was alive."""
        site = self._site
        await asyncio.sleep(fault.delay)
        if fault.kind in ACTOR_FAULTS:
            if (process := self._processes[fault.target]) and kill(process):
                self.killed.append(self._actors[fault.target])
                self._count(fault, int(fault.target[-1]) if fault.kind == "memory" else None)
        elif fault.kind == "worker node":
            self._count(fault, 1)
            await asyncio.to_thread(site.replace_worker)
        elif fault.kind == "link":
            await asyncio.to_thread(site.worker.plug, False)
            self._count(fault, 1)
            await asyncio.sleep(self._cut_seconds)
            await asyncio.to_thread(site.worker.plug, True)
            self.since = time.monotonic()
        elif await asyncio.to_thread(site.kill, port := int(fault.target)):
            self._count(fault)
            await asyncio.sleep(OUTAGE_SECONDS)
            site.serve(port)

    def _count(self, fault: Fault, shard: int | None = None) -> None:
        self.since = time.monotonic()
        self._tally.faults[fault.kind] += 1
        self._tally.note(f"FAULT {fault.kind} {fault.target}")
        if shard is not None:
            self._tally.strikes[shard].append(self.since)
