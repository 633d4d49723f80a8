"""Tool calls by a model whose server knows nothing of tools."""

import asyncio
import json

import pytest

from nca.memory_store.workspace.items import Call
from nca.runtime.executive.tools.calls import call_in, exchange
from nca.runtime.loop.small_model.tool_calls import speak_with_tools
from nca.runtime.models.chat import ChatMessage, ChatRequest, Delta
from nca.runtime.models.embedded.model import EmbeddedModel
from nca.runtime.settings import ModelSettings

PARAMETERS = {
    "type": "object",
    "properties": {"room": {"$ref": "#/$defs/Room"}},
    "required": ["room"],
    "$defs": {"Room": {"enum": ["kitchen", "attic"]}},
}
LIGHT = {"type": "function", "function": {"name": "light", "parameters": PARAMETERS}}
TIME = {"type": "function", "function": {"name": "time"}}
ASKED = ChatMessage(role="user", content="Turn on the light in the kitchen.")
LIT = Call(tool="light", arguments='{"room": "kitchen"}')
LIGHT_IT = '[{"name": "light", "arguments": {"room": "kitchen"}}]'


class Answering:
    def __init__(self, *answers):
        self.answers, self.requests = list(answers), []

    async def speak(self, request):
        self.requests.append(request)
        yield Delta(text=self.answers.pop(0))


async def answer(model, *messages, **options):
    request = ChatRequest(messages=messages, options={"tools": [LIGHT, TIME], **options})
    deltas = [delta async for delta in speak_with_tools(model, request)]
    return [call_in(sent) for delta in deltas for sent in delta.tool_calls] or deltas[0].text


def test_a_call_is_made_once_and_then_its_result_is_told_with_no_tools_in_view():
    model = Answering(LIGHT_IT, LIGHT_IT, "It is on.")
    assert asyncio.run(answer(model, ASKED)) == [LIT]
    assert asyncio.run(answer(model, ASKED, *exchange(1, LIT, "Lit."))) == "It is on."
    (spoken,) = model.requests[-1].messages
    assert '"Lit."' in spoken.content
    assert not model.requests[-1].options


def test_a_new_request_may_repeat_an_earlier_call():
    again = (ASKED, *exchange(1, LIT, "Lit."), ChatMessage(role="assistant", content="On."), ASKED)
    assert asyncio.run(answer(Answering(LIGHT_IT), *again)) == [LIT]


@pytest.mark.parametrize("choice", ["[]", LIGHT_IT[:-6]])
def test_no_call_or_half_of_one_ends_in_speech(choice):
    assert asyncio.run(answer(Answering(choice, "Hello."), ASKED)) == "Hello."


def test_a_model_that_may_not_call_is_not_asked_to():
    assert asyncio.run(answer(Answering("Hello."), ASKED, tool_choice="none")) == "Hello."


def test_a_real_models_call_keeps_to_the_tools_schema():
    async def story():
        model = EmbeddedModel(ModelSettings(name="HuggingFaceTB/SmolLM2-135M-Instruct", threads=1))
        model.speak = model.stream
        try:
            return await answer(model, ASKED, tool_choice=LIGHT)
        finally:
            await model.close()

    first, *_ = asyncio.run(story())
    assert first.tool == "light"
    assert json.loads(first.arguments)["room"] in ("kitchen", "attic")
