"""Plays one conversation through the product's loop, and notes what the subminds make of it."""

import tempfile
from collections.abc import AsyncGenerator
from datetime import timedelta
from pathlib import Path

from nca import subminds
from nca.eval.datasets.records import CHARACTERS_PER_TOKEN
from nca.eval.rig import Rig
from nca.eval.subminds.cases import TODAY, Case
from nca.eval.subminds.inline import InlineSubminds
from nca.memory_store.knowledge.ask import Ask
from nca.memory_store.records import Record
from nca.memory_store.search.encoder import Encoder
from nca.runtime.bridge import Bridge
from nca.runtime.loop.perception.refinement import is_unsure
from nca.runtime.models.chat import ChatMessage, ChatRequest, Delta, ModelCard
from nca.runtime.settings import Settings
from nca.subminds.contract import Cue, Lead

BETWEEN_TURNS = timedelta(minutes=1)
WINDOW = 128_000


class Played(Record):
    """One turn: the cues that reached its prompt, and the leads and cues that it gave rise to."""

    text: str
    received: tuple[Cue, ...]
    leads: dict[str, Lead]
    cues: tuple[Cue, ...]
    # The model calls that perception and the subminds make on a server.
    unsure: bool
    checks: int


class _Reciting:
    """A reasoner that says the reply it is given."""

    reply = ""

    async def card(self, name: str | None = None) -> ModelCard:
        return ModelCard(name="reciting", window=WINDOW, embedded=False)

    async def count(self, texts: list[str]) -> list[int]:
        return [len(text) // CHARACTERS_PER_TOKEN for text in texts]

    async def speak(self, request: ChatRequest) -> AsyncGenerator[Delta]:
        yield Delta(text=self.reply)

    async def warm(self, prefix: tuple[ChatMessage, ...]) -> None:
        """It has no cache."""


def play(
    case: Case, settings: Settings, encoder: Encoder, bridge: Bridge, ask: Ask | None
) -> list[Played]:
    reasoner, played = _Reciting(), []
    with (
        tempfile.TemporaryDirectory() as folder,
        Rig(Path(folder) / "memory.db", settings, encoder, bridge, reasoner) as rig,
    ):
        rig.now = max((message.at for message in case.before if message.at), default=None)
        rig.store.remember(case.before)
        conversation, listeners = None, InlineSubminds(subminds.NAMES, rig.memory)
        for number, exchange in enumerate(case.exchanges):
            message = exchange.message
            if message.conversation != conversation:
                conversation, rig.bus.cues, reasoner.reply = message.conversation, [], ""
            rig.now = (message.at or TODAY) + number * BETWEEN_TURNS
            previous, reasoner.reply = reasoner.reply, exchange.reply
            turn = rig.inspect(rig.say(message.text, conversation))
            leads, rig.bus.cues, checks = rig.wait(listeners.study(rig.bus.finished, ask))
            unsure = bool(turn.perception and is_unsure(turn.perception, message.text, previous))
            played.append(
                Played(
                    text=message.text,
                    received=turn.cues,
                    leads=leads,
                    cues=tuple(rig.bus.cues),
                    unsure=unsure,
                    checks=checks,
                )
            )
    return played
