"""One piece of tool-using work, for a turn or a task: each call vetted, journalled and run."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import TYPE_CHECKING

from nca.configs import wording
from nca.memory_store.clock import Clock
from nca.memory_store.jobs import Memory
from nca.memory_store.records import Message
from nca.memory_store.text.excerpts import clipped
from nca.memory_store.workspace import journal, outcomes
from nca.memory_store.workspace.items import Attempt, Call, FailedCall, Halt, Step
from nca.memory_store.workspace.journal import Claim, Entry
from nca.runtime.executive.tools import action_gate, memory_tools
from nca.runtime.executive.tools.calls import StreamedCalls, arguments_of, exchange, is_same
from nca.runtime.executive.tools.records import CallReport, Hints, Result
from nca.runtime.executive.tools.toolbox import Kit
from nca.runtime.models.chat import ChatMessage, Json
from nca.runtime.settings import ToolSettings
from nca.runtime.workspace_jobs import drop_item, journal_entries, write_item

if TYPE_CHECKING:
    from nca.memory_store.parts import Parts

# Identical calls in a row, after which a model is going round in circles.
CIRCLING = 3
MOST_MISHAPS = 5
REASON_CHARACTERS = 200


@dataclass(frozen=True)
class Brief:
    """`owner` names the journal, and `message` is the id of the one that asked for the work."""

    owner: str
    conversation: str
    message: str
    domain: str
    claim: Claim


class Errand:
    def __init__(
        self, brief: Brief, kit: Kit, memory: Memory, settings: ToolSettings, clock: Clock
    ) -> None:
        self.brief = brief
        self.entries: list[Entry] = []
        self.reports: list[CallReport] = []
        self.inherited = 0
        self._kit = kit
        self._memory = memory
        self._settings = settings
        self._clock = clock
        # By step number. A model's thinking is not journalled, so it lasts only for this run.
        self._originals: dict[int, ChatMessage | None] = {}

    async def resume(self, first: int = 0, inherited: int | None = None) -> None:
        """Takes up the journal. `inherited` of its steps, or else all, are an earlier run's."""
        self.entries = await self._memory.run(journal_entries, self.brief.owner, first)
        self.inherited = len(self.entries) if inherited is None else inherited

    def expect(self, streamed: StreamedCalls) -> None:
        """These calls are the next steps."""
        self._originals |= dict(enumerate(streamed.one_by_one(), len(self.entries) + 1))

    def messages(self, first: int = 0) -> tuple[ChatMessage, ...]:
        steps = ((entry.step, told(entry)) for entry in self.entries[first:])
        return tuple(
            message
            for step, result in steps
            for message in exchange(
                step.number, step.call, result, self._originals.get(step.number)
            )
        )

    @property
    def sources(self) -> list[str]:
        """The ids of the messages that its results are, or quote."""
        steps = (entry.step for entry in self.entries)
        return [id for step in steps for id in (*step.sources, step.output) if id]

    @property
    def is_circling(self) -> bool:
        latest = [(entry.step.call, entry.result) for entry in self.entries[-CIRCLING:]]
        return len(latest) == CIRCLING and len(set(latest)) == 1

    async def vet(
        self, calls: Sequence[Call], clients: dict[str, Hints] | None = None
    ) -> Halt | None:
        """None if all may run. `clients` has the hints of tools that a client would run."""
        known = await self._memory.run(action_gate.precautions)
        known = known.model_copy(update={"rules": (*self._settings.rules, *known.rules)})
        reports = [
            action_gate.assess(
                call,
                self._hints(call) if clients is None else clients.get(call.tool, Hints()),
                known,
                ours=clients is None,
                halt_at=self._settings.halt_at,
                repeats=self._repeats(call),
            )
            for call in calls
        ]
        self.reports += reports
        if not (halted := [report for report in reports if report.halted]):
            return None
        return Halt(
            id=self.brief.owner if self.brief.claim.task else self.brief.conversation,
            conversation=self.brief.conversation,
            message=self.brief.message,
            owner=self.brief.owner,
            after=len(self.entries),
            calls=tuple(calls),
            conflict=max(report.conflict for report in halted),
            reasons=tuple(dict.fromkeys(reason for one in halted for reason in one.reasons)),
            at=self._clock(),
            passed_through=clients is not None,
        )

    def still_to_run(self, halt: Halt) -> Sequence[Call]:
        """One confirmation runs each call once, however often its turn or task is retried."""
        return halt.calls[len(self.entries) - halt.after :]

    async def spend(self, halt: Halt) -> None:
        """Its calls have been made, so its confirmation is good no longer."""
        await self._memory.run(drop_item, Halt, halt.id)

    async def run(self, call: Call) -> Entry:
        step = self._step(call)
        if step.changes_things:
            await self._memory.run(write_item, step, self.brief.claim)
        return await self._finish(step, await self._result(call))

    async def decline(self, call: Call) -> None:
        step = self._step(call).model_copy(update={"changes_things": False})
        await self._finish(step, Result.refusal(wording("tools", "declined")))

    def attempt(self) -> Attempt:
        return attempt_of(self.brief, [self.entries], finished=True)

    def _step(self, call: Call) -> Step:
        brief, number = self.brief, len(self.entries) + 1
        return Step(
            id=journal.step_id(brief.owner, number),
            conversation=brief.conversation,
            message=brief.message,
            owner=brief.owner,
            number=number,
            call=call,
            state="begun",
            changes_things=not self._hints(call).read_only,
        )

    async def _result(self, call: Call) -> Result:
        if (source := self._kit.get(call.tool)) is None:
            return Result.refusal(f"There is no tool named {call.tool!r}.")
        if (arguments := arguments_of(call)) is None:
            return Result.refusal("The arguments were not a JSON object.")
        if source.server:
            return await source.server.call(call.tool, arguments)
        return await self._memory.run(_use_memory, call.tool, arguments, self.brief)

    async def _finish(self, step: Step, result: Result) -> Entry:
        kept = None
        if result.worth_keeping and result.text.strip():
            kept = Message(
                text=result.text,
                role="tool",
                speaker=step.call.tool,
                conversation=self.brief.conversation,
            )
        state = "begun" if result.uncertain else "failed" if result.failed else "done"
        remark = "" if kept else result.text
        step = step.model_copy(update={"state": state, "remark": remark, "sources": result.sources})
        step = await self._memory.run(_record, step, kept, self.brief)
        self.entries.append(Entry(step=step, result=result.text))
        return self.entries[-1]

    def _hints(self, call: Call) -> Hints:
        """A call that cannot be run is harmless."""
        source = self._kit.get(call.tool) if arguments_of(call) is not None else None
        return source.tool.hints if source else Hints(read_only=True)

    def _repeats(self, call: Call) -> bool:
        """Within one run the model has seen each result, and may mean to do a thing twice."""
        return not self._hints(call).idempotent and any(
            step.changes_things
            and (step.state == "begun" or (step.state == "done" and step.number <= self.inherited))
            and is_same(step.call, call)
            for step in (entry.step for entry in self.entries)
        )


