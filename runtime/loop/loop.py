"""Takes turns: one at a time in a conversation, each logged before and committed after."""

import asyncio
import time
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing, asynccontextmanager
from datetime import timedelta
from weakref import WeakValueDictionary

import structlog

from nca.memory_store.clock import Clock, system_clock
from nca.memory_store.errors import ConflictError, NcaError
from nca.memory_store.jobs import Memory
from nca.memory_store.knowledge.context.records import PLAIN_STYLE, ContextRequest, Conversation
from nca.memory_store.storage.log import new_id
from nca.memory_store.storage.paths import user_key
from nca.memory_store.storage.turns import LEASE_SECONDS
from nca.runtime.cluster.bus.streams import Place
from nca.runtime.executive.regulation.planning import Plan
from nca.runtime.executive.tools.confirmation import Timing
from nca.runtime.loop import ledger
from nca.runtime.loop.context import Assembler
from nca.runtime.loop.faculties import Faculties
from nca.runtime.loop.forgetting import ForgettingTurn, is_about_forgetting
from nca.runtime.loop.ledger import Opened, Outcome
from nca.runtime.loop.ports import Ports
from nca.runtime.loop.private import open_privately
from nca.runtime.loop.recollection import recollect
from nca.runtime.loop.records import CueOrigin, Inspection, Turn, TurnDetails, TurnRequest
from nca.runtime.loop.turn import OpenTurn
from nca.runtime.models.chat import ChatMessage, Delta
from nca.runtime.settings import Settings

BUSY_POLL_SECONDS = 0.05
WARNING_SECONDS = 600
# A message in the history takes at most about half of the history's tokens.
CHARACTERS_PER_HISTORY_TOKEN = 2

logger = structlog.get_logger()


class Loop:
    def __init__(self, ports: Ports, settings: Settings, clock: Clock = system_clock) -> None:
        self._ports = ports
        self._settings = settings
        self._clock = clock
        self.faculties = Faculties(ports, settings, clock)
        self._next_warning = 0.0
        # Keeps this process's turns in order of arrival. The turn's lease covers other processes.
        self._queues: WeakValueDictionary[tuple[str, str], asyncio.Lock] = WeakValueDictionary()

    def take_turn(self, request: TurnRequest) -> AsyncGenerator[Delta | Turn]:
        """Speech as it comes, then the finished turn. Closing the stream stops the model."""
        return self._private_turn(request) if request.private else self._stored_turn(request)

    async def _private_turn(self, request: TurnRequest) -> AsyncGenerator[Delta | Turn]:
        """It has no row, so it needs no lease, and the subminds never hear of it."""
        user, arrived = user_key(request.user), time.perf_counter()
        history = (request.client.history if request.client else None) or ()
        opened = await self._ports.memory(user).run(
            open_privately, request.message, history, clip=self._history_clip()
        )
        conversation = opened.message.conversation
        place = Place.of(user, conversation, opened.key, opened.number)
        turn = OpenTurn(request, opened, place, self.faculties, arrived)
        async with aclosing(turn.speak()) as deltas:
            async for delta in deltas:
                yield delta
        outcome = turn.outcome("done")
        yield _turn(opened.id, opened.number, conversation, outcome.speech, outcome.workings)

    async def _stored_turn(self, request: TurnRequest) -> AsyncGenerator[Delta | Turn]:
        user, conversation = user_key(request.user), request.message.conversation
        memory, runner = self._ports.memory(user), new_id()
        arrived = time.perf_counter()
        patience = timedelta(minutes=self._settings.tools.confirm_within_minutes)
        timing = Timing(arrived=self._clock(), patience=patience)
        async with self._queues.setdefault((user, conversation), asyncio.Lock()):
            opened = await self._open(memory, request, runner, timing)
            if isinstance(opened, Inspection):
                yield Delta(text=opened.cognition.speech)
                yield _turn(opened.id, opened.turn, conversation, opened.cognition.speech, opened)
                return
            if is_about_forgetting(opened):
                asked = ForgettingTurn(opened, user, memory, self._ports.bus)
                async with _holding(memory, opened, runner, asked):
                    await asked.answer()
                outcome = asked.outcome("done")
                await memory.run(ledger.close_turn, opened.key, runner, opened.epoch, outcome)
                yield Delta(text=outcome.speech)
                yield _turn(
                    opened.id, opened.number, conversation, outcome.speech, outcome.workings
                )
                return
            place = Place.of(user, conversation, opened.key, opened.number)
            turn = OpenTurn(request, opened, place, self.faculties, arrived)
            self._warn_of_disk(opened.standing.free_mb)
            async with _holding(memory, opened, runner, turn) as lost:
                assembler = await self.assembler()
                async with aclosing(turn.speak()) as deltas:
                    async for delta in deltas:
                        if lost.is_set():
                            raise ConflictError(
                                "The reply was stopped: its message was forgotten or replaced."
                            )
                        yield delta
            outcome = turn.outcome("done")
            await memory.run(ledger.close_turn, opened.key, runner, opened.epoch, outcome)
            await self._ports.bus.announce(place)
            if assembler.card.embedded and len(opened.message.text) <= self._history_clip():
                await self._ports.reasoner.warm(turn.next_prefix(outcome.speech))
        yield _turn(opened.id, opened.number, conversation, outcome.speech, outcome.workings)

    async def prepare(self, user: str, conversation: str) -> None:
        """Warm the embedded model for a conversation's first turn."""
        assembler = await self.assembler()
        if assembler.card.embedded:
            request = ContextRequest(
                at=self._clock(),
                tokens=assembler.budget.memory,
                conversation=Conversation(name=conversation),
                style=PLAIN_STYLE,
            )
            memory = self._ports.memory(user_key(user))
            block, _ = await memory.run(recollect, request, self._settings.focus)
            system = assembler.system(block.opening, request.at)
            await self._ports.reasoner.warm((ChatMessage(role="system", content=system.text),))

    async def close(self) -> None:
        """Ends the tool servers that turns have started."""
        await self.faculties.toolbox.close()

    async def assembler(self) -> Assembler:
        return await self.faculties.assembler()

    async def _open(
        self, memory: Memory, request: TurnRequest, runner: str, timing: Timing
    ) -> Opened | Inspection:
        while True:
            message = request.message.model_copy(update={"at": request.message.at or self._clock()})
            clip = self._history_clip()
            if opened := await memory.run(
                ledger.open_turn,
                message,
                runner,
                user=request.user,
                redo=request.redo,
                clip=clip,
                timing=timing,
            ):
                return opened
            await asyncio.sleep(BUSY_POLL_SECONDS)

    def _history_clip(self) -> int:
        assembler = self.faculties.assemblers.get(("reasoner", None))
        budget = assembler.budget if assembler else self._settings.context.embedded
        return CHARACTERS_PER_HISTORY_TOKEN * budget.history

    def _warn_of_disk(self, free_mb: float) -> None:
        if free_mb < self._settings.memory.disk.warn_mb and time.monotonic() >= self._next_warning:
            self._next_warning = time.monotonic() + WARNING_SECONDS
            logger.warning("The disk is filling up", free_mb=round(free_mb))


