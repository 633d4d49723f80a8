"""NCA against stand-ins that keep to what each provider documents."""

import asyncio
import itertools
import json
import threading
import time
from contextlib import ExitStack
from email.utils import formatdate
from functools import partial
from typing import Literal

import pytest
from pydantic import BaseModel, Field

from nca.memory_store.errors import InvalidInputError, TooLargeError, UnavailableError
from nca.memory_store.knowledge.answers import CutShortError, UnreadableAnswerError
from nca.runtime.configuration import load_settings
from nca.runtime.executive.tools.calls import StreamedCalls
from nca.runtime.loop.records import ClientPrompt, TurnRequest
from nca.runtime.models.chat import ChatMessage, ChatRequest, whole_answer
from nca.runtime.models.remote import connection, discovery
from nca.runtime.models.remote.endpoint import Endpoint
from nca.runtime.models.structured import Asker
from nca.runtime.settings import ModelSettings
from support import providers
from support.providers import KEY, HttpError, Provider, said
from support.rigs import Rigs

EVERY = {
    "gpt-4.1": (providers.OpenAi, 1_000_000),
    "gpt-5": (providers.OpenAi, 400_000),
    "gpt-5.6-sol": (providers.OpenAi, 1_050_000),
    "claude-sonnet-4-5": (providers.Anthropic, 200_000),
    "gemini-3.1-pro-preview": (providers.Gemini, 1_000_000),
    "deepseek-v4-pro": (providers.DeepSeek, 1_000_000),
    "magistral-medium-latest": (providers.Mistral, 131_072),
    "anthropic/claude-sonnet-4.5": (providers.OpenRouter, 1_000_000),
    "Qwen/Qwen3-14B": (providers.Vllm, 4096),
    "qwen3:14b": (providers.Ollama, 4096),
    "gemma-3-12b": (providers.LmStudio, 16_384),
}
TOOLS = {"tools": [{"type": "function", "function": {"name": "look"}}]}
HELLO = ChatMessage(role="user", content="Hi")


class Note(BaseModel):
    kind: Literal["plan", "wish"]
    text: str = Field(max_length=10)
    until: str | None


class Notes(BaseModel):
    first: Note
    others: list[Note] = Field(default=[], max_length=2)


class Client:
    """One endpoint, called as blocking code."""

    def __init__(self, server, runner, **settings):
        self.server, self.run = server, runner.run
        chosen = {"name": server.model, "api_key": KEY} | settings
        self.endpoint = Endpoint(server.url, ModelSettings(**chosen))

    def stream(self, *messages, **request):
        async def read():
            asked = ChatRequest(messages=messages or (HELLO,), **request)
            return [delta async for delta in self.endpoint.stream(asked)]

        return self.run(read())

    def say(self, *messages, **request):
        return "".join(delta.text for delta in self.stream(*messages, **request))

    def ask(self, *tokens):
        return self.run(Asker(partial(whole_answer, self.endpoint))("doctor", Notes, *tokens))

    def window(self, name=None):
        return self.run(self.endpoint.card(name)).window

    def call_a_tool(self):
        streamed = StreamedCalls()
        for delta in self.stream(options=TOOLS):
            streamed.hear(delta)
        calls, fields = tuple(streamed.whole), streamed.provider_fields
        return (
            ChatMessage(role="assistant", content="", tool_calls=calls, provider_fields=fields),
            ChatMessage(role="tool", content="Found.", tool_call_id=calls[0]["id"]),
        )


@pytest.fixture
def connect(monkeypatch):
    monkeypatch.setattr(connection, "FIRST_PAUSE_SECONDS", 0.001)
    with ExitStack() as stack:
        runner = stack.enter_context(asyncio.Runner())

        def connect(name="unheard-of", **settings):
            server = stack.enter_context(EVERY.get(name, [Provider])[0](name))
            client = Client(server, runner, **settings)
            stack.callback(lambda: runner.run(client.endpoint.close()))
            return client

        yield connect


def finished(text, reason="stop"):
    return lambda body: [{"choices": [{"delta": {"content": text}, "finish_reason": reason}]}]


@pytest.mark.parametrize("name", EVERY)
def test_a_url_a_name_and_a_key_are_enough(connect, name):
    client = connect(name)
    assert client.window() == pytest.approx(EVERY[name][1], rel=0.05)
    assert client.say().removeprefix("<think>Hm.</think>") == "Hello."
    assert client.say(HELLO, *client.call_a_tool(), options=TOOLS).endswith("Hello.")


