"""Calls and tokens by day, model and purpose, kept in the data folder. They name no user."""

import socket
import sqlite3
from collections.abc import AsyncGenerator, Iterable
from contextlib import aclosing, closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

import structlog

from nca.memory_store.errors import NcaError
from nca.memory_store.records import Record
from nca.runtime.models.chat import ChatModel, ChatRequest, Delta, ModelCard, Usage
from nca.runtime.models.tokens import estimate, prompt_texts

DAYS_SHOWN = 30
_TABLE = """
CREATE TABLE IF NOT EXISTS usage (
    day, host, model, purpose, calls, estimated, prompt_tokens, cached_tokens, completion_tokens,
    PRIMARY KEY (day, host, model, purpose)
) WITHOUT ROWID
"""
_COUNTS = ("calls", "estimated", "prompt_tokens", "cached_tokens", "completion_tokens")
_ADD = f"""
INSERT INTO usage VALUES (?, ?, ?, ?, 1, ?, ?, ?, ?)
ON CONFLICT DO UPDATE SET {", ".join(f"{n} = {n} + excluded.{n}" for n in _COUNTS)}
"""
_SUMS = f"""
SELECT host, model, purpose, {", ".join(f"sum({n}) AS {n}" for n in _COUNTS)}
FROM usage WHERE day > ? GROUP BY host, model, purpose
"""

logger = structlog.get_logger()


class UsageTotal(Record):
    model: str
    purpose: str
    calls: int
    # The calls whose tokens the server did not report, as when one is cancelled.
    estimated: int
    prompt_tokens: int
    cached_tokens: int
    completion_tokens: int


# By host, so that a folder which several nodes share is counted once.
ByHost = dict[str, list[UsageTotal]]


class UsageLog:
    """A failure to count is logged, and never fails the call."""

    def __init__(self, data_dir: Path) -> None:
        self._path = data_dir / "run" / "usage.sqlite"

    def add(self, model: str, purpose: str, usage: Usage, *, estimated: bool) -> None:
        key = (datetime.now(UTC).date().isoformat(), socket.gethostname(), model, purpose)
        counts = (estimated, usage.prompt_tokens, usage.cached_tokens, usage.completion_tokens)
        if not self._path.parent.parent.is_dir():  # `nca doctor`, before anything has been stored
            return
        try:
            self._path.parent.mkdir(mode=0o700, exist_ok=True)
            self._path.touch(mode=0o600)
            with closing(sqlite3.connect(self._path, timeout=1, isolation_level=None)) as db:
                db.execute("PRAGMA synchronous = OFF")
                db.execute(_TABLE)
                db.execute(_ADD, (*key, *counts))
        except (OSError, sqlite3.Error) as error:
            logger.warning("usage_not_counted", reason=str(error))

    def recent(self) -> ByHost:
        since = (datetime.now(UTC) - timedelta(days=DAYS_SHOWN)).date().isoformat()
        spent: ByHost = {}
        try:
            if self._path.is_file():
                with closing(sqlite3.connect(self._path)) as db:
                    db.row_factory = sqlite3.Row
                    for row in map(dict, db.execute(_SUMS, [since])):
                        spent.setdefault(row.pop("host"), []).append(UsageTotal(**row))
        except (OSError, sqlite3.Error) as error:
            logger.warning("usage_unreadable", reason=str(error))
        return spent


def totals(hosts: Iterable[list[UsageTotal]]) -> list[UsageTotal]:
    """One for each model and purpose, the largest first."""
    sums: dict[tuple[str, str], UsageTotal] = {}
    for one in (one for spent in hosts for one in spent):
        if known := sums.get((one.model, one.purpose)):
            one = one.model_copy(update={n: dict(one)[n] + dict(known)[n] for n in _COUNTS})
        sums[one.model, one.purpose] = one
    return sorted(sums.values(), key=lambda one: -one.prompt_tokens - one.completion_tokens)


class Metered:
    """A model whose calls are counted."""

    def __init__(self, model: ChatModel, log: UsageLog) -> None:
        self._model = model
        self._log = log

    async def card(self, name: str | None = None) -> ModelCard:
        return await self._model.card(name)

    async def count(self, texts: list[str]) -> list[int]:
        return await self._model.count(texts)

    async def stream(self, request: ChatRequest) -> AsyncGenerator[Delta]:
        name = (await self.card(request.model)).name
        usage, written, is_billed = None, 0, True
        try:
            async with aclosing(self._model.stream(request)) as deltas:
                async for delta in deltas:
                    usage = delta.usage or usage
                    written += estimate(delta.text + delta.reasoning)
                    yield delta
        except NcaError:
            is_billed = bool(usage or written)
            raise
        finally:
            if is_billed:
                counted = usage or Usage(
                    prompt_tokens=sum(map(estimate, prompt_texts(request))),
                    completion_tokens=written,
                )
                self._log.add(name, request.purpose, counted, estimated=usage is None)
