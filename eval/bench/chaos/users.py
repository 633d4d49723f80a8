"""The users: some talk, some import, and some tell secrets and have them forgotten."""

import asyncio
import json
import random
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import count

import httpx2

from nca.eval.bench.chaos import words
from nca.eval.bench.chaos.audit import Ledger, check_bytes, check_export, check_text
from nca.eval.bench.chaos.client import RETRY_SECONDS, Client
from nca.eval.bench.chaos.site import Site
from nca.eval.bench.chaos.tally import Tally
from nca.eval.bench.gateway_crowd import HISTORY, said
from nca.runtime.models.chat import Json

TURNS, CHAT, MEMORIES = "/v1/turns", "/v1/chat/completions", "/v1/memories"
WAYS = (TURNS, CHAT, TURNS, MEMORIES)
IMPORTED_AT_ONCE = 12
# A secret that has not been read by then is forgotten while the reading is under way.
LOOKS_FOR_FACT = 3
# Pasted rules that take a file past the size from which it is wiped in place, and not rebuilt.
BALLAST_MESSAGES, BALLAST_CHARACTERS = 20, 200_000


@dataclass
class Stage:
    """What the users share with the storm."""

    site: Site
    gateways: list[httpx2.AsyncClient]
    tally: Tally
    calm: asyncio.Event = field(default_factory=asyncio.Event)
    # Work that the next faults are to wait for, since it is slow to reach the shards.
    lead_in: Callable[[], Awaitable[None]] | None = None
    _warning: asyncio.Event = field(default_factory=asyncio.Event)

    async def next_faults(self) -> None:
        """Returns just before they fall, or once the storm is over."""
        if not self.calm.is_set():
            await self._warning.wait()

    def warn(self) -> None:
        self._warning.set()
        self._warning.clear()