@pytest.mark.parametrize("tokens", [400, 4000])
@pytest.mark.parametrize("name", EVERY)
def test_background_work_is_done_however_long_the_model_thinks(connect, name, tokens):
    client = connect(name)
    assert client.ask(tokens).first == Note(kind="plan", text="", until=None)
    client.ask(tokens)
    before = len(client.server.calls)
    client.ask(tokens)
    # What was learned is not learned again. Only vLLM's window is too small for the limit.
    is_tight = name == "Qwen/Qwen3-14B"
    assert len(client.server.calls) - before == (2 if is_tight else 1)


@pytest.mark.parametrize("name", ["qwen3:14b", "gpt-5.6-sol", "Qwen/Qwen3-14B"])
def test_thinking_is_turned_off_for_background_work_and_left_on_for_replies(connect, name):
    client = connect(name)
    client.ask()
    assert not client.server.thinks(client.server.calls[-1])
    client.say()
    assert client.server.thinks(client.server.calls[-1])


def test_a_model_that_only_thinks_has_not_answered_badly(connect):
    client = connect()
    client.server.script = finished("<think>Well, let me see", "length")
    with pytest.raises(UnavailableError, match="thinking") as raised:
        client.ask()
    assert not isinstance(raised.value, UnreadableAnswerError)


@pytest.mark.parametrize(
    ("output", "error"),
    [
        ('{"first": {"kind": "plan", "text": "a", "until": null}, "others": [', CutShortError),
        ('<think>{}</think>```json\n{"first": {"kind": "pl', CutShortError),
        ('{"first": 3}', UnreadableAnswerError),
        ("{first: oops", UnreadableAnswerError),
        ("I would rather not.", UnreadableAnswerError),
    ],
)
def test_an_answer_cut_short_is_told_from_a_bad_one(connect, output, error):
    client = connect()
    client.server.script = finished(output)
    with pytest.raises(UnavailableError) as raised:
        client.ask()
    assert raised.type is error


@pytest.mark.parametrize("output", ["Nothing to note.", '{"type": "object"}'])
def test_defaults_do_not_make_a_bad_answer_good(connect, output):
    class Found(BaseModel):
        notes: list[Note] = []

    client = connect()
    ask = Asker(partial(whole_answer, client.endpoint))
    client.server.script = finished(output)
    with pytest.raises(UnreadableAnswerError):
        client.run(ask("doctor", Found))
    client.server.script = finished("{}")
    assert client.run(ask("doctor", Found)) == Found()


def test_an_answer_is_brought_within_the_bounds_that_the_server_was_not_sent(connect):
    client, note = connect(), {"kind": "Wish", "text": "x" * 30, "until": "May", "why": ""}
    client.server.script = finished(json.dumps({"first": note, "others": [note] * 3}) + " Done.")
    kept = Note(kind="wish", text="x" * 10, until="May")
    assert client.ask() == Notes(first=kept, others=[kept, kept])


def test_a_schema_keeps_to_what_all_accept(connect):
    client = connect("anthropic/claude-sonnet-4.5")
    client.ask()
    assert all(providers.schema_of(body) for body in client.server.calls)


def test_one_refused_schema_does_not_cost_the_others_theirs(connect):
    client = connect()
    client.server.failures = [HttpError(400, "Invalid schema for response_format")]
    client.ask()
    assert client.server.calls[-1]["response_format"] == {"type": "json_object"}
    client.run(Asker(partial(whole_answer, client.endpoint))("search_phrases", Note, query=""))
    assert providers.schema_of(client.server.calls[-1])


def test_tools_are_offered_without_reasoning_where_the_two_do_not_mix(connect):
    client = connect("gpt-5.6-sol")
    client.call_a_tool()
    assert client.server.calls[-1]["reasoning_effort"] == "none"
    with pytest.raises(InvalidInputError, match="Function tools"):
        client.say(options=TOOLS | {"reasoning_effort": "high"})


def test_a_clients_own_fields_and_model_are_passed_on(connect):
    client = connect("gpt-5")
    client.say(options={"prompt_cache_options": {"ttl": "30m"}, "max_tokens": 2000})
    assert client.server.calls[-1]["prompt_cache_options"] == {"ttl": "30m"}
    assert client.server.calls[-1]["max_completion_tokens"] == 2000
    client.server.model = "gpt-4.1"
    assert client.say(model="gpt-4.1") == "Hello."
    assert client.window("gpt-4.1") > client.window()


