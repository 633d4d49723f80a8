"""`nca serve` from its first check to its last signal."""

import asyncio
import errno
import gc
import signal
import socket
import sys
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, closing
from typing import TYPE_CHECKING

import structlog
import uvicorn

from nca.memory_store import heap
from nca.memory_store.errors import InvalidInputError, NcaError
from nca.memory_store.storage.keys import Keys, RelayedKeys
from nca.runtime.gateway.access.identity import Access
from nca.runtime.launch import launch
from nca.runtime.settings import Settings

if TYPE_CHECKING:
    from nca.runtime.service import Service

# How long open requests get to finish, and then cancelled turns to record how far they came.
GRACE_SECONDS = 3
# Longer than clients keep an idle connection, so that it is never we who close one as it is used.
KEEP_ALIVE_SECONDS = 120
KEYS_SECONDS = 2
# By default the collector runs several times a turn, over objects that the turn's end will free.
COLLECT_AFTER_OBJECTS = 10_000

logger = structlog.get_logger()


def serve(settings: Settings, host: str, port: int) -> None:
    heap.limit_heaps()
    heap.keep_trimming()
    with closing(_bound(host, port)) as listener:
        access = Access(settings, listener.getsockname()[0])
        if not settings.address:
            access.check_guarded()
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        with launch(settings) as service:
            # Again, because joining Ray replaced it.
            signal.signal(signal.SIGTERM, signal.default_int_handler)
            asyncio.run(_run(service, access, listener))


def _bound(host: str, port: int) -> socket.socket:
    """Bound now, so that a taken port fails early, but not listening until turns can be served."""
    try:
        family, kind, protocol, _, address = min(
            socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
        )
        listener = socket.socket(family, kind, protocol)
    except (OSError, UnicodeError):
        raise InvalidInputError(f"--host: {host!r} is not an address of this machine.") from None
    try:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind(address)
    except OSError as error:
        listener.close()
        if error.errno == errno.EADDRINUSE:
            raise InvalidInputError(f"Port {port} is in use. Choose another with --port.") from None
        raise InvalidInputError(f"Cannot serve on {host}:{port}: {error.strerror}.") from None
    return listener


async def _run(service: "Service", access: Access, listener: socket.socket) -> None:
    from nca.runtime.gateway.app import build_app
    from nca.runtime.gateway.gateway import Gateway
    from nca.runtime.gateway.routes.transfer import clear_abandoned

    clear_abandoned(service.settings.data_dir)
    gateway = Gateway(service, access)
    gateway.metrics.count_warnings()
    config = uvicorn.Config(
        build_app(gateway),
        lifespan="off",
        ws="none",
        log_level="critical",
        access_log=False,
        server_header=False,
        proxy_headers=False,
        timeout_keep_alive=KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=GRACE_SECONDS,
    )
    server = uvicorn.Server(config)
    async with AsyncExitStack() as held:
        held.push_async_callback(service.close)
        await service.start()
        if not service.actors.is_at_root:
            access.keys = await held.enter_async_context(_relayed_keys(service))
        access.check_guarded()
        # Uvicorn raises the signal again once it has stopped, which must not cut the clean-up.
        for ending in (signal.SIGINT, signal.SIGTERM):
            signal.signal(ending, server.handle_exit)
        # What has been loaded lives for good, so the collector need not search it.
        gc.freeze()
        gc.set_threshold(COLLECT_AFTER_OBJECTS)
        listener.listen(config.backlog)
        _announce(listener, access)
        await server.serve([listener])
        if cancelled := server.server_state.tasks:
            await asyncio.wait(cancelled, timeout=GRACE_SECONDS)


@asynccontextmanager
async def _relayed_keys(service: "Service") -> AsyncIterator[Keys]:
    """They are kept on shard 0's node. While that is out of reach, the last ones fetched hold."""
    keys = RelayedKeys(service.settings.data_dir)

    async def fetch() -> None:
        keys.heard = await service.shards.stored_keys()

    async def follow() -> None:
        while True:
            await asyncio.sleep(KEYS_SECONDS)
            try:
                await fetch()
            except NcaError as error:
                logger.warning("keys_not_refreshed", error=type(error).__name__)

    await fetch()
    following = asyncio.create_task(follow())
    try:
        yield keys
    finally:
        following.cancel()


def _announce(listener: socket.socket, access: Access) -> None:
    host, port, *_ = listener.getsockname()
    url = f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
    key = "a key is needed" if access.needs_key else "for your account only"
    print(f"NCA is at {url} ({key}). OpenAI clients: {url}/v1. MCP: {url}/mcp.", file=sys.stderr)
