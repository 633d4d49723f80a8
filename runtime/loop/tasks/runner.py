"""A task from its goal to its report."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress

from pydantic import Field

from nca.configs import wording
from nca.memory_store.agent.records import Progress
from nca.memory_store.errors import InvalidInputError
from nca.memory_store.knowledge.answers import UnreadableAnswerError
from nca.memory_store.records import Record, checked_text, encodable
from nca.memory_store.storage.ids import new_id
from nca.memory_store.storage.paths import user_key
from nca.memory_store.text.excerpts import quoted
from nca.memory_store.workspace.items import Halt, Subtask
from nca.memory_store.workspace.journal import Claim, ForgottenError
from nca.runtime.loop.loop import Loop
from nca.runtime.loop.model import ModelCall
from nca.runtime.loop.tasks.subtask import Tell, do_subtask, findings_as_notes, model_for, task_call
from nca.runtime.models.chat import ChatRequest
from nca.runtime.models.structured import Asker

MOST_SUBTASKS = 40
PLAN_TOKENS = 2000
GOAL_CHARACTERS = 4000

# Does one subtask in another process.
Delegate = Callable[[str, Claim, int], Awaitable[None]]


class Outline(Record):
    tool_calls: int
    subtasks: list[Subtask] = Field(max_length=MOST_SUBTASKS)


class TaskRunner:
    def __init__(self, loop: Loop, user: str, delegate: Delegate, tell: Tell) -> None:
        self._loop = loop
        self._settings = loop.settings.tasks
        self._user = user
        self._memory = loop.memory(user_key(user))
        self._delegate = delegate
        self._tell = tell

    async def take_up(self, *, goal: str | None = None, id: str | None = None) -> Progress:
        """Any earlier run of the same task can do no more from here on."""
        if not await self._loop.toolbox.tools(self._user, require_all=True):
            raise InvalidInputError(f"No tool is on for the user {self._user!r}.")
        goal = None if id else checked_text(goal or "", "task")
        return await self._memory.tasks.take_up(goal, id, new_id())

    async def answer(self, now: Progress, halt: Halt, *, allowed: bool | None) -> None:
        await self._memory.tasks.answer(halt, now.claim, allowed=allowed)

    async def carry_on(self, now: Progress) -> Progress:
        """Until it has a report, or calls that wait for the user."""
        claim = now.claim
        if not now.task.subtasks:
            planned = now.task.model_copy(update={"subtasks": await self._planned(now)})
            await self._memory.workspace.journal.write(planned, claim)
        while True:
            now = await self._memory.tasks.progress(now.task.id)
            if now.report or any(halt.allowed is None for halt in now.halts):
                return now
            if wave := _next_wave(now):
                await self._do(now, claim, wave)
            else:
                with suppress(ForgottenError):
                    await self._report(claim)

    async def _planned(self, now: Progress) -> tuple[Subtask, ...]:
        """Small work is done in one piece."""
        briefing = await self._memory.tasks.briefing(now.claim)
        model = await model_for(self._loop, briefing)

        async def send(request: ChatRequest) -> str:
            return await ModelCall(model, request, "verbatim").whole()

        tools = ", ".join(await self._loop.toolbox.tools(self._user))
        tokens = min(PLAN_TOKENS, model.profile.budget.reply)
        try:
            outline = await Asker(send)(
                "task_plan",
                Outline,
                tokens,
                goal=quoted(now.goal.text, GOAL_CHARACTERS),
                tools=tools,
            )
        except UnreadableAnswerError:
            self._tell("The model gave no plan, so the task is done in one part.")
        else:
            parts = [
                one.model_copy(update={"text": encodable(one.text)})
                for one in outline.subtasks
                if one.text.strip()
            ]
            is_large = (
                outline.tool_calls > self._settings.small_calls
                or len(parts) > self._settings.small_subtasks
            )
            if is_large and len(parts) > 1:
                self._tell(f"Planned in {len(parts)} parts.")
                return tuple(parts)
        return (Subtask(text=""),)

    async def _do(self, now: Progress, claim: Claim, wave: list[int]) -> None:
        segments = sum(checkpoint.segment for checkpoint in now.checkpoints)
        if segments <= self._settings.segments_before_agents or len(now.checkpoints) == 1:
            await do_subtask(self._loop, self._user, claim, wave[0], self._tell)
            return
        free = asyncio.Semaphore(self._settings.agents_at_once)

        async def delegated(part: int) -> None:
            async with free:
                self._tell(f"Part {part + 1} goes to a sub-agent.")
                await self._delegate(self._user, claim, part)

        # One that fails must not cut another off in the middle of a call.
        for ending in await asyncio.gather(*map(delegated, wave), return_exceptions=True):
            if ending:
                raise ending

    async def _report(self, claim: Claim) -> None:
        briefing = await self._memory.tasks.briefing(claim)
        now, report = briefing.progress, None
        if len(now.findings) > 1:
            model = await model_for(self._loop, briefing)
            asked = wording("task", "report", goal=now.goal.text)
            notes = findings_as_notes(now.findings)
            call = task_call(model, await model.prompts.for_task(asked, briefing.hits, notes), {})
            words = await call.whole()
            await self._memory.tasks.spend(now.goal.conversation, call.usage.total)
            report = words or "\n\n".join(filter(None, now.findings))
        await self._memory.tasks.close(now.task.id, report, briefing.claim)


def _next_wave(now: Progress) -> list[int]:
    """The first unfinished subtask, and those after it that wait for nothing."""
    waiting = [part for part, finding in enumerate(now.findings) if finding is None]
    wave = waiting[:1]
    for part in waiting[1:]:
        if now.task.subtasks[part].needs_earlier:
            break
        wave.append(part)
    return wave
