"""Many users who talk at once, and the audit of what became of their words."""

import asyncio
import json
import re
import ssl
import time
from collections import Counter
from dataclasses import dataclass, field
from functools import partial

import httpx2
import numpy as np
import psutil

from nca.eval.bench.serving import REQUEST_SECONDS, usage
from nca.eval.report import Table
from nca.eval.scripted import agreeable, schema_name
from nca.runtime.models.chat import Json

MEMORY_READINGS = 8
# The messages that a chat client resends, as one that trims its history does.
HISTORY = 20

OWN_WORD = re.compile(r"zq\d+x")
_THINGS = ("kayak", "cello", "tent", "camera", "bicycle", "telescope", "loom")
_SENTENCES = (
    "I keep my {thing} in the shed at {place}, on shelf {number}.",
    "My sister borrowed the {thing} from {place} for {number} days.",
    "Where at {place} did I leave the {thing} in week {number}?",
)


def said(place: str, number: int) -> str:
    sentence, thing = _SENTENCES[number % len(_SENTENCES)], _THINGS[number % len(_THINGS)]
    return sentence.format(place=place, thing=thing, number=number)


@dataclass
class _User:
    word: str
    is_chat_client: bool
    acknowledged: list[str] = field(default_factory=list)
    history: list[Json] = field(default_factory=list)


class Crowd:
    """Without `turns_a_conversation`, each user stays in one conversation."""

    def __init__(self, size: int, *, turns_a_conversation: int | None = None) -> None:
        self._turns_a_conversation = turns_a_conversation
        self._users = [_User(f"zq{n}x", is_chat_client=bool(n % 2)) for n in range(size)]
        self._counts: Counter[str] = Counter()
        self._seconds: list[float] = []
        self._mixed_prompts: list[set[str]] = []
        self.turns_a_second = 0.0

    @property
    def answered(self) -> int:
        return len(self._seconds)

    def script(self, body: Json) -> str:
        """The model repeats every user's word that it is shown."""
        words = set(OWN_WORD.findall(json.dumps(body["messages"])))
        if len(words) > 1:
            self._mixed_prompts.append(words)
        speech = f"Noted, about {' and '.join(sorted(words)) or 'that'}."
        if schema_name(body) == "cognition":
            return json.dumps({"speech": speech})
        return agreeable(body) if schema_name(body) else speech

    async def converse(self, url: str, seconds: float, audited: int | None = None) -> None:
        """All talk for so long. Then what was stored is checked, for all or for so many."""
        start, tls = time.monotonic(), ssl.create_default_context()
        client = partial(
            httpx2.AsyncClient, base_url=url, timeout=REQUEST_SECONDS, verify=tls, trust_env=False
        )

        async def live(user: _User) -> None:
            # A client each: one pool of many connections spends its time searching them.
            async with client() as http:
                while time.monotonic() < start + seconds:
                    await self._say(http, user)

        await asyncio.gather(*map(live, self._users))
        async with client() as http:
            for user in self._users[:audited]:
                await self._audit(http, user)

    async def talk(self, url: str, server_pid: int, seconds: float) -> tuple[Table, Table]:
        start, talking = time.monotonic(), asyncio.create_task(self.converse(url, seconds))
        readings = []
        for step in range(MEMORY_READINGS + 1):
            await asyncio.sleep(start + step * seconds / MEMORY_READINGS - time.monotonic())
            used = await asyncio.to_thread(_megabytes, server_pid)
            readings.append((round(time.monotonic() - start), self.answered, *used))
        await talking
        memory = Table(
            title="Memory in use, in MB of PSS (target: flat)",
            columns=("seconds", "turns", "gateway", "all processes"),
            rows=tuple(readings),
        )
        self.turns_a_second = readings[-1][1] / seconds
        return self.outcome(self.turns_a_second), memory

    async def _say(self, http: httpx2.AsyncClient, user: _User) -> None:
        number = len(user.acknowledged)
        text, streamed = said(user.word, number), bool(number % 2)
        conversation, place = divmod(number, self._turns_a_conversation or number + 1)
        if not place:
            user.history = []
        messages = [*user.history[-HISTORY:], {"role": "user", "content": text}]
        path, body = (
            ("/v1/chat/completions", {"model": "nca", "messages": messages})
            if user.is_chat_client
            else ("/v1/turns", {"text": text, "id": str(number), "conversation": str(conversation)})
        )
        start = time.monotonic()
        try:
            reply = await http.post(path, json={**body, "user": user.word, "stream": streamed})
            if reply.status_code == httpx2.codes.TOO_MANY_REQUESTS:
                self._counts["refused"] += 1
                await asyncio.sleep(int(reply.headers["Retry-After"]))
                return
            speech = _speech(reply.raise_for_status().text, streamed)
        except (httpx2.HTTPError, LookupError, ValueError):
            self._counts["errors"] += 1
            await asyncio.sleep(1)
            return
        self._seconds.append(time.monotonic() - start)
        self._counts["foreign"] += bool(set(OWN_WORD.findall(speech)) - {user.word})
        user.acknowledged.append(text)
        user.history = [*messages, {"role": "assistant", "content": speech}]

    async def _audit(self, http: httpx2.AsyncClient, user: _User) -> None:
        export = await http.get("/v1/export", params={"user": user.word})
        records = [json.loads(line) for line in export.raise_for_status().text.splitlines()]
        kept = Counter(
            r["text"] for r in records if r.get("role") == "user" and not r["superseded"]
        )
        self._counts["lost"] += len(set(user.acknowledged) - kept.keys())
        self._counts["doubled"] += kept.total() - len(kept)
        self._counts["foreign"] += len(set(OWN_WORD.findall(export.text)) - {user.word})

    def outcome(self, turns_a_second: float) -> Table:
        counts, (typical, slow) = self._counts, np.percentile(self._seconds or [0.0], [50, 95])
        faults = {
            "errors other than 429": counts["errors"],
            "messages lost": counts["lost"],
            "messages stored twice": counts["doubled"],
            "texts that crossed users": counts["foreign"] + len(self._mixed_prompts),
        }
        return Table(
            columns=("measure", "value", "met"),
            rows=(
                ("turns answered", self.answered, None),
                ("turns a second", turns_a_second, None),
                ("median seconds for a turn", float(typical), None),
                ("95th percentile", float(slow), None),
                ("refused with 429", counts["refused"], None),
                *((name, count, not count) for name, count in faults.items()),
            ),
            decimals=1,
        )


def _speech(reply: str, streamed: bool) -> str:
    """Raises for a stream that ends in an error."""
    lines = [line[6:] for line in reply.splitlines() if line.startswith("data: {")]
    events = [json.loads(line) for line in (lines if streamed else [reply])]
    if "choices" not in events[-1]:
        return str(events[-1]["speech"])
    choices = [one["choices"][0] for one in events]
    return "".join(one["delta" if streamed else "message"].get("content", "") for one in choices)


def _megabytes(server_pid: int) -> tuple[int, int]:
    """The gateway's, and that of the whole runtime, which it started."""
    server = psutil.Process(server_pid)
    return usage(server).megabytes, usage(server, *server.children(recursive=True)).megabytes
