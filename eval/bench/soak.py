"""Thousands of turns through the gateway, watching for anything that grows with them."""

import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import psutil
from redis import Redis

from nca.eval.bench.gateway_crowd import said
from nca.eval.bench.serving import served, usage
from nca.eval.report import Section, Table
from nca.runtime.cluster.run_folder import RunFolder

TURNS = 10_000
USERS = 20
AT_ONCE = 4
TURNS_A_CONVERSATION = 10
READINGS = 10
# In place of six hours, so that the cues of ended conversations expire within the run.
EXPIRE_SECONDS = 30
FLAT = 1.05
_MEASURES = ("MB of PSS", "file handles", "Redis KB")
_COLUMNS = ("turns", "seconds", *_MEASURES)


def run(turns: int = TURNS) -> list[Section]:
    with (
        TemporaryDirectory(prefix="nca-bench-") as folder,
        served(Path(folder), NCA_BUS__EXPIRE_SECONDS=str(EXPIRE_SECONDS)) as (http, server),
        ThreadPoolExecutor(AT_ONCE) as pool,
    ):

        def take(turn: int) -> bool:
            number, user = divmod(turn, USERS)
            body = {
                "user": f"user {user}",
                "conversation": str(number // TURNS_A_CONVERSATION),
                "text": said(f"lot {user}", number),
                "stream": bool(number % 2),
            }
            reply = http.post("/v1/turns", json=body)
            return reply.is_success and "event: error" not in reply.text

        start, answered, readings = time.monotonic(), 0, []
        for step in range(READINGS):
            first, last = (turns * n // READINGS for n in (step, step + 1))
            answered += sum(pool.map(take, range(first, last)))
            seconds = round(time.monotonic() - start)
            readings.append((last, seconds, *_reading(Path(folder), server)))
            shown = (f"{n:,} {name}" for n, name in zip(readings[-1], _COLUMNS, strict=True))
            print(*shown, sep=", ", file=sys.stderr)
    half, end = readings[READINGS // 2 - 1][2:], readings[-1][2:]
    growth = [(name, b / a) for name, a, b in zip(_MEASURES, half, end, strict=True)]
    tables = (
        Table(columns=_COLUMNS, rows=tuple(readings)),
        Table(
            title=f"At the end against halfway (target: {FLAT}×)",
            columns=("measure", "value", "met"),
            rows=(
                *((name, ratio, ratio <= FLAT) for name, ratio in growth),
                ("turns that failed", turns - answered, turns == answered),
            ),
        ),
    )
    method = (
        f"{USERS} users take {turns:,} turns, {AT_ONCE} at a time, through the gateway and on a "
        f"scripted model, in conversations of {TURNS_A_CONVERSATION}. Memory and handles are those "
        "of the gateway, Ray, Redis and the actors, so the users' growing search indexes count. "
        f"Cues expire after {EXPIRE_SECONDS} s here, and after six hours by default."
    )
    return [Section(title="Soak", tables=tables, method=method)]


def _reading(data_dir: Path, server: psutil.Process) -> tuple[int, int, int]:
    contact = RunFolder(data_dir).contact()
    assert contact
    with Redis.from_url(contact.redis_url) as redis:
        memory: Any = redis.info("memory")
    used = usage(server, *server.children(recursive=True))
    return used.megabytes, used.handles, memory["used_memory"] // 1024