@asynccontextmanager
async def _holding(
    memory: Memory, opened: Opened, runner: str, turn: OpenTurn | ForgettingTurn
) -> AsyncIterator[asyncio.Event]:
    """Keeps the turn's lease, and marks the turn failed if it ends in any way but success.

    The event is set once the turn is found to be gone.
    """
    lost = asyncio.Event()

    async def renew() -> None:
        while True:
            await asyncio.sleep(LEASE_SECONDS / 4)
            try:
                if not await memory.run(ledger.renew_turn, opened.key, runner):
                    lost.set()
            except NcaError as error:
                logger.warning("lease_not_renewed", error=type(error).__name__)

    renewing = asyncio.create_task(renew())
    try:
        yield lost
    except BaseException as cause:
        try:
            failed = _explained(turn.outcome("failed"), cause)
            closing = memory.run(ledger.close_turn, opened.key, runner, opened.epoch, failed)
            await asyncio.shield(closing)
        except NcaError as error:
            logger.warning("turn_left_to_its_lease", error=type(error).__name__)
        raise
    finally:
        renewing.cancel()


def _explained(outcome: Outcome, cause: BaseException) -> Outcome:
    """A turn that its caller stopped has no problem to tell of."""
    if not isinstance(cause, Exception):
        return outcome
    problem = str(cause) if isinstance(cause, NcaError) else "NCA failed. Its log says where."
    workings = outcome.workings.model_copy(update={"problem": problem})
    return outcome.model_copy(update={"workings": workings})


def _turn(id: str, number: int, conversation: str, speech: str, workings: TurnDetails) -> Turn:
    return Turn(
        id=id,
        turn=number,
        conversation=conversation,
        speech=speech,
        mode=workings.mode,
        cues=tuple(CueOrigin(submind=c.submind, from_turn=c.from_turn) for c in workings.cues),
        memories=tuple(hit.id for hit in workings.hits),
        timings=workings.timings,
        usage=workings.usage,
        cut_short=workings.cut_short,
        confidence=(workings.plan or Plan()).confidence,
        halted=any(call.halted for call in workings.calls),
    )
