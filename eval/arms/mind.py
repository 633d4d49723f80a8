"""The NCA arms: the product's own loop, on a stopped clock and a throwaway copy of the memory."""

import shutil
import tempfile
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from nca.eval.arms.records import Answer, Arm, Case, measured
from nca.eval.changes import changed
from nca.eval.datasets import History, Question
from nca.eval.jobs.calls import CachedModel
from nca.eval.jobs.lab import Lab
from nca.eval.rig import InProcessBus
from nca.eval.subminds.inline import InlineSubminds
from nca.memory_store.async_store import AsyncMemoryStore
from nca.memory_store.knowledge.answers import UnreadableAnswerError
from nca.memory_store.knowledge.sleep.run import sleep
from nca.memory_store.search.encoder import Encoder
from nca.memory_store.store import MemoryStore
from nca.runtime.loop.focus import Focus
from nca.runtime.loop.loop import Loop
from nca.runtime.loop.perception.perceived import Perceived
from nca.runtime.loop.perception.refinement import refine
from nca.runtime.loop.perception.reflex import perceive
from nca.runtime.loop.phrasing import Phrasing
from nca.runtime.loop.records import Turn, TurnRequest
from nca.runtime.loop.small_model.light import light_checks_leads
from nca.runtime.models.chat import ChatMessage, ChatRequest, Delta, Reasoner
from nca.runtime.models.structured import Asker
from nca.runtime.settings import Settings
from nca.runtime.upkeep.sleep import profile_of
from nca.subminds.contract import Percept

DIAL = ("weave", "complete", "connect")
USER = "evaluation"
CONVERSATION = "the question"
BETWEEN_TURNS = timedelta(minutes=1)


async def remember(
    lab: Lab, model: CachedModel, history: History, path: Path, *, sleeps: bool
) -> None:
    """Imports the history, then does the upkeep that a runtime would do while idle."""
    now = history.questions[0].at
    calls = lab.upkeep_calls if lab.settings.background.enabled else 0
    with tempfile.TemporaryDirectory(dir=lab.folder) as scratch:
        with (
            lab.encoder() as encoder,
            MemoryStore(
                Path(scratch) / path.name, lab.settings.memory, encoder, lambda: now
            ) as store,
        ):
            memory, ask = AsyncMemoryStore(store), Asker(model.ask)
            store.remember(history.messages)
            if sleeps:
                profile = profile_of(lab.settings, model.card)
                await sleep(memory.sleeping, ask, now, depth="full", calls=calls, profile=profile)
        (Path(scratch) / path.name).replace(path)


async def answer(lab: Lab, model: CachedModel, case: Case, arm: Arm, memory: Path) -> Answer:
    """On a copy, so that neither a question nor its retrievals can help a later one."""
    settings = changed(lab.settings.memory, arm.memory)
    with tempfile.TemporaryDirectory(dir=lab.folder) as scratch:
        copy = Path(shutil.copy(memory, scratch))
        with (
            lab.encoder() as encoder,
            MemoryStore(copy, settings, encoder, lambda: case.question.at) as store,
        ):
            store.recall("Load the index now, not in the turn.")
            changed_settings = lab.settings.model_copy(update={"memory": settings})
            return await _Conversation(changed_settings, model, arm, store, encoder).ask(
                case.question
            )


class _Conversation:
    """One question's conversation. It does the actors' parts in turn, with no deadlines to miss."""

    def __init__(
        self, settings: Settings, model: CachedModel, arm: Arm, store: MemoryStore, encoder: Encoder
    ) -> None:
        self._settings = settings
        self._model = model
        self._ask = Asker(model.ask)
        self._arm = arm
        self._encoder = encoder
        self._memory = AsyncMemoryStore(store)
        self._bus = InProcessBus()

    async def ask(self, question: Question) -> Answer:
        for place, exchange in enumerate(question.lead_in, start=-len(question.lead_in)):
            at = question.at + place * BETWEEN_TURNS
            await self._say(_Replaying(self._model, exchange.reply), exchange.said, at)
            await self._run_subminds()
        return await measured(self._model, self._say(self._model, question.text, question.at))

    async def _say(self, reasoner: Reasoner, text: str, at: datetime) -> str:
        loop = Loop(
            self._settings,
            memory=lambda _: self._memory,
            perceive=self._perceive,
            bus=self._bus,
            reasoner=reasoner,
            refine=self._refine,
            clock=lambda: at,
        )
        model = await loop.models.get()
        if not self._arm.dial:
            zone = self._settings.memory.zone
            model.prompts.phrase = _WithoutDial(model.profile, zone)
        request = TurnRequest.of(text, user=USER, conversation=CONVERSATION)
        async with aclosing(loop.take_turn(request)) as events:
            (turn,) = [event async for event in events if isinstance(event, Turn)]
        return "" if turn.speech == model.prompts.phrase("no_answer") else turn.speech

    async def _perceive(self, text: str, at: datetime) -> Perceived:
        settings = self._settings
        local = at.astimezone(settings.memory.zone)
        percept = perceive(text, local, self._encoder, settings.focus.spotlight_charge)
        return Perceived(percept if self._arm.gate else percept.model_copy(update={"charge": 0.0}))

    async def _refine(self, percept: Percept, text: str, previous: str) -> Percept:
        """With no deadline, so that a slow model scores as a quick one does."""
        with suppress(UnreadableAnswerError):
            return await refine(percept, text, previous, self._ask)
        return percept

    async def _run_subminds(self) -> None:
        ask = self._ask if light_checks_leads(self._settings) else None
        inline = InlineSubminds(self._arm.subminds, self._memory)
        self._bus.cues = (await inline.study(self._bus.finished, ask)).cues


class _Replaying:
    def __init__(self, model: CachedModel, reply: str) -> None:
        self._reply = reply
        self.card, self.count = model.card, model.count

    async def speak(self, request: ChatRequest) -> AsyncGenerator[Delta]:
        yield Delta(text=self._reply)

    async def warm(self, prefix: tuple[ChatMessage, ...]) -> None:
        """It has no cache."""


class _WithoutDial(Phrasing):
    def density(self, percept: Percept, focus: Focus, **found: Any) -> list[str]:
        notes = super().density(percept, focus, **found)
        return [note for note in notes if note not in map(self, DIAL)]
