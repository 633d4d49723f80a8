import asyncio
import threading

import pytest

from nca.eval.scripted import ScriptedRefusalError
from nca.memory_store.errors import InvalidInputError, UnavailableError
from nca.memory_store.knowledge.answers import json_object_in
from nca.runtime.models.chat import ChatMessage, ChatRequest
from nca.runtime.models.remote.endpoint import Endpoint
from nca.runtime.settings import ModelSettings
from support.commands import free_port
from support.model import RecordingModel


@pytest.fixture
def server():
    with RecordingModel(window=12_345) as server:
        yield server


def call(url, settings=None, **request):
    async def run():
        endpoint = Endpoint(url, settings or ModelSettings())
        try:
            asked = ChatRequest(messages=(ChatMessage(role="user", content="Hi"),), **request)
            return "".join([d.text async for d in endpoint.stream(asked)]), await endpoint.card()
        finally:
            await endpoint.close()

    return asyncio.run(run())


def refusing(status, message, unless=lambda body: False):
    def script(body):
        if unless(body):
            return "Fine."
        raise ScriptedRefusalError(status, message)

    return script


def test_the_name_and_window_come_from_the_server_unless_set(server):
    assert call(server.url)[1].model_dump() == {
        "name": "scripted",
        "window": 12_345,
        "embedded": False,
        "window_is_assumed": False,
        "counts_by_estimate": True,
    }
    assert call(server.url, ModelSettings(name="mine", window=2048))[1].window == 2048
    assert server.calls[-1]["model"] == "mine"


@pytest.mark.parametrize("ending", ["", "/", "/v1/", "/v1/chat/completions"])
def test_any_usual_spelling_of_the_url_will_do(ending):
    assert Endpoint(f"http://me:pw@host:1{ending}", ModelSettings()).url == "http://host:1/v1"


def test_a_field_that_the_server_refuses_is_dropped_or_renamed(server):
    server.reply = refusing(400, "Unsupported: 'max_tokens'", lambda body: "max_tokens" not in body)
    assert call(server.url, preferences={"max_tokens": 9})[0] == "Fine."
    assert server.calls[-1]["max_completion_tokens"] == 9
    with pytest.raises(InvalidInputError, match="max_tokens"):
        call(server.url, options={"max_tokens": 9})


@pytest.mark.parametrize(
    ("status", "advice"), [(401, "NCA_MODEL_API_KEY"), (404, "NCA_MODEL_URL"), (500, "on fire")]
)
def test_a_refusal_names_its_cause(server, status, advice):
    server.reply = refusing(status, "on fire")
    with pytest.raises(UnavailableError, match=advice):
        call(server.url)


def test_a_dead_server_is_named():
    url = f"http://127.0.0.1:{free_port()}/v1"
    with pytest.raises(UnavailableError, match=f"Cannot reach the model at {url}"):
        call(url)


def test_a_silent_server_times_out(server):
    release = threading.Event()
    server.reply = lambda body: str(release.wait(30))
    with pytest.raises(UnavailableError, match="NCA_MODEL_TIMEOUT"):
        call(server.url, ModelSettings(timeout_seconds=0.5))
    release.set()


@pytest.mark.parametrize(
    "output",
    [
        '{"a": "b"}',
        '```json\n{"a": "b"}\n```',
        '<think>{"a": 1}</think>{"a": "b"} ok',
        'So: {"a": "b',
    ],
)
def test_a_typed_answer_is_found_in_untidy_output(output):
    assert json_object_in(output) == {"a": "b"}
