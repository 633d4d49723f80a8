"""Model calls that are made once. What a rerun finds on disk is how a run resumes."""

import hashlib
import secrets
from collections.abc import AsyncGenerator, Iterable
from contextlib import aclosing
from pathlib import Path
from time import perf_counter
from typing import Self

from pydantic import ValidationError

from nca.memory_store.errors import NcaError
from nca.memory_store.records import Record
from nca.runtime.models.chat import (
    ChatMessage,
    ChatModel,
    ChatRequest,
    Delta,
    Json,
    ModelCard,
    Usage,
)


def digest(*parts: str) -> str:
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()[:32]


def store(path: Path, record: Record) -> None:
    """Whole or not at all, since a run may be stopped at any moment."""
    path.parent.mkdir(mode=0o700, exist_ok=True)
    partial = path.with_suffix(f".{secrets.token_hex(4)}")
    partial.write_text(record.model_dump_json(), "utf-8")
    partial.replace(path)


class Spend(Record):
    """What calls cost when they were first made."""

    calls: int = 0
    prompt_tokens: int = 0
    completion_tokens: int = 0
    seconds: float = 0

    @classmethod
    def of(cls, spends: Iterable["Spend"]) -> Self:
        rows = [dict(spend) for spend in spends]
        return cls(**{name: sum(row[name] for row in rows) for name in cls.model_fields})


class Call(Record):
    key: str
    text: str
    finish_reason: str | None
    spend: Spend
    # The pieces, as they were streamed.
    tool_calls: tuple[Json, ...] = ()


class CachedModel:
    """One job's model. It is the loop's `Reasoner`, and `ask` sends an `Asker`'s requests."""

    def __init__(
        self, model: ChatModel, card: ModelCard, label: str, folder: Path, seed: int
    ) -> None:
        self.calls: list[Call] = []
        # The product outlives a failed background call. A measurement of it must not.
        self.failures: list[NcaError] = []
        self.last_prompt: tuple[ChatMessage, ...] = ()
        self.waited = 0.0
        self._model = model
        self._card = card
        self._label = label
        self._folder = folder
        self._sampling = {"seed": seed} | ({} if card.embedded else {"temperature": 0})

    def spent(self, since: int = 0) -> Spend:
        return Spend.of(call.spend for call in self.calls[since:])

    def discard_last(self) -> None:
        """A reply that was of no use is asked for again by the next run."""
        for call in self.calls[-1:]:
            (self._folder / f"{call.key}.json").unlink(missing_ok=True)

    async def card(self, name: str | None = None) -> ModelCard:
        return self._card

    async def count(self, texts: list[str]) -> list[int]:
        return await self._model.count(texts)

    async def warm(self, prefix: tuple[ChatMessage, ...]) -> None:
        """Nobody is typing, so there is no time to gain."""

    async def ask(self, request: ChatRequest) -> str:
        return (await self._call(request)).text

    async def ask_freely(self, request: ChatRequest) -> str:
        """With no limit on a server's model, which may have to think before it answers."""
        unlimited = request.model_copy(update={"answer_tokens": None})
        return await self.ask(request if self._card.embedded else unlimited)

    async def speak(self, request: ChatRequest) -> AsyncGenerator[Delta]:
        call = await self._call(request)
        yield Delta(text=call.text, tool_calls=call.tool_calls, finish_reason=call.finish_reason)

    async def _call(self, request: ChatRequest) -> Call:
        start = perf_counter()
        request = request.model_copy(update={"preferences": self._sampling | request.preferences})
        key = digest(self._label, request.model_dump_json())
        path = self._folder / f"{key}.json"
        try:
            call = Call.model_validate_json(path.read_bytes())
        except (FileNotFoundError, ValidationError):
            call = await self._made(key, request)
            if call.text.strip() or call.tool_calls:
                store(path, call)
        self.calls.append(call)
        self.last_prompt = request.messages
        self.waited += perf_counter() - start
        return call

    async def _made(self, key: str, request: ChatRequest) -> Call:
        start = perf_counter()
        try:
            async with aclosing(self._model.stream(request)) as stream:
                deltas = [delta async for delta in stream]
        except NcaError as error:
            self.failures.append(error)
            raise
        seconds, text = perf_counter() - start, "".join(delta.text for delta in deltas)
        usage = next((delta.usage for delta in reversed(deltas) if delta.usage), None)
        if usage is None:
            written, *read = await self.count([text, *(m.content for m in request.messages)])
            usage = Usage(prompt_tokens=sum(read), completion_tokens=written)
        return Call(
            key=key,
            text=text,
            tool_calls=tuple(piece for delta in deltas for piece in delta.tool_calls),
            finish_reason=next((d.finish_reason for d in deltas if d.finish_reason), None),
            spend=Spend(calls=1, seconds=seconds, **usage.model_dump(exclude={"cached_tokens"})),
        )
