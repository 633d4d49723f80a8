"""OpenAI's SDK against the gateway. `tests/memory_store` has the finer cases of matching."""

import itertools
import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection

import openai
import pytest

from nca.eval.scripted import ScriptedRefusalError
from support.commands import eventually

WEATHER = {"type": "function", "function": {"name": "weather", "parameters": {"type": "object"}}}
IMAGE = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}


def dialogue(*texts):
    roles = itertools.cycle(["user", "assistant"])
    return [{"role": role, "content": text} for role, text in zip(roles, texts, strict=False)]


@pytest.fixture
def chat(client, user):
    def complete(messages, model="nca", **options):
        return client.chat.completions.create(model=model, messages=messages, user=user, **options)

    return complete


@pytest.fixture
def numbered(model):
    count = itertools.count(1)
    model.reply = lambda _: f"Reply {next(count)}."


def calls_the_weather(body):
    if body["messages"][-1]["role"] == "tool":
        return "It is sleeting."
    call = {"index": 0, "id": "call_1", "type": "function"}
    return [
        {"tool_calls": [call | {"function": {"name": "weather", "arguments": '{"city":'}}]},
        {"tool_calls": [call | {"function": {"name": "weather", "arguments": '"Oslo"}'}}]},
    ]


def test_a_new_chat_knows_what_an_old_one_was_told(client, chat, model):
    assert [one.id for one in client.models.list()] == ["nca", "nca-plain", "nca-private"]
    chat(dialogue("My sister Ana lives in Oslo."))
    reply = chat(dialogue("Where does my sister live?"))
    assert "Ana lives in Oslo" in model.last_prompt
    assert reply.choices[0].message.content == "Noted, thank you."
    assert reply.choices[0].finish_reason == "stop"
    assert reply.usage.total_tokens == reply.usage.prompt_tokens + reply.usage.completion_tokens > 0


def test_a_stream_has_the_role_once_then_usage_then_done(gateway, model, user):
    body = {"model": "nca", "user": user, "messages": dialogue("ok"), "stream": True}
    body["stream_options"] = {"include_usage": True}
    lines = gateway.post("/v1/chat/completions", json=body).text.strip().split("\n\n")
    assert lines.pop() == "data: [DONE]"
    *chunks, last = [json.loads(line.removeprefix("data: ")) for line in lines]
    deltas = [chunk["choices"][0]["delta"] for chunk in chunks]
    assert [delta["role"] for delta in deltas if "role" in delta] == ["assistant"]
    assert "".join(delta.get("content", "") for delta in deltas) == "Noted, thank you."
    assert chunks[-1]["choices"][0]["finish_reason"] == "stop"
    assert last["choices"] == [] and last["usage"]["completion_tokens"] == 3


def test_settings_and_the_system_prompt_reach_the_model_and_not_the_memory(
    chat, model, gateway, user
):
    model.reply = '{"speech": "as written"}'
    options = {"temperature": 0.3, "max_tokens": 50, "stop": ["END"], "seed": 7}
    options["response_format"] = {"type": "json_object"}
    system = {"role": "system", "content": "The user is a pilot."}
    reply = chat([system, *dialogue("Give me JSON.")], n=1, **options)
    assert reply.choices[0].message.content == '{"speech": "as written"}'
    assert options.items() <= model.turns[-1].items()
    assert "The user is a pilot." in model.turns[-1]["messages"][0]["content"]
    assert "pilot" not in gateway.get("/v1/export", params={"user": user}).text


def test_a_fact_that_the_agent_repeats_keeps_its_one_source(chat, model, gateway, user):
    model.reply = "You live in Oslo."
    system, said = {"role": "system", "content": "The user is a pilot."}, ["I live in Oslo."]
    for n in range(50):
        said += [chat([system, *dialogue(*said)]).choices[0].message.content, f"Where, again? {n}"]
    (fact,) = gateway.get("/v1/facts", params={"user": user, "history": True}).json()["facts"]
    (source,) = fact["sources"]
    assert gateway.get(f"/v1/memories/{source}?user={user}").json()["text"] == "I live in Oslo."
    assert gateway.get("/v1/memories", params={"user": user}).json()["total"] == 100


@pytest.mark.parametrize(
    "option",
    [{"n": 2}, {"logprobs": True}, {"modalities": ["audio"]}, {"functions": [{"name": "f"}]}],
)
def test_what_cannot_be_honoured_is_refused_by_name(chat, stored, option):
    with pytest.raises(openai.BadRequestError) as refusal:
        chat(dialogue("hello"), **option)
    assert [refusal.value.param] == list(option)
    assert stored() == []