def test_an_operator_adds_fields_and_headers(connect, monkeypatch):
    monkeypatch.setenv("NCA_REASONER__EXTRA_BODY", '{"top_k": 5, "temperature": 0.5}')
    monkeypatch.setenv("NCA_REASONER__EXTRA_HEADERS", '{"X-Title": "private"}')
    settings = load_settings().reasoner
    assert "private" not in repr(settings)
    client = connect(extra_body=settings.extra_body, extra_headers=settings.extra_headers)
    client.say(preferences={"temperature": 0}, options={"top_k": 9})
    assert (client.server.calls[0]["temperature"], client.server.calls[0]["top_k"]) == (0.5, 9)
    assert client.server.headers[0]["X-Title"] == "private"


WANTED_BACK = {
    "gemini-3.1-pro-preview": lambda sent: (
        sent["tool_calls"][0]["extra_content"] == providers.Gemini.signed
    ),
    "deepseek-v4-pro": lambda sent: sent["reasoning_content"] == "I should look.",
    "anthropic/claude-sonnet-4.5": lambda sent: (
        sent["reasoning_details"] == [providers.OpenRouter.block]
    ),
}


@pytest.mark.parametrize("name", WANTED_BACK)
def test_what_a_provider_wants_back_survives_our_tools_and_a_clients(tmp_path, name):
    with EVERY[name][0](name) as server, Rigs(tmp_path, server) as rigs:
        server.check_key = lambda headers: None
        rig = rigs(tools={"memory": True})
        assert rig.say("Please look up what I said about the van.").speech == "Hello."
        assert WANTED_BACK[name](*providers.calling(server.calls[-1]))

        async def clients_turn():
            asked = TurnRequest.of("Look it up.", user="ana", conversation="other")
            asked = asked.model_copy(update={"client": ClientPrompt(options=TOOLS)})
            return [event async for event in rig.loop.take_turn(asked)]

        (delta,) = [event for event in rig.wait(clients_turn())[:-1] if event.tool_calls]
        assert WANTED_BACK[name](delta.provider_fields | {"tool_calls": delta.tool_calls})


@pytest.mark.parametrize("name", ["gemini-3.1-pro-preview", "deepseek-v4-pro"])
def test_a_client_that_drops_those_fields_is_still_answered(connect, name):
    client = connect(name)
    asking, result = client.call_a_tool()
    bare = {field: asking.tool_calls[0][field] for field in ("id", "type", "function")}
    asking = ChatMessage(role="assistant", content="", tool_calls=(bare,))
    assert client.say(HELLO, asking, result, options=TOOLS) == "Hello."


def test_another_providers_fields_are_left_out_where_they_are_refused(connect):
    history = connect("deepseek-v4-pro").call_a_tool()
    assert connect("magistral-medium-latest").say(HELLO, *history, options=TOOLS) == "Hello."


def test_an_error_in_a_list_is_read(connect):
    client = connect("gemini-3.1-pro-preview")
    client.server.failures = [HttpError(400, "User location is not supported.")]
    with pytest.raises(UnavailableError, match=r"400: User location is not supported\.$"):
        client.say()


def test_thinking_in_parts_is_kept_apart_from_speech(connect):
    deltas = connect("magistral-medium-latest").stream()
    assert [(d.reasoning, d.text) for d in deltas[:2]] == [("Hm.", ""), ("", "Hello.")]


def test_a_window_that_nobody_knows_is_assumed_and_an_overflow_names_the_setting(connect):
    client = connect()
    assert client.window() == 8192
    assert discovery.assumed_window("https://api.openai.com/v1") == 128_000
    client.server.failures = [HttpError(400, "This model's maximum context length is 2048 tokens")]
    with pytest.raises(TooLargeError, match="NCA_MODEL_WINDOW"):
        client.say()


def test_ollama_is_never_sent_a_prompt_that_it_would_cut(connect):
    client = connect("qwen3:14b", window=32_768)
    long = ChatMessage(role="user", content="a " * 9000)
    # Another program has it loaded with a window that our calls would not get.
    client.server.loaded = 65_536
    assert client.window() == 4096
    with pytest.raises(TooLargeError, match="OLLAMA_CONTEXT_LENGTH"):
        client.say(long)
    assert client.server.calls == []
    client.server.window, client.server.loaded = 16_384, None
    assert client.say(long) == "Hello."


