"""A chat model behind any OpenAI-compatible URL."""

import asyncio
from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import dataclass
from typing import Literal

import httpx2

from nca.memory_store.errors import InvalidInputError, TooLargeError, UnavailableError
from nca.memory_store.knowledge.answers import without_thinking
from nca.runtime.models import fast_json
from nca.runtime.models.chat import ChatRequest, Delta, Json, ModelCard, Usage
from nca.runtime.models.remote import discovery
from nca.runtime.models.remote.connection import (
    BadRequestError,
    BusyError,
    Connection,
    Retries,
    UnreachableError,
)
from nca.runtime.models.remote.dialect import OVERFLOW, Dialect
from nca.runtime.models.remote.wire import ReplyReader
from nca.runtime.models.tokens import TokenCounter, estimate, prompt_texts
from nca.runtime.settings import ModelSettings

# As they name themselves in their lists of models.
_TEMPLATE_SERVERS = ("llamacpp", "vllm")
_EMPTY = Delta()


@dataclass
class ServedModel:
    """What is known of one model of the server's."""

    name: str
    dialect: Dialect
    loader: discovery.Loader | None = None
    # The model's own window, whatever the settings say, and who gave it.
    window: int | None = None
    source: Literal["the server", "the table of models"] = "the server"


class Endpoint:
    """`is_managed` is a server that NCA runs itself."""

    def __init__(self, url: str, settings: ModelSettings, *, is_managed: bool = False) -> None:
        self.connection = Connection(url, settings)
        self.url = self.connection.url
        self._settings = settings
        self._is_managed = is_managed
        self._tokens = TokenCounter(settings.tokenizer)
        self._served: dict[str | None, ServedModel] = {}

    async def close(self) -> None:
        for served in self._served.values():
            if served.loader:
                served.loader.close()
        await self.connection.close()

    async def card(self, name: str | None = None) -> ModelCard:
        served = await self.served(name)
        if served.window is None:
            await self._load(served)
        return ModelCard(
            name=served.name,
            window=self._window(served),
            embedded=False,
            window_is_assumed=not (served.window or self._settings.window),
            counts_by_estimate=not self._settings.tokenizer,
        )

    async def count(self, texts: list[str]) -> list[int]:
        return self._tokens.count(texts)

    async def models(self) -> dict[str, Json]:
        return discovery.listed_models(await self.connection.json("models"))

    async def served(self, name: str | None = None) -> ServedModel:
        """The server's model `name`, or else the configured one."""
        name = name or self._settings.name
        if name not in self._served:
            found = await self._discover(name)
            self._served.setdefault(name, self._served.setdefault(found.name, found))
        return self._served[name]

    async def stream(self, request: ChatRequest) -> AsyncGenerator[Delta]:
        served = await self.served(request.model)
        await self._load(served)
        if request.answer_tokens:
            whole = await self._whole_answer(request, served)
            yield whole
            if whole.finish_reason == "length" and not without_thinking(whole.text).strip():
                raise UnavailableError(
                    f"The model at {self.url} used all its room for thinking, and gave no answer. "
                    "Turn its thinking off in `extra_body`, or give it a larger window."
                )
            return
        async with aclosing(self._with_retries(request, served)) as deltas:
            async for delta in deltas:
                yield delta

    async def _discover(self, name: str | None) -> ServedModel:
        try:
            listed = await self.models()
        except UnavailableError as error:
            # One with no list will do if the model is named. A busy one may state a window later.
            is_busy = isinstance(error, BusyError) and not self._settings.window
            if name is None or is_busy or isinstance(error, UnreachableError):
                raise
            listed = {}
        if (name := name or next(iter(listed), None)) is None:
            raise UnavailableError(f"{self.url} lists no models. Name one with NCA_MODEL.")
        served = ServedModel(
            name, Dialect(name, self._settings.extra_body, is_managed=self._is_managed)
        )
        if self._is_managed:
            return served
        owners = {model.get("owned_by") for model in listed.values()}
        served.dialect.has_template = not owners.isdisjoint(_TEMPLATE_SERVERS)
        served.window = discovery.stated_window(listed.get(name, {}))
        if served.window is None and "llamacpp" in owners:
            served.window = await discovery.llama_cpp_window(self.connection)
        if served.window is None:
            seconds = self._settings.load_seconds
            served.loader = await discovery.loader_for(self.connection, name, seconds)
            await self._look_up(served)
        return served

    async def _load(self, served: ServedModel) -> None:
        if served.loader:
            served.window = await served.loader.window()
            if served.window is None:
                served.loader = None
                await self._look_up(served)

    async def _look_up(self, served: ServedModel) -> None:
        if served.loader is None:
            served.source = "the table of models"
            served.window = await asyncio.to_thread(
                discovery.published_window, self.url, served.name
            )

    def _window(self, served: ServedModel) -> int:
        is_configured = served is self._served.get(self._settings.name)
        chosen = self._settings.window if is_configured or not served.window else None
        if chosen and served.loader and served.window:
            return min(chosen, served.window)
        return chosen or served.window or discovery.assumed_window(self.url)

    def _room(self, request: ChatRequest, served: ServedModel) -> int | None:
        """What is left for the reply on a server that would cut the prompt to make more."""
        if not (served.loader and served.window):
            return None
        size = sum(self._tokens.count(prompt_texts(request)))
        if size >= served.window:
            raise TooLargeError(
                f"The prompt has about {size:,} tokens, and {served.name} is loaded with a window "
                f"of {served.window:,}. {served.loader.remedy}, then restart NCA."
            )
        return served.window - size

    async def _whole_answer(self, request: ChatRequest, served: ServedModel) -> Delta:
        """Asks again, with room, a model that turns out to have spent the allowance on thinking."""
        spent = Usage()
        while True:
            had_room = served.dialect.thinks
            async with aclosing(self._with_retries(request, served)) as stream:
                deltas = [delta async for delta in stream]
            text = "".join(delta.text for delta in deltas)
            usage = next((d.usage for d in reversed(deltas) if d.usage), Usage())
            reason = next((d.finish_reason for d in deltas if d.finish_reason), None)
            answer, spent = without_thinking(text).strip(), spent + usage
            # Some servers show no thinking, and only count it.
            if reason == "length" and usage.completion_tokens >= 2 * estimate(answer):
                served.dialect.thinks |= not self._is_managed
            if reason != "length" or had_room or not served.dialect.thinks:
                counted = spent if spent != Usage() else None
                return Delta(text=text, finish_reason=reason, usage=counted)

    async def _with_retries(
        self, request: ChatRequest, served: ServedModel
    ) -> AsyncGenerator[Delta]:
        """Nothing is sent again once a part of the reply has been passed on."""
        dialect, room = served.dialect, self._room(request, served)
        retries, workarounds, begun = Retries(self._settings), dialect.workarounds, False
        first_refusal: BadRequestError | None = None
        while True:
            try:
                body = dialect.body(request, workarounds, room)
                async with aclosing(self._reply(body, dialect)) as deltas:
                    async for delta in deltas:
                        dialect.learn(workarounds)
                        begun |= bool(delta.text or delta.tool_calls)
                        yield delta
                return
            except BusyError as error:
                if begun:
                    raise
                await retries.wait_out(error)
            except BadRequestError as error:
                first_refusal = first_refusal or error
                more = (
                    None
                    if begun
                    else dialect.with_workaround(request, workarounds, error.response_text)
                )
                if more is None:
                    raise _final_error(error, first_refusal, request) from None
                workarounds = more

    async def _reply(self, body: Json, dialect: Dialect) -> AsyncGenerator[Delta]:
        settings, reader, now = self._settings, ReplyReader(), asyncio.get_running_loop().time
        patience = max(settings.thinking_seconds, settings.timeout_seconds)
        # Thinking that a server keeps to itself is silence.
        silence = patience if dialect.thinks else settings.timeout_seconds
        async with (
            self.connection.open("chat/completions", body, seconds=silence) as reply,
            aclosing(_events(reply)) as events,
        ):
            deadline, received = now() + patience, 0
            while True:
                try:
                    async with asyncio.timeout_at(deadline):
                        data = await anext(events, None)
                except TimeoutError:
                    raise self._stall_error(
                        patience, reply.num_bytes_downloaded > received
                    ) from None
                if data is None:
                    break
                delta = self._read(reader, data)
                dialect.thinks |= reader.has_thought
                if delta != _EMPTY:
                    yield delta
                if reader.is_advancing:
                    deadline, received = now() + patience, reply.num_bytes_downloaded
        if not reader.is_finished:
            raise UnavailableError(f"The model at {self.url} broke off before its reply was done.")
        if fields := reader.provider_fields:
            yield Delta(provider_fields=fields)

    def _stall_error(self, seconds: float, is_alive: bool) -> UnavailableError:
        if not is_alive:
            return self.connection.silence_error(seconds)
        return UnavailableError(
            f"The model at {self.url} said nothing for {seconds:g} s, though its server is alive. "
            "Raise `thinking_seconds` if it needs longer."
        )

    def _read(self, reader: ReplyReader, data: str) -> Delta:
        if data == "[DONE]":
            reader.is_finished = True
            return _EMPTY
        try:
            chunk = fast_json.loads(data)
            chunk = chunk[0] if isinstance(chunk, list) else chunk
            if chunk.get("error"):
                raise self.connection.stream_error(chunk)
            return reader.read(chunk)
        except (ValueError, AttributeError, TypeError, LookupError):
            raise self.connection.format_error() from None


async def _events(reply: httpx2.Response) -> AsyncGenerator[str]:
    """The data of each event. A server that does not stream sends its whole reply as one."""
    if reply.headers.get("content-type", "").startswith("application/json"):
        await reply.aread()
        yield reply.text
        yield "[DONE]"
        return
    # Some proxies label a stream as plain text, which `EventSource` would refuse.
    reply.headers["content-type"] = "text/event-stream"
    async for event in httpx2.EventSource(reply, max_event_size=None):
        if data := event.data.strip():
            yield data


def _final_error(last: BadRequestError, first: BadRequestError, request: ChatRequest) -> Exception:
    if OVERFLOW.search(last.response_text):
        return TooLargeError(f"{last} Send less, or check NCA_MODEL_WINDOW.")
    # The last may be about no more than our own attempt to mend the first.
    message = str(last) if str(last) == str(first) else f"{last} Before that: {first}"
    return InvalidInputError(message) if request.options else UnavailableError(message)
