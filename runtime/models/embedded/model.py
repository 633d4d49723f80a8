"""A chat model run here by llama.cpp, in a child process that is restarted if it dies."""

import asyncio
import json
import signal
import sys
from collections.abc import AsyncGenerator, Iterator
from contextlib import aclosing, contextmanager

import psutil

from nca.memory_store.errors import UnavailableError
from nca.runtime.models.chat import ChatRequest, Delta, ModelCard
from nca.runtime.models.child_server import ChildServer, end
from nca.runtime.models.embedded.weights import gguf_file, is_gguf
from nca.runtime.models.remote.endpoint import Endpoint
from nca.runtime.models.tokens import TokenCounter
from nca.runtime.settings import DEFAULT_MODEL, ModelSettings

WINDOW = 4096
# Holds the prefixes of a few other conversations.
PREFIX_CACHE_MIB = 1024
# Progress reports keep a long prompt from looking like silence, and let a cancellation land.
# The small model picks facts out of its prompt best when it samples little.
# At a few tokens a second, thinking would take minutes.
_PREFERENCES = {
    "return_progress": True,
    "temperature": 0.2,
    "chat_template_kwargs": {"enable_thinking": False},
}


class EmbeddedModel(ChildServer):
    """A `background` server runs at the lowest priority, and has a prefix cache of its own."""

    def __init__(self, settings: ModelSettings, *, background: bool = False) -> None:
        super().__init__(settings)
        self._background = background
        self._name = settings.name or DEFAULT_MODEL
        self._window = settings.window or WINDOW
        self._tokens: TokenCounter | None = None
        self._pauses = 0
        # The server takes one request at a time. Waiting here does not count as its silence.
        self._slot = asyncio.Lock()

    @contextmanager
    def paused(self) -> Iterator[None]:
        """A cancelled request keeps the server busy for seconds more. A signal stops it at once."""
        self._pauses += 1
        self._signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self._pauses -= 1
            if not self._pauses:
                self._signal(signal.SIGCONT)

    def _signal(self, number: int) -> None:
        if self._running and self._running[0].returncode is None:
            self._running[0].send_signal(number)

    async def card(self, name: str | None = None) -> ModelCard:
        await self._endpoint()
        return ModelCard(name=self._name, window=self._window, embedded=True)

    async def stream(self, request: ChatRequest) -> AsyncGenerator[Delta]:
        request = request.model_copy(update={"preferences": _PREFERENCES | request.preferences})
        async with self._slot, aclosing((await self._endpoint()).stream(request)) as deltas:
            async for delta in deltas:
                yield delta

    async def count(self, texts: list[str]) -> list[int]:
        if tokenizer := self._settings.tokenizer or (None if is_gguf(self._name) else self._name):
            self._tokens = self._tokens or TokenCounter(tokenizer)
            return self._tokens.count(texts)
        server = (await self._endpoint()).connection
        return [len((await server.json("/tokenize", {"content": t}))["tokens"]) for t in texts]

    async def _start(self, key: str) -> tuple[asyncio.subprocess.Process, Endpoint]:
        weights = await asyncio.to_thread(gguf_file, self._name)
        config = {
            "weights": str(weights),
            "window": self._window,
            "threads": self._settings.threads or _cores(),
            "background": self._background,
            "cache_mib": 0 if self._background else PREFIX_CACHE_MIB,
            "key": key,
        }
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", "nca.runtime.models.embedded.llama_process"),
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
        )
        assert process.stdin and process.stdout
        process.stdin.write(json.dumps(config).encode() + b"\n")
        try:
            url = (await process.stdout.readline()).decode().strip()
        except asyncio.CancelledError:
            process.kill()
            raise
        if not url.startswith("http"):
            await end(process)
            raise UnavailableError(
                f"llama.cpp could not load {weights}. Check that it is a whole GGUF file, that it "
                "fits in memory and, on Linux, that libgomp is installed."
            )
        return process, self._client(url, key)


def _cores() -> int:
    """Physical cores that this process may use: more threads than that only slow it down."""
    process = psutil.Process()
    allowed = len(process.cpu_affinity()) if hasattr(process, "cpu_affinity") else None
    physical = psutil.cpu_count(logical=False) or 1
    return min(physical, allowed or physical)
