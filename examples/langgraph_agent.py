"""Memory in a LangGraph agent. Set OPENAI_API_KEY, and optionally OPENAI_BASE_URL and MODEL."""

import os
import sys

from langchain_core.messages import SystemMessage, convert_to_openai_messages
from langchain_core.runnables import RunnableConfig
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph

from nca.memory_store import MemoryFolder

model = ChatOpenAI(model=os.environ.get("MODEL", "gpt-4.1"))


def answer(state: MessagesState, config: RunnableConfig) -> MessagesState:
    run, said = config["configurable"], state["messages"][-1]
    memory = folder.user(run["user"])
    known = memory.context(said.text, tokens=2000)
    reply = model.invoke([SystemMessage(f"Be helpful.\n\n{known.text}"), *state["messages"]])
    memory.remember(convert_to_openai_messages([said, reply]), conversation=run["thread_id"])
    return {"messages": [reply]}


graph = StateGraph(MessagesState).add_node(answer).add_edge(START, "answer")
agent = graph.compile(checkpointer=InMemorySaver())

with MemoryFolder.open("data") as folder:
    config = {"configurable": {"user": "ana", "thread_id": "kitchen"}}
    for line in filter(None, map(str.strip, sys.stdin)):
        print(agent.invoke({"messages": [("user", line)]}, config)["messages"][-1].text)
    folder.user("ana").sleep(lambda messages: model.invoke(messages).text)
