"""How much a table holds. Tallies are polled, so each count has a cap."""

from datetime import datetime
from typing import NamedTuple

from nca.memory_store.clock import from_seconds
from nca.memory_store.storage.database import Database

MOST_COUNTED = 100_000


class Tally(NamedTuple):
    """`last` is when the newest message behind these rows was stored."""

    number: int
    last: datetime | None


def capped_count(db: Database, rows: str, *parameters: object) -> int:
    """`rows` is a query from its `FROM` on."""
    return int(db.value(f"SELECT count(*) FROM (SELECT 1 {rows} LIMIT {MOST_COUNTED})", parameters))


def tally(db: Database, rows: str, *parameters: object) -> Tally:
    """`rows` is a query from its `FROM` on, and has a `seq`."""
    newest = f"SELECT recorded_at FROM message_headers WHERE seq = (SELECT max(seq) {rows})"
    last = db.value(newest, parameters)
    return Tally(capped_count(db, rows, *parameters), None if last is None else from_seconds(last))
