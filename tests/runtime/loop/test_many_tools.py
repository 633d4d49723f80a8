"""Open WebUI sends some 28 tools of its own with every message, in about 7,000 tokens."""

import pytest

from nca.memory_store.errors import TooLargeError
from nca.runtime.loop.records import ClientPrompt
from support.rigs import whole

ABOUT = "Looks something up among the notes and the chats, and gives what it finds. " * 14
TOOLS = [
    {"type": "function", "function": {"name": f"tool_{n}", "description": ABOUT}} for n in range(28)
]
CLIENT = ClientPrompt(options={"tools": TOOLS})


def test_where_nobody_states_the_window_they_are_sent_whole_beside_memory(rigs, model, monkeypatch):
    monkeypatch.setattr(model, "window", None)
    rig = rigs()
    rig.say("My sister Ana lives in Oslo.", "earlier")
    assert rig.say("Where does my sister live?", client=CLIENT).speech == "Noted, thank you."
    assert model.turns[-1]["tools"] == TOOLS and "Oslo" in whole(model.turns[-1])


def test_a_window_that_is_truly_too_small_says_what_to_change(rigs, model):
    with pytest.raises(TooLargeError, match=r"8,192 .*Builtin Tools.*NCA_MODEL_WINDOW"):
        rigs(window=8192).say("Hello.", client=CLIENT)
