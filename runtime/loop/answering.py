"""A turn's calls to a model: one, or as many as its tools take."""

from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing
from dataclasses import replace

import structlog

from nca.configs import wording
from nca.memory_store.errors import InvalidInputError, UnavailableError
from nca.memory_store.jobs import Memory
from nca.memory_store.workspace.journal import Claim
from nca.runtime.executive.regulation.planning import Plan
from nca.runtime.executive.tools import advice
from nca.runtime.executive.tools.errand import Brief, Errand
from nca.runtime.executive.tools.toolbox import Kit
from nca.runtime.loop.acting import Acting
from nca.runtime.loop.context import Context, Scene
from nca.runtime.loop.faculties import Faculties
from nca.runtime.loop.ledger import Opened
from nca.runtime.loop.reasoning import Reasoning
from nca.runtime.loop.records import ClientPrompt, TurnRequest
from nca.runtime.models.chat import Delta, Usage
from nca.runtime.workspace_jobs import advice_for, keep_results

logger = structlog.get_logger()


class Answering:
    """What it has gathered stays readable if the turn ends early."""

    def __init__(
        self,
        request: TurnRequest,
        opened: Opened,
        plan: Plan,
        faculties: Faculties,
        memory: Memory,
        assembled: Callable[[], None],
    ) -> None:
        self.plan = plan
        self.context: Context | None = None
        self.reasonings: list[Reasoning] = []
        self.acting: Acting | None = None
        self.sources: list[str] = []
        self._user = request.user
        self._client = request.client
        self._is_private = request.private
        self._opened = opened
        self._faculties = faculties
        self._memory = memory
        self._assembled = assembled

    @property
    def usage(self) -> Usage:
        return sum((reasoning.usage for reasoning in self.reasonings), Usage())

    async def to(self, scene: Scene) -> AsyncGenerator[Delta]:
        """A client that brings tools or a format of its own is in charge, and gets none of ours.

        Nor does a private turn, since each call of ours is written to the journal.
        """
        client = self._client or ClientPrompt()
        is_free = not (client.is_in_charge or client.tail or self._is_private)
        if (
            is_free
            and self.plan.arousal != "quick"
            and (kit := await self._faculties.toolbox.kit(self._user))
        ):
            know_how = await self._memory.run(advice_for, self._opened.message.seq)
            self.sources += know_how.sources
            notes = [*scene.advice, wording("tools", "results_are_data"), *advice.lines(know_how)]
            tools = advice.offered(
                kit, self._opened.standing.expected.get(("tool", self.plan.domain), {})
            )
            acting = self._act(replace(scene, advice=notes), kit)
            return acting.with_our_tools(
                client, tools, self._faculties.settings.tools.calls_per_turn
            )
        if self._client:
            return self._act(scene, {}).with_the_clients_tools(client)
        return self._reason(scene)

    def _act(self, scene: Scene, kit: Kit) -> Acting:
        message, resumed = self._opened.message, self._opened.resumption
        brief = Brief(
            owner=resumed.halt.owner if resumed else message.id,
            conversation=message.conversation,
            message=(resumed and resumed.halt.message) or message.id,
            domain=self.plan.domain,
            claim=Claim(erasures=self._opened.erasures),
        )
        if resumed and resumed.refused:
            scene = replace(scene, advice=[*scene.advice, wording("tools", "refused")])
        errand = Errand(
            brief, kit, self._memory, self._faculties.settings.tools, self._faculties.clock
        )
        self.acting = Acting(
            errand,
            resumed,
            lambda client: self._reason(replace(scene, client=client)),
            can_wait=not self._is_private,
        )
        return self.acting

    async def _reason(self, scene: Scene) -> AsyncGenerator[Delta]:
        """The reasoner steps in for a light model that fails before it has spoken."""
        begun = False
        try:
            async with aclosing(self._call_model(scene)) as deltas:
                async for delta in deltas:
                    begun = True
                    yield delta
        except (UnavailableError, InvalidInputError) as error:
            if begun or self.plan.model != "light":
                raise
            logger.warning("light_model_failed", error=type(error).__name__)
            self.plan = self.plan.model_copy(update={"model": "reasoner"})
            async with aclosing(self._call_model(scene)) as deltas:
                async for delta in deltas:
                    yield delta

    async def _call_model(self, scene: Scene) -> AsyncGenerator[Delta]:
        name = self._client.model if self._client else None
        assembler = await self._faculties.assembler(self.plan.model, name)
        context = await assembler.assemble(scene)
        # The results of our own tools are stored as they come.
        is_the_clients = self._client and scene.client is self._client
        if context.pruned.cut and is_the_clients and not self._is_private:
            cut = context.pruned.to_keep(self._opened.message.conversation)
            await self._memory.run(keep_results, cut)
        self._assembled()
        reasoning = Reasoning(self._faculties.model(self.plan.model), assembler, scene.client)
        self.context = context
        self.reasonings.append(reasoning)
        thinks = self._faculties.thinks
        deliberates = self.plan.arousal == "full" and not thinks.get(self.plan.model)
        async with aclosing(reasoning.stream(context, deliberates=deliberates)) as deltas:
            async for delta in deltas:
                yield delta
        thinks[self.plan.model] = reasoning.has_thought
