"""Running `nca` as a user would, and waiting for things to come true."""

import io
import os
import socket
import subprocess
import sys
import time
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from unittest.mock import patch

import structlog

from nca.runtime.cli import main
from nca.runtime.cli.options import MemoryOptions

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


def call_nca(*arguments, **variables):
    """As `run_nca`, but in this process: for a command that neither starts nor joins Ray."""
    command, stdout, stderr = ["nca", *map(str, arguments)], io.StringIO(), io.StringIO()
    logging = structlog.get_config()
    with (
        patch.dict(os.environ, variables),
        patch.multiple(sys, argv=command, stdin=io.StringIO()),
        redirect_stdout(stdout),
        redirect_stderr(stderr),
    ):
        try:
            main()
        except SystemExit as ending:
            code = ending.code or 0
        finally:
            structlog.configure(**logging)
    if isinstance(code, str):
        code, _ = 1, stderr.write(f"{code}\n")
    return subprocess.CompletedProcess(command, code, stdout.getvalue(), stderr.getvalue())


def open_memory(user, folder, *, create=True):
    """A user's file, opened as the commands open it."""
    return MemoryOptions(data_dir=folder, user=user).open(create=create)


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
