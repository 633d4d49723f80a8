"""A turn's life on record: logged, held under a lease, and committed as done or failed."""

import asyncio
import time
from collections.abc import AsyncGenerator, AsyncIterator, Callable
from contextlib import aclosing, asynccontextmanager
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from weakref import WeakValueDictionary

import structlog

from nca.memory_store.agent.records import OpenedTurn, Timing, TurnOutcome
from nca.memory_store.clock import Clock
from nca.memory_store.errors import ConflictError, NcaError
from nca.memory_store.memory import Memory
from nca.memory_store.storage.ids import new_id
from nca.memory_store.storage.paths import user_key
from nca.memory_store.storage.turns import LEASE_SECONDS
from nca.runtime.executive.tools.tool_loop import ToolLoop
from nca.runtime.loop.budget import longest_in_history
from nca.runtime.loop.bus import CueBus, Place
from nca.runtime.loop.feedback import implied_reward
from nca.runtime.loop.records import ClientPrompt, Inspection, Turn, TurnDetails, TurnRequest
from nca.runtime.loop.speaker import Speaker
from nca.runtime.models.chat import Delta
from nca.runtime.settings import Settings
from nca.subminds.contract import Cue

BUSY_POLL_SECONDS = 0.05
WARNING_SECONDS = 600

logger = structlog.get_logger()


@dataclass(frozen=True)
class Outcome:
    """What is stored of a turn. To the store, its details are only JSON."""

    details: TurnDetails
    stored: TurnOutcome


class RunningTurn:
    """Keeps track of how far the turn has come, since one that fails is stored too."""

    def __init__(
        self,
        request: TurnRequest,
        opened: OpenedTurn,
        memory: Memory,
        bus: CueBus,
        settings: Settings,
        arrived: float,
    ) -> None:
        self.request = request
        self.client = request.client or ClientPrompt()
        self.opened = opened
        self.memory = memory
        self._bus = bus
        self.place = Place.of(
            user_key(request.user), opened.message.conversation, opened.lease.key, opened.number
        )
        # Ids of the messages that the prompt's notes on tools draw on.
        self.sources: list[str] = []
        self._settings = settings
        self._arrived = arrived
        self._began = time.perf_counter()
        self._timings: dict[str, float] = {}
        # The bus gives each cue only once, so a failed try keeps them for the next.
        self._cues = TurnDetails.stored({"cues": opened.cues}).cues
        self._speech = ""
        self._speaking: tuple[Speaker, ToolLoop] | None = None
        self._is_lost = False
        self._is_committing = False
        self.mark("logged")

    def mark(self, step: str) -> None:
        self._timings.setdefault(step, round(1000 * (time.perf_counter() - self._arrived), 1))

    def clip_history(self, characters: int) -> OpenedTurn:
        """The message is logged before the model is known, and so how much of each it can read."""
        self.opened = self.opened.clipped(characters)
        return self.opened

    async def take_cues(self) -> list[Cue]:
        """What waits on the bus after a later turn is meant for the turn after that."""
        if not self.opened.is_overtaken:
            waiting = await self._bus.cues_before(self.place, self.opened.lease.epoch)
            self._cues = tuple({cue.submind: cue for cue in (*waiting, *self._cues)}.values())
        return list(self._cues)

    async def speak(self, speaker: Speaker, tools: ToolLoop) -> AsyncGenerator[Delta]:
        """With our tools if it has any, and otherwise with the client's."""
        self._speaking, client = (speaker, tools), self.client
        if tools.available:
            deltas = tools.run(speaker.respond, self._settings.tools.calls_per_turn)
        else:
            resumed = self.opened.resumption if self.request.client else None
            offered = client.options.get("tools", ())
            deltas = tools.hand_to_client(
                speaker.respond, offered, resumed, has_results=bool(client.tail)
            )
        async with aclosing(deltas):
            async for delta in deltas:
                self.mark("first_token")
                self._speech += delta.text
                if self._is_lost:
                    raise ConflictError(
                        "The reply was stopped: its message was forgotten or replaced."
                    )
                yield delta
        self.mark("spoken")

    def outcome(self) -> Outcome:
        """As far as the turn got."""
        opened = self.opened
        at = opened.message.at + timedelta(seconds=time.perf_counter() - self._began)
        if not (self._speaking and (prompt := self._speaking[0].prompt)):
            details = TurnDetails(timings=self._timings, history_from=opened.history_from)
            return Outcome(details, TurnOutcome(at=at))
        speaker, tools = self._speaking
        inputs, usage, deliberation = speaker.inputs, speaker.usage, speaker.deliberation
        # The light model's smaller window must not cost the reasoner its history.
        moves_on = speaker.plan.model == "reasoner"
        details = TurnDetails(
            perception=inputs.percept,
            mode=inputs.focus.mode,
            cues=prompt.cues,
            hits=prompt.hits,
            timings=self._timings,
            usage=usage,
            cut_short=speaker.cut_short,
            history_from=prompt.history_from if moves_on else opened.history_from,
            plan=speaker.plan,
            window_used=round(prompt.pruned.pressure, 3),
            calls=tuple(tools.reports),
            owner=tools.work.owner if tools.reports or tools.entries else None,
        )
        has_new_summary = moves_on and prompt.summary != opened.scratchpad.summary
        has_finished_work = tools.entries and not tools.halt
        stored = TurnOutcome(
            at=at,
            speech=self.client.begun + self._speech,
            deliberation=deliberation and deliberation.model_dump_json(),
            sources=tuple({*prompt.sources, *self.sources, *tools.sources}),
            matched=tuple(hit.id for hit in prompt.hits if inputs.focus.asked),
            prompt=prompt.traced(),
            tokens=usage.total,
            summary=prompt.summary if has_new_summary else None,
            halt=tools.halt and tools.halt.model_copy(update={"raised_by": opened.message.id}),
            attempt=tools.work.attempt([tools.entries]) if has_finished_work else None,
            reward=implied_reward(opened, inputs.percept),
        )
        return Outcome(details, stored)

    async def commit(self, outcome: Outcome) -> Turn:
        """A private turn is finished too, but not stored."""
        self._is_committing, opened = True, self.opened
        if not self.request.private:
            await self._close(outcome, is_done=True)
        conversation, speech = opened.message.conversation, outcome.stored.speech
        return Turn.of(opened.id, opened.number, conversation, speech, outcome.details)

    @asynccontextmanager
    async def leased(self) -> AsyncIterator[None]:
        """Keeps the turn's lease, and stores it as failed if it ends before its commit."""
        renewing = asyncio.create_task(self._renew())
        try:
            yield
        except BaseException as cause:
            if not self._is_committing:
                try:
                    await asyncio.shield(self._close(self._failure(cause), is_done=False))
                except NcaError as error:
                    logger.warning("turn_left_to_its_lease", error=type(error).__name__)
            raise
        finally:
            renewing.cancel()
            # The speaker refers back to this turn, which would keep both until a full collection.
            self._speaking = None

    async def _renew(self) -> None:
        while True:
            await asyncio.sleep(LEASE_SECONDS / 4)
            try:
                self._is_lost |= not await self.memory.turns.renew(self.opened.lease)
            except NcaError as error:
                logger.warning("lease_not_renewed", error=type(error).__name__)

    def _failure(self, cause: BaseException) -> Outcome:
        """A turn that its caller stopped has no problem to tell of."""
        problem = None
        if isinstance(cause, Exception):
            problem = (
                str(cause) if isinstance(cause, NcaError) else "NCA failed. Its log says where."
            )
        outcome = self.outcome()
        sources = {*outcome.stored.sources, *(id for cue in self._cues for id in cue.sources)}
        return replace(
            outcome,
            details=outcome.details.model_copy(update={"cues": self._cues, "problem": problem}),
            stored=outcome.stored.model_copy(update={"sources": tuple(sources)}),
        )

    async def _close(self, outcome: Outcome, *, is_done: bool) -> None:
        details = outcome.details.model_dump_json()
        await self.memory.turns.close(self.opened.lease, outcome.stored, details, is_done=is_done)


