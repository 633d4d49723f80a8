"""The tool loop's reads and writes, and what the reasoner's tools on its own memory do."""

from datetime import date
from typing import Literal

from nca.configs import wording
from nca.memory_store.agent.records import Excerpt, Precautions, Work
from nca.memory_store.knowledge.context.wording import Wording
from nca.memory_store.knowledge.layer import Knowledge
from nca.memory_store.knowledge.portrait.index import PortraitIndex
from nca.memory_store.operations import operation
from nca.memory_store.records import Message, Query
from nca.memory_store.text.excerpts import one_line
from nca.memory_store.workspace.daily_log import compacted
from nca.memory_store.workspace.items import ScratchpadLine, Step
from nca.memory_store.workspace.outcomes import Outcome
from nca.memory_store.workspace.workspace import Workspace

HITS = 6
# Lines of what is known now, which messages alone may give as it used to be.
KNOWN = 3


class ToolCalls:
    def __init__(self, knowledge: Knowledge, workspace: Workspace, index: PortraitIndex) -> None:
        self._file = knowledge.file
        self._recall = knowledge.recall
        self._workspace = workspace
        self._index = index

    @operation(repeatable=True)
    def precautions(self) -> Precautions:
        attempts = self._workspace.procedures.attempts()
        return Precautions(
            rules=tuple(self._workspace.directives.standing_rules()),
            failed_calls=tuple(failed for attempt in attempts for failed in attempt.mishaps),
        )

    @operation
    def finish(self, step: Step, result: Message | None, work: Work) -> Step:
        """Journals the call, and learns from it how reliable its tool is."""
        outcome = Outcome(
            about=step.id,
            facet="tool",
            domain=work.domain,
            choice=step.call.tool,
            reward=float(step.state == "done"),
            at=self._file.clock(),
        )
        with self._file.db.write():
            self._workspace.outcomes.record([outcome])
            return self._workspace.journal.finish(step, result, work.claim)

    @operation(repeatable=True)
    def recall(self, query: str, work: Work) -> Excerpt:
        self._workspace.journal.check(work.claim)
        asking = frozenset([work.message])
        hits = self._recall(Query(text=query, at=self._file.clock(), limit=HITS, exclude=asking))
        known, words = self._index.context(query, KNOWN).entries, Wording(self._file.settings.zone)
        lines = [
            *(wording("tools", "known", text=one_line(entry.text)) for entry in known),
            *(words.memory(hit, hit.passage) for hit in hits),
        ]
        sources = (*(hit.id for hit in hits), *(id for entry in known for id in entry.sources))
        return Excerpt("\n".join(lines), sources)

    @operation(repeatable=True)
    def read_day(self, day: date, work: Work) -> Excerpt:
        self._workspace.journal.check(work.claim)
        messages = self._file.log.on_day(day)
        return Excerpt(compacted(messages, day), tuple(message.id for message in messages))

    @operation(repeatable=True)
    def note(self, place: Literal["scratchpad", "focus"], text: str, work: Work) -> None:
        with self._file.db.write():
            self._workspace.journal.check(work.claim)
            line = ScratchpadLine(text=text)
            self._workspace.scratchpads.add_line(work.conversation, place, line)
