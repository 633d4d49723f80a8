"""The tool loop of turns and tasks: the model calls, the gate checks, the tools answer."""

from collections.abc import AsyncGenerator, Callable, Mapping, Sequence
from contextlib import aclosing

from nca.configs import wording
from nca.memory_store.agent.records import Resumption, Work
from nca.memory_store.clock import Clock
from nca.memory_store.memory import Memory
from nca.memory_store.records import Message
from nca.memory_store.workspace.items import Call, Halt, Step
from nca.memory_store.workspace.journal import Entry, step_id
from nca.runtime.executive.tools import action_gate, memory_tools
from nca.runtime.executive.tools.calls import (
    StreamedCalls,
    arguments_of,
    as_sent,
    exchange,
    handed_on,
    is_same,
)
from nca.runtime.executive.tools.client_calls import declared
from nca.runtime.executive.tools.confirmation import explained
from nca.runtime.executive.tools.records import CallReport, Hints, Result
from nca.runtime.executive.tools.toolbox import Tools
from nca.runtime.models.chat import ChatMessage, Delta, Json
from nca.runtime.settings import ToolSettings

# Identical calls in a row, after which a model is going round in circles.
CIRCLING = 3

# One call to the model, given the tool calls and results so far, and request fields.
Respond = Callable[[tuple[ChatMessage, ...], Json], AsyncGenerator[Delta]]


