"""How choices turned out, and what may be expected of each next time."""

from collections.abc import Iterable
from datetime import datetime
from typing import TYPE_CHECKING, Literal, NamedTuple
from weakref import WeakKeyDictionary

from nca.memory_store.clock import DAY, from_seconds
from nca.memory_store.records import Record

if TYPE_CHECKING:
    from nca.memory_store.parts import Parts

# Of one facet. Older ones have faded to nothing.
MOST_KEPT = 400
# Each outcome makes the earlier ones of its domain count this much less, and so does time.
FADING = 0.97
HALF_LIFE = 30 * DAY

Facet = Literal["model", "recall", "tool"]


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


_REPLAYED: "WeakKeyDictionary[Parts, _Replayed]" = WeakKeyDictionary()


def learn(expected: dict[str, Expectation], choice: str, reward: float, fading: float) -> None:
    """Moves one expectation by a share of its prediction error, and fades them all."""
    for name, (value, weight) in expected.items():
        expected[name] = Expectation(value, weight * fading)
    value, weight = expected.get(choice, Expectation())
    expected[choice] = Expectation(value + (reward - value) / (weight + 1), weight + 1)


def expectations(parts: "Parts") -> Expectations:
    with parts.db.snapshot():
        # Each write takes a new key, and no key is used twice.
        newest = parts.db.value("SELECT max(key) FROM outcomes")
        if (replayed := _REPLAYED.get(parts)) is None or replayed.newest != newest:
            _REPLAYED[parts] = replayed = _replay(parts, newest)
    _, known, latest = replayed
    now = parts.clock().timestamp()
    return {
        key: {
            choice: Expectation(value, weight * _left_after(now - latest[key]))
            for choice, (value, weight) in expected.items()
        }
        for key, expected in known.items()
    }


def record(parts: "Parts", outcomes: Iterable[Outcome]) -> None:
    with parts.db.write() as sql:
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


def recorded(parts: "Parts") -> list[Outcome]:
    rows = parts.db.read(
        "SELECT about, facet, domain, choice, reward, at FROM outcomes ORDER BY key"
    )
    return [Outcome(**dict(row, at=from_seconds(row["at"]))) for row in rows]


def _replay(parts: "Parts", newest: int | None) -> _Replayed:
    known: Expectations = {}
    latest: dict[tuple[str, str], float] = {}
    for facet, domain, choice, reward, at in parts.db.read(
        "SELECT facet, domain, choice, reward, at FROM outcomes ORDER BY key"
    ):
        faded = _left_after(at - latest.get((facet, domain), at))
        learn(known.setdefault((facet, domain), {}), choice, reward, FADING * faded)
        latest[facet, domain] = at
    return _Replayed(newest, known, latest)


def _left_after(seconds: float) -> float:
    return float(0.5 ** (max(0.0, seconds) / HALF_LIFE.total_seconds()))


def is_judged(parts: "Parts", about: str) -> bool:
    return bool(parts.db.value("SELECT 1 FROM outcomes WHERE about = ?", (about,)))