def test_an_unknown_model_an_empty_message_and_audio_are_refused(chat):
    with pytest.raises(openai.NotFoundError, match="nca-plain"):
        chat(dialogue("hello"), model="gpt-4")
    with pytest.raises(openai.BadRequestError, match="empty"):
        chat(dialogue(None))
    with pytest.raises(openai.BadRequestError, match="input_audio"):
        chat(dialogue([{"type": "input_audio", "input_audio": {"data": "", "format": "wav"}}]))


def test_content_parts_give_their_text_and_a_blind_model_is_spared_the_image(chat, model, stored):
    def blind(body):
        if "image_url" in str(body):
            raise ScriptedRefusalError(400, "images are not supported")
        return "A cat."

    chat(dialogue([{"type": "text", "text": "This is Tofu."}, IMAGE]))
    assert IMAGE in model.turns[-1]["messages"][-1]["content"]
    model.reply = blind
    assert chat(dialogue("Hello", None, [IMAGE])).choices[0].message.content == "A cat."
    assert stored("user") == ["This is Tofu.", "Hello", "[image]"]


def test_a_tool_call_and_its_result_are_one_turn(client, chat, model, user, stored):
    model.reply = calls_the_weather
    asked = dialogue("Weather in Oslo?")
    with client.chat.completions.stream(
        model="nca", user=user, messages=asked, tools=[WEATHER]
    ) as stream:
        chunks = [one.chunk.choices[0] for one in stream if one.type == "chunk"]
        message = stream.get_final_completion().choices[0].message
    pieces = [call for chunk in chunks for call in chunk.delta.tool_calls or ()]
    # The gate must see a call whole. With no gate, its pieces come as the model writes them.
    assert [(piece.index, piece.id) for piece in pieces] == [(0, "call_1")]
    plain = chat(asked, model="nca-plain", tools=[WEATHER], stream=True)
    pieces = [call for chunk in plain for call in chunk.choices[0].delta.tool_calls or ()]
    assert [(piece.index, piece.id) for piece in pieces] == [(0, "call_1"), (0, None)]
    assert chunks[-1].finish_reason == "tool_calls"
    (call,) = message.tool_calls
    assert (call.function.name, call.function.arguments) == ("weather", '{"city":"Oslo"}')

    result = {"role": "tool", "tool_call_id": call.id, "content": "I am sleet, -2 C"}
    answered = [*asked, message.model_dump(), result]
    assert chat(answered, tools=[WEATHER]).choices[0].message.content == "It is sleeting."
    assert model.turns[-1]["messages"][-1] == result
    model.reply = "Welcome."
    orphan = result | {"tool_call_id": "trimmed"}
    chat([orphan, *answered, *dialogue("", "It is sleeting.", "Thanks.")[1:]])
    roles = [one["role"] for one in model.turns[-1]["messages"]]
    assert roles == ["system", "user", "assistant", "tool", "assistant", "user"]
    assert stored() == ["Weather in Oslo?", "It is sleeting.", "Thanks.", "Welcome."]


@pytest.mark.parametrize("headers", [{}, {"X-NCA-Conversation": "trip"}])
def test_regenerate_edit_and_continue_replace_a_turn(chat, model, numbered, stored, headers):
    def send(*texts):
        return chat(dialogue(*texts), extra_headers=headers).choices[0].message.content

    start = ["Hello.", send("Hello.")]
    send(*start, "I fly to Rome.")
    assert send(*start, "I fly to Rome.") == "Reply 3."
    send(*start, "I fly to Rome.", "Reply 3.", "In May.")
    assert stored() == [*start, "I fly to Rome.", "Reply 3.", "In May.", "Reply 4."]
    send(*start, "I fly to Riga.")
    model.reply = " And more."
    assert send(*start, "I fly to Riga.", "Reply 5.") == " And more."
    assert stored() == [*start, "I fly to Riga.", "Reply 5. And more."]


def test_a_retry_by_the_sdk_is_not_a_second_turn(client, model, user, stored):
    failures = [ScriptedRefusalError(500, "hiccup")]

    def fails_once(_):
        if failures:
            raise failures.pop()
        return "Here."

    model.reply = fails_once
    create = client.with_options(max_retries=1).chat.completions.create
    request = {"model": "nca", "user": user, "messages": dialogue("ok")}
    create(**request)
    replayed = create(**request, extra_headers={"x-stainless-retry-count": "1"})
    assert replayed.choices[0].message.content == "Here."
    assert (stored(), len(model.turns)) == (["ok", "Here."], 2)


def test_the_same_request_twice_at_once_is_answered_once(chat, gateway, model, stored):
    def when_both_have_come(_):
        eventually(lambda: "nca_waiting_turns 1.0" in gateway.get("/metrics").text)
        return "Once."

    model.reply = when_both_have_come
    with ThreadPoolExecutor(2) as clients:
        replies = list(clients.map(chat, [dialogue("ok")] * 2))
    assert [reply.choices[0].message.content for reply in replies] == ["Once."] * 2
    assert (stored(), len(model.turns)) == (["ok", "Once."], 1)