class ToolLoop:
    """Each call is journalled, so that work which is cut off can be resumed.

    Without `can_wait` a halt is not going to be stored, so no answer could release it.
    """

    def __init__(
        self,
        work: Work,
        available: Tools,
        memory: Memory,
        settings: ToolSettings,
        clock: Clock,
        *,
        can_wait: bool = True,
    ) -> None:
        self.work = work
        self.available = available
        self.entries: list[Entry] = []
        self.reports: list[CallReport] = []
        # The calls that wait for the user, if it ended on some.
        self.halt: Halt | None = None
        # Whether the model was made to answer, for want of calls or for going in circles.
        self.gave_up = False
        # So many of the entries are an earlier run's.
        self.inherited = 0
        self._memory = memory
        self._settings = settings
        self._clock = clock
        self._can_wait = can_wait
        self._first_shown = 0
        self._has_spoken = False
        # By step number. A model's thinking is not journalled, so it lasts only for this run.
        self._originals: dict[int, ChatMessage | None] = {}

    async def run(self, respond: Respond, most_calls: int) -> AsyncGenerator[Delta]:
        """The model's speech, until it answers with no call or the gate halts one."""
        last = len(self.entries) + most_calls
        offered = [tool.offered() for tool, _ in self.available.values()]
        while True:
            self.gave_up = len(self.entries) >= last or self._is_circling()
            options: Json = {"tools": offered} | ({"tool_choice": "none"} if self.gave_up else {})
            streamed = StreamedCalls()
            async with aclosing(self._speech(respond(self._shown(), options), streamed)) as deltas:
                async for delta in deltas:
                    yield delta
            if self.gave_up and not self._has_spoken:
                yield Delta(text=wording("tools", "gave_up", count=len(self.entries)))
            if self.gave_up or not (calls := streamed.calls()[: last - len(self.entries)]):
                return
            self._originals |= dict(enumerate(streamed.one_by_one(), len(self.entries) + 1))
            if halt := await self._check(calls):
                yield self._asking(halt)
                return
            for call in calls:
                await self._run(call)

    async def hand_to_client(
        self,
        respond: Respond,
        offered: Sequence[Json],
        resumed: Resumption | None,
        *,
        has_results: bool,
    ) -> AsyncGenerator[Delta]:
        """One round of the loop, where a chat client runs the calls and sends their results."""
        if resumed and resumed.released and resumed.halt.passed_through:
            if not has_results:
                yield handed_on(list(map(as_sent, resumed.released)))
                return
            await self._memory.workspace.journal.drop_halt(resumed.halt.id)
        streamed = StreamedCalls()
        async with aclosing(self._speech(respond((), {}), streamed)) as deltas:
            async for delta in deltas:
                yield delta
        if calls := streamed.calls():
            halt = await self._check(calls, declared(offered, calls))
            yield self._asking(halt) if halt else streamed.handed_on()

    async def resume(self, first: int = 0, inherited: int | None = None) -> None:
        """Reads the journal, and shows the model its steps from `first` on.

        `inherited` of the steps, or else all, are an earlier run's.
        """
        self.entries = await self._memory.workspace.journal.entries(self.work.owner, first)
        self.inherited = len(self.entries) if inherited is None else inherited
        self._first_shown = first

    async def settle(self, halt: Halt, *, allowed: bool) -> None:
        """One confirmation runs each call once, however often its turn or task is retried."""
        for call in halt.calls[len(self.entries) - halt.after :]:
            if allowed:
                await self._run(call)
            else:
                step = self._step(call).model_copy(update={"changes_things": False})
                await self._record(step, Result.refusal(wording("tools", "declined")))

    @property
    def sources(self) -> list[str]:
        """The ids of the messages that its results are, or quote."""
        steps = (entry.step for entry in self.entries)
        return [id for step in steps for id in (*step.sources, step.output) if id]

    def _shown(self) -> tuple[ChatMessage, ...]:
        steps = ((entry.step, result_text(entry)) for entry in self.entries[self._first_shown :])
        return tuple(
            message
            for step, text in steps
            for message in exchange(step.number, step.call, text, self._originals.get(step.number))
        )

    async def _speech(
        self, deltas: AsyncGenerator[Delta], calls: StreamedCalls
    ) -> AsyncGenerator[Delta]:
        """The speech as it comes. Calls are held until they are whole."""
        gap = "\n\n" if self._has_spoken else ""
        async with aclosing(deltas):
            async for delta in deltas:
                calls.hear(delta)
                if delta.text:
                    yield Delta(text=gap + delta.text)
                    self._has_spoken, gap = True, ""

    def _asking(self, halt: Halt) -> Delta:
        gap = "\n\n" if self._has_spoken else ""
        question = f" {wording('tools', 'ask_to_confirm')}" if self._can_wait else ""
        return Delta(text=f"{gap}{explained(halt)}{question}")

    async def _check(
        self, calls: Sequence[Call], clients: Mapping[str, Hints] | None = None
    ) -> Halt | None:
        """None if all may run. `clients` has the hints of tools that a client would run."""
        known = await self._memory.tools.precautions()
        known = known.model_copy(update={"rules": (*self._settings.rules, *known.rules)})
        reports = [
            action_gate.assess(
                call,
                self._hints(call) if clients is None else clients.get(call.tool, Hints()),
                known,
                ours=clients is None,
                halt_at=self._settings.halt_at,
                repeats=self._may_have_run(call),
            )
            for call in calls
        ]
        self.reports += reports
        if halted := [report for report in reports if report.halted]:
            work = self.work
            self.halt = Halt(
                id=work.owner if work.claim.task else work.conversation,
                conversation=work.conversation,
                message=work.message,
                owner=work.owner,
                after=len(self.entries),
                calls=tuple(calls),
                conflict=max(report.conflict for report in halted),
                reasons=tuple(dict.fromkeys(reason for one in halted for reason in one.reasons)),
                at=self._clock(),
                passed_through=clients is not None,
            )
        return self.halt

    async def _run(self, call: Call) -> None:
        step = self._step(call)
        if step.changes_things:
            await self._memory.workspace.journal.write(step, self.work.claim)
        await self._record(step, await self._result(call))

    def _step(self, call: Call) -> Step:
        work, number = self.work, len(self.entries) + 1
        return Step(
            id=step_id(work.owner, number),
            conversation=work.conversation,
            message=work.message,
            owner=work.owner,
            number=number,
            call=call,
            state="begun",
            changes_things=not self._hints(call).read_only,
        )

    async def _result(self, call: Call) -> Result:
        if (served := self.available.get(call.tool)) is None:
            return Result.refusal(f"There is no tool named {call.tool!r}.")
        if (arguments := arguments_of(call)) is None:
            return Result.refusal("The arguments were not a JSON object.")
        if served.server:
            return await served.server.call(call.tool, arguments)
        return await memory_tools.use(call.tool, arguments, self._memory, self.work)

    async def _record(self, step: Step, result: Result) -> None:
        kept = None
        if result.worth_keeping and result.text.strip():
            kept = Message(
                text=result.text,
                role="tool",
                speaker=step.call.tool,
                conversation=self.work.conversation,
            )
        state = "begun" if result.uncertain else "failed" if result.failed else "done"
        remark = "" if kept else result.text
        step = step.model_copy(update={"state": state, "remark": remark, "sources": result.sources})
        step = await self._memory.tools.finish(step, kept, self.work)
        self.entries.append(Entry(step=step, result=result.text))

    def _hints(self, call: Call) -> Hints:
        """A call that cannot be run is harmless."""
        served = self.available.get(call.tool) if arguments_of(call) is not None else None
        return served.tool.hints if served else Hints(read_only=True)

    def _is_circling(self) -> bool:
        latest = [(entry.step.call, entry.result) for entry in self.entries[-CIRCLING:]]
        return len(latest) == CIRCLING and len(set(latest)) == 1

    def _may_have_run(self, call: Call) -> bool:
        """Within one run the model has seen each result, and may mean to do a thing twice."""
        return not self._hints(call).idempotent and any(
            step.changes_things
            and (step.state == "begun" or (step.state == "done" and step.number <= self.inherited))
            and is_same(step.call, call)
            for step in (entry.step for entry in self.entries)
        )


def result_text(entry: Entry) -> str:
    """The result as the model reads it."""
    if entry.step.state == "begun":
        return wording("tools", "uncertain")
    text = entry.result.strip() or wording("tools", "empty")
    return wording("tools", "failed", reason=text) if entry.step.state == "failed" else text
