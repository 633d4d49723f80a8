"""Memory in a plain OpenAI loop. Set OPENAI_API_KEY, and optionally OPENAI_BASE_URL and MODEL."""

import os
import sys

from openai import OpenAI

from nca.memory_store import MemoryFolder
from nca.runtime import chat_model

MODEL = os.environ.get("MODEL", "gpt-4.1")

with OpenAI() as client, MemoryFolder.open("data") as folder:
    memory = folder.user("ana")
    history = []
    for line in filter(None, map(str.strip, sys.stdin)):
        known = memory.context(line, tokens=2000)
        history.append({"role": "user", "content": line})
        completion = client.chat.completions.create(
            model=MODEL,
            messages=[{"role": "system", "content": f"Be helpful.\n\n{known.text}"}, *history],
        )
        history.append(reply := completion.choices[0].message)
        memory.remember(history[-2:])
        print(reply.content)
    memory.sleep(chat_model(str(client.base_url), MODEL, api_key=client.api_key))
