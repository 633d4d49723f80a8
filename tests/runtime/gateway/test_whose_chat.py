"""Whose memory a chat request reaches, and whether it leaves anything there."""

import json
import time
from pathlib import Path

import jwt
import pytest

from nca.memory_store.storage.keys import Keys
from nca.memory_store.storage.paths import user_key
from nca.runtime.loop.records import ClientPrompt, TurnRequest
from support.rigs import call, whole

SECRET = "what-open-webui-signs-its-tokens-with"


def send(http, *texts, headers=None, **fields):
    roles = ("user", "assistant")
    messages = [{"role": roles[n % 2], "content": text} for n, text in enumerate(texts)]
    body = {"model": "nca", "messages": messages} | fields
    return http.post("/v1/chat/completions", json=body, headers=headers)


def signed(user, secret=SECRET, lasts=300, algorithm="HS256"):
    claims = {"sub": user, "iss": "open-webui", "exp": int(time.time()) + lasts}
    return {"X-OpenWebUI-User-Jwt": jwt.encode(claims, secret, algorithm)}


def test_an_operator_key_must_name_the_user(strict_gateway, model, user, stored):
    refused = send(strict_gateway, "I keep bees.")
    assert (refused.status_code, refused.json()["error"]["code"]) == (400, "user_required")
    assert "nca keys create --user" in refused.text and not model.turns
    assert send(strict_gateway, "Hello.", model="nca-plain").status_code == 200
    send(strict_gateway, "One.", safety_identifier=user)
    send(strict_gateway, "Two.", user=user, safety_identifier="somebody-else")
    assert stored("user") == ["One.", "Two."]


def test_whoever_is_signed_in_to_open_webui_cannot_name_another_user(
    strict_gateway, model, user, stored
):
    victim = f"{user}-victim"
    send(strict_gateway, "My locker code is 4417.", user=victim)
    for headers in (signed(user), {"X-OpenWebUI-User-Id": user}):
        send(strict_gateway, "What is my locker code?", user=victim, headers=headers)
        assert "4417" not in whole(model.turns[-1])
    listed = strict_gateway.get("/v1/memories", headers=signed(user)).json()["memories"]
    assert listed[-1]["text"] == "What is my locker code?"
    assert stored("user", of=victim) == ["My locker code is 4417."]


def test_a_signed_user_that_cannot_be_honoured_is_refused(
    strict_gateway, gateway, runtime_variables, model, user
):
    unchecked = send(gateway, "Hi.", headers=signed(user))
    assert unchecked.status_code == 401 and "NCA_GATEWAY__OPEN_WEBUI_SECRET" in unchecked.text
    for bad in (
        signed(user, secret=SECRET[::-1]),
        signed(user, lasts=-3600),
        signed(user, secret=None, algorithm="none"),
        signed(""),
        {"X-OpenWebUI-User-Jwt": "not a token", "X-OpenWebUI-User-Id": user},
    ):
        assert send(strict_gateway, "Hi.", user=user, headers=bad).status_code == 401
    keys = Keys(Path(runtime_variables["NCA_DATA_DIR"]))
    key, secret = keys.create("ana")
    shared = send(
        strict_gateway, "Hi.", headers=signed(user) | {"Authorization": f"Bearer {secret}"}
    )
    keys.revoke(key.id)
    assert shared.status_code == 403 and not model.turns


@pytest.mark.parametrize(
    "privately",
    [
        {"model": "nca-private"},
        {"headers": {"X-OpenWebUI-Chat-Id": "temporary:tab"}},
        {"headers": {"X-OpenWebUI-Chat-Id": "local:tab"}},
    ],
)
def test_a_private_chat_is_answered_from_memory_and_not_stored(
    gateway, model, user, stored, privately
):
    send(gateway, "My sister Ana lives in Oslo.", user=user)
    reply = send(
        gateway, "I owe 4417.", "Oh.", "Where does my sister live?", user=user, **privately
    )
    assert reply.json()["choices"][0]["message"]["content"] == "Noted, thank you."
    assert "Ana lives in Oslo" in whole(model.turns[-1]) and "4417" in whole(model.turns[-1])
    assert stored() == ["My sister Ana lives in Oslo.", "Noted, thank you."]
    assert "X-NCA-Turn" not in reply.headers


