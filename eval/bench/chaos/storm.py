"""Bursts of faults while the users work, the wait for service after each, and the last audit."""

import asyncio
import os
import random
import time
import traceback
from collections import Counter, defaultdict
from collections.abc import AsyncIterator, Awaitable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from itertools import count, cycle, islice
from typing import NamedTuple

import httpx2

from nca.eval.bench.chaos.audit import Violation, Wrong, check_bytes, check_prompts, check_text
from nca.eval.bench.chaos.backups import WATCH_SECONDS, Operator
from nca.eval.bench.chaos.faults import Fault, Striker, bursts
from nca.eval.bench.chaos.model import READING_SECONDS, prompts_in
from nca.eval.bench.chaos.site import GATEWAY_PORTS, HEAD, Site
from nca.eval.bench.chaos.tally import Span, Tally
from nca.eval.bench.chaos.users import Forgetter, Stage, User
from nca.eval.bench.chaos.words import own_word
from nca.memory_store.storage.paths import user_key
from nca.runtime.models.chat import Json

GIVE_UP_SECONDS = 180
POLL_SECONDS = 0.25
READING_WAIT_SECONDS = 2
THREADS = 32
FAULTS_A_LINE = 25
# Under this name are the recoveries from several faults at once.
BURST = "a burst"


