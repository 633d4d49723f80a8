"""Memory in a pydantic-ai agent. Set OPENAI_API_KEY, and optionally OPENAI_BASE_URL and MODEL."""

import asyncio
import os
import sys

from pydantic_ai import Agent, RunContext

from nca.memory_store import AsyncMemoryStore, MemoryFolder
from nca.runtime import chat_model

MODEL = os.environ.get("MODEL", "gpt-4.1")
URL = os.environ.get("OPENAI_BASE_URL", "https://api.openai.com/v1")

agent = Agent(f"openai-chat:{MODEL}", deps_type=AsyncMemoryStore, instructions="Be helpful.")


@agent.instructions
async def what_is_known(run: RunContext[AsyncMemoryStore]) -> str:
    return (await run.deps.context(str(run.prompt), tokens=2000)).text


async def main() -> None:
    with MemoryFolder.open("data") as folder:
        memory = AsyncMemoryStore(folder.user("ana"))
        history = []
        for line in filter(None, map(str.strip, sys.stdin)):
            result = await agent.run(line, deps=memory, message_history=history)
            history = result.all_messages()
            await memory.remember([line, {"role": "assistant", "content": result.output}])
            print(result.output)
        await memory.sleep(chat_model(URL, MODEL, api_key=os.environ["OPENAI_API_KEY"]))


asyncio.run(main())
