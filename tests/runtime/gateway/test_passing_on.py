"""What a client asks of the model reaches it, and what the model wants back comes back."""

from pathlib import Path

import openai
import pytest

from nca.memory_store.storage.keys import Keys
from support.rigs import call, whole

HELLO = [{"role": "user", "content": "Hello."}]
SIGNATURE = {"google": {"thought_signature": "c2ln"}}


def test_a_field_that_nca_does_not_know_is_passed_on(client, model, user):
    unknown = {"prompt_cache_options": {"mode": "explicit"}, "top_k": 5, "service_tier": "flex"}
    client.chat.completions.create(model="nca", user=user, messages=HELLO, extra_body=unknown)
    client.responses.create(model="nca", user=user, input="Again.", extra_body=unknown)
    for body in model.turns[-2:]:
        assert unknown.items() <= body.items() and "user" not in body


@pytest.mark.parametrize("field", [{"user_id": "ana"}, {"models": ["org/dear"]}])
def test_one_that_means_to_pick_the_memory_or_the_model_is_refused(client, model, field):
    with pytest.raises(openai.BadRequestError, match=next(iter(field))):
        client.chat.completions.create(model="nca", messages=HELLO, extra_body=field)
    assert not model.turns


def test_one_memory_serves_whichever_model_is_named(client, model, user):
    client.responses.create(model="nca", user=user, input="My sister Ana lives in Oslo.")
    asked = [{"role": "user", "content": "Where does my sister live?"}]
    reply = client.chat.completions.create(model="nca/org/small:1b", user=user, messages=asked)
    assert (reply.model, model.turns[-1]["model"]) == ("nca/org/small:1b", "org/small:1b")
    assert "Ana lives in Oslo" in whole(model.turns[-1])


def test_only_the_models_that_the_operator_allows_are_listed_and_served(
    gateway, strict_gateway, runtime_variables, model, user
):
    def status(http, name, **options):
        body = {"model": name, "user": user, "messages": HELLO}
        return http.post("/v1/chat/completions", json=body, **options).status_code

    assert strict_gateway.get("/v1/models").json()["data"][-1]["id"] == "nca/org/large"
    assert strict_gateway.get("/v1/models/nca/org/large").status_code == 200
    assert [status(strict_gateway, name) for name in ("nca/org/large", "nca/dear")] == [200, 404]
    keys = Keys(Path(runtime_variables["NCA_DATA_DIR"]))
    key, secret = keys.create(user)
    as_a_user = status(gateway, "nca/dear", headers={"Authorization": f"Bearer {secret}"})
    keys.revoke(key.id)
    assert as_a_user == 404


@pytest.mark.parametrize("route", ["chat", "responses"])
def test_what_a_provider_sends_with_a_call_returns_with_its_result(client, model, user, route):
    (piece,) = call("weather")
    piece["tool_calls"][0]["extra_content"] = SIGNATURE
    model.reply = [{"reasoning_content": "Look it up."}, piece]
    if route == "chat":
        create, tool = client.chat.completions.create, {"function": {"name": "weather"}}
        fields = {"model": "nca", "user": user, "tools": [{"type": "function"} | tool]}
        called = create(messages=HELLO, **fields).choices[0].message
        result = {"role": "tool", "tool_call_id": "c", "content": "sleet"}
        create(messages=[*HELLO, called, result], **fields)
    else:
        fields = {"model": "nca", "user": user, "tools": [{"type": "function", "name": "weather"}]}
        called = client.responses.create(input=HELLO, **fields).output
        result = {"type": "function_call_output", "call_id": "c", "output": "sleet"}
        client.responses.create(input=[*HELLO, *called, result], **fields)
    returned = model.turns[-1]["messages"][-2]
    assert returned["reasoning_content"] == "Look it up."
    assert returned["tool_calls"][0]["extra_content"] == SIGNATURE
