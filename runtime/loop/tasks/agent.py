"""Does one subtask, a segment at a time. All that it needs to go on is in the user's file."""

from collections.abc import Callable

from nca.configs import wording
from nca.memory_store.jobs import Memory
from nca.memory_store.storage.paths import user_key
from nca.memory_store.text.excerpts import clipped, one_line, quoted
from nca.memory_store.workspace.items import Checkpoint
from nca.memory_store.workspace.journal import Claim, ForgottenError
from nca.runtime.executive.regulation.domains import subject_of
from nca.runtime.executive.regulation.drives import is_budget_low
from nca.runtime.executive.tools import advice
from nca.runtime.executive.tools.confirmation import shown
from nca.runtime.executive.tools.errand import Brief, Errand, told
from nca.runtime.loop.faculties import Faculties
from nca.runtime.loop.tasks import ledger
from nca.runtime.loop.tasks.ledger import Briefing
from nca.runtime.loop.tasks.thinking import Thinker, Thought
from nca.runtime.models.chat import ChatMessage, Json, ModelRole
from nca.runtime.settings import TaskSettings
from nca.runtime.workspace_jobs import write_item

NOTE_CHARACTERS = 20_000
PROGRESS_CHARACTERS = 100

Tell = Callable[[str], None]


async def do_part(faculties: Faculties, user: str, claim: Claim, part: int, tell: Tell) -> None:
    """Until it is done, or halted. A new agent takes over after each segment."""
    memory, inherited = faculties.ports.memory(user_key(user)), None
    while True:
        briefing = await memory.run(ledger.briefing, claim, part)
        goal, checkpoint = briefing.progress.goal, briefing.progress.checkpoints[part]
        if checkpoint.output:
            return
        domain = subject_of(goal.text) or "general"
        brief = Brief(checkpoint.id, goal.conversation, goal.id, domain, briefing.claim)
        kit = await faculties.toolbox.kit(user, whole=True)
        errand = Errand(brief, kit, memory, faculties.settings.tools, faculties.clock)
        await errand.resume(checkpoint.first, inherited)
        inherited = errand.inherited
        tools = advice.offered(kit, briefing.standing.expected.get(("tool", domain), {}))
        thinker = await thinker_for(faculties, briefing)
        agent = Agent(
            briefing, part, errand, tools, thinker, memory, faculties.settings.tasks, tell
        )
        try:
            if await agent.work():
                return
        except ForgottenError:
            tell("Something was forgotten, so the work goes on from what is left.")


async def thinker_for(faculties: Faculties, briefing: Briefing) -> Thinker:
    is_low = is_budget_low(briefing.standing.spent, faculties.settings.drives)
    role: ModelRole = "light" if faculties.has_light and is_low else "reasoner"
    return Thinker(faculties.model(role), await faculties.assembler(role))


