"""One open turn: perceive, plan, recall, assemble, speak or act, commit."""

import asyncio
import time
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress
from datetime import timedelta
from typing import Literal

from nca.memory_store.errors import UnavailableError
from nca.memory_store.knowledge.context.records import (
    PLAIN_STYLE,
    ContextRequest,
    ContextStyle,
    Conversation,
)
from nca.runtime.cluster.bus.streams import Place
from nca.runtime.executive.regulation.planning import Plan
from nca.runtime.loop import ledger
from nca.runtime.loop.answering import Answering
from nca.runtime.loop.budget import alternating
from nca.runtime.loop.context import Assembler, Scene, in_view
from nca.runtime.loop.faculties import Faculties
from nca.runtime.loop.focus import Focus, admitted, choose_focus, deepened, unrepeated
from nca.runtime.loop.grounding import without_shrugs
from nca.runtime.loop.inquiry import inquiry_for
from nca.runtime.loop.ledger import Opened, Outcome
from nca.runtime.loop.recollection import Recollection, recollect
from nca.runtime.loop.records import ClientPrompt, TurnDetails, TurnRequest
from nca.runtime.models.chat import ChatMessage, Delta
from nca.subminds.contract import Cue, Percept


class OpenTurn:
    def __init__(
        self,
        request: TurnRequest,
        opened: Opened,
        place: Place,
        faculties: Faculties,
        arrived: float,
    ) -> None:
        self._request = request
        self._client = request.client
        self._opened = opened
        self._place = place
        self._faculties = faculties
        self._settings = faculties.settings
        self._memory = faculties.ports.memory(place.user)
        self._arrived = arrived
        self._began = time.perf_counter()
        self._timings: dict[str, float] = {}
        self._speech = ""
        self._cues = opened.cues
        self._scene: Scene | None = None
        self._answering: Answering | None = None
        self._mark("logged")

    async def speak(self) -> AsyncGenerator[Delta]:
        opened, message, ports = self._opened, self._opened.message, self._faculties.ports
        previous = opened.history[-1].text if opened.history else ""
        percept, cues, _ = await asyncio.gather(
            ports.perceive(message.text, message.at, previous),
            self._take_cues(),
            self._memory.run(ledger.encode_message, message.seq),
        )
        self._mark("perceived")
        plan = self._planned(percept, previous)
        credulous = (await self._faculties.assembler()).card.embedded
        focus = self._focused(percept, cues, plan)
        cues = admitted(cues, focus, single_minded=credulous)
        recollection = await self._recall(percept, cues, focus, plan)
        cues = unrepeated(cues, recollection.block.hits)
        self._mark("recalled")
        said = [one.text for one in (*opened.history, message) if one.role == "user"]
        notes = self._faculties.regulator.notes(plan, percept, said, opened.standing)
        self._scene = Scene(opened, percept, focus, cues, recollection, self._client, notes)
        self._answering = Answering(
            self._request,
            opened,
            plan,
            self._faculties,
            self._memory,
            lambda: self._mark("assembled"),
        )
        async with aclosing(await self._answering.to(self._scene)) as deltas:
            async for delta in deltas:
                self._mark("first_token")
                self._speech += delta.text
                yield delta
        self._mark("spoken")

    def outcome(self, state: Literal["done", "failed"]) -> Outcome:
        """As far as the turn got."""
        opened, scene, answering = self._opened, self._scene, self._answering
        at = opened.message.at + timedelta(seconds=time.perf_counter() - self._began)
        # A failed turn keeps all its cues for the next try.
        kept = self._cues if state == "failed" else ()
        quoted = tuple({id for cue in kept for id in cue.sources})
        if not (scene and answering and (context := answering.context)):
            workings = TurnDetails(
                cues=kept, timings=self._timings, history_from=opened.history_from
            )
            return Outcome(state=state, at=at, workings=workings, sources=quoted)
        # The light model's smaller window must not cost the reasoner its history.
        moves_on = answering.plan.model == "reasoner"
        acting, reasoning = answering.acting, answering.reasonings[-1]
        halt = acting and acting.halt
        errand = acting and acting.errand
        return Outcome(
            state=state,
            at=at,
            speech=(self._client.begun if self._client else "") + self._speech,
            deliberation=reasoning.deliberation,
            sources=tuple(
                {*quoted, *context.sources, *answering.sources, *(errand.sources if errand else ())}
            ),
            mark=opened.mark,
            prompt=reasoning.traced(context),
            matched=tuple(hit.id for hit in context.hits if scene.focus.asked),
            summary=context.summary if moves_on and context.summary != opened.pad.summary else None,
            halt=halt and halt.model_copy(update={"raised_by": opened.message.id}),
            attempt=errand.attempt() if errand and errand.entries and not halt else None,
            workings=TurnDetails(
                perception=scene.percept,
                mode=scene.focus.mode,
                cues=kept or context.cues,
                hits=context.hits,
                timings=self._timings,
                usage=answering.usage,
                cut_short=reasoning.cut_short,
                history_from=context.history_from if moves_on else opened.history_from,
                plan=answering.plan,
                window_used=round(context.pruned.pressure, 3),
                calls=tuple(errand.reports) if errand else (),
                owner=errand and errand.brief.owner,
            ),
        )

    def next_prefix(self, speech: str) -> tuple[ChatMessage, ...]:
        said = ChatMessage(role="user", content=self._opened.message.text)
        context = self._answering and self._answering.context
        before = context.prefix if context else ()
        return alternating(
            without_shrugs([*before, said, ChatMessage(role="assistant", content=speech)])
        )

    async def _take_cues(self) -> list[Cue]:
        """What waits on the bus after a later turn is meant for the turn after that."""
        if not self._opened.is_overtaken:
            waiting = await self._faculties.ports.bus.cues_before(self._place, self._opened.epoch)
            self._cues = tuple({cue.submind: cue for cue in (*waiting, *self._cues)}.values())
        return list(self._cues)

    def _planned(self, percept: Percept, previous: str) -> Plan:
        client, opened = self._client or ClientPrompt(), self._opened
        needs_reasoner = client.attachments or client.model or client.is_in_charge
        return self._faculties.regulator.plan(
            opened.message,
            percept,
            opened.standing,
            may_be_light=self._faculties.has_light and not needs_reasoner,
            is_awaited=bool(opened.resumption) or previous.rstrip().endswith("?"),
        )

    def _focused(self, percept: Percept, cues: list[Cue], plan: Plan) -> Focus:
        opened, settings = self._opened, self._settings.focus
        focus = choose_focus(percept, cues, opened.message.at, opened.pause, settings)
        return deepened(focus, settings) if plan.recall == "deeper" else focus

    async def _recall(
        self, percept: Percept, cues: list[Cue], focus: Focus, plan: Plan
    ) -> Recollection:
        opened, settings = self._opened, self._settings.focus
        assembler = await self._assembler_for(plan)
        is_small = assembler.card.embedded
        # The small model would have to read a new opening whenever its history was trimmed.
        history_from = 1 if is_small else max(1, opened.history_from)
        conversation = Conversation(name=opened.message.conversation, history_from=history_from)
        request = ContextRequest(
            at=opened.message.at,
            tokens=await assembler.memory_room(self._client),
            inquiry=inquiry_for(opened, percept, cues, focus, settings),
            conversation=None if self._request.private else conversation,
            in_view=in_view(opened, self._client),
            style=PLAIN_STYLE if is_small else ContextStyle(),
        )
        vetted = is_small and focus.asked and not percept.times
        return await self._memory.run(recollect, request, settings, vetted=vetted)

    async def _assembler_for(self, plan: Plan) -> Assembler:
        if plan.model == "light":
            with suppress(UnavailableError):  # answering notices too, and says so
                return await self._faculties.assembler("light")
        return await self._faculties.assembler("reasoner", (self._client or ClientPrompt()).model)

    def _mark(self, step: str) -> None:
        self._timings.setdefault(step, round(1000 * (time.perf_counter() - self._arrived), 1))
