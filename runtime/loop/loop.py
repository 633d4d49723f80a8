"""One turn, from the user's message to the committed reply."""

import asyncio
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing

from nca.configs import wording
from nca.memory_store.agent.records import OpenedTurn, Work
from nca.memory_store.clock import Clock, system_clock
from nca.memory_store.errors import UnavailableError
from nca.memory_store.memory import Memory
from nca.memory_store.storage.paths import user_key
from nca.memory_store.workspace.journal import Claim
from nca.runtime.executive.regulation.planning import Plan, Regulator
from nca.runtime.executive.tools import advice
from nca.runtime.executive.tools.tool_loop import ToolLoop
from nca.runtime.executive.tools.toolbox import Toolbox
from nca.runtime.loop import forgetting
from nca.runtime.loop.budget import longest_in_history
from nca.runtime.loop.bus import CueBus
from nca.runtime.loop.focus import admitted, choose_focus, unrepeated
from nca.runtime.loop.model import Model
from nca.runtime.loop.model_pool import ModelPool
from nca.runtime.loop.perception.head_start import HeadStart, Perceive
from nca.runtime.loop.perception.perceived import Perceived
from nca.runtime.loop.perception.refinement import Refine, is_unsure
from nca.runtime.loop.prompt import TurnInputs
from nca.runtime.loop.recall import recall, recall_opening
from nca.runtime.loop.records import Turn, TurnRequest
from nca.runtime.loop.running_turn import RunningTurn, TurnOpener
from nca.runtime.loop.speaker import Speaker
from nca.runtime.models.chat import Delta, Reasoner
from nca.runtime.settings import Settings


class Loop:
    """`memory` gives a user's memory by their key. `light` takes the turns that need no more."""

    def __init__(
        self,
        settings: Settings,
        *,
        memory: Callable[[str], Memory],
        perceive: Perceive,
        bus: CueBus,
        reasoner: Reasoner,
        light: Reasoner | None = None,
        refine: Refine | None = None,
        clock: Clock = system_clock,
    ) -> None:
        self.settings = settings
        self.memory = memory
        self.clock = clock
        self.models = ModelPool(reasoner, light, settings)
        self.toolbox = Toolbox(settings.tools)
        self._perceive = perceive
        self._refine = refine
        self._bus = bus
        self._regulator = Regulator(settings.regulation, settings.drives)
        self._opener = TurnOpener(settings, bus, clock)

    async def take_turn(self, request: TurnRequest) -> AsyncGenerator[Delta | Turn]:
        """Speech as it comes, then the finished turn. Closing the stream stops the model."""
        memory = self.memory(user_key(request.user))

        # 1. Log the message. From here on, whatever goes wrong leaves a failed turn on record.
        async with (
            HeadStart(self._perceive) as perception,
            self._opener.open(request, memory, perception.begin) as turn,
        ):
            if isinstance(turn, Turn) or forgetting.is_asked_for(turn):
                # A finished turn is replayed, and no model has a say in what is erased.
                done = turn if isinstance(turn, Turn) else await forgetting.answer(turn, self.clock)
                yield Delta(text=done.speech)
                yield done
                return
            reasoner = await self.models.get()
            opened = turn.clip_history(longest_in_history(reasoner.profile.budget))
            message = opened.message

            # 2. Take its percept, begun meanwhile, and the subminds' cues from the turn before.
            perceived, cues = await asyncio.gather(
                self._perceived(perception, opened), turn.take_cues()
            )
            percept = perceived.percept
            turn.mark("perceived")

            # 3. Choose the effort, the model and the focus.
            may_be_light = self.models.has_light and not turn.client.needs_reasoner
            plan = self._regulator.plan(opened, percept, may_be_light=may_be_light)
            model = await self._model_for(plan, turn.client.model)
            focus = choose_focus(percept, cues, opened, self.settings.focus, plan.recall)
            cues = admitted(cues, focus, takes_asides=model.profile.takes_asides)

            # 4. Recall.
            recalled = await recall(memory, request, opened, perceived, cues, focus, model)
            cues = unrepeated(cues, recalled.block.hits)
            turn.mark("recalled")

            # 5. Have the model reply. After each round of tool calls it gets a new prompt.
            tools, tool_notes = await self._tool_loop(turn, plan)
            notes = [*self._regulator.notes(opened, percept, plan), *tool_notes]
            inputs = TurnInputs(opened, percept, focus, cues, recalled, turn.client, notes)
            keep_pruned_in = None if tools.available or request.private else memory
            speaker = Speaker(inputs, plan, self.models, turn.mark, keep_pruned_in)
            async with aclosing(turn.speak(speaker, tools)) as deltas:
                async for delta in deltas:
                    yield delta

            # 6. Commit the reply, and let the subminds study the turn.
            done = await turn.commit(turn.outcome())
            if speaker.prompt and not request.private:
                await self._bus.announce(turn.place)
                await reasoner.expect_turn_after(speaker.prompt, message.text, done.speech)
        yield done

    async def prepare(self, user: str, conversation: str) -> None:
        """Lets the model read ahead for a conversation's first turn."""
        model, now = await self.models.get(), self.clock()

        async def system() -> str:
            opening = await recall_opening(self.memory(user_key(user)), conversation, now, model)
            return model.prompts.system(opening, now).text

        await model.expect_first_turn(system)

    async def close(self) -> None:
        """Ends the tool servers that turns have started."""
        await self.toolbox.close()

    async def _perceived(self, perception: HeadStart, opened: OpenedTurn) -> Perceived:
        message, previous = opened.message, opened.previous_text
        percept, encoded = await perception.percept_of(message.text, message.at)
        may_ask = self.settings.perception.deadline_seconds
        if self._refine and may_ask and is_unsure(percept, message.text, previous):
            percept = await self._refine(percept, message.text, previous)
        return Perceived(percept, encoded)

    async def _model_for(self, plan: Plan, name: str | None) -> Model:
        try:
            return await self.models.get(plan.model, name)
        except UnavailableError:
            if plan.model != "light":
                raise
            # The speaker finds it down too, and logs that.
            return await self.models.get()

    async def _tool_loop(self, turn: RunningTurn, plan: Plan) -> tuple[ToolLoop, list[str]]:
        """Ready to run, with the calls made that the user has just confirmed, and notes on it.

        A client that brings tools or a format of its own gets none of our tools. Nor does a
        private turn, since each call of ours is written to the journal.
        """
        request, opened, memory = turn.request, turn.opened, turn.memory
        message, resumed = opened.message, opened.resumption
        work = Work(
            owner=resumed.halt.owner if resumed else message.id,
            conversation=message.conversation,
            message=(resumed and resumed.halt.message) or message.id,
            domain=plan.domain,
            claim=Claim(erasures=opened.erasures),
        )
        is_ours = not (turn.client.is_in_charge or turn.client.tail or request.private)
        available = await self.toolbox.tools(request.user) if is_ours and plan.uses_tools else {}
        available = advice.reliable_first(available, opened.regulation, plan.domain)
        tools = ToolLoop(
            work, available, memory, self.settings.tools, self.clock, can_wait=not request.private
        )
        notes = []
        if available:
            experience = await memory.workspace.procedures.for_goal(message.seq)
            notes += [wording("tools", "results_are_data"), *advice.lines(experience)]
            turn.sources += experience.sources
            await tools.resume()
            if resumed and resumed.released and not resumed.halt.passed_through:
                await tools.settle(resumed.halt, allowed=True)
        if resumed and resumed.refused:
            notes.append(wording("tools", "refused"))
        return tools, notes
