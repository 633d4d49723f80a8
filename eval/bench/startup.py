"""How long `nca chat` takes to be ready, beside what no design could avoid."""

import asyncio
import pickle
import subprocess
import sys
import tempfile
from statistics import median
from time import perf_counter

from nca.eval.report import Section, Table
from nca.eval.scratch import scratch_settings
from nca.memory_store.errors import UnavailableError
from nca.runtime.cluster.keeper import reap
from nca.runtime.models.downloads import download_models
from nca.runtime.models.embedded.model import EmbeddedModel
from nca.runtime.settings import Settings

RUNS = 5


def run(settings: Settings) -> list[Section]:
    download_models(settings)
    runs = [(_bare_ray(), asyncio.run(_model_load(settings)), _nca(settings)) for _ in range(RUNS)]
    bare, model, ours = (median(column) for column in zip(*runs, strict=True))
    table = Table(
        title="Start-up (target: 1.25×)",
        columns=("runs", "bare Ray s", "model load s", "NCA s", "NCA / both"),
        rows=((RUNS, bare, model, ours, ours / (bare + model)),),
        decimals=2,
    )
    method = (
        "Medians, each from the launch of a new process, with models cached. Bare Ray is a private "
        "cluster with Ray's ordinary workers and agents, and nine empty actors. NCA is the "
        "terminal chat, until all nine actors and the model answer."
    )
    return [Section(title="Start-up", tables=(table,), method=method)]


def _bare_ray() -> float:
    with tempfile.TemporaryDirectory(
        prefix="nca-", dir="/tmp", ignore_cleanup_errors=True
    ) as folder:
        return _until_ready(["nca.eval.bench.bare_ray", folder], b"")


def _nca(settings: Settings) -> float:
    with scratch_settings(settings) as scratch:
        return _until_ready(["nca.eval.bench.bare_chat"], pickle.dumps(scratch))


async def _model_load(settings: Settings) -> float:
    if not settings.reasoner.is_embedded:
        return 0.0
    model, start = EmbeddedModel(settings.reasoner), perf_counter()
    try:
        await model.card()
        return perf_counter() - start
    finally:
        await model.close()


def _until_ready(module: list[str], orders: bytes) -> float:
    start = perf_counter()
    with subprocess.Popen(
        [sys.executable, "-P", "-m", *module],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        start_new_session=True,
    ) as process:
        assert process.stdin and process.stdout
        process.stdin.write(orders)
        process.stdin.flush()
        ready = process.stdout.readline()
        seconds = perf_counter() - start
    reap(process.pid)
    if not ready:
        raise UnavailableError(f"{module[0]} did not start, so start-up could not be timed.")
    return seconds
