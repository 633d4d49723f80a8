"""How much a memory holds of each thing, for the map of its layers."""

from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from nca.memory_store.knowledge.context.opening_cache import latest_opening_lines
from nca.memory_store.knowledge.directives import Length
from nca.memory_store.knowledge.layer import Knowledge
from nca.memory_store.knowledge.sleep import cycle
from nca.memory_store.knowledge.sleep.allowance import Allowance
from nca.memory_store.operations import operation
from nca.memory_store.settings import Depth
from nca.memory_store.storage.tally import Tally
from nca.memory_store.workspace.items import Attempt, Halt, Scratchpad, Step, Task
from nca.memory_store.workspace.outcomes import Expectations, Outcome
from nca.memory_store.workspace.procedures import Advice
from nca.memory_store.workspace.workspace import Workspace

ITEMS_READ = 100


class TurnSummary(NamedTuple):
    """A turn, with the opening of its message."""

    at: datetime
    conversation: str
    opening: str
    inspection: object


@dataclass(frozen=True)
class Overview:
    now: datetime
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
    # Newest first.
    latest_turns: tuple[TurnSummary, ...]
    # Of the latest turn's conversation.
    scratchpad: Scratchpad | None
    tasks: tuple[Task, ...]
    halts: tuple[Halt, ...]
    latest_step: Step | None
    advice: Advice
    wish: Length | None
    outcomes: tuple[Outcome, ...]
    expected: Expectations


class Counts:
    def __init__(self, knowledge: Knowledge, workspace: Workspace) -> None:
        self._knowledge = knowledge
        self._workspace = workspace

    @operation(repeatable=True)
    def overview(self, turns: int, characters: int) -> Overview:
        """With so many of the latest turns, and so much of each one's message."""
        knowledge, workspace = self._knowledge, self._workspace
        file, search = knowledge.file, knowledge.search
        with file.db.snapshot():
            latest = self._latest_turns(turns, characters)
            return Overview(
                now=file.clock(),
                messages=file.log.tally(),
                unencoded=file.pending.tally("encode"),
                is_encoder_failing=file.pending.has_failed("encode"),
                traces=search.attention.experience_tally(),
                unrated=file.pending.tally("read"),
                retrievals=search.attention.retrieval_tally(),
                episodes=knowledge.episodes.tally(),
                claims=knowledge.facts.tally(),
                indexed=search.index.tally(),
                mentions=knowledge.names.tally(),
                relations=knowledge.facts.count_relations(),
                to_stage=file.pending.tally("stage"),
                to_flush=file.pending.tally("flush"),
                rules=workspace.directives.tally(),
                steps=workspace.items.tally(Step),
                attempts=workspace.items.tally(Attempt),
                themes=knowledge.insights.count("theme"),
                story_lines=knowledge.insights.count("story"),
                portrait_lines=latest_opening_lines(file.db),
                slept=cycle.last_slept(file, "light"),
                sleep_due=cycle.overdue(file, file.clock()),
                sleep_failures=Allowance(file).spent().failures,
                latest_turns=latest,
                scratchpad=workspace.scratchpads.get(latest[0].conversation) if latest else None,
                tasks=tuple(workspace.items.find(Task, limit=ITEMS_READ)),
                halts=tuple(workspace.items.find(Halt, limit=ITEMS_READ)),
                latest_step=next(iter(workspace.items.find(Step, limit=1)), None),
                advice=workspace.procedures.all(),
                wish=workspace.directives.wished_length(),
                outcomes=tuple(workspace.outcomes.all()),
                expected=workspace.outcomes.expectations(),
            )

    def _latest_turns(self, limit: int, characters: int) -> tuple[TurnSummary, ...]:
        file = self._knowledge.file
        turns = file.turns.latest_inspected(limit)
        entries = file.log.entries(turn.message.seq for turn in turns if turn.message)
        stored = {entry.message.seq: entry.recorded_at for entry in entries}
        return tuple(
            TurnSummary(
                stored[said.seq], turn.conversation, said.text[:characters], _brief(turn.inspection)
            )
            for turn in turns
            if (said := turn.message)
        )


def _brief(inspection: object) -> object:
    """The texts that a turn recalled need not cross to the caller."""
    return inspection | {"hits": []} if isinstance(inspection, dict) else inspection
