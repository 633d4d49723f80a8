"""The gate, feedback and check-ins, as HTTP clients meet them."""

import json

from support.rigs import call, results

SHELL = {"type": "function", "function": {"name": "shell", "parameters": {"type": "object"}}}


def test_a_clients_destructive_call_is_held_until_the_user_confirms(client, model, user):
    def chat(messages):
        return client.chat.completions.create(
            model="nca", user=user, messages=messages, tools=[SHELL]
        ).choices[0]

    model.reply = lambda body: (
        "Cleaned." if results(body) else call("shell", command="rm -rf build")
    )
    messages = [{"role": "user", "content": "Clean the build."}]
    held = chat(messages)
    assert (held.finish_reason, held.message.tool_calls) == ("stop", None)
    assert "rm -rf build" in held.message.content

    messages += [held.message, {"role": "user", "content": "Confirm."}]
    released = chat(messages)
    (handed,) = released.message.tool_calls
    assert json.loads(handed.function.arguments) == {"command": "rm -rf build"}
    assert len(model.turns) == 1

    messages += [
        released.message,
        {"role": "tool", "tool_call_id": handed.id, "content": "confirm"},
    ]
    model.reply = call("shell", command="rm -rf /")
    assert chat(messages).message.tool_calls is None
    regenerated, for_nobody = messages[:-2], [{"role": "system", "content": "Clean up."}]
    assert [chat(m).message.tool_calls for m in (regenerated, for_nobody)] == [None, None]


def test_a_forgotten_result_stays_out_of_a_resent_history(client, gateway, model, user):
    said = {"text": "The safe opens with 8812.", "role": "tool", "conversation": "c"}
    stored = gateway.post("/v1/memories", json={"user": user, "messages": [said]}).json()
    gateway.delete(f"/v1/memories/{stored['ids'][0]}", params={"user": user})
    (calling,) = call("shell", command="cat safe")
    messages = [
        {"role": "user", "content": "Look in the file."},
        {"role": "assistant", **calling},
        {"role": "tool", "tool_call_id": "c", "content": said["text"]},
        {"role": "user", "content": "Go on."},
    ]
    client.chat.completions.create(model="nca", user=user, messages=messages)
    assert results(model.turns[-1]) == ["[forgotten]"]


def test_feedback_lowers_the_confidence_of_later_turns(gateway, model, user):
    def ask():
        return gateway.post("/v1/turns", json={"user": user, "text": "What is 6 * 7?"}).json()

    first = ask()
    verdict = {"user": user, "turn": first["id"], "good": False}
    heard = gateway.post("/v1/feedback", json=verdict).json()
    assert (heard["domain"], heard["prediction_error"]) == ("numbers", -first["confidence"])
    assert ask()["confidence"] == heard["confidence"] < first["confidence"]
    assert gateway.post("/v1/feedback", json=verdict | {"user": "another"}).status_code == 404


def test_a_client_fetches_a_check_in_after_a_silence(gateway, user):
    assert gateway.get("/v1/check-in", params={"user": user}).json() == {"check_in": None}
    said = {"text": "I adopted a greyhound called Pim.", "at": "2025-01-05T10:00:00"}
    gateway.post("/v1/memories", json={"user": user, "messages": [said]})
    assert "Pim" in gateway.get("/v1/check-in", params={"user": user}).json()["check_in"]["text"]


def test_a_malformed_tool_is_refused(gateway):
    tool = {"type": "function", "function": {"name": "x", "parameters": "text"}}
    body = {"model": "nca", "messages": [{"role": "user", "content": "Hi"}], "tools": [tool]}
    assert gateway.post("/v1/chat/completions", json=body).json()["error"]["param"] == "tools"
