"""A chat model run here on a GPU by vLLM, which is watched, and restarted if it dies or hangs."""

import asyncio
import re
import socket
from asyncio.subprocess import PIPE, STDOUT, Process
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress
from pathlib import Path

import structlog
from platformdirs import user_log_path

from nca.memory_store.errors import NcaError, UnavailableError
from nca.runtime.models.chat import ChatRequest, Delta, ModelCard, ModelRole
from nca.runtime.models.child_server import ChildServer, end
from nca.runtime.models.gpu.checkpoints import checkpoint
from nca.runtime.models.gpu.planner import WINDOW, GpuPlanner
from nca.runtime.models.gpu.vllm_command import HOST, arguments, environment, vllm_program
from nca.runtime.models.remote.endpoint import Endpoint
from nca.runtime.models.tokens import TokenCounter
from nca.runtime.settings import VllmSettings

# vLLM serves the lowest number first, and a turn has its default of 0.
BEHIND_TURNS = {"priority": 1}
POLL_SECONDS = 0.2
HEALTH_SECONDS = 15
# A first request can stall the engine while it compiles a kernel, so one miss is no verdict.
MOST_MISSES = 3
RESTART_DELAYS = (2, 10, 30, 120)

# vLLM's engine is a process of its own that would live on, holding the card. This shell leads
# their process group, and kills all of it when vLLM exits or stdin closes. The subshell that
# waits for stdin does so even if the shell itself has been killed, as Ray kills actors' children.
_SUPERVISOR = """
exec 3<&0 </dev/null
(cat <&3 >/dev/null; kill -KILL 0) &
"$@" 3<&-
echo "vLLM exited with status $?"
kill -KILL 0
"""
_ERROR = re.compile(r"(?:\w+Error|error): .+")

logger = structlog.get_logger()


class VllmModel(ChildServer):
    def __init__(self, role: ModelRole, planner: GpuPlanner, logs: Path | None = None) -> None:
        super().__init__(planner.models[role])
        self._role = role
        self._planner = planner
        self._vllm = self._settings.vllm or VllmSettings()
        self._logs = logs
        self._tokens: TokenCounter | None = None
        self._watching: asyncio.Task[None] | None = None
        # Set while the server is up, and from a failed start until one succeeds.
        self._settled = asyncio.Event()
        self._failure = ""

    def start(self) -> None:
        """In a task of its own: loading takes minutes, and no caller's deadline may undo it."""
        self._watching = self._watching or asyncio.create_task(self._watch())

    async def close(self) -> None:
        if self._watching:
            self._watching.cancel()
            await asyncio.wait([self._watching])
            self._failure = "The model has been closed."
            self._settled.set()
        await super().close()

    async def card(self, name: str | None = None) -> ModelCard:
        await self._serving()
        window = self._settings.window or WINDOW
        return ModelCard(name=self._settings.label, window=window, embedded=False)

    async def stream(self, request: ChatRequest) -> AsyncGenerator[Delta]:
        async with aclosing((await self._serving()).stream(request)) as deltas:
            async for delta in deltas:
                yield delta

    async def count(self, texts: list[str]) -> list[int]:
        while self._tokens is None:
            await self._serving()
        return self._tokens.count(texts)

    async def _serving(self) -> Endpoint:
        self.start()
        while not self._settled.is_set():
            await self._settled.wait()
        if self._failure or not self._running:
            raise UnavailableError(self._failure)
        return self._running[1]

    async def _watch(self) -> None:
        failures = 0
        while True:
            try:
                await self._endpoint()
            except Exception as error:  # whatever it is, those who are waiting must hear of it
                known = isinstance(error, NcaError)
                self._failure = str(error) if known else f"vLLM did not start: {error!r}"
                logger.warning("model_server_did_not_start", reason=self._failure)
                self._settled.set()
                await asyncio.sleep(RESTART_DELAYS[min(failures, len(RESTART_DELAYS) - 1)])
                failures += 1
            else:
                failures, self._failure = 0, ""
                self._settled.set()
                await self._until_lost()
                self._settled.clear()

    async def _until_lost(self) -> None:
        assert self._running
        (process, endpoint), misses = self._running, 0
        while misses < MOST_MISSES:
            with suppress(TimeoutError):
                await asyncio.wait_for(process.wait(), HEALTH_SECONDS)
                return
            status = await endpoint.connection.status_of("/health_generate", HEALTH_SECONDS)
            if process.returncode is not None:
                return
            misses = misses + 1 if status is None or status >= 500 else 0
        logger.warning("model_server_hung", model=self._settings.label)
        self._settled.clear()
        await self._stop()

    async def _start(self, key: str) -> tuple[Process, Endpoint]:
        program = vllm_program()
        async with self._planner.loading(self._role) as share:
            folder = await asyncio.to_thread(checkpoint, self._settings.label)
            self._tokens = self._tokens or await asyncio.to_thread(self._counter, folder)
            port, log = _free_port(), self._fresh_log()
            command = (str(program), *arguments(folder, share, port), *self._vllm.arguments)
            with log.open("wb") as output:
                process = await asyncio.create_subprocess_exec(
                    *("/bin/sh", "-c", _SUPERVISOR, "nca-vllm", *command),
                    stdin=PIPE,
                    stdout=output,
                    stderr=STDOUT,
                    env=environment(program, share, key),
                    start_new_session=True,
                )
            endpoint = self._client(f"http://{HOST}:{port}/v1", key)
            try:
                await self._until_ready(process, endpoint, log)
            except BaseException:
                await end(process)
                await endpoint.close()
                raise
        return process, endpoint

    async def _until_ready(self, process: Process, endpoint: Endpoint, log: Path) -> None:
        name, limit = self._settings.label, self._vllm.start_seconds
        with suppress(TimeoutError):
            async with asyncio.timeout(limit):
                while await endpoint.connection.status_of("/health", HEALTH_SECONDS) != 200:
                    if process.returncode is not None:
                        raise UnavailableError(
                            f"vLLM could not start {name} ({_cause_in(log)}). See {log}."
                        )
                    await asyncio.sleep(POLL_SECONDS)
                return
        raise UnavailableError(
            f"vLLM had not started {name} after {limit:g} s. See {log}, and raise "
            f"{self._role}.vllm.start_seconds if it is only slow."
        )

    def _counter(self, folder: Path) -> TokenCounter:
        own = folder / "tokenizer.json"
        return TokenCounter(self._settings.tokenizer or (str(own) if own.is_file() else None))

    def _fresh_log(self) -> Path:
        """The one before is kept, since it says why there is a restart."""
        if self._logs is None or not self._logs.is_dir():
            self._logs = user_log_path("nca", ensure_exists=True)
        log = self._logs / f"vllm-{self._role}.log"
        with suppress(FileNotFoundError):
            log.replace(log.with_suffix(".old.log"))
        return log


def _free_port() -> int:
    with socket.socket() as probe:
        probe.bind((HOST, 0))
        return int(probe.getsockname()[1])


def _cause_in(log: Path) -> str:
    """The engine's error comes first. The API server's, later, says only that the engine failed."""
    output = log.read_text(errors="replace").strip()
    error = _ERROR.search(output)
    return (error[0] if error else output.rpartition("\n")[2])[:400].rstrip(".")
