from datetime import UTC, datetime, timedelta

import pytest

from nca.eval.subminds.inline import InlineSubminds
from nca.memory_store import Message

MONDAY = datetime(2026, 3, 2, 9, tzinfo=UTC)


class Talk:
    """A conversation in the product's loop, with one submind listening."""

    def __init__(self, rig, model, name):
        self.rig = rig
        self.model = model
        self.name = name
        self.lead = None
        self.received = ()
        rig.now = MONDAY

    def long_ago(self, text, days=20):
        said = Message(text=text, at=MONDAY - timedelta(days=days), conversation=f"{days} days ago")
        self.rig.store.remember([said])

    def __call__(self, text, reply="I see.", conversation="chat"):
        """The cue that the turn gives rise to with no model, if any."""
        self.rig.now += timedelta(minutes=1)
        self.model.reply = reply
        self.received = self.rig.inspect(self.rig.say(text, conversation)).cues
        return self.checked(None)

    def checked(self, ask):
        rig = self.rig
        listener = InlineSubminds([self.name], rig.memory)
        leads, rig.bus.cues, _ = rig.wait(listener.study(rig.bus.finished, ask))
        self.lead = leads.get(self.name)
        return next(iter(rig.bus.cues), None)


@pytest.fixture
def listening(rigs, model):
    return lambda name: Talk(rigs(memory={"timezone": "UTC"}), model, name)
