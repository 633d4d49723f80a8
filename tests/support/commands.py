"""Running `nca` as a user would, and waiting for things to come true."""

import os
import socket
import subprocess
import sys
import time
from pathlib import Path

NCA = str(Path(sys.executable).with_name("nca"))


def run_nca(*arguments, input="", **variables):
    return subprocess.run(
        [NCA, *map(str, arguments)],
        input=input,
        capture_output=True,
        text=True,
        env=os.environ | variables,
        timeout=300,
    )


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def eventually(check, seconds=60):
    """The first true value of `check`. The deadline only keeps a failure from hanging."""
    deadline = time.monotonic() + seconds
    while not (value := check()):
        assert time.monotonic() < deadline, "it never came true"
        time.sleep(0.05)
    return value
