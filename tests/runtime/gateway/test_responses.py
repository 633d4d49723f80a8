"""OpenAI's SDK against `POST /v1/responses`."""

import openai
import pytest
from openai.types.responses import Response, ResponseStreamEvent
from pydantic import BaseModel, TypeAdapter

from support.rigs import call, whole

WEATHER = {"type": "function", "name": "weather", "parameters": {"type": "object"}, "strict": False}


@pytest.fixture
def respond(client, user):
    def create(input, after=None, **fields):
        fields = {"model": "nca", "user": user, "previous_response_id": after} | fields
        return client.responses.create(input=input, **fields)

    return create


@pytest.fixture
def elsewhere(strict_gateway, user):
    """Another gateway on the same memory, which has kept nothing, as after a restart."""

    def create(input, after):
        body = {"model": "nca", "user": user, "input": input, "previous_response_id": after}
        return strict_gateway.post("/v1/responses", json=body)

    return create


def roles(body):
    return [message["role"] for message in body["messages"]]


def checks_the_weather(body):
    return "Sleet." if roles(body)[-1] == "tool" else call("weather", city="Oslo")


def test_a_response_is_a_turn_with_memory(respond, model, stored):
    respond("My sister Ana lives in Oslo.", store=False)
    asked = [{"role": "user", "content": [{"type": "input_text", "text": "Where is my sister?"}]}]
    response = respond(asked, instructions="The user is a pilot.", max_output_tokens=50)
    Response.model_validate(response.model_dump())
    assert (response.status, response.output_text) == ("completed", "Noted, thank you.")
    assert response.usage.total_tokens > response.usage.output_tokens > 0
    assert "Ana lives in Oslo" in whole(model.turns[-1]) and "pilot" in whole(model.turns[-1])
    assert model.turns[-1]["max_tokens"] == 50
    assert stored("user") == ["My sister Ana lives in Oslo.", "Where is my sister?"]


def test_a_stream_is_numbered_events_of_openais_shapes(respond, client, model, user):
    model.reply = ["Let me ", "look.", *call("weather", city="Oslo")]
    events = list(respond("Weather?", tools=[WEATHER], stream=True))
    for event in events:
        TypeAdapter(ResponseStreamEvent).validate_python(event.to_dict())
    assert [event.sequence_number for event in events] == list(range(len(events)))
    assert (events[0].type, events[-1].type) == ("response.created", "response.completed")
    assert "".join(e.delta for e in events if e.type.endswith("text.delta")) == "Let me look."
    with client.responses.stream(model="nca", user=user, input="And?", tools=[WEATHER]) as stream:
        said, called = stream.get_final_response().output
    assert (said.content[0].text, called.arguments) == ("Let me look.", '{"city": "Oslo"}')


def test_a_stream_that_breaks_ends_as_failed(respond, model):
    def breaks(_):
        yield "Half of a long first sentence. And of "
        raise ConnectionError

    model.reply, kinds = breaks, []
    with pytest.raises(openai.APIError):
        for event in respond("Go on.", stream=True, model="nca-plain"):
            kinds.append(event.type)
    assert kinds[-1] == "response.failed"


def test_a_previous_response_brings_its_history_and_not_its_instructions(respond, model, stored):
    opening = [
        {"role": "developer", "content": "Speak Dutch."},
        {"role": "user", "content": "One."},
    ]
    first = respond(opening, instructions="Be curt.")
    respond("Two.", first.id)
    assert roles(model.turns[-1]) == ["system", "user", "assistant", "user"]
    assert "Dutch" in whole(model.turns[-1]) and "curt" not in whole(model.turns[-1])
    assert stored("user") == ["One.", "Two."]


@pytest.mark.parametrize("resends", [True, False])
def test_a_call_and_its_output_are_one_turn(respond, model, stored, resends):
    model.reply = checks_the_weather
    first = respond("Weather in Oslo?", tools=[WEATHER], tool_choice=WEATHER)
    assert model.turns[-1]["tool_choice"]["function"]["name"] == "weather"
    (called,) = first.output
    output = {"type": "function_call_output", "call_id": called.call_id, "output": "I am sleet"}
    history = [{"role": "user", "content": "Weather in Oslo?"}, called] if resends else []
    second = respond([*history, output], None if resends else first.id, tools=[WEATHER])
    assert second.output_text == "Sleet."
    assert roles(model.turns[-1]) == ["system", "user", "assistant", "tool"]
    assert stored() == ["Weather in Oslo?", "Sleet."]


def test_after_a_restart_the_words_come_from_the_log(respond, elsewhere, model, stored):
    second = respond("Two.", respond("One.").id)
    assert elsewhere("Three.", second.id).status_code == 200
    assert [m["content"] for m in model.turns[-1]["messages"][1:-1:2]] == ["One.", "Two."]
    assert stored("user") == ["One.", "Two.", "Three."]
    output = {"type": "function_call_output", "call_id": "c", "output": "sleet"}
    assert "send the `function_call`" in elsewhere([output], second.id).text


def test_a_response_is_its_own_users_and_goes_when_forgotten(respond, gateway, model, user):
    model.reply = "I have 4417."
    first = respond("My locker code is 4417.")
    with pytest.raises(openai.BadRequestError, match="has no response"):
        respond("Say it.", first.id, user=f"{user}-other")
    model.reply = "Noted."
    said = gateway.get("/v1/memories", params={"user": user}).json()["memories"][-1]
    gateway.delete(f"/v1/memories/{said['id']}", params={"user": user})
    second = respond("Say it.", first.id)
    assert "4417" not in whole(model.turns[-1])
    gateway.delete(f"/v1/users/{user}")
    with pytest.raises(openai.BadRequestError, match="has no response"):
        respond("Again.", second.id)


def test_a_private_chain_goes_on_and_stores_nothing(respond, model, stored):
    respond("And?", respond("I owe 4417.", model="nca-private").id, model="nca-private")
    assert "4417" in whole(model.turns[-1]) and stored() == []


def test_an_answer_is_held_to_the_clients_schema(client, model, user):
    class Place(BaseModel):
        city: str

    model.reply = '{"city": "Riga"}'
    parsed = client.responses.parse(model="nca", user=user, input="A city?", text_format=Place)
    assert parsed.output_parsed == Place(city="Riga")
    assert model.turns[-1]["response_format"]["json_schema"]["name"] == "Place"


@pytest.mark.parametrize(
    ("fields", "param"),
    [
        ({"tools": [{"type": "web_search"}]}, "tools"),
        ({"background": True}, "background"),
        ({"temperature": 9}, "temperature"),
        ({"input": []}, "input"),
        ({"input": [{"type": "item_reference", "id": "msg_1"}]}, "input.0"),
        ({"input": [{"type": "function_call", "name": "f"}]}, "input.0"),
        ({"input": [{"role": "user", "content": 7}]}, "input.0"),
        ({"previous_response_id": "resp_none_such"}, "previous_response_id"),
    ],
)
def test_what_cannot_be_honoured_is_refused_by_name(respond, stored, fields, param):
    with pytest.raises(openai.BadRequestError) as refusal:
        respond(**{"input": "Hello."} | fields)
    assert (refusal.value.param, stored()) == (param, [])
