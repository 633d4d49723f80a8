"""Which models a server has, and the window that it really gives each."""

import asyncio
from abc import ABC, abstractmethod
from contextlib import suppress
from typing import Any

from nca.runtime.models.chat import Json
from nca.runtime.models.remote.connection import Connection

ASSUMED_WINDOW = 8192
ASSUMED_HOSTED_WINDOW = 128_000
_WINDOW_FIELDS = (
    "max_model_len",  # vLLM
    "context_length",  # OpenRouter, Ollama
    "max_context_length",  # Mistral
    "max_input_tokens",  # Anthropic
    "context_window",  # Groq
    "n_ctx",  # llama.cpp
)


def listed_models(listing: Json) -> dict[str, Json]:
    """By name, from the reply to `/v1/models`. Gemini's list puts `models/` before each."""
    return {
        model["id"].removeprefix("models/"): (model.get("meta") or {}) | model
        for model in _entries(listing.get("data"))
        if isinstance(model.get("id"), str)
    }


def stated_window(facts: Json) -> int | None:
    return next((n for f in _WINDOW_FIELDS if isinstance(n := facts.get(f), int) and n > 0), None)


def published_window(url: str, name: str) -> int | None:
    """From the table that ships with `genai-prices`: at that provider, else by the name alone."""
    from genai_prices.data_snapshot import get_snapshot

    table, name = get_snapshot(), name.removeprefix("models/")
    places: list[tuple[str, str | None, str | None]] = [(name, None, url), (name, None, None)]
    with suppress(LookupError):
        # A maker's own row may have no window where OpenRouter's has.
        places.append((f"{table.find_provider(name, None, None).id}/{name}", "openrouter", None))
    for listed_as, provider, address in places:
        with suppress(LookupError):
            _, model = table.find_provider_model(listed_as, None, provider, address)
            if model.context_window:
                return model.context_window
    return None


def assumed_window(url: str) -> int:
    """A hosted provider's model that the table lacks is a new one, and refuses what is too long."""
    from genai_prices.data_snapshot import get_snapshot

    try:
        get_snapshot().find_provider(None, None, url)
    except LookupError:
        return ASSUMED_WINDOW
    return ASSUMED_HOSTED_WINDOW


class Loader(ABC):
    """A model on a server that loads it on demand, with a window that is known only then.

    Such a server cuts a longer prompt without a word.
    """

    # How a user gives the model a larger window.
    remedy: str

    def __init__(self, connection: Connection, name: str, seconds: float) -> None:
        self._connection = connection
        self._name = name
        self._seconds = seconds
        self._window: int | None = None
        self._loading: asyncio.Task[int | None] | None = None

    async def window(self) -> int | None:
        """Waits for the model to be loaded. None for one that the server only relays."""
        # Another program may have loaded it with a window of its own, which our calls do not get.
        if self._window and self._window == await self._loaded_window():
            return self._window
        if self._loading is None or self._loading.done():
            self._loading = asyncio.create_task(self._load_and_look())
            self._loading.add_done_callback(lambda task: task.cancelled() or task.exception())
        # Hanging up cancels a load, so a caller who gives up must not take it along.
        return await asyncio.shield(self._loading)

    def close(self) -> None:
        if self._loading:
            self._loading.cancel()

    async def _load_and_look(self) -> int | None:
        await self._load()
        # A call to another model may have unloaded it already.
        self._window = await self._loaded_window() or self._window
        return self._window

    @abstractmethod
    async def _load(self) -> None: ...

    @abstractmethod
    async def _loaded_window(self) -> int | None: ...


class _Ollama(Loader):
    remedy = "Raise Ollama's context length, in its settings or with OLLAMA_CONTEXT_LENGTH"

    async def _load(self) -> None:
        body = {"model": self._name, "stream": False}
        await self._connection.json("/api/generate", body, seconds=self._seconds)
        if not (self._window or await self._loaded_window()):
            # A server may be set to unload each model at once.
            held = body | {"keep_alive": "10s"}
            await self._connection.json("/api/generate", held, seconds=self._seconds)

    async def _loaded_window(self) -> int | None:
        names = (self._name.lower(), f"{self._name.lower()}:latest")
        loaded = _entries((await self._connection.json("/api/ps")).get("models"))
        return next((stated_window(m) for m in loaded if str(m.get("name")).lower() in names), None)


class _LmStudio(Loader):
    remedy = "Load the model in LM Studio with a larger context length"

    async def _load(self) -> None:
        if await self._loaded_window() is None:
            greeting = [{"role": "user", "content": "Hi"}]
            body = {"model": self._name, "messages": greeting, "max_tokens": 1}
            await self._connection.json("chat/completions", body, seconds=self._seconds)

    async def _loaded_window(self) -> int | None:
        models = listed_models(await self._connection.json("/api/v0/models"))
        window: int | None = models.get(self._name, {}).get("loaded_context_length")
        return window


async def loader_for(connection: Connection, name: str, seconds: float) -> Loader | None:
    ollama, lm_studio = await asyncio.gather(
        connection.optional_json("/api/ps"), connection.optional_json("/api/v0/models")
    )
    if isinstance(ollama.get("models"), list):
        return _Ollama(connection, name, seconds)
    if any("state" in model for model in listed_models(lm_studio).values()):
        return _LmStudio(connection, name, seconds)
    return None


async def llama_cpp_window(connection: Connection) -> int | None:
    """Older builds list only the window that the model was trained with."""
    return stated_window(
        (await connection.optional_json("/props")).get("default_generation_settings", {})
    )


def _entries(listed: Any) -> list[Json]:
    return [one for one in listed if isinstance(one, dict)] if isinstance(listed, list) else []