class TurnOpener:
    """Opens a conversation's turns one at a time."""

    def __init__(self, settings: Settings, bus: CueBus, clock: Clock) -> None:
        self._settings = settings
        self._bus = bus
        self._clock = clock
        self._clip = longest_in_history(*settings.context.budgets)
        self._next_warning = 0.0
        # Keeps this process's turns in order of arrival. The turn's lease covers other processes.
        self._queues: WeakValueDictionary[tuple[str, str], asyncio.Lock] = WeakValueDictionary()

    @asynccontextmanager
    async def open(
        self, request: TurnRequest, memory: Memory, meanwhile: Callable[[str, datetime], None]
    ) -> AsyncIterator[RunningTurn | Turn]:
        """The turn to take, or the finished one that has this id.

        `meanwhile` is given the message and its time as they leave for the log.
        """
        arrived = time.perf_counter()
        if request.private:
            history = (request.client.history if request.client else None) or ()
            said = [(one.role, one.content) for one in history if one.role != "system"]
            unstored = await memory.turns.open_privately(request.message, said, clip=self._clip)
            yield RunningTurn(request, unstored, memory, self._bus, self._settings, arrived)
            return
        patience = timedelta(minutes=self._settings.tools.confirm_within_minutes)
        timing, runner = Timing(arrived=self._clock(), patience=patience), new_id()
        queue = (user_key(request.user), request.message.conversation)
        async with self._queues.setdefault(queue, asyncio.Lock()):
            while True:
                at = request.message.at or self._clock()
                meanwhile(request.message.text, at)
                if opened := await memory.turns.open(
                    request.message.model_copy(update={"at": at}),
                    runner,
                    user=request.user,
                    redo=request.redo,
                    clip=self._clip,
                    timing=timing,
                ):
                    break
                await asyncio.sleep(BUSY_POLL_SECONDS)
            if not isinstance(opened, OpenedTurn):
                yield Inspection.of(opened).as_turn()
                return
            self._warn_of_disk(opened.regulation.free_mb)
            turn = RunningTurn(request, opened, memory, self._bus, self._settings, arrived)
            async with turn.leased():
                yield turn

    def _warn_of_disk(self, free_mb: float) -> None:
        if free_mb < self._settings.memory.disk.warn_mb and time.monotonic() >= self._next_warning:
            self._next_warning = time.monotonic() + WARNING_SECONDS
            logger.warning("The disk is filling up", free_mb=round(free_mb))
