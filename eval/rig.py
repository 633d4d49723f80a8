"""The product's loop for one user in this process, on a clock that can be moved."""

import sys
from collections.abc import Iterable
from contextlib import aclosing
from datetime import datetime
from pathlib import Path
from typing import Self

from nca.memory_store.agent.records import Progress
from nca.memory_store.async_store import AsyncMemoryStore
from nca.memory_store.clock import system_clock
from nca.memory_store.search.encoder import Encoder
from nca.memory_store.store import MemoryStore
from nca.memory_store.workspace.journal import Claim
from nca.runtime.bridge import Bridge
from nca.runtime.executive.tools.toolbox import Toolbox
from nca.runtime.loop.bus import Place
from nca.runtime.loop.loop import Loop
from nca.runtime.loop.perception.perceived import Perceived
from nca.runtime.loop.perception.reflex import perceive
from nca.runtime.loop.records import ClientPrompt, Inspection, Turn, TurnRequest
from nca.runtime.loop.tasks.runner import TaskRunner
from nca.runtime.loop.tasks.subtask import do_subtask
from nca.runtime.models.chat import Reasoner
from nca.runtime.settings import ServerSettings, Settings
from nca.subminds.contract import Cue

USER = "evaluation"


def file_server_settings(folder: Path) -> ServerSettings:
    script = Path(__file__).with_name("file_tools.py")
    return ServerSettings(command=sys.executable, args=("-P", str(script), str(folder)))


class InProcessBus:
    """The loop's side of the bus, with no Redis: a cue that came late would make runs differ."""

    def __init__(self) -> None:
        self.finished = 0
        self.cues: list[Cue] = []

    async def announce(self, place: Place) -> None:
        self.finished = place.key

    async def cues_before(self, place: Place, epoch: int) -> list[Cue]:
        return self.cues


class Rig:
    """Set `now` to move the clock.

    A `toolbox` that is given outlives the rig, so that several can share its servers.
    """

    def __init__(
        self,
        file: Path,
        settings: Settings,
        encoder: Encoder,
        bridge: Bridge,
        reasoner: Reasoner,
        light: Reasoner | None = None,
        toolbox: Toolbox | None = None,
    ) -> None:
        self.now: datetime | None = None
        self.settings = settings
        self.encoder = encoder
        self.store = MemoryStore(file, settings.memory, encoder, self._clock)
        self.memory = AsyncMemoryStore(self.store)
        self.bus = InProcessBus()
        self.wait = bridge.wait
        self.loop = Loop(
            settings,
            memory=lambda _: self.memory,
            perceive=self._perceive,
            bus=self.bus,
            reasoner=reasoner,
            light=light,
            clock=self._clock,
        )
        self._borrows_tools = toolbox is not None
        self.loop.toolbox = toolbox or self.loop.toolbox
        self.runner = TaskRunner(self.loop, USER, self._delegate, lambda _: None)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if not self._borrows_tools:
            self.wait(self.loop.close())
        self.store.close()

    def say(
        self,
        text: str,
        conversation: str = "chat",
        *,
        id: str | None = None,
        client: ClientPrompt | None = None,
    ) -> Turn:
        request = TurnRequest.of(text, user=USER, conversation=conversation, id=id)
        return self.wait(
            self._turn(request.model_copy(update={"client": client, "redo": bool(client)}))
        )

    def inspect(self, turn: Turn) -> Inspection:
        return Inspection.of(self.store.turns.get(turn.id, turn.conversation))

    def task(self, goal: str, answers: Iterable[bool] = ()) -> Progress:
        """`answers` are the user's, to each halt in turn."""
        now = self.wait(self.runner.carry_on(self.wait(self.runner.take_up(goal=goal))))
        for allowed in answers:
            for halt in now.halts:
                self.wait(self.runner.answer(now, halt, allowed=allowed))
            now = self.wait(self.runner.carry_on(now))
        return now

    def _clock(self) -> datetime:
        return self.now or system_clock()

    async def _turn(self, request: TurnRequest) -> Turn:
        async with aclosing(self.loop.take_turn(request)) as stream:
            *_, turn = [event async for event in stream]
        assert isinstance(turn, Turn)
        return turn

    async def _perceive(self, text: str, at: datetime) -> Perceived:
        local = at.astimezone(self.settings.memory.zone)
        return Perceived(perceive(text, local, self.encoder, self.settings.focus.spotlight_charge))

    async def _delegate(self, user: str, claim: Claim, part: int) -> None:
        await do_subtask(self.loop, user, claim, part, lambda _: None)
