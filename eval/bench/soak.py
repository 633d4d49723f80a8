"""An hour of many users talking without a pause, watching for anything that grows with it."""

import asyncio
import sys
import time
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import psutil
from redis import Redis

from nca.eval.bench.gateway_crowd import Crowd
from nca.eval.bench.serving import served, usage
from nca.eval.report import Section, Table
from nca.runtime.cluster.run_folder import RunFolder

SECONDS = 3600
USERS = 100
TURNS_A_CONVERSATION = 30
# An hour of one user's turns takes seconds to export.
AUDITED = 10
# An even number, so that one ends halfway.
INTERVALS = 12
MOST_MEGABYTES = 1000
FLAT = 1.05
_MEASURES = ("MB of PSS", "file handles", "Redis KB")
_COLUMNS = ("seconds", "turns", "turns a second", *_MEASURES)


class _Reading(NamedTuple):
    seconds: float
    turns: int
    # Since the reading before.
    turns_a_second: float
    megabytes: int
    handles: int
    redis_kilobytes: int
    # Megabytes for each kind of process.
    shares: dict[str, int]

    @property
    def measures(self) -> tuple[int, int, int]:
        return self.megabytes, self.handles, self.redis_kilobytes

    @property
    def row(self) -> tuple[float, ...]:
        return round(self.seconds), self.turns, round(self.turns_a_second, 1), *self.measures


def run(seconds: float = SECONDS) -> list[Section]:
    crowd = Crowd(USERS, turns_a_conversation=TURNS_A_CONVERSATION)
    with (
        TemporaryDirectory(prefix="nca-bench-") as folder,
        served(Path(folder), crowd.script) as (http, server),
    ):
        readings = asyncio.run(_watch(crowd, str(http.base_url), Path(folder), server, seconds))
    idle, half, end = readings[0], readings[INTERVALS // 2], readings[-1]
    kinds = sorted(end.shares, key=lambda kind: -end.shares[kind])
    tables = (
        Table(columns=_COLUMNS, rows=tuple(reading.row for reading in readings), decimals=1),
        _verdict(idle, half, end),
        Table(
            title="Where the memory is, in MB of PSS",
            columns=("processes", "idle", "halfway", "at the end"),
            rows=tuple((k, *(one.shares.get(k, 0) for one in (idle, half, end))) for k in kinds),
        ),
        crowd.outcome(end.turns / end.seconds),
    )
    method = (
        f"{USERS} users talk without a pause for {seconds:,g} s, through the gateway and on a "
        f"scripted model, in conversations of {TURNS_A_CONVERSATION} turns. The other settings are "
        "the defaults, so Redis keeps each ended conversation's cues for six hours. Memory and "
        "handles are those of the gateway, Ray, Redis and the actors, and the first reading is "
        f"before anyone has spoken. Every prompt is searched for other users' words, and {AUDITED} "
        "users' exports are checked against what was acknowledged."
    )
    return [Section(title="Soak", tables=tables, method=method)]


async def _watch(
    crowd: Crowd, url: str, data_dir: Path, server: psutil.Process, seconds: float
) -> list[_Reading]:
    readings = [_read(data_dir, server, 0, 0, 0)]
    start = time.monotonic()
    talking = asyncio.create_task(crowd.converse(url, seconds, AUDITED))
    for step in range(1, INTERVALS + 1):
        await asyncio.sleep(start + step * seconds / INTERVALS - time.monotonic())
        now, turns, last = time.monotonic() - start, crowd.answered, readings[-1]
        rate = (turns - last.turns) / (now - last.seconds)
        readings.append(await asyncio.to_thread(_read, data_dir, server, now, turns, rate))
    await talking
    return readings


def _read(
    data_dir: Path, server: psutil.Process, seconds: float, turns: int, rate: float
) -> _Reading:
    """It is printed at once, since an hour is long to wait for bad news."""
    contact = RunFolder(data_dir).contact()
    assert contact
    with Redis.from_url(contact.redis_url) as redis:
        memory: Any = redis.info("memory")
    ours = [server, *server.children(recursive=True)]
    names, kinds = {server.pid: "gateway", contact.keeper: "keeper"}, defaultdict(list)
    for process in ours:
        with suppress(psutil.NoSuchProcess):
            kinds[names.get(process.pid) or _kind(process)].append(process)
    shares = {kind: size for kind, some in kinds.items() if (size := usage(*some).megabytes)}
    used, kilobytes = usage(*ours), memory["used_memory"] // 1024
    reading = _Reading(seconds, turns, rate, used.megabytes, used.handles, kilobytes, shares)
    figures = ", ".join(f"{n:,} {name}" for n, name in zip(reading.row, _COLUMNS, strict=True))
    where = ", ".join(f"{kind} {size}" for kind, size in shares.items())
    print(f"{figures} ({where})", file=sys.stderr, flush=True)
    return reading


def _kind(process: psutil.Process) -> str:
    """While an actor is busy, Ray adds the method to its name: `ray::nca-memory.call`."""
    program = Path((process.cmdline() or [process.name()])[0]).name
    return program.removeprefix("ray::").removeprefix("nca-").partition(".")[0].strip()


def _verdict(idle: _Reading, half: _Reading, end: _Reading) -> Table:
    sizes = {"MB of PSS, idle": idle.megabytes, "MB of PSS, at the end": end.megabytes}
    growth = zip(_MEASURES, half.measures, end.measures, strict=True)
    return Table(
        title=f"Size and growth (targets: {MOST_MEGABYTES:,} MB, and {FLAT}×)",
        columns=("measure", "value", "met"),
        rows=(
            *((name, size, size <= MOST_MEGABYTES) for name, size in sizes.items()),
            *((f"{name}, end / halfway", b / a, b / a <= FLAT) for name, a, b in growth),
        ),
        decimals=2,
    )
