"""The gateway beside the Python interface, and under many users at once, on a scripted model."""

import asyncio
import os
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from unittest.mock import patch

import httpx2

from nca.eval.bench.gateway_crowd import Crowd, said
from nca.eval.bench.serving import served
from nca.eval.report import Section, Table
from nca.memory_store.errors import InvalidInputError
from nca.runtime import Mind

USERS = 100
SECONDS = 120
SAMPLES = 60
WARM_UP = 5
# The subminds study each turn after its reply, and a lone turn must not share the cores with that.
PAUSE_SECONDS = 0.1
LONGEST_RATIO = 1.3
LEAST_GAIN = 2.5


def run(
    users: int = USERS,
    seconds: float = SECONDS,
    *,
    samples: int = SAMPLES,
    beside: Path | None = None,
) -> list[Section]:
    """It starts a runtime of its own, so this process must not hold a `Mind` meanwhile.

    `beside` is the `nca` command of another install, which the same crowd then talks to.
    """
    if beside and not (beside.is_file() and os.access(beside, os.X_OK)):
        raise InvalidInputError(f"{beside} is not a command. Give the path of an install's `nca`.")
    if users < 1 or seconds <= 0 or samples < 1:
        raise InvalidInputError("Users, seconds and samples must each be more than 0.")
    crowd = Crowd(users)
    with (
        tempfile.TemporaryDirectory(prefix="nca-bench-") as folder,
        _only_these_settings(NCA_DATA_DIR=folder),
        served(Path(folder), crowd.script) as (http, server),
    ):
        url, pid = str(http.base_url).rstrip("/"), server.pid
        lone = _lone_turns(url, samples)
        tables: tuple[Table, ...] = asyncio.run(crowd.talk(url, pid, seconds))
    lone_method = (
        f"Medians of {samples} turns by each way, taken in rotation on one runtime, each way as a "
        "user of its own. The model answers at once, so this is all of NCA's time and none of a "
        "model's. The OpenAI client resends its history."
    )
    crowd_method = (
        f"{users} users each send a message as soon as the last is answered, for {seconds:g} s: "
        "half to /v1/turns, half to /v1/chat/completions with their history, every other one "
        "streamed. Each message holds its user's own word. Prompts, replies and what was stored "
        "are searched for anyone else's. The clients and the model share the machine with NCA."
    )
    if beside:
        theirs = _rate_of(beside, users, seconds, samples)
        tables = (*tables, _compared(crowd.turns_a_second, theirs))
        crowd_method += " The other install then gets lone turns, and the same crowd for as long."
    return [
        Section(title="A lone turn through the gateway", tables=(lone,), method=lone_method),
        Section(title="Many users at once", tables=tables, method=crowd_method),
    ]


def _rate_of(command: Path, users: int, seconds: float, samples: int) -> float:
    crowd = Crowd(users)
    with (
        tempfile.TemporaryDirectory(prefix="nca-bench-") as folder,
        served(Path(folder), crowd.script, command=command.absolute()) as (http, server),
    ):
        # So that it meets the crowd as warm as this install did.
        for number in range(WARM_UP + samples):
            time.sleep(PAUSE_SECONDS)
            http.post("/v1/turns", json={"text": said("lot 0", number)}).raise_for_status()
        asyncio.run(crowd.talk(str(http.base_url).rstrip("/"), server.pid, seconds))
    return crowd.turns_a_second


def _compared(ours: float, theirs: float) -> Table:
    ratio = ours / theirs if theirs else None
    return Table(
        title=f"Turns a second (target: {LEAST_GAIN}× the other install)",
        columns=("this install", "the other", "ratio", "met"),
        rows=((ours, theirs, ratio, None if ratio is None else ratio >= LEAST_GAIN),),
        decimals=2,
    )


def _lone_turns(url: str, samples: int) -> Table:
    history: list[dict[str, str]] = []

    def natively(text: str) -> None:
        http.post("/v1/turns", json={"user": "native", "text": text}).raise_for_status()

    def as_openai(text: str) -> None:
        history.append({"role": "user", "content": text})
        body = {"model": "nca", "user": "openai", "messages": history}
        reply = http.post("/v1/chat/completions", json=body).raise_for_status()
        history.append(reply.json()["choices"][0]["message"])

    with Mind.start() as mind, httpx2.Client(base_url=url, timeout=60, trust_env=False) as http:
        ways: list[tuple[str, Callable[[str], object]]] = [
            ("Mind.say", lambda text: mind.say(text, user="python")),
            ("POST /v1/turns", natively),
            ("POST /v1/chat/completions", as_openai),
        ]
        times: dict[str, list[float]] = {name: [] for name, _ in ways}
        for number in range(WARM_UP + samples):
            first = number % len(ways)
            for name, take in ways[first:] + ways[:first]:
                time.sleep(PAUSE_SECONDS)
                start = time.perf_counter()
                # Its own wording for each, or the encoder's cache would serve all but the first.
                take(said(f"lot {list(times).index(name)}", number))
                times[name].append(1000 * (time.perf_counter() - start))
    medians = {name: median(taken[WARM_UP:]) for name, taken in times.items()}
    rows = [(name, ms, ms / medians["Mind.say"]) for name, ms in medians.items()]
    return Table(
        title=f"Time for a turn (target: {LONGEST_RATIO}× the Python interface)",
        columns=("way", "ms", "ratio", "met"),
        rows=tuple((*row, row[-1] <= LONGEST_RATIO) for row in rows),
        decimals=2,
    )


@contextmanager
def _only_these_settings(**variables: str) -> Iterator[None]:
    """The settings of whoever runs this must not point it at a real model or memory."""
    others = {name: value for name, value in os.environ.items() if not name.startswith("NCA_")}
    with patch.dict(os.environ, others | variables, clear=True):
        yield
