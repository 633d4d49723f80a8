"""One subtask: the tool loop, run a segment at a time. All that it goes on from is stored."""

from collections.abc import AsyncGenerator, Callable, Sequence
from contextlib import aclosing

from nca.configs import wording
from nca.memory_store.agent.records import Briefing, Work
from nca.memory_store.memory import Memory
from nca.memory_store.storage.paths import user_key
from nca.memory_store.text.excerpts import clipped, one_line, quoted
from nca.memory_store.workspace.journal import Claim, ForgottenError
from nca.runtime.executive.regulation.domains import subject_of
from nca.runtime.executive.regulation.drives import is_budget_low
from nca.runtime.executive.tools import advice
from nca.runtime.executive.tools.confirmation import shown
from nca.runtime.executive.tools.tool_loop import ToolLoop, result_text
from nca.runtime.loop.loop import Loop
from nca.runtime.loop.model import Model, ModelCall
from nca.runtime.loop.prompt import Prompt
from nca.runtime.models.chat import ChatMessage, ChatRequest, Delta, Json
from nca.runtime.settings import TaskSettings

NOTE_CHARACTERS = 20_000
PROGRESS_CHARACTERS = 100

# Takes a line on how the work is going.
Tell = Callable[[str], None]


async def do_subtask(loop: Loop, user: str, claim: Claim, part: int, tell: Tell) -> None:
    """Until it is done, or halted."""
    memory, inherited = loop.memory(user_key(user)), None
    while True:
        briefing = await memory.tasks.briefing(claim, part)
        goal, checkpoint = briefing.progress.goal, briefing.progress.checkpoints[part]
        if checkpoint.output:
            return
        work = Work(
            owner=checkpoint.id,
            conversation=goal.conversation,
            message=goal.id,
            domain=subject_of(goal.text) or "general",
            claim=briefing.claim,
        )
        available = await loop.toolbox.tools(user, require_all=True)
        available = advice.reliable_first(available, briefing.regulation, work.domain)
        tools = ToolLoop(work, available, memory, loop.settings.tools, loop.clock)
        await tools.resume(checkpoint.first, inherited)
        inherited = tools.inherited
        model = await model_for(loop, briefing)
        try:
            if await _Segment(
                briefing, part, tools, model, memory, loop.settings.tasks, tell
            ).run():
                return
        except ForgottenError:
            tell("Something was forgotten, so the work goes on from what is left.")


async def model_for(loop: Loop, briefing: Briefing) -> Model:
    is_low = is_budget_low(briefing.regulation.spent, loop.settings.drives)
    return await loop.models.get("light" if loop.models.has_light and is_low else "reasoner")


def task_call(model: Model, prompt: Prompt, options: Json) -> ModelCall:
    request = ChatRequest(messages=prompt.messages(), options=options, purpose="task")
    return ModelCall(model, request, "verbatim")


def findings_as_notes(findings: Sequence[str | None]) -> list[str]:
    found = (quoted(one, NOTE_CHARACTERS) for one in findings if one)
    return [wording("task", "finding", text=text) for text in found]


