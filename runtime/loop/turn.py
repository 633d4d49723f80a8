"""One open turn: perceive, recall, assemble, speak, commit."""

import asyncio
import time
from collections.abc import AsyncGenerator
from contextlib import aclosing
from datetime import timedelta
from typing import Literal

from nca.runtime.bus.streams import Place
from nca.runtime.loop import ledger
from nca.runtime.loop.budget import alternating
from nca.runtime.loop.context import Assembler, Context, Scene
from nca.runtime.loop.focus import Focus, admitted, choose_focus
from nca.runtime.loop.grounding import without_shrugs
from nca.runtime.loop.inquiry import inquiry_for
from nca.runtime.loop.ledger import Opened, Outcome
from nca.runtime.loop.ports import Ports
from nca.runtime.loop.reasoning import Reasoning
from nca.runtime.loop.recollection import Recollection, recollect
from nca.runtime.loop.records import TurnRequest, Workings
from nca.runtime.models.chat import ChatMessage, Delta, ModelCard
from nca.runtime.settings import Settings
from nca.subminds.contract import Cue, Percept


class OpenTurn:
    def __init__(
        self,
        request: TurnRequest,
        opened: Opened,
        place: Place,
        ports: Ports,
        settings: Settings,
        arrived: float,
    ) -> None:
        self._client = request.client
        self._opened = opened
        self._place = place
        self._ports = ports
        self._memory = ports.memory(place.user)
        self._settings = settings
        self._arrived = arrived
        self._began = time.perf_counter()
        self._timings: dict[str, float] = {}
        self._scene: Scene | None = None
        self._context: Context | None = None
        self._reasoning: Reasoning | None = None
        self._mark("logged")

    async def speak(self, assembler: Assembler) -> AsyncGenerator[Delta]:
        opened, message = self._opened, self._opened.message
        previous = opened.history[-1].text if opened.history else ""
        percept, cues, _ = await asyncio.gather(
            self._ports.perceive(message.text, message.at, previous),
            self._ports.bus.cues_before(self._place, opened.epoch),
            self._memory.run(ledger.encode_message, message.seq),
        )
        self._mark("perceived")
        focus = choose_focus(percept, cues, message.at, opened.pause, self._settings.focus)
        cues = admitted(cues, focus, single_minded=assembler.card.embedded)
        recollection = await self._recall(percept, cues, focus, assembler.card)
        self._mark("recalled")
        self._scene = Scene(opened, percept, focus, cues, recollection, self._client)
        self._context = await assembler.assemble(self._scene)
        self._mark("assembled")
        self._reasoning = Reasoning(self._ports.reasoner, assembler, self._client)
        async with aclosing(self._reasoning.stream(self._context, percept.depth)) as deltas:
            async for delta in deltas:
                self._mark("first_token")
                yield delta
        self._mark("spoken")

    def outcome(self, state: Literal["done", "failed"]) -> Outcome:
        """As far as the turn got."""
        scene, context, reasoning = self._scene, self._context, self._reasoning
        at = self._opened.message.at + timedelta(seconds=time.perf_counter() - self._began)
        if not (scene and context and reasoning):
            workings = Workings(timings=self._timings, history_from=self._opened.history_from)
            return Outcome(state=state, at=at, workings=workings)
        begun = self._client.begun if self._client else ""
        return Outcome(
            state=state,
            at=at,
            speech=begun + reasoning.speech,
            deliberation=reasoning.deliberation,
            sources=context.sources,
            matched=tuple(hit.id for hit in context.hits if scene.focus.asked),
            workings=Workings(
                perception=scene.percept,
                mode=scene.focus.mode,
                cues=context.cues,
                hits=context.hits,
                timings=self._timings,
                usage=reasoning.usage,
                cut_short=reasoning.cut_short,
                history_from=context.history_from,
            ),
        )

    def next_prefix(self, speech: str) -> tuple[ChatMessage, ...]:
        said = ChatMessage(role="user", content=self._opened.message.text)
        before = self._context.prefix if self._context else ()
        return alternating(
            without_shrugs([*before, said, ChatMessage(role="assistant", content=speech)])
        )

    async def _recall(
        self, percept: Percept, cues: list[Cue], focus: Focus, card: ModelCard
    ) -> Recollection:
        if not focus.limit:
            return Recollection()
        inquiry = inquiry_for(self._opened, percept, cues, focus, credulous=card.embedded)
        return await self._memory.run(recollect, inquiry, self._settings.focus)

    def _mark(self, step: str) -> None:
        self._timings.setdefault(step, round(1000 * (time.perf_counter() - self._arrived), 1))
