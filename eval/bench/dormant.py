"""What users who are not talking cost the shard that holds their files."""

import shutil
import time
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from nca.eval.bench.gateway_crowd import said
from nca.eval.bench.serving import served, usage
from nca.eval.report import Section, Table
from nca.eval.report.records import Cell
from nca.memory_store import MemorySettings, MemoryStore, Message
from nca.memory_store.clock import system_clock
from nca.memory_store.search.encoder import load_encoder
from nca.memory_store.storage.paths import memory_file, user_key, users_folder

USERS = 10_000
ACTIVE = 20
MESSAGES = 10
AWAY = timedelta(days=90)
SETTLE_SECONDS = 15
WATCH_SECONDS = 30
_NOTHING_FOUND = '{"changes": [], "entities": [], "ratings": [], "gists": []}'


def run(users: int = USERS) -> list[Section]:
    with TemporaryDirectory(prefix="nca-bench-") as scratch:
        _write_memory(template := Path(scratch, "template.db"))
        rows = tuple(_row(template, Path(scratch, str(n)), n) for n in sorted({ACTIVE, users}))
    columns = ("users on disk", "start, s", "shard's MB", "its handles", "its % of a core, idle")
    method = (
        f"Each user has {MESSAGES} messages from {AWAY.days} days ago. {ACTIVE} of them take a "
        f"turn, and after {SETTLE_SECONDS} s the shard is watched for {WATCH_SECONDS} s. This is "
        "a first start on those files, as after a restore, so the shard is looking at each of "
        "them once, two a second. Later starts open only those that were written."
    )
    table = Table(columns=columns, rows=rows, decimals=1)
    return [Section(title="Users on disk", tables=(table,), method=method)]


def _write_memory(path: Path) -> None:
    """As upkeep leaves it: read, and slept on."""
    settings, then = MemorySettings(), system_clock() - AWAY
    with MemoryStore(path, settings, load_encoder(settings.encoder), lambda: then) as memory:
        memory.remember(Message(text=said("the farm", n)) for n in range(MESSAGES))
        memory.sleep(lambda _: _NOTHING_FOUND)
        memory.sleeping.begin("full", system_clock())


def _row(template: Path, data_dir: Path, users: int) -> tuple[Cell, ...]:
    users_folder(data_dir).mkdir(parents=True)
    for number in range(users):
        shutil.copyfile(template, memory_file(data_dir, user_key(str(number))))
    began = time.monotonic()
    with served(data_dir) as (http, _):
        start = time.monotonic() - began
        for number in range(ACTIVE):
            body = {"user": str(number), "text": said("the farm", MESSAGES + 1)}
            http.post("/v1/turns", json=body).raise_for_status()
        actors = http.get("/v1/status").json()["actors"]
        (shard,) = (psutil.Process(a["pid"]) for a in actors if a["name"] == "memory:0")
        time.sleep(SETTLE_SECONDS)
        before = usage(shard)
        time.sleep(WATCH_SECONDS)
        after = usage(shard)
    share = 100 * (after.cpu_seconds - before.cpu_seconds) / WATCH_SECONDS
    return users, start, after.megabytes, after.handles, share