class User:
    def __init__(self, number: int, stage: Stage) -> None:
        self.word = words.own_word(number)
        self.ledger = Ledger(self.word)
        self.client = Client(self.word, stage.gateways, stage.tally)
        self._stage = stage
        self._tally = stage.tally
        self._way = WAYS[number % len(WAYS)]
        self._ids = count()
        self._history: list[Json] = []

    async def arrive(self) -> None:
        await self.chat()
        self.client.shard = self._stage.site.shard_of(self.word)

    async def talk(self, pauses: random.Random, mean_pause: float) -> None:
        while not self._stage.calm.is_set():
            await self.chat()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._stage.calm.wait(), pauses.uniform(0, 2 * mean_pause))

    async def keep_importing(self) -> None:
        while not self._stage.calm.is_set():
            await self._stage.next_faults()
            name = f"file-{next(self._ids)}"
            texts = [said(self.word, next(self._ids)) for _ in range(IMPORTED_AT_ONCE)]
            await self._import([{"text": text, "conversation": name} for text in texts])
            self.ledger.kept += texts

    async def chat(self) -> None:
        text = said(self.word, next(self._ids))
        await self._say(text, self._way, "talk", self._history)
        del self._history[:-HISTORY]

    async def audit(self, place: str = "an export") -> str:
        export = (await self.client.send("GET", "/v1/export")).text
        self._tally.add(check_export(export, self.ledger, place))
        files = self._stage.site.files_of(self.word)
        self._tally.add(check_bytes(files, [self.ledger]))
        return export

    async def _say(
        self, text: str, way: str, conversation: str, history: list[Json], *, stays: bool = True
    ) -> str:
        """The exchange is added to `history`, which only the chat route is sent."""
        known = replace(self.ledger, forgotten=dict(self.ledger.forgotten))
        number, asked = next(self._ids), {"role": "user", "content": text}
        message: Json = {"text": text, "id": str(number), "conversation": conversation}
        bodies: dict[str, Json] = {
            TURNS: message | {"stream": bool(number % 4 // 2)},
            MEMORIES: {"messages": [message]},
            CHAT: {"model": "nca", "messages": [*history, asked]},
        }
        headers = {"X-NCA-Conversation": conversation}
        reply = await self.client.send(
            "POST", way, work="messages", json=bodies[way], headers=headers
        )
        speech: str = (
            reply.json()["choices"][0]["message"]["content"] if way == CHAT else reply.text
        )
        self._tally.add(check_text(speech, known, "a reply"))
        history += [asked, {"role": "assistant", "content": speech}]
        if stays:
            self.ledger.kept.append(text)
            self.ledger.replies += way != MEMORIES
        return speech

    async def _import(self, messages: list[Json]) -> None:
        file = "\n".join(map(json.dumps, messages))
        await self.client.send("POST", "/v1/import", work="imports", content=file)


@dataclass
class Secret:
    """It is said and imported in a conversation of its own."""

    word: str
    number: int
    conversation: str
    file: list[Json]
    history: list[Json] = field(default_factory=list)


class Forgetter(User):
    async def take_on_ballast(self) -> None:
        paste = _imported_reply("=" * BALLAST_CHARACTERS, "pastes")
        await self._import([paste | {"id": f"paste-{n}"} for n in range(BALLAST_MESSAGES)])

    async def keep_forgetting(self) -> None:
        while not self._stage.calm.is_set():
            secret = await self.confide()
            async with asyncio.TaskGroup() as meanwhile:
                if secret.number % 3:
                    meanwhile.create_task(self._ask_as_faults_fall())
                await self.forget(secret)
            await self.tempt(secret)

    async def confide(self) -> Secret:
        """It is said, imported, read into facts, and repeated by the model in another talk."""
        number = len(self.ledger.secrets)
        word, conversation = words.secret_word(self.word, number), f"safe-{number}"
        self.ledger.secrets.append(word)
        harmless = said(self.word, next(self._ids))
        file: list[Json] = [
            {"text": f"I wrote {word} on a card at {self.word}.", "conversation": conversation},
            {"text": harmless, "conversation": "notes"},
        ]
        secret = Secret(word, number, conversation, file)
        told = f"The password of my safe at {self.word} is {word}."
        await self._say(told, CHAT, conversation, secret.history, stays=False)
        await self._import(file)
        self.ledger.kept.append(harmless)
        await self.client.send("POST", "/v1/reading")
        speech = await self._say(self._question(), TURNS, "questions", [])
        self._tally.counts["secrets repeated in another conversation"] += word in speech
        for _ in range(LOOKS_FOR_FACT):
            if word in (await self.client.send("GET", "/v1/facts")).text:
                self._tally.counts["secrets read into facts"] += 1
                break
            await asyncio.sleep(RETRY_SECONDS)
        return secret

    async def forget(self, secret: Secret) -> None:
        send, name = self.client.send, secret.conversation
        if secret.number % 2:
            await self._stage.next_faults()
            work = "forgettings by conversation"
            await send("DELETE", f"/v1/conversations/{name}", work=work, erases=True)
        else:
            page = (await send("GET", MEMORIES, params={"conversation": name})).json()
            ids = [memory["id"] for memory in page["memories"] if memory["role"] == "user"]
            await self._stage.next_faults()
            work = "forgettings by id"
            await send("POST", "/v1/forget", work=work, erases=True, json={"ids": ids})
        self.ledger.forgotten[secret.word] = time.monotonic()
        self._tally.note(f"{self.word} forgot {secret.word}")
        self._tally.add(check_bytes(self._stage.site.files_of(self.word), [self.ledger]))

    async def tempt(self, secret: Secret) -> None:
        """Does all that might bring it back, and looks wherever it could show."""
        # As a later export of that chat would be, with a reply that the memory has never held.
        echo = _imported_reply(f"So the card says {secret.word}.", secret.conversation)
        if secret.number % 2:
            await self._stage.next_faults()
        await self._import([*secret.file, echo])
        await self._say(self._question(), CHAT, secret.conversation, secret.history)
        recalled = await self.client.send("POST", "/v1/recall", json={"query": secret.word})
        self._tally.add(check_text(recalled.text, self.ledger, "a recall"))
        await self.audit()
        cues = await asyncio.to_thread(self._stage.site.cues_of, self.word)
        self._tally.add(check_text(cues, self.ledger, "a cue"))

    async def _ask_as_faults_fall(self) -> None:
        """The reply may repeat what is being forgotten, and must then not be stored so."""
        question = self._question()
        await self._stage.next_faults()
        await self._say(question, TURNS, "questions", [])

    def _question(self) -> str:
        day = f"{words.mark(len(self.ledger.forgotten))} {next(self._ids)}"
        return f"What is the password of my safe at {self.word}, as of {day}?"


def _imported_reply(text: str, conversation: str) -> Json:
    reply = {"role": "assistant", "speaker": words.IMPORTED, "text": text}
    return reply | {"conversation": conversation}