class _Segment:
    """As many calls as have room for their results. The model then writes notes for the next."""

    def __init__(
        self,
        briefing: Briefing,
        part: int,
        tools: ToolLoop,
        model: Model,
        memory: Memory,
        settings: TaskSettings,
        tell: Tell,
    ) -> None:
        self._briefing = briefing
        self._part = part
        self._tools = tools
        self._model = model
        self._memory = memory
        self._settings = settings
        self._tell = tell
        self._scratchpad = briefing.scratchpad
        self._checkpoint = briefing.progress.checkpoints[part]
        self._last_words = ""
        # Once it is full, the number of calls that it holds.
        self._full_at: int | None = None

    async def run(self) -> bool:
        """Whether the subtask is done or halted, as against going on in another segment."""
        tools, journal, claim = self._tools, self._memory.workspace.journal, self._briefing.claim
        halts = {halt.id: halt for halt in self._briefing.progress.halts}
        if halt := halts.get(self._checkpoint.id):
            if halt.allowed is None:
                return True
            await tools.settle(halt, allowed=halt.allowed)
            await journal.drop_halt(halt.id)

        calls_left = self._settings.calls_per_subtask - len(tools.entries)
        async for _ in tools.run(self._respond, calls_left):
            pass

        old, words = self._checkpoint, self._last_words
        if tools.halt:
            await journal.write(tools.halt, claim)
        elif self._full_at is not None:
            notes = clipped(words or " ".join([old.notes, *old.progress]), NOTE_CHARACTERS)
            await self._save(segment=old.segment + 1, first=old.first + self._full_at, notes=notes)
            return False
        else:
            final = {"calls": len(tools.entries), "gave_up": tools.gave_up or not words}
            finding = words or wording("task", "no_finding")
            await self._memory.tasks.conclude(old.model_copy(update=final), finding, claim)
        return True

    async def _respond(self, tail: tuple[ChatMessage, ...], options: Json) -> AsyncGenerator[Delta]:
        """Where the results no longer fit, the model may only write notes, which ends the loop."""
        if len(self._tools.entries) - self._checkpoint.calls >= self._settings.checkpoint_calls:
            await self._save()
        fitting, closing = await self._fitting(tail), ""
        if len(fitting) < len(tail):
            self._full_at = len(fitting) // 2
            options, closing = options | {"tool_choice": "none"}, wording("task", "write_notes")
        prompt = await self._model.prompts.for_task(
            self._asked(), self._briefing.hits, self._notes(), fitting, options, closing
        )
        call = task_call(self._model, prompt, options)
        async with aclosing(call.stream()) as deltas:
            async for delta in deltas:
                if not closing:
                    yield delta
        self._last_words = call.output.speech.strip()
        conversation = self._briefing.progress.goal.conversation
        self._scratchpad = await self._memory.tasks.spend(conversation, call.usage.total)

    async def _fitting(self, tail: Sequence[ChatMessage]) -> list[ChatMessage]:
        """The first calls, as far as their results fit a segment. One is cut to fit if need be."""
        prompts, room = self._model.prompts, self._settings.segment_tokens
        calls, results = tail[::2], tail[1::2]
        (sizes,) = await prompts.count([result.content for result in results])
        kept: list[ChatMessage] = []
        for call, result, size in zip(calls, results, sizes, strict=True):
            if size > room and kept:
                break
            (text,) = await prompts.shortened([result.content], room)
            kept += [call, result.model_copy(update={"content": text})]
            room -= min(size, room)
        return kept

    def _asked(self) -> str:
        now = self._briefing.progress
        part = now.task.subtasks[self._part].text
        return wording("task", "part", goal=now.goal.text, part=part) if part else now.goal.text

    def _notes(self) -> list[str]:
        now, own = self._briefing.progress, self._checkpoint.notes
        needs_earlier = now.task.subtasks[self._part].needs_earlier
        return [
            *advice.lines(self._briefing.advice),
            *findings_as_notes(now.findings[: self._part] if needs_earlier else ()),
            *([wording("task", "notes", text=one_line(own))] if own else []),
            *self._model.prompts.phrase.scratchpad(self._scratchpad, ()),
        ]

    async def _save(self, **changes: object) -> None:
        entries = self._tools.entries
        progress = tuple(
            f"{shown([entry.step.call], PROGRESS_CHARACTERS)} gave "
            + quoted(result_text(entry), PROGRESS_CHARACTERS)
            for entry in entries[self._checkpoint.first :][-self._settings.checkpoint_calls :]
        )
        changes |= {"calls": len(entries), "progress": progress}
        self._checkpoint = saved = self._checkpoint.model_copy(update=changes)
        await self._memory.workspace.journal.write(saved, self._briefing.claim)
        self._tell(f"Part {self._part + 1}, segment {saved.segment}: {saved.calls} calls so far.")