def test_the_same_words_at_once_under_other_instructions_each_get_their_own_answer(
    chat, gateway, model
):
    def in_the_language_asked(body):
        if len(model.turns) < 2:
            eventually(lambda: "nca_waiting_turns 1.0" in gateway.get("/metrics").text)
        return "Hej." if "Swedish" in body["messages"][0]["content"] else "Hola."

    model.reply = in_the_language_asked
    asked = [
        [{"role": "system", "content": f"Translate into {language}."}, *dialogue("Hello.")]
        for language in ("Swedish", "Spanish")
    ]
    with ThreadPoolExecutor(2) as clients:
        replies = [reply.choices[0].message.content for reply in clients.map(chat, asked)]
    assert replies == ["Hej.", "Hola."]


def test_the_same_words_with_another_image_replace_nothing(chat, numbered, stored):
    for url in ("data:image/png;base64,AAAA", "data:image/png;base64,BBBB"):
        words = {"type": "text", "text": "Read this receipt."}
        chat(dialogue([words, IMAGE | {"image_url": {"url": url}}]))
    assert stored("assistant") == ["Reply 1.", "Reply 2."]


def test_open_webuis_documents_are_read_beside_memory_and_not_stored(chat, model, stored):
    chat(dialogue("I play the oboe."))
    documents = "### Task:\nRespond to the user query with this.\n<context>Reed sizes</context>\n\n"
    chat(dialogue(f"{documents}What do I play?"))
    prompt = str(model.turns[-1]["messages"])
    assert "Reed sizes" in prompt and "oboe" in prompt
    assert stored("user") == ["I play the oboe.", "What do I play?"]


def test_with_a_named_conversation_the_client_may_send_only_its_newest_message(
    chat, model, numbered, gateway, user
):
    for text in ("First.", "Second."):
        chat(dialogue(text), extra_headers={"X-NCA-Conversation": "caf%C3%A9"})
    assert [m["content"] for m in model.turns[-1]["messages"][1:3]] == ["First.", "Reply 1."]
    turns = gateway.get("/v1/conversations/café/turns", params={"user": user}).json()["turns"]
    assert [turn["turn"] for turn in turns] == [1, 2]


def test_a_resent_history_does_not_bring_back_what_was_forgotten(
    chat, model, gateway, user, stored
):
    model.reply = "I have 4417 as your code."
    said = ["My locker code is 4417", "I have 4417 as your code.", "Say it again."]
    chat(dialogue(*said[:1]))
    chat(dialogue(*said))
    first = gateway.get("/v1/memories", params={"user": user}).json()["memories"][-1]
    gateway.delete(f"/v1/memories/{first['id']}", params={"user": user})
    model.reset()
    chat(dialogue(*said, said[1], "What is my locker code?"))
    assert "4417" not in str(model.turns) + str(stored())
    assert stored("user") == ["Say it again.", "What is my locker code?"]


def test_open_webui_names_its_user_and_its_jobs_are_not_remembered(client, model, user, stored):
    headers = {"X-OpenWebUI-User-Id": user, "X-OpenWebUI-Chat-Id": "c1"}

    def send(text, model="nca", **more):
        create = client.chat.completions.create
        return create(model=model, messages=dialogue(text), extra_headers=headers | more)

    send("I keep bese.")
    send("I keep bees.")
    send("### Task:\nGive this chat a title.")
    send("Suggest tags.", **{"X-OpenWebUI-Task": "tags_generation"})
    assert send("Do I keep bees?", model="nca-plain").usage.total_tokens
    assert model.turns[-1]["messages"] == dialogue("Do I keep bees?")
    assert stored("user") == ["I keep bees."]


@pytest.mark.parametrize("stream", [True, False])
@pytest.mark.parametrize("route", ["turns", "nca", "nca-plain"])
def test_a_client_that_leaves_stops_the_model(gateway, model, user, route, stream):
    speaking, stopped = threading.Event(), threading.Event()

    def endless(_):
        try:
            while True:
                yield "and on "
                speaking.set()
                time.sleep(0.02)
        finally:
            stopped.set()

    model.reply = endless
    path = "/v1/turns" if route == "turns" else "/v1/chat/completions"
    body = {"text": "ok"} if route == "turns" else {"model": route, "messages": dialogue("ok")}
    with closing(HTTPConnection(gateway.base_url.host, gateway.base_url.port)) as connection:
        connection.request("POST", path, json.dumps(body | {"user": user, "stream": stream}))
        assert speaking.wait(60)
    assert stopped.wait(60)
    eventually(lambda: "nca_running_turns 0.0" in gateway.get("/metrics").text)
