"""Agent frameworks against the gateway, with their defaults. The model is scripted.

The quick suite does not collect this file. The clients run in a Python of their own:

    uv venv /tmp/clients
    uv pip install -p /tmp/clients openai-agents pydantic-ai-slim langchain langchain-openai llm
    CLIENTS_PYTHON=/tmp/clients/bin/python uv run pytest -n 0 tests/real/check_clients.py
"""

import os
import subprocess

import pytest

from nca.eval.scripted import schema_name
from support.gateway import served
from support.rigs import call, results

SAID = ["I keep bees.", "What is the weather in Oslo?", "Name a city."]
PRELUDE = f'''
from pydantic import BaseModel

FIRST, SECOND, THIRD = {SAID}

class Place(BaseModel):
    city: str

def weather(city: str) -> str:
    """The weather in a city."""
    return "sleet"
'''
# Each says the first whole, streams the second with a tool, and has the third answered as a Place.
CLIENTS = {
    "agents": """
import asyncio
from agents import Agent, Runner, function_tool

async def main():
    agent = Agent(name="A", instructions="Be kind.", model="nca", tools=[function_tool(weather)])
    first = await Runner.run(agent, FIRST)
    print(first.final_output)
    second = Runner.run_streamed(agent, SECOND, previous_response_id=first.last_response_id)
    async for event in second.stream_events():
        pass
    print(second.final_output)
    history = [*first.to_input_list(), *second.to_input_list(), {"role": "user", "content": THIRD}]
    print((await Runner.run(agent.clone(output_type=Place), history)).final_output.city)

asyncio.run(main())
""",
    "pydantic-ai": """
from pydantic_ai import Agent

agent = Agent("openai:nca", instructions="Be kind.", tools=[weather])
first = agent.run_sync(FIRST)
print(first.output)
second = agent.run_stream_sync(SECOND, message_history=first.all_messages())
print(second.get_output())
print(agent.run_sync(THIRD, message_history=second.all_messages(), output_type=Place).output.city)
""",
    "langchain": """
from langchain.agents import create_agent
from langchain_openai import ChatOpenAI

model = ChatOpenAI(model="nca", **OPTIONS)
agent = create_agent(model, [weather], system_prompt="Be kind.")
messages = agent.invoke({"messages": [("user", FIRST)]})["messages"]
print(messages[-1].text)
asked = {"messages": [*messages, ("user", SECOND)]}
*_, (_, state) = agent.stream(asked, stream_mode=["messages", "values"])
print(state["messages"][-1].text)
print(model.with_structured_output(Place).invoke([*state["messages"], ("user", THIRD)]).city)
""",
    "llm": """
import json, os, llm

entry = dict(model_id="nca", model_name="nca", api_base=os.environ["OPENAI_BASE_URL"])
entry |= dict(supports_tools=True, supports_schema=True, **OPTIONS)
(llm.user_dir() / "extra-openai-models.yaml").write_text(json.dumps([entry]))
chat = llm.get_model("nca").conversation()
print(chat.prompt(FIRST, stream=False).text())
print(chat.chain(SECOND, tools=[weather]).text().strip())
print(json.loads(chat.prompt(THIRD, schema=Place).text())["city"])
""",
}


@pytest.fixture(scope="module")
def gateway(runtime_variables, tmp_path_factory):
    with served(tmp_path_factory.mktemp("gateway") / "log", **runtime_variables) as http:
        yield http


def helpful(body):
    tools = [tool["function"]["name"] for tool in body.get("tools", ())]
    last = body["messages"][-1]
    if last["role"] == "tool":
        return f"It is {results(body)[-1]}."
    if SAID[2] in last["content"][-100:]:
        return '{"city": "Riga"}' if schema_name(body) else call(tools[-1], city="Riga")
    return call("weather", city="Oslo") if SAID[1] in last["content"][-100:] else "Noted."


@pytest.mark.parametrize(
    ("client", "options"),
    [
        *((client, {}) for client in CLIENTS),
        ("langchain", {"use_responses_api": True, "use_previous_response_id": True}),
        ("llm", {"responses": True}),
    ],
)
def test_a_chat_with_a_stream_a_tool_and_a_schema_is_one_conversation(
    gateway, model, tmp_path, client, options
):
    model.reply = helpful
    gateway.delete("/v1/users/default")
    variables = {
        "OPENAI_BASE_URL": f"{gateway.url}/v1",
        "OPENAI_API_KEY": "unused",
        "OPENAI_AGENTS_DISABLE_TRACING": "1",
        "LANGSMITH_TRACING": "false",
        "LLM_USER_PATH": str(tmp_path),
    }
    ran = subprocess.run(
        [os.environ["CLIENTS_PYTHON"], "-c", f"OPTIONS = {options}{PRELUDE}{CLIENTS[client]}"],
        env=os.environ | variables,
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert ran.stdout.splitlines()[-3:] == ["Noted.", "It is sleet.", "Riga"], ran.stderr
    memories = gateway.get("/v1/memories").json()["memories"][::-1]
    assert [memory["text"] for memory in memories if memory["role"] == "user"] == SAID
    assert len({memory["conversation"] for memory in memories}) == 1
