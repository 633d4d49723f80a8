"""An `nca serve` of the benchmark's own on a scripted model, and what its processes use."""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import httpx2
import psutil

from nca.eval.scripted import Script, ScriptedModel, agreeable
from nca.memory_store.errors import UnavailableError

NCA = (sys.executable, "-P", "-c", "from nca.runtime.cli import main; main()")
START_SECONDS = 300
REQUEST_SECONDS = 120
MEGABYTE = 1_000_000


class Usage(NamedTuple):
    megabytes: int
    handles: int
    cpu_seconds: float


@contextmanager
def served(
    data_dir: Path, script: Script = agreeable, *, command: Path | None = None, **variables: str
) -> Iterator[tuple[httpx2.Client, psutil.Process]]:
    """`command` is another install's `nca`, to run in place of this one's."""
    program = (command,) if command else NCA
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    # The settings of whoever runs this must not point it at a real model or memory.
    others = {name: value for name, value in os.environ.items() if not name.startswith("NCA_")}
    url, log = f"http://127.0.0.1:{port}", data_dir / "serve.log"
    with (
        ScriptedModel(script) as model,
        log.open("wb") as output,
        httpx2.Client(base_url=url, timeout=REQUEST_SECONDS, trust_env=False) as http,
        subprocess.Popen(
            [*program, "serve", "--port", str(port), "--data-dir", data_dir],
            env=others | {"NCA_MODEL_URL": model.url} | variables,
            stderr=output,
        ) as server,
    ):
        try:
            deadline = time.monotonic() + START_SECONDS
            while not _is_healthy(http):
                if server.poll() is not None or time.monotonic() > deadline:
                    raise UnavailableError(f"`nca serve` did not start. {log.read_text()[-500:]}")
                time.sleep(0.1)
            yield http, psutil.Process(server.pid)
        finally:
            server.terminate()


def usage(*processes: psutil.Process) -> Usage:
    """Memory is PSS, or the unique set size where the system reports none."""
    size, handles, cpu = 0, 0, 0.0
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            memory = process.memory_full_info()
            size += getattr(memory, "pss", memory.uss)
            handles += process.num_fds()
            cpu += sum(process.cpu_times()[:2])
    return Usage(size // MEGABYTE, handles, cpu)


def _is_healthy(http: httpx2.Client) -> bool:
    try:
        return http.get("/health").is_success
    except httpx2.ConnectError:
        return False
