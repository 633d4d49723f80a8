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


class Parcel(Record):
    """As a job's last argument, it stands for the open file."""

    id: str


class Depot:
    """A shard's parcels. They have no names on disk, so a crash leaves nothing of them."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._held: dict[Parcel, tuple[IO[bytes], float]] = {}

    def hold(self, file: IO[bytes] | None = None) -> Parcel:
        with disk.explained(self._folder):
            file = file or TemporaryFile(dir=disk.make_folder(self._folder))  # noqa: SIM115
        self._held[parcel := Parcel(id=secrets.token_hex(16))] = file, time.monotonic()
        return parcel

    @contextmanager
    def opened(self, parcel: Parcel) -> Iterator[IO[bytes]]:
        """It is not taken for abandoned meanwhile, however long a job needs it."""
        (file := self._file(parcel, float("inf"))).seek(0)
        try:
            yield file
        finally:
            self._held[parcel] = file, time.monotonic()

    def write(self, parcel: Parcel, offset: int, piece: bytes) -> None:
        with disk.explained(self._folder):
            file = self._file(parcel, time.monotonic())
            file.seek(offset)
            file.write(piece)
            file.flush()

    def read(self, parcel: Parcel, offset: int) -> bytes:
        with disk.explained(self._folder):
            (file := self._file(parcel, time.monotonic())).flush()
            return os.pread(file.fileno(), PIECE_BYTES, offset)

    def discard(self, parcel: Parcel) -> None:
        if held := self._held.pop(parcel, None):
            with suppress(OSError):
                held[0].close()

    def discard_abandoned(self) -> None:
        for parcel, (_, used) in list(self._held.items()):
            if time.monotonic() - used > ABANDONED_SECONDS:
                self.discard(parcel)

    def _file(self, parcel: Parcel, used: float) -> IO[bytes]:
        if parcel not in self._held:
            raise UnavailableError("A shard restarted while a file was on its way. Try again.")
        file, _ = self._held[parcel]
        self._held[parcel] = file, used
        return file


@asynccontextmanager
async def held(shard: Peer, parcel: Parcel | None = None) -> AsyncIterator[Parcel]:
    """That parcel or a new one, discarded afterwards."""
    parcel = parcel or await shard.call("at_depot", Depot.hold)
    try:
        yield parcel
    finally:
        if shard.answering:
            with suppress(NcaError):
                await shard.call("at_depot", Depot.discard, parcel)


async def upload(source: IO[bytes], shard: Peer, parcel: Parcel) -> None:
    offset = source.seek(0)
    while piece := await asyncio.to_thread(source.read, PIECE_BYTES):
        await shard.call("at_depot", Depot.write, parcel, offset, piece)
        offset += len(piece)


async def download(shard: Peer, parcel: Parcel, to: IO[bytes]) -> None:
    offset = 0
    while piece := await shard.call("at_depot", Depot.read, parcel, offset):
        await asyncio.to_thread(to.write, piece)
        offset += len(piece)