def test_ollamas_window_is_learned_though_it_unloads_each_model_at_once(connect):
    client = connect("qwen3:14b")
    client.server.keeps_models = False
    assert client.window() == 4096
    client.server.loaded = None
    assert (client.say(), client.window()) == ("Hello.", 4096)


def test_a_slow_load_outlasts_the_timeout_and_a_caller_who_gives_up(connect):
    client = connect("qwen3:14b", timeout_seconds=1)
    server = client.server
    server.may_finish.clear()

    async def give_up():
        waiting = asyncio.create_task(client.endpoint.card())
        await asyncio.to_thread(server.is_loading.wait)
        waiting.cancel()
        await asyncio.sleep(1.2)
        server.may_finish.set()
        while not server.loaded:
            await asyncio.sleep(0.01)

    client.run(asyncio.wait_for(give_up(), 30))
    assert client.say() == "Hello."


def test_a_server_that_is_loading_is_waited_for(connect):
    client = connect(retries=0)
    client.server.failures = [HttpError(503, "Loading model")] * 6
    assert client.say() == "Hello."


@pytest.mark.parametrize(
    "endless", [": keep-alive", said(reasoning_content="Hm."), said(content="<think>Hm.")]
)
def test_a_reply_that_never_begins_is_ended(connect, endless):
    client = connect(thinking_seconds=0.1, timeout_seconds=1)
    client.server.script = lambda body: (time.sleep(0.02) or endless for _ in itertools.count())
    with pytest.raises(UnavailableError, match="thinking_seconds"):
        client.say()


def test_a_server_that_falls_silent_is_not_said_to_be_alive(connect):
    client, ended = connect(thinking_seconds=0.1, timeout_seconds=0.2), threading.Event()
    client.server.script = lambda body: (ended.wait(60) and ": bye" for _ in range(1))
    with pytest.raises(UnavailableError, match="NCA_MODEL_TIMEOUT"):
        client.say()
    ended.set()


def test_any_event_that_the_standard_allows_is_read(connect):
    client = connect()
    client.server.script = lambda body: [
        'id: 1\r\ndata: {"choices":\r\ndata: [{"delta": {"content": "one\u2028"}}]}',
        "event: ping",
        said(content="two \ud83d"),
    ]
    assert client.say() == "one\u2028two \ufffd"


def test_a_schema_with_a_huge_integer_is_passed_on_exactly(connect):
    client = connect()
    tool = {"type": "function", "function": {"name": "look", "parameters": {"maximum": 2**70 + 1}}}
    client.stream(options={"tools": [tool]})
    assert client.server.calls[-1]["tools"] == [tool]


@pytest.mark.parametrize("status", [429, 500, 502, 503, 529])
def test_a_busy_server_is_tried_again_but_not_for_ever(connect, status):
    client = connect()
    client.server.failures = [HttpError(status, "Overloaded")] * 3
    assert client.say() == "Hello."
    client.server.failures = [HttpError(status, "Overloaded")] * 4
    with pytest.raises(UnavailableError, match="Overloaded"):
        client.say()


def test_retry_after_is_honoured_unless_it_is_longer_than_the_timeout(connect, monkeypatch):
    client, pauses, sleep = connect(), [], asyncio.sleep
    client.window()
    monkeypatch.setattr(asyncio, "sleep", lambda s: pauses.append(s) or sleep(0))
    waits = ["7", formatdate(time.time() + 50, usegmt=True), "3600"]
    client.server.failures = [HttpError(429, "Slow down", {"Retry-After": w}) for w in waits]
    with pytest.raises(UnavailableError, match="3,600 s"):
        client.say()
    seconds, until_the_date = filter(None, pauses)
    assert seconds == 7 < until_the_date <= 50


def test_an_error_inside_a_stream_is_retried_only_before_speech(connect):
    client, failure = connect(), {"error": {"code": 502, "message": "Provider disconnected"}}
    replies = [[said(reasoning="Hm."), failure], [said(content="Hello"), failure]]
    client.server.script = lambda body: replies.pop(0)
    with pytest.raises(UnavailableError, match="Provider disconnected"):
        client.say()
    assert len(client.server.calls) == 2
