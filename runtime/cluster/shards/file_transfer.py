"""Files that cross between nodes in pieces, since one may not fit in memory."""

import asyncio
import os
import secrets
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO

from nca.memory_store.errors import NcaError, UnavailableError
from nca.memory_store.records import Record
from nca.memory_store.storage import disk
from nca.runtime.cluster.shards.peers import Peer

PIECE_BYTES = 1024 * 1024
ABANDONED_SECONDS = 120


class FileId(Record):
    """Names a temporary file on a shard. As an operation's first argument, it is that file."""

    id: str


class TemporaryFiles:
    """A shard's end of its transfers. The files have no names on disk, so a crash leaves none."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        # Each with when it was last used.
        self._files: dict[FileId, tuple[IO[bytes], float]] = {}

    def add(self, file: IO[bytes] | None = None) -> FileId:
        with disk.explained(self._folder):
            file = file or TemporaryFile(dir=disk.make_folder(self._folder))  # noqa: SIM115
        self._files[id := FileId(id=secrets.token_hex(16))] = file, time.monotonic()
        return id

    @contextmanager
    def opened(self, id: FileId) -> Iterator[IO[bytes]]:
        """It does not count as abandoned meanwhile, however long that is."""
        (file := self._file(id, float("inf"))).seek(0)
        try:
            yield file
        finally:
            self._files[id] = file, time.monotonic()

    def write(self, id: FileId, offset: int, piece: bytes) -> None:
        with disk.explained(self._folder):
            file = self._file(id, time.monotonic())
            file.seek(offset)
            file.write(piece)
            file.flush()

    def read(self, id: FileId, offset: int) -> bytes:
        with disk.explained(self._folder):
            (file := self._file(id, time.monotonic())).flush()
            return os.pread(file.fileno(), PIECE_BYTES, offset)

    def discard(self, id: FileId) -> None:
        if entry := self._files.pop(id, None):
            with suppress(OSError):
                entry[0].close()

    def discard_abandoned(self) -> None:
        for id, (_, used) in list(self._files.items()):
            if time.monotonic() - used > ABANDONED_SECONDS:
                self.discard(id)

    def _file(self, id: FileId, used: float) -> IO[bytes]:
        if id not in self._files:
            raise UnavailableError("A shard restarted while a file was on its way. Try again.")
        file, _ = self._files[id]
        self._files[id] = file, used
        return file


@asynccontextmanager
async def remote_file(shard: Peer, id: FileId | None = None) -> AsyncIterator[FileId]:
    """That temporary file on the shard, or a new one. It is discarded afterwards."""
    id = id or await shard.call("create_file")
    try:
        yield id
    finally:
        if shard.answering:
            with suppress(NcaError):
                await shard.call("discard_file", id)


@asynccontextmanager
async def uploaded(source: IO[bytes], shard: Peer) -> AsyncIterator[FileId]:
    async with remote_file(shard) as id:
        offset = source.seek(0)
        while piece := await asyncio.to_thread(source.read, PIECE_BYTES):
            await shard.call("write_file", id, offset, piece)
            offset += len(piece)
        yield id


async def download(shard: Peer, id: FileId, to: IO[bytes]) -> None:
    offset = 0
    while piece := await shard.call("read_file", id, offset):
        await asyncio.to_thread(to.write, piece)
        offset += len(piece)
