"""What the map is drawn from, read beside the user's file. It is polled, so each read has a cap."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING, NamedTuple

import structlog
from pydantic import ValidationError

from nca.memory_store.clock import from_seconds
from nca.memory_store.database import Database
from nca.memory_store.sleep import cycle
from nca.memory_store.sleep.insights import RETRACTION
from nca.memory_store.sleep.settings import Depth
from nca.memory_store.working import outcomes, workspace
from nca.memory_store.working.directives import Length, wished_length
from nca.memory_store.working.items import Halt, Pad, Step, Task
from nca.memory_store.working.know_how import KnowHow, all_know_how
from nca.memory_store.working.pads import pad_of
from nca.runtime.gpu.nvml import Gpu
from nca.runtime.loop.records import Workings
from nca.runtime.regulation import mirror
from nca.runtime.regulation.drives import Drive, read_drives
from nca.runtime.regulation.settings import DriveSettings
from nca.subminds.contract import Percept

if TYPE_CHECKING:
    from nca.memory_store.parts import Parts

MOST_COUNTED = 100_000
TURNS_READ = 20
ITEMS_READ = 100

logger = structlog.get_logger()


class Tally(NamedTuple):
    """`last` is when the newest message behind these rows was stored."""

    number: int
    last: datetime | None


class PastTurn(NamedTuple):
    at: datetime
    conversation: str
    opening: str
    percept: Percept
    workings: Workings


@dataclass(frozen=True)
class Census:
    now: datetime
    drives: tuple[Drive, ...]
    # Newest first.
    turns: tuple[PastTurn, ...]
    messages: Tally
    unencoded: Tally
    is_encoder_failing: bool
    traces: Tally
    unrated: Tally
    retrievals: Tally
    episodes: Tally
    claims: Tally
    indexed: Tally
    mentions: Tally
    relations: int
    to_stage: Tally
    to_flush: Tally
    rules: Tally
    steps: Tally
    attempts: Tally
    themes: int
    story_lines: int
    portrait_lines: int
    slept: datetime | None
    sleep_due: Depth | None
    sleep_failures: int
    # Of the latest turn's conversation.
    pad: Pad | None
    tasks: tuple[Task, ...]
    halts: tuple[Halt, ...]
    latest_step: Step | None
    know_how: KnowHow
    wish: Length | None
    verdicts: tuple[outcomes.Outcome, ...]
    expected: outcomes.Expectations


def take_census(
    parts: "Parts", gpus: Sequence[Gpu], drives: DriveSettings, pruned_from: float
) -> Census:
    db, now = parts.db, parts.clock()
    with db.snapshot():
        turns = tuple(_turns(db))
        return Census(
            now=now,
            drives=tuple(read_drives(parts, gpus, drives, pruned_from)),
            turns=turns,
            messages=_tally(db, "messages"),
            unencoded=_tally(db, "work WHERE kind = 'encode'"),
            is_encoder_failing=bool(_most(db, "failures", "work WHERE kind = 'encode'")),
            traces=_tally(db, "experiences"),
            unrated=_tally(db, "work WHERE kind = 'rate'"),
            retrievals=Tally(
                _count(db, "retrievals"), _moment(_most(db, "at", "retrievals ORDER BY seq DESC"))
            ),
            episodes=Tally(_count(db, "episodes"), _last(db, "episode_messages")),
            claims=_tally(db, "claims"),
            indexed=_tally(db, "search_entries"),
            mentions=_tally(db, "mentions"),
            relations=_count(db, "claims WHERE object_key IS NOT NULL"),
            to_stage=_tally(db, "work WHERE kind = 'stage'"),
            to_flush=_tally(db, "work WHERE kind = 'flush'"),
            rules=_tally(db, "directives WHERE kind = 'rule'"),
            steps=_items(db, "step"),
            attempts=_items(db, "attempt"),
            themes=_count(db, f"insights WHERE kind = 'theme' AND producer != '{RETRACTION}'"),
            story_lines=_count(db, f"insights WHERE kind = 'story' AND producer != '{RETRACTION}'"),
            portrait_lines=db.value(
                "SELECT json_array_length(lines) FROM openings ORDER BY key DESC LIMIT 1"
            )
            or 0,
            slept=_moment(db.value("SELECT value FROM meta WHERE key = 'slept_light'")),
            sleep_due=cycle.overdue(parts, now),
            sleep_failures=cycle.allowance(parts)[2],
            pad=pad_of(parts, turns[0].conversation) if turns else None,
            tasks=tuple(workspace.under(parts, Task, limit=ITEMS_READ)),
            halts=tuple(workspace.under(parts, Halt, limit=ITEMS_READ)),
            latest_step=next(iter(workspace.under(parts, Step, limit=1)), None),
            know_how=all_know_how(parts),
            wish=wished_length(db),
            verdicts=tuple(outcomes.recorded(parts)),
            expected=outcomes.expectations(parts),
        )


def _turns(db: Database) -> Iterator[PastTurn]:
    for at, conversation, opening, inspection in db.read(
        """SELECT said.recorded_at, latest.conversation, substr(said.text, 1, ?), inspection
           FROM (SELECT * FROM turns ORDER BY key DESC LIMIT ?) AS latest
           JOIN messages AS said ON said.seq = latest.message
           WHERE inspection IS NOT NULL ORDER BY key DESC""",
        (mirror.READ_CHARACTERS, TURNS_READ),
    ):
        try:
            workings = Workings.model_validate_json(inspection)
        except ValidationError:  # an import takes any JSON for one
            logger.warning("inspection_unreadable")
            continue
        if workings.perception:
            # The hits' texts need not cross to the caller.
            light = workings.model_copy(update={"hits": ()})
            yield PastTurn(from_seconds(at), conversation, opening, workings.perception, light)


def _count(db: Database, rows: str) -> int:
    return int(db.value(f"SELECT count(*) FROM (SELECT 1 FROM {rows} LIMIT {MOST_COUNTED})"))


def _most(db: Database, column: str, rows: str) -> float | None:
    capped = f"SELECT {column} FROM {rows} LIMIT {MOST_COUNTED}"
    most: float | None = db.value(f"SELECT max({column}) FROM ({capped})")
    return most


def _last(db: Database, rows: str, column: str = "seq") -> datetime | None:
    newest = f"SELECT max({column}) FROM {rows}"
    return _moment(db.value(f"SELECT recorded_at FROM messages WHERE seq = ({newest})"))


def _tally(db: Database, rows: str) -> Tally:
    return Tally(_count(db, rows), _last(db, rows))


def _items(db: Database, kind: str) -> Tally:
    rows = f"workspace WHERE kind = '{kind}'"
    newest = f"workspace WHERE key = (SELECT max(key) FROM {rows})"
    return Tally(_count(db, rows), _last(db, newest, "message"))


def _moment(seconds: float | None) -> datetime | None:
    return None if seconds is None else from_seconds(seconds)
