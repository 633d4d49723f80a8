"""The faults, one after another, and how long service took to come back from each."""

import asyncio
import random
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from itertools import count, islice

import httpx2

from nca import subminds
from nca.eval.bench.chaos.site import GATEWAY_PORTS, HEAD, MODEL_PORT, REDIS_PORT, Site
from nca.eval.bench.chaos.talkers import Talker, Tally
from nca.memory_store.errors import UnavailableError
from nca.runtime.models.chat import Json

ACTOR_FAULTS = ("memory", "perception", "reasoner", "submind")
KINDS = (*ACTOR_FAULTS, "gateway", "Redis", "model server", "link", "worker node")
# Each kind comes once in the first round. After that the slow two come in every third.
_QUICK = (*KINDS[:-2], "memory")
# Longer than the patience of calls, so that they give up.
CUT_BEYOND_PATIENCE_SECONDS = 4
OUTAGE_SECONDS = 1
GIVE_UP_SECONDS = 180
POLL_SECONDS = 0.25
# Users of shard 0 and of shard 1, who take turns.
PROBES = (1000, 1002)


def schedule(chance: random.Random) -> Iterator[str]:
    for round in count():
        kinds = _QUICK if round % 3 else KINDS
        yield from chance.sample(kinds, len(kinds))


@asynccontextmanager
async def gateways(site: Site) -> AsyncIterator[list[httpx2.AsyncClient]]:
    async with AsyncExitStack() as held:
        urls = [f"http://{HEAD}:{port}" for port in GATEWAY_PORTS]
        options: Json = {"headers": site.headers, "timeout": None, "trust_env": False}
        yield [
            await held.enter_async_context(httpx2.AsyncClient(base_url=url, **options))
            for url in urls
        ]


class Storm:
    def __init__(self, site: Site, seed: int, patience: float) -> None:
        self.tally = Tally()
        # For each kind of fault, the seconds until service was back.
        self.recoveries: dict[str, list[float]] = {}
        self._site = site
        self._seed = seed
        self._chance = random.Random(seed)
        self._cut_seconds = patience + CUT_BEYOND_PATIENCE_SECONDS

    def blow(self, faults: int, users: int, mean_pause: float) -> None:
        with self._site.head.network():
            asyncio.run(self._blow(faults, users, mean_pause))
        with suppress(FileNotFoundError):
            self.tally.counts["foreign"] += len(self._site.mixed_prompts.read_text().splitlines())

    async def _blow(self, faults: int, users: int, mean_pause: float) -> None:
        async with gateways(self._site) as clients:
            self._http, calm = clients[0], asyncio.Event()
            talkers = [Talker(number, clients, self.tally) for number in range(users)]
            self._probes = [Talker(number, clients, self.tally) for number in PROBES]
            await self._recovered(None)
            talking = [
                asyncio.create_task(
                    t.talk(random.Random(f"{self._seed}{t.word}"), mean_pause, calm)
                )
                for t in talkers
            ]
            for kind in islice(schedule(self._chance), faults):
                await asyncio.sleep(self._chance.uniform(0, 1))
                since, killed = await self._inflict(kind)
                await self._recovered(killed, after=kind)
                self.recoveries.setdefault(kind, []).append(time.monotonic() - since)
            calm.set()
            await asyncio.wait_for(asyncio.gather(*talking), GIVE_UP_SECONDS)
            for talker in (*talkers, *self._probes):
                await talker.audit()

    async def _inflict(self, kind: str) -> tuple[float, Json | None]:
        """From when recovery is timed, and the actor that was killed."""
        site = self._site
        if kind in ACTOR_FAULTS:
            return await self._kill_actor(kind)
        since = time.monotonic()
        if kind == "worker node":
            await asyncio.to_thread(site.replace_worker)
        elif kind == "link":
            await asyncio.to_thread(site.worker.plug, False)
            await asyncio.sleep(self._cut_seconds)
            await asyncio.to_thread(site.worker.plug, True)
            since = time.monotonic()
        else:
            ports = {"Redis": REDIS_PORT, "model server": MODEL_PORT}
            port = ports.get(kind) or self._chance.choice(GATEWAY_PORTS)
            await asyncio.to_thread(site.kill, port)
            await asyncio.sleep(OUTAGE_SECONDS)
            await asyncio.to_thread(site.serve, port)
        return since, None

    async def _kill_actor(self, kind: str) -> tuple[float, Json]:
        names = {
            "memory": ("memory:0", "memory:1"),
            "reasoner": ("reasoner", "reasoner:1"),
            "submind": tuple(f"submind:{name}" for name in subminds.NAMES),
        }
        name = self._chance.choice(names.get(kind, (kind,)))
        actors = await asyncio.wait_for(self._all_alive(None), GIVE_UP_SECONDS)
        on_head = actors[name]["node"] == actors["memory:0"]["node"]
        machine, since = self._site.head if on_head else self._site.worker, time.monotonic()
        await asyncio.to_thread(machine.signal, actors[name]["pid"])
        return since, actors[name]

    async def _recovered(self, killed: Json | None, after: str = "the start") -> None:
        """Every actor answers, and users of each shard have had a turn answered."""
        probes = (probe.say() for probe in self._probes)
        try:
            async with asyncio.timeout(GIVE_UP_SECONDS):
                await asyncio.gather(self._all_alive(killed), *probes)
        except TimeoutError:
            raise UnavailableError(
                f"Service was not back {GIVE_UP_SECONDS} s after {after}. Refusals: "
                f"{dict(self.tally.refusals)}. {self._site.head.log.read_text()[-2000:]}"
            ) from None

    async def _all_alive(self, killed: Json | None) -> dict[str, Json]:
        while True:
            with suppress(httpx2.HTTPError):
                actors = (await self._http.get("/v1/status")).raise_for_status().json()["actors"]
                if all(actor["alive"] for actor in actors) and killed not in actors:
                    return {actor["name"]: actor for actor in actors}
            if not self._site.worker.runs("raylet"):
                # Ray ends a node that it took for dead, and its supervisor starts another.
                self.tally.counts["nodes dropped by Ray"] += 1
                await asyncio.to_thread(self._site.replace_worker)
            await asyncio.sleep(POLL_SECONDS)
