"""One open turn: perceive, plan, recall, assemble, speak or act, commit."""

import asyncio
import time
from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import replace
from datetime import timedelta
from typing import Literal

import structlog

from nca.configs import wording
from nca.memory_store.errors import TooLargeError, UnavailableError
from nca.memory_store.working import recycling
from nca.memory_store.working.journal import Claim
from nca.memory_store.working.know_how import know_how_for
from nca.runtime.bus.streams import Place
from nca.runtime.loop import ledger
from nca.runtime.loop.acting import Acting
from nca.runtime.loop.budget import alternating
from nca.runtime.loop.context import Context, Scene
from nca.runtime.loop.faculties import Faculties
from nca.runtime.loop.focus import Focus, admitted, choose_focus, deepened
from nca.runtime.loop.grounding import without_shrugs
from nca.runtime.loop.inquiry import inquiry_for
from nca.runtime.loop.ledger import Opened, Outcome
from nca.runtime.loop.reasoning import Reasoning
from nca.runtime.loop.recollection import Recollection, recollect
from nca.runtime.loop.records import ClientPrompt, TurnRequest, Workings
from nca.runtime.models.chat import ChatMessage, Delta, Usage
from nca.runtime.regulation.planning import Plan
from nca.runtime.tools import advice
from nca.runtime.tools.errand import Brief, Errand
from nca.runtime.tools.toolbox import Kit
from nca.subminds.contract import Cue, Percept

logger = structlog.get_logger()


