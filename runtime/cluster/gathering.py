"""Sends the calls that pile up for a busy actor in one round trip, which costs more than its load.

Beside its method `m(argument)`, the actor has a stream `m_together(arguments)`. That yields
outcomes by their argument's place, in as many parts as it likes, so a slow call holds up no other.
"""

import asyncio
import time
from collections.abc import AsyncGenerator, Callable, Iterator
from contextlib import aclosing, contextmanager, suppress
from typing import Any, NamedTuple, Protocol

from nca.memory_store.errors import NcaError

# The longest that a call waits for the one before it.
GATHER_SECONDS = 0.1


class Outcome(NamedTuple):
    result: Any = None
    error: NcaError | None = None


# None asks for the call to be sent by itself.
Outcomes = dict[int, Outcome | None]


def outcome_of(work: Callable[..., object], *args: object) -> Outcome | None:
    try:
        return Outcome(work(*args))
    except NcaError as error:
        return Outcome(error=error)
    except Exception:  # by itself, the call gets the actor's whole handling and report of it
        return None


class Callee(Protocol):
    async def call(self, method: str, *args: object) -> Any: ...

    def stream_once(self, method: str, *args: object) -> AsyncGenerator[Any]: ...


class Gatherer:
    """For a method that may be run twice. A call that finds none before it goes at once."""

    def __init__(self, actor: Callee, method: str) -> None:
        self._actor = actor
        self._method = method
        self._waiting: list[tuple[object, asyncio.Future[Outcome | None]]] = []
        self._sending: set[asyncio.Task[None]] = set()
        # The last round trip, while it is under way.
        self._answered: asyncio.Event | None = None
        self._sent_at = 0.0

    async def call(self, argument: object) -> Any:
        if (self._waiting or self._patience()) and (outcome := await self._in_company(argument)):
            if outcome.error:
                raise outcome.error
            return outcome.result
        with self._round_trip():
            return await self._actor.call(self._method, argument)

    def _patience(self) -> float:
        return max(0, self._sent_at + GATHER_SECONDS - time.monotonic()) if self._answered else 0

    def _in_company(self, argument: object) -> asyncio.Future[Outcome | None]:
        if not self._waiting:
            self._sending.add(sending := asyncio.create_task(self._send_waiting()))
            sending.add_done_callback(self._sending.discard)
        self._waiting.append((argument, answer := asyncio.get_running_loop().create_future()))
        return answer

    async def _send_waiting(self) -> None:
        try:
            with suppress(TimeoutError):
                async with asyncio.timeout(self._patience()):
                    await (self._answered.wait() if self._answered else asyncio.sleep(0))
        finally:
            asked, self._waiting = [one for one in self._waiting if not one[1].cancelled()], []
        answers = dict(enumerate(answer for _, answer in asked))
        try:
            if len(asked) > 1:
                # Whatever went wrong, each call that is left meets it again by itself.
                with suppress(Exception), self._round_trip():
                    await self._hand_out([argument for argument, _ in asked], answers)
        finally:
            _settle(answers, dict.fromkeys(answers))

    async def _hand_out(
        self, arguments: list[object], answers: dict[int, asyncio.Future[Outcome | None]]
    ) -> None:
        stream = self._actor.stream_once(f"{self._method}_together", arguments)
        async with aclosing(stream) as parts:
            async for outcomes in parts:
                _settle(answers, outcomes)

    @contextmanager
    def _round_trip(self) -> Iterator[None]:
        self._answered, self._sent_at = (answered := asyncio.Event()), time.monotonic()
        try:
            yield
        finally:
            answered.set()
            if self._answered is answered:
                self._answered = None


def _settle(answers: dict[int, asyncio.Future[Outcome | None]], outcomes: Outcomes) -> None:
    for place, outcome in outcomes.items():
        if not (answer := answers.pop(place)).cancelled():
            answer.set_result(outcome)
