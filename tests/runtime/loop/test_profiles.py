"""One loop serves a model on a server and the embedded one, each in the way that suits it."""

import pytest

from nca.eval.rig import Rig
from nca.memory_store import Message
from nca.memory_store.search.encoder import load_encoder
from nca.runtime.bridge import Bridge
from nca.runtime.models.chat import Delta, ModelCard
from nca.runtime.settings import Settings
from nca.subminds.contract import Cue

INVENTION = "You drive a red Tesla these days."


class Inventing:
    """Says the same to everything, and keeps what it is sent."""

    def __init__(self, *, embedded):
        self.embedded, self.requests, self.warmed = embedded, [], []

    async def card(self, name=None):
        return ModelCard(name="inventing", window=4096, embedded=self.embedded)

    async def count(self, texts):
        return [len(text) // 4 for text in texts]

    async def speak(self, request):
        self.requests.append(request)
        yield Delta(text=INVENTION)

    async def warm(self, prefix):
        self.warmed.append(prefix)


@pytest.fixture(params=[False, True], ids=["served", "embedded"])
def talking(request, tmp_path):
    model, bridge = Inventing(embedded=request.param), Bridge()
    settings = Settings(data_dir=tmp_path)
    with Rig(tmp_path / "m.db", settings, load_encoder("english"), bridge, model) as rig:
        yield rig, model
    bridge.close()


def test_only_the_embedded_model_is_kept_from_inventing(talking):
    rig, model = talking
    assert (rig.say("What car do I drive?").speech == INVENTION) != model.embedded


def test_a_hard_question_gets_a_cognition_block_or_else_a_short_plain_reply(talking):
    rig, model = talking
    rig.say("Why does ice float, and what follows for lakes?")
    (asked,) = model.requests
    assert list(asked.preferences) == ["max_tokens" if model.embedded else "response_format"]


def test_only_the_embedded_model_is_spared_an_aside_to_a_question(talking):
    rig, model = talking
    rig.bus.cues = [Cue(submind="anticipatory", from_turn=1, text="The exam is tomorrow.")]
    assert bool(rig.say("What is the capital of Peru?").cues) != model.embedded


def test_what_the_embedded_model_reads_ahead_is_how_its_next_prompt_begins(talking):
    rig, model = talking
    rig.store.remember([Message(text="I am allergic to nuts.", conversation="earlier")])
    rig.wait(rig.loop.prepare("evaluation", "chat"))
    for text in ("I planted tulips.", "They are red."):
        rig.say(text)
    prefixes = [request.messages[:-1] for request in model.requests]
    assert model.warmed[:2] == (prefixes if model.embedded else [])


def test_a_served_model_has_long_messages_whole_in_the_first_turn_after_a_restart(rigs, model):
    report = "The gauges read normal. " * 100 + "Valve 7 leaks. " + "The gauges read normal. " * 100
    rigs().say(report)
    rigs().say("Thanks!")
    assert model.turns[-1]["messages"][1]["content"] == report