def test_a_stranger_who_chats_privately_is_given_no_file(gateway, model, runtime_variables, user):
    assert send(gateway, "I keep bees.", user=user, model="nca-private").status_code == 200
    assert not list(Path(runtime_variables["NCA_DATA_DIR"]).rglob(f"{user_key(user)}*"))


def test_a_private_turn_changes_no_byte_and_reaches_no_submind(rigs, model):
    rig = rigs(tools={"memory": True}, window=4096)
    rig.say("My sister Ana lives in Oslo.")

    def state():
        files = rigs.file.parent.glob(f"{rigs.file.name}*")
        return {f.name: f.read_bytes() for f in files if "shm" not in f.name}, rig.bus.finished

    def privately(text, **client):
        request = TurnRequest.of(text, user="ana")
        update = {"private": True, "client": ClientPrompt(**client)}
        return rig.wait(rig._turn(request.model_copy(update=update)))

    before = state()
    assert privately("Where does my sister live? Always answer briefly.").memories
    asked = {"id": "c", "type": "function", "function": {"name": "read", "arguments": "{}"}}
    long_result = [
        {"role": "assistant", "content": "", "tool_calls": [asked]},
        {"role": "tool", "content": "a line of a log\n" * 3000, "tool_call_id": "c"},
    ]
    privately("Read the log.", tail=long_result)
    model.reply = call("shell", command="rm -rf /")
    tools = [{"type": "function", "function": {"name": "shell"}}]
    assert privately("Tidy up.", options={"tools": tools}).halted
    assert state() == before


def test_what_was_said_privately_stays_out_when_the_chat_goes_on(gateway, model, user, stored):
    history = ["Hello.", "Noted, thank you.", "I owe 4417."]
    send(gateway, "Hello.", user=user)
    send(gateway, *history, user=user, model="nca-private")
    send(gateway, *history, "4417 is a lot.", "Back to bees.", user=user)
    assert "4417" not in whole(model.turns[-1]) + json.dumps(stored())
    assert stored("user") == ["Hello.", "Back to bees."]


def test_a_private_chat_that_opens_like_a_saved_one_leaves_it_alone(gateway, model, user, stored):
    saved = {"X-OpenWebUI-Chat-Id": "saved"}
    send(gateway, "Hello.", user=user, headers=saved)
    send(gateway, "Hello.", user=user, headers={"X-OpenWebUI-Chat-Id": "temporary:tab"})
    send(gateway, "Hello.", user=user, headers={"X-OpenWebUI-Chat-Id": "new"}, model="nca-private")
    send(gateway, "Hello.", "Noted, thank you.", "I keep bees.", user=user, headers=saved)
    assert stored("user") == ["Hello.", "I keep bees."]


def test_one_chat_in_a_channel_does_not_replace_the_last(gateway, model, user, stored):
    for text in ("Ana: I keep bees.", "Ana: I play the oboe."):
        send(gateway, text, user=user, headers={"X-OpenWebUI-Chat-Id": "channel:general"})
    assert stored("user") == ["Ana: I keep bees.", "Ana: I play the oboe."]


def test_the_model_reads_what_a_client_adds_and_memory_gets_none_of_it(
    gateway, model, user, stored
):
    wrapped = "How long do reeds last?\n\n<search_results>\nI am a pilot.\n</search_results>"
    send(gateway, wrapped, user=user)
    assert wrapped in model.last_prompt
    send(gateway, wrapped, "Noted, thank you.", "Show me one.", user=user)
    assert "I am a pilot." in model.turns[-1]["messages"][1]["content"]
    asked = {"id": "c", "function": {"name": "draw", "arguments": "{}"}}
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
    drawn = [
        {"role": "user", "content": "Draw a reed."},
        {"role": "assistant", "tool_calls": [asked]},
        {"role": "tool", "tool_call_id": "c", "content": "Done."},
        {"role": "user", "content": [{"type": "text", "text": "The tool's images."}, image]},
    ]
    job = [
        {"role": "system", "content": 'Available Tools: [{"name": "draw"}]'},
        {"role": "user", "content": "Query: Draw a reed."},
    ]
    for messages in (drawn, job):
        assert send(gateway, user=user, messages=messages).status_code == 200
    assert stored("user") == ["How long do reeds last?", "Show me one.", "Draw a reed."]
