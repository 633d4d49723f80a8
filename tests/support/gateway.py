"""A real `nca serve` on a free loopback port."""

import os
import subprocess
from contextlib import contextmanager

import httpx2

from support.commands import NCA, eventually, free_port


@contextmanager
def served(log, **variables):
    """An HTTP client for it, which also carries its `process`, `log` file and `url`."""
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    with log.open("w") as output, httpx2.Client(base_url=url, timeout=120, trust_env=False) as http:
        command = [NCA, "serve", "--port", str(port)]
        process = subprocess.Popen(
            command, env=os.environ | variables, stdout=output, stderr=output
        )
        http.process, http.log, http.url = process, log, url
        try:
            eventually(lambda: _is_up(http), seconds=240)
            yield http
        finally:
            process.terminate()
            process.wait(60)


def _is_up(http):
    assert http.process.poll() is None, http.log.read_text()
    try:
        return http.get("/health").is_success
    except httpx2.ConnectError:
        return False