def told(entry: Entry) -> str:
    """The result as the model reads it."""
    if entry.step.state == "begun":
        return wording("tools", "uncertain")
    text = entry.result.strip() or wording("tools", "empty")
    return wording("tools", "failed", reason=text) if entry.step.state == "failed" else text


def attempt_of(brief: Brief, journals: Sequence[Sequence[Entry]], *, finished: bool) -> Attempt:
    """Work has succeeded if it came to an end, and not on a call that failed."""
    entries = [entry for journal_ in journals for entry in journal_]
    worked = (entry.step.call.tool for entry in entries if entry.step.state == "done")
    mishaps = [
        FailedCall(
            call=entry.step.call, state="failed", reason=clipped(entry.result, REASON_CHARACTERS)
        )
        for entry in entries
        if entry.step.state == "failed"
    ]
    return Attempt(
        id=brief.owner,
        conversation=brief.conversation,
        message=brief.message,
        tools=tuple(tool for tool, _ in groupby(worked)),
        succeeded=finished and all(one[-1].step.state == "done" for one in journals if one),
        mishaps=tuple(mishaps[-MOST_MISHAPS:]),
    )


def _use_memory(parts: "Parts", tool: str, arguments: Json, brief: Brief) -> Result:
    parts.workspace.journal.check(brief.claim)
    return memory_tools.use(parts, tool, arguments, brief.conversation, brief.message)


def _record(parts: "Parts", step: Step, result: Message | None, brief: Brief) -> Step:
    outcome = outcomes.Outcome(
        about=step.id,
        facet="tool",
        domain=brief.domain,
        choice=step.call.tool,
        reward=float(step.state == "done"),
        at=parts.clock(),
    )
    with parts.db.write():
        parts.workspace.outcomes.record([outcome])
        return parts.workspace.journal.finish(step, result, brief.claim)