class OpenTurn:
    def __init__(
        self,
        request: TurnRequest,
        opened: Opened,
        place: Place,
        faculties: Faculties,
        arrived: float,
    ) -> None:
        self._user = request.user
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
        self._sources: list[str] = []
        self._plan = Plan()
        self._scene: Scene | None = None
        self._context: Context | None = None
        self._reasonings: list[Reasoning] = []
        self._acting: Acting | None = None
        self._mark("logged")

    async def speak(self) -> AsyncGenerator[Delta]:
        opened, message, ports = self._opened, self._opened.message, self._faculties.ports
        previous = opened.history[-1].text if opened.history else ""
        percept, cues, _ = await asyncio.gather(
            ports.perceive(message.text, message.at, previous),
            ports.bus.cues_before(self._place, opened.epoch),
            self._memory.run(ledger.encode_message, message.seq),
        )
        self._mark("perceived")
        self._plan = self._planned(percept, previous)
        credulous = (await self._faculties.assembler()).card.embedded
        focus = self._focused(percept, cues)
        cues = admitted(cues, focus, single_minded=credulous)
        recollection = await self._recall(percept, cues, focus, credulous)
        self._mark("recalled")
        said = [one.text for one in (*opened.history, message) if one.role == "user"]
        notes = self._faculties.regulator.notes(self._plan, percept, said, opened.standing)
        self._scene = Scene(opened, percept, focus, cues, recollection, self._client, notes)
        async with aclosing(await self._answer(self._scene)) as deltas:
            async for delta in deltas:
                self._mark("first_token")
                self._speech += delta.text
                yield delta
        self._mark("spoken")

    def outcome(self, state: Literal["done", "failed"]) -> Outcome:
        """As far as the turn got."""
        opened, scene, context, acting = self._opened, self._scene, self._context, self._acting
        at = opened.message.at + timedelta(seconds=time.perf_counter() - self._began)
        if not (scene and context and self._reasonings):
            workings = Workings(timings=self._timings, history_from=opened.history_from)
            return Outcome(state=state, at=at, workings=workings)
        # The light model's smaller window must not cost the reasoner its history.
        moves_on = self._plan.model == "reasoner"
        halt = acting and acting.halt
        errand = acting and acting.errand
        return Outcome(
            state=state,
            at=at,
            speech=(self._client.begun if self._client else "") + self._speech,
            deliberation=self._reasonings[-1].deliberation,
            sources=tuple({*context.sources, *self._sources, *(errand.sources if errand else ())}),
            matched=tuple(hit.id for hit in context.hits if scene.focus.asked),
            summary=context.summary if moves_on and context.summary != opened.pad.summary else None,
            halt=halt and halt.model_copy(update={"raised_by": opened.message.id}),
            attempt=errand.attempt() if errand and errand.entries and not halt else None,
            workings=Workings(
                perception=scene.percept,
                mode=scene.focus.mode,
                cues=context.cues,
                hits=context.hits,
                timings=self._timings,
                usage=_total([reasoning.usage for reasoning in self._reasonings]),
                cut_short=self._reasonings[-1].cut_short,
                history_from=context.history_from if moves_on else opened.history_from,
                plan=self._plan,
                window_used=round(context.pruned.pressure, 3),
                calls=tuple(errand.reports) if errand else (),
                owner=errand and errand.brief.owner,
            ),
        )

    def next_prefix(self, speech: str) -> tuple[ChatMessage, ...]:
        said = ChatMessage(role="user", content=self._opened.message.text)
        before = self._context.prefix if self._context else ()
        return alternating(
            without_shrugs([*before, said, ChatMessage(role="assistant", content=speech)])
        )

    def _planned(self, percept: Percept, previous: str) -> Plan:
        client, opened = self._client or ClientPrompt(), self._opened
        needs_reasoner = client.attachments or client.options.keys() & {"tools", "response_format"}
        return self._faculties.regulator.plan(
            opened.message,
            percept,
            opened.standing,
            may_be_light=self._faculties.has_light and not needs_reasoner,
            is_awaited=bool(opened.resumption) or previous.rstrip().endswith("?"),
        )

    def _focused(self, percept: Percept, cues: list[Cue]) -> Focus:
        opened, settings = self._opened, self._settings.focus
        focus = choose_focus(percept, cues, opened.message.at, opened.pause, settings)
        return deepened(focus, settings) if self._plan.recall == "deeper" else focus

    async def _recall(
        self, percept: Percept, cues: list[Cue], focus: Focus, credulous: bool
    ) -> Recollection:
        if not focus.limit:
            return Recollection()
        inquiry = inquiry_for(self._opened, percept, cues, focus, credulous=credulous)
        return await self._memory.run(recollect, inquiry, self._settings.focus)

    async def _answer(self, scene: Scene) -> AsyncGenerator[Delta]:
        """A client that brings tools or a format of its own is in charge, and gets none of ours."""
        client = self._client or ClientPrompt()
        is_free = not (client.options.keys() & {"tools", "response_format"} or client.tail)
        if (
            is_free
            and self._plan.arousal != "quick"
            and (kit := await self._faculties.toolbox.kit(self._user))
        ):
            know_how = await self._memory.run(know_how_for, self._opened.message.seq)
            self._sources += know_how.sources
            notes = [*scene.advice, wording("tools", "results_are_data"), *advice.lines(know_how)]
            tools = advice.offered(
                kit, self._opened.standing.expected.get(("tool", self._plan.domain), {})
            )
            acting = self._act(replace(scene, advice=notes), kit)
            return acting.with_our_tools(client, tools, self._settings.tools.calls_per_turn)
        if self._client:
            return self._act(scene, {}).with_the_clients_tools(client)
        return self._reason(scene)

    def _act(self, scene: Scene, kit: Kit) -> Acting:
        message, resumed = self._opened.message, self._opened.resumption
        brief = Brief(
            owner=resumed.halt.owner if resumed else message.id,
            conversation=message.conversation,
            message=(resumed and resumed.halt.message) or message.id,
            domain=self._plan.domain,
            claim=Claim(erasures=self._opened.erasures),
        )
        if resumed and resumed.refused:
            scene = replace(scene, advice=[*scene.advice, wording("tools", "refused")])
        errand = Errand(brief, kit, self._memory, self._settings.tools, self._faculties.clock)
        self._acting = Acting(
            errand, resumed, lambda client: self._reason(replace(scene, client=client))
        )
        return self._acting

    async def _reason(self, scene: Scene) -> AsyncGenerator[Delta]:
        """The reasoner steps in for a light model that fails before it has spoken."""
        begun = False
        try:
            async with aclosing(self._call_model(scene)) as deltas:
                async for delta in deltas:
                    begun = True
                    yield delta
        except (UnavailableError, TooLargeError) as error:
            if begun or self._plan.model != "light":
                raise
            logger.warning("light_model_failed", error=type(error).__name__)
            self._plan = self._plan.model_copy(update={"model": "reasoner"})
            async with aclosing(self._call_model(scene)) as deltas:
                async for delta in deltas:
                    yield delta

    async def _call_model(self, scene: Scene) -> AsyncGenerator[Delta]:
        assembler = await self._faculties.assembler(self._plan.model)
        self._context = context = await assembler.assemble(scene)
        # The results of our own tools are stored as they come.
        if context.pruned.cut and self._client and scene.client is self._client:
            cut = context.pruned.to_keep(self._opened.message.conversation)
            await self._memory.run(recycling.keep, cut)
        self._mark("assembled")
        reasoning = Reasoning(self._faculties.model(self._plan.model), assembler, scene.client)
        self._reasonings.append(reasoning)
        async with aclosing(reasoning.stream(context, scene.percept.depth)) as deltas:
            async for delta in deltas:
                yield delta

    def _mark(self, step: str) -> None:
        self._timings.setdefault(step, round(1000 * (time.perf_counter() - self._arrived), 1))


def _total(usages: list[Usage]) -> Usage:
    return Usage(**{name: sum(getattr(one, name) for one in usages) for name in Usage.model_fields})
