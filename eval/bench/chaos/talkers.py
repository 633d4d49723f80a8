"""Users who send each message until it is acknowledged, and the audit of what was kept."""

import asyncio
import json
import random
import time
from collections import Counter
from dataclasses import dataclass, field

import httpx2

from nca.eval.bench.gateway_crowd import HISTORY, OWN_WORD, said
from nca.runtime.models.chat import Json

# A request that has had no answer for so long counts as hung.
HUNG_SECONDS = 60
RETRY_SECONDS = 0.5
WAYS = ("/v1/turns", "/v1/chat/completions", "/v1/turns", "/v1/memories")


@dataclass
class Tally:
    counts: Counter[str] = field(default_factory=Counter)
    # For each status or error other than success, how often.
    refusals: Counter[str] = field(default_factory=Counter)
    slowest: float = 0


class Talker:
    def __init__(self, number: int, gateways: list[httpx2.AsyncClient], tally: Tally) -> None:
        self.word = f"zq{number}x"
        self.acknowledged: list[str] = []
        self._way = WAYS[number % len(WAYS)]
        self._gateways = gateways
        self._tally = tally
        self._history: list[Json] = []
        self._attempts = number

    async def talk(self, pauses: random.Random, mean_pause: float, until: asyncio.Event) -> None:
        while not until.is_set():
            await self.say()
            await asyncio.wait(
                [ending := asyncio.create_task(until.wait())],
                timeout=pauses.uniform(0, 2 * mean_pause),
            )
            ending.cancel()

    async def say(self) -> None:
        """As a careful client does: again under the same id, and at the other gateway."""
        text, tries = said(self.word, len(self.acknowledged)), 0
        while (speech := await self._try(text, tries)) is None:
            tries += 1
            await asyncio.sleep(RETRY_SECONDS)
        self._tally.counts["acknowledged"] += 1
        self._tally.counts["foreign"] += bool(set(OWN_WORD.findall(speech)) - {self.word})
        self.acknowledged.append(text)
        exchange = [{"role": "user", "content": text}, {"role": "assistant", "content": speech}]
        self._history = [*self._history, *exchange][-HISTORY:]

    async def audit(self) -> None:
        export = await self._gateways[0].get("/v1/export", params={"user": self.word})
        records = map(json.loads, export.raise_for_status().text.splitlines())
        messages = [r for r in records if r.get("type") == "message"]
        # A superseded message counts too: it is a second copy, though recall passes it over.
        kept = Counter(m["text"] for m in messages if m["role"] == "user")
        live = {m["text"] for m in messages if not m["superseded"]}
        replies = sum(m["role"] == "assistant" and not m["superseded"] for m in messages)
        owed = 0 if self._way == "/v1/memories" else len(self.acknowledged)
        counts = self._tally.counts
        counts["lost"] += len(set(self.acknowledged) - live) + max(0, owed - replies)
        counts["doubled"] += kept.total() - len(kept) + max(0, replies - owed)
        counts["foreign"] += len(set(OWN_WORD.findall(export.text)) - {self.word})

    async def _try(self, text: str, tries: int) -> str | None:
        self._attempts += 1
        http, start = self._gateways[self._attempts % len(self._gateways)], time.monotonic()
        # OpenAI's SDKs mark their retries so.
        headers = {"X-NCA-Conversation": "talk", "X-Stainless-Retry-Count": str(tries)}
        try:
            async with asyncio.timeout(HUNG_SECONDS):
                reply = await http.post(self._way, json=self._body(text), headers=headers)
        except TimeoutError:
            self._tally.counts["hung"] += 1
            return None
        except httpx2.TransportError:
            self._tally.refusals["connection lost"] += 1
            return None
        finally:
            self._tally.slowest = max(self._tally.slowest, time.monotonic() - start)
        if reply.is_error or "event: error" in reply.text:
            self._tally.refusals[str(reply.status_code if reply.is_error else "stream cut")] += 1
            return None
        answer = reply.json() if self._way == "/v1/chat/completions" else None
        return str(answer["choices"][0]["message"]["content"]) if answer else reply.text

    def _body(self, text: str) -> Json:
        number = len(self.acknowledged)
        message: Json = {"text": text, "id": str(number)}
        bodies: dict[str, Json] = {
            "/v1/turns": message | {"stream": bool(number % 2)},
            "/v1/memories": {"messages": [message]},
            "/v1/chat/completions": {
                "model": "nca",
                "messages": [*self._history, {"role": "user", "content": text}],
            },
        }
        return bodies[self._way] | {"user": self.word}
