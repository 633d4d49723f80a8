import asyncio
from datetime import UTC, datetime, timedelta

import pytest

from nca import subminds
from nca.memory_store import MemorySettings, Message
from nca.memory_store.parts import Parts
from nca.memory_store.search.encoder import load_encoder
from nca.runtime.perception.reflex import perceive
from nca.runtime.sleep.standalone import LocalMemory
from nca.subminds.contract import FinishedTurn
from support.local import answering

MONDAY = datetime(2026, 3, 2, 9, tzinfo=UTC)


class Talk:
    """A conversation, with one submind listening."""

    def __init__(self, parts, name):
        self.parts = parts
        self.memory = LocalMemory(parts)
        self.submind = subminds.load(name)
        self.turns = []
        self.found = None

    def long_ago(self, text, days=20):
        said = Message(text=text, at=MONDAY - timedelta(days=days), conversation=f"{days} days ago")
        self.parts.intake.remember([said])

    def __call__(self, text, reply="I see.", mode=None):
        parts, at = self.parts, MONDAY + timedelta(minutes=len(self.turns))
        (message,) = parts.intake.remember([Message(text=text, at=at)])
        percept = perceive(text, at, parts.encoder, 0.5)
        turn = FinishedTurn(
            message=message,
            reply=reply,
            percept=percept,
            number=len(self.turns) + 1,
            mode=mode or ("spotlight" if percept.charge >= 0.5 else "floodlight"),
            hits=(),
            earlier=tuple(self.turns),
        )
        self.turns.append(turn)
        self.found = asyncio.run(self.submind.analyse(turn, self.memory))
        return self.found

    def deepened(self, **answer):
        deepening = self.submind.deepen(
            self.turns[-1], self.memory, self.found, answering(**answer)
        )
        return asyncio.run(deepening)


@pytest.fixture
def listening(tmp_path):
    parts = Parts(tmp_path / "m.db", MemorySettings(), load_encoder("english"), lambda: MONDAY)
    yield lambda name: Talk(parts, name)
    parts.db.close()