class Agent:
    def __init__(
        self,
        briefing: Briefing,
        part: int,
        errand: Errand,
        tools: list[Json],
        thinker: Thinker,
        memory: Memory,
        rules: TaskSettings,
        tell: Tell,
    ) -> None:
        self._briefing = briefing
        self._part = part
        self._errand = errand
        self._tools = tools
        self._thinker = thinker
        self._memory = memory
        self._rules = rules
        self._tell = tell
        self._pad = briefing.pad
        self._claim = briefing.claim
        self._checkpoint = briefing.progress.checkpoints[part]

    async def work(self) -> bool:
        """False at the end of a segment."""
        errand = self._errand
        if not await self._get_past_halt():
            return True
        while True:
            tail, whole = await self._segment()
            if not whole:
                await self._close_segment(tail)
                return False
            gave_up = len(errand.entries) >= self._rules.calls_per_subtask or errand.is_circling
            thought = await self._think(tail, may_call=not gave_up)
            if gave_up or not thought.calls:
                await self._conclude(thought.text, gave_up=gave_up or not thought.text)
                return True
            errand.expect(thought.streamed)
            if halt := await errand.vet(thought.calls):
                await self._memory.run(write_item, halt, self._claim)
                return True
            for call in thought.calls:
                await errand.run(call)
                if len(errand.entries) - self._checkpoint.calls >= self._rules.checkpoint_calls:
                    await self._save()

    async def _get_past_halt(self) -> bool:
        halts = {halt.id: halt for halt in self._briefing.progress.halts}
        if (halt := halts.get(self._checkpoint.id)) is None:
            return True
        if halt.allowed is None:
            return False
        for call in self._errand.still_to_run(halt):
            await (self._errand.run(call) if halt.allowed else self._errand.decline(call))
        await self._errand.spend(halt)
        return True

    async def _segment(self) -> tuple[list[ChatMessage], bool]:
        """The calls whose results fit one segment, and whether that is all of them."""
        tail: list[ChatMessage] = []
        room = self._rules.segment_tokens
        messages = self._errand.messages(self._checkpoint.first)
        calls, results = messages[::2], messages[1::2]
        (sizes,) = await self._thinker.assembler.count([result.content for result in results])
        for call, result, size in zip(calls, results, sizes, strict=True):
            if size > room and tail:
                return tail, False
            (text,) = (
                await self._thinker.within([result.content], room)
                if size > room
                else [result.content]
            )
            tail += [call, result.model_copy(update={"content": text})]
            room -= min(size, room)
        return tail, True

    async def _close_segment(self, tail: list[ChatMessage]) -> None:
        written = await self._think(tail, may_call=False, closing=wording("task", "write_notes"))
        old = self._checkpoint
        await self._save(
            segment=old.segment + 1,
            first=old.first + len(tail) // 2,
            notes=clipped(written.text or " ".join([old.notes, *old.progress]), NOTE_CHARACTERS),
        )

    async def _save(self, **changes: object) -> None:
        entries = self._errand.entries
        progress = tuple(
            f"{shown([entry.step.call], PROGRESS_CHARACTERS)} gave "
            + quoted(told(entry), PROGRESS_CHARACTERS)
            for entry in entries[self._checkpoint.first :][-self._rules.checkpoint_calls :]
        )
        changes |= {"calls": len(entries), "progress": progress}
        self._checkpoint = saved = self._checkpoint.model_copy(update=changes)
        await self._memory.run(write_item, saved, self._claim)
        self._tell(f"Part {self._part + 1}, segment {saved.segment}: {saved.calls} calls so far.")

    async def _conclude(self, finding: str, *, gave_up: bool) -> None:
        final = {"calls": len(self._errand.entries), "gave_up": gave_up}
        done: Checkpoint = self._checkpoint.model_copy(update=final)
        text = finding or wording("task", "no_finding")
        await self._memory.run(ledger.conclude, done, text, self._claim)

    async def _think(
        self, tail: list[ChatMessage], *, may_call: bool, closing: str = ""
    ) -> Thought:
        briefing, now = self._briefing, self._briefing.progress
        subtask = now.task.subtasks[self._part]
        earlier = now.findings[: self._part] if subtask.needs_earlier else ()
        notes = [
            *advice.lines(briefing.know_how),
            *(
                wording("task", "finding", text=quoted(one, NOTE_CHARACTERS))
                for one in earlier
                if one
            ),
            *(
                wording("task", "notes", text=one_line(one))
                for one in [self._checkpoint.notes]
                if one
            ),
            *self._thinker.assembler.phrase.pad(self._pad, ()),
        ]
        asked = (
            wording("task", "part", goal=now.goal.text, part=subtask.text)
            if subtask.text
            else now.goal.text
        )
        options: Json = {"tools": self._tools} | ({} if may_call else {"tool_choice": "none"})
        thought = await self._thinker(asked, briefing.hits, notes, tail, options, closing)
        spent = (now.goal.conversation, thought.tokens)
        self._pad = await self._memory.run(ledger.after_model_call, *spent)
        return thought