class Cast(NamedTuple):
    talkers: int
    forgetters: int
    importers: int
    mean_pause: float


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
        self.tally = Tally(site)
        # For each kind of fault that fell alone, the seconds until service was back.
        self.recoveries: dict[str, list[float]] = defaultdict(list)
        self._site = site
        self._seed = seed
        self._patience = patience
        self._everyone: list[User] = []
        self._at_reading = cycle((False, False, True))

    def blow(self, faults: int, cast: Cast) -> None:
        """Whatever fails on the way is a violation, and the rest of the audit is still made."""
        try:
            with self._site.head.network():
                asyncio.run(self._blow(faults, cast))
        finally:
            self._audit_records()
            if self.tally.violations or self.tally.faults.total() < faults:
                self.tally.keep_evidence()

    async def _blow(self, faults: int, cast: Cast) -> None:
        asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(THREADS))
        async with gateways(self._site) as clients:
            self._stage = stage = Stage(self._site, clients, self.tally)
            work = await self._begin_work(cast)
            await self._guarded("storm", self._rage(faults))
            stage.calm.set()
            stage.warn()
            if stage.lead_in:
                await stage.lead_in()
            await self._ending("the work", *work)
            await self._ending("the audit", *map(self._audit, self._everyone))

    async def _begin_work(self, cast: Cast) -> list[asyncio.Task[None]]:
        stage, numbers = self._stage, _on_alternate_shards()
        # Their numbers make them take turns, rather than only store.
        self._probes = [User(number, stage) for number in (1000, 1002)]
        talkers = [User(number, stage) for number in range(cast.talkers)]
        importers = [User(number, stage) for number in islice(numbers, cast.importers)]
        forgetters = [Forgetter(number, stage) for number in islice(numbers, cast.forgetters)]
        restored = [Forgetter(number, stage) for number in islice(numbers, 2)]
        self._everyone = [*self._probes, *talkers, *importers, *forgetters, *restored]
        async with asyncio.timeout(GIVE_UP_SECONDS):
            await asyncio.gather(*(user.arrive() for user in self._everyone))
            await asyncio.gather(*(u.take_on_ballast() for u in (*restored, *forgetters)[::3]))
        work = {
            **{
                user.word: user.talk(random.Random(f"{self._seed}{user.word}"), cast.mean_pause)
                for user in talkers
            },
            **{user.word: user.keep_importing() for user in importers},
            **{user.word: user.keep_forgetting() for user in forgetters},
            "operator": Operator(stage, self._everyone, restored).work(),
        }
        return [asyncio.create_task(self._guarded(name, one)) for name, one in work.items()]

    async def _rage(self, faults: int) -> None:
        struck, schedule = self.tally.faults, bursts(random.Random(self._seed))
        async with asyncio.timeout(GIVE_UP_SECONDS):
            actors = await self._all_alive([])
        while (before := struck.total()) < faults:
            async with asyncio.timeout(GIVE_UP_SECONDS):
                actors = await self._strike(next(schedule)[: faults - before], actors)
            if struck.total() // FAULTS_A_LINE > before // FAULTS_A_LINE:
                done = ", ".join(f"{len(all)} {work}" for work, all in self.tally.spans.items())
                wrong = f"{len(self.tally.violations)} violations"
                self.tally.note(f"{struck.total()} faults, {wrong}; {done}", aloud=True)

    async def _strike(self, burst: list[Fault], actors: dict[str, Json]) -> dict[str, Json]:
        """Returns once every actor answers, and users of each shard have had a turn answered."""
        striker = Striker(self._site, self.tally, actors, self._patience)
        before = Counter(self.tally.faults)
        await asyncio.gather(*map(striker.inflict, await self._aimed(burst)))
        probes = asyncio.gather(*(probe.chat() for probe in self._probes))
        actors, _ = await asyncio.gather(self._all_alive(striker.killed), probes)
        if kinds := list((self.tally.faults - before).elements()):
            seconds = time.monotonic() - striker.since
            self.recoveries[kinds[0] if len(kinds) == 1 else BURST].append(seconds)
            self.tally.note(f"BACK after {seconds:.1f} s")
        return actors

    async def _aimed(self, burst: list[Fault]) -> list[Fault]:
        """Sets off the work that the faults are to fall on, and returns once it has begun."""
        stage = self._stage
        if stage.lead_in:
            await stage.lead_in()
            stage.warn()
            # A backup or a restore is soon over.
            return [fault._replace(delay=fault.delay / 10) for fault in burst]
        stage.warn()
        if next(self._at_reading) and await self._reading_begins():
            # On either side of the moment at which its facts are stored.
            return [f._replace(delay=READING_SECONDS * (0.7 + f.delay)) for f in burst]
        return burst

    async def _reading_begins(self) -> bool:
        deadline = time.monotonic() + READING_WAIT_SECONDS
        with self._site.prompts.open() as prompts:
            prompts.seek(0, os.SEEK_END)
            while time.monotonic() < deadline:
                await asyncio.sleep(WATCH_SECONDS)
                if '"reading"' in prompts.read():
                    return True
        return False

    async def _all_alive(self, killed: list[Json]) -> dict[str, Json]:
        site, counts = self._site, self.tally.counts
        while True:
            if not site.worker.runs("raylet"):
                # Ray ends a node that it took for dead, and its supervisor starts another.
                counts["nodes dropped by Ray"] += 1
                await asyncio.to_thread(site.replace_worker)
            for port in site.ended():
                counts["servers that ended by themselves"] += 1
                site.serve(port)
            with suppress(httpx2.HTTPError):
                if await asyncio.to_thread(site.all_listen):
                    status = await self._stage.gateways[0].get("/v1/status")
                    actors = status.raise_for_status().json()["actors"]
                    if all(actor["alive"] and actor not in killed for actor in actors):
                        return {actor["name"]: actor for actor in actors}
            await asyncio.sleep(POLL_SECONDS)

    async def _audit(self, user: User) -> None:
        export = await user.audit("the last export")
        self.tally.counts["facts at the end"] += export.count('"type":"fact"')
        cues = await asyncio.to_thread(self._site.cues_of, user.word)
        self.tally.add(check_text(cues, user.ledger, "a cue"))

    def _audit_records(self) -> None:
        """Of every prompt, and of every file on both machines, logs included."""
        tally, prompts = self.tally, prompts_in(self._site.prompts)
        ledgers = [user.ledger for user in self._everyone]
        tally.add(check_prompts(prompts, ledgers))
        files = (file for file in self._site.files() if file != self._site.prompts)
        tally.add(check_bytes(files, ledgers))
        shards = {user.word: user.client.shard for user in self._everyone}
        forgotten = {secret: at for one in ledgers for secret, at in one.forgotten.items()}
        for prompt in prompts:
            tally.counts["prompts"] += 1
            lags = (prompt.at - forgotten.get(secret, prompt.at) for secret in prompt.secrets)
            if (lag := max(lags, default=0)) > 0:
                tally.lags.append(lag)
            if prompt.kind == "reading":
                on = tuple(shards[user] for user in prompt.users if user in shards)
                tally.spans["readings"].append(Span(on, prompt.at, prompt.at + READING_SECONDS, 1))

    async def _ending(self, name: str, *work: Awaitable[None]) -> None:
        together = asyncio.gather(*(self._guarded(name, one) for one in work))
        await self._guarded(name, asyncio.wait_for(together, GIVE_UP_SECONDS))

    async def _guarded(self, name: str, work: Awaitable[object]) -> None:
        try:
            await work
        except Exception:  # one failure must not cost the findings of a long run
            self.tally.add([Violation(Wrong.UNFINISHED, name, traceback.format_exc())])


def _on_alternate_shards() -> Iterator[int]:
    shard = 0
    for number in count(500):
        if int(user_key(own_word(number)), 16) % 2 == shard:
            yield number
            shard = 1 - shard
