"""How much a memory holds of each thing, for the map of its layers."""

from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from nca.memory_store.knowledge.context.opening_cache import latest_opening_lines
from nca.memory_store.knowledge.layer import Knowledge
from nca.memory_store.knowledge.sleep import cycle
from nca.memory_store.knowledge.sleep.allowance import Allowance
from nca.memory_store.operations import operation
from nca.memory_store.settings import Depth
from nca.memory_store.storage.tally import Tally
from nca.memory_store.workspace.items import Attempt, Step
from nca.memory_store.workspace.workspace import Workspace


class TurnSummary(NamedTuple):
    """A turn, with the opening of its message."""

    at: datetime
    conversation: str
    opening: str
    inspection: object


@dataclass(frozen=True)
class Tallies:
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


class Counts:
    def __init__(self, knowledge: Knowledge, workspace: Workspace) -> None:
        self._knowledge = knowledge
        self._workspace = workspace

    @operation(repeatable=True)
    def tallies(self) -> Tallies:
        knowledge, workspace = self._knowledge, self._workspace
        file, search = knowledge.file, knowledge.search
        with file.db.snapshot():
            return Tallies(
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
            )

    @operation(repeatable=True)
    def latest_turns(self, limit: int, characters: int) -> list[TurnSummary]:
        """Newest first."""
        file = self._knowledge.file
        with file.db.snapshot():
            turns = file.turns.latest_inspected(limit)
            entries = file.log.entries(turn.message.seq for turn in turns if turn.message)
        stored = {entry.message.seq: entry.recorded_at for entry in entries}
        return [
            TurnSummary(
                stored[said.seq], turn.conversation, said.text[:characters], turn.inspection
            )
            for turn in turns
            if (said := turn.message)
        ]
