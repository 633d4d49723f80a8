"""How choices turned out, and what may be expected of each next time."""

from collections.abc import Iterable
from datetime import datetime
from typing import Literal, NamedTuple

from nca.memory_store.clock import DAY, from_seconds
from nca.memory_store.records import Record
from nca.memory_store.storage.file import MemoryFile

# Of one facet. Older ones have faded to nothing.
MOST_KEPT = 400
# Each outcome makes the earlier ones of its domain count this much less, and so does time.
FADING = 0.97
HALF_LIFE = 30 * DAY

Facet = Literal["model", "recall", "tool"]

_ALL = "SELECT about, facet, domain, choice, reward, at FROM outcomes ORDER BY key"


class Outcome(Record):
    """`about` names the turn or call. A second verdict on it replaces the first."""

    about: str
    facet: Facet
    domain: str
    choice: str
    reward: float
    at: datetime


class Expectation(NamedTuple):
    """`weight` is the number of outcomes that it rests on, once they have faded."""

    reward: float = 0.5
    weight: float = 0.0


# By facet and domain, and then by choice.
Expectations = dict[tuple[str, str], dict[str, Expectation]]


class _Replayed(NamedTuple):
    newest: int | None
    known: Expectations
    latest: dict[tuple[str, str], float]


def learn(expected: dict[str, Expectation], choice: str, reward: float, fading: float) -> None:
    """Moves one expectation by a share of its prediction error, and fades them all."""
    for name, (value, weight) in expected.items():
        expected[name] = Expectation(value, weight * fading)
    value, weight = expected.get(choice, Expectation())
    expected[choice] = Expectation(value + (reward - value) / (weight + 1), weight + 1)


class Outcomes:
    def __init__(self, file: MemoryFile) -> None:
        self._db = file.db
        self._clock = file.clock
        self._replayed = _Replayed(None, {}, {})

    def record(self, outcomes: Iterable[Outcome]) -> None:
        with self._db.write() as sql:
            for outcome in outcomes:
                sql.execute(
                    """INSERT OR REPLACE INTO outcomes (about, facet, domain, choice, reward, at)
                       VALUES (:about, :facet, :domain, :choice, :reward, :at)""",
                    dict(outcome, at=outcome.at.timestamp()),
                )
                sql.execute(
                    """DELETE FROM outcomes WHERE key IN (
                           SELECT key FROM outcomes WHERE facet = ?
                           ORDER BY key DESC LIMIT -1 OFFSET ?)""",
                    (outcome.facet, MOST_KEPT),
                )

    def all(self) -> list[Outcome]:
        rows = self._db.read(_ALL)
        return [Outcome(**dict(row, at=from_seconds(row["at"]))) for row in rows]

    def is_judged(self, about: str, facet: Facet | None = None) -> bool:
        find = "SELECT 1 FROM outcomes WHERE about = ? AND coalesce(facet = ?, 1)"
        return bool(self._db.value(find, (about, facet)))

    def expectations(self) -> Expectations:
        with self._db.snapshot():
            # Each write takes a new key, and no key is used twice.
            if (newest := self._db.value("SELECT max(key) FROM outcomes")) != self._replayed.newest:
                self._replayed = self._replay(newest)
            _, known, latest = self._replayed
        now = self._clock().timestamp()
        return {
            key: {
                choice: Expectation(value, weight * _left_after(now - latest[key]))
                for choice, (value, weight) in expected.items()
            }
            for key, expected in known.items()
        }

    def _replay(self, newest: int | None) -> _Replayed:
        known: Expectations = {}
        latest: dict[tuple[str, str], float] = {}
        for _, facet, domain, choice, reward, at in self._db.read(_ALL):
            faded = _left_after(at - latest.get((facet, domain), at))
            learn(known.setdefault((facet, domain), {}), choice, reward, FADING * faded)
            latest[facet, domain] = at
        return _Replayed(newest, known, latest)


def _left_after(seconds: float) -> float:
    return float(0.5 ** (max(0.0, seconds) / HALF_LIFE.total_seconds()))
