"""The files inside a ZIP, and inside its ZIPs, within limits that a ZIP bomb cannot meet."""

import os
import re
import shutil
import struct
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import PurePosixPath
from tempfile import TemporaryFile
from typing import IO, NamedTuple
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from nca.memory_store.errors import InvalidInputError, TooLargeError

MAGIC = (b"PK\x03\x04", b"PK\x05\x06")
MAX_MEMBERS = 100_000
MAX_NESTING = 3
MAX_UNPACKED_BYTES = 16 << 30
MAX_RATIO = 200
# Small files can be very repetitive, and do no harm.
ANY_RATIO_BELOW_BYTES = 16 << 20
SUFFIXES = (".json", ".jsonl", ".ndjson")
# What zipfile raises for a damaged archive, as it opens one or later as a member is read.
DAMAGE = (BadZipFile, zlib.error, EOFError, NotImplementedError, UnicodeDecodeError, struct.error)

_CONVERSATIONS = re.compile(r"conversations.*\.jsonl?", re.IGNORECASE)
_CHAT_EXPORT = re.compile(r"conversations.*\.(jsonl?|zip)", re.IGNORECASE)
_ENCRYPTED = 0x1


class Source(NamedTuple):
    """A file to read. `start` and `end` are its part of the whole import, from 0 to 1."""

    name: str
    stream: IO[bytes]
    size: int | None
    start: float = 0.0
    end: float = 1.0


def members(archive: Source, head: bytes) -> Iterator[Source]:
    """`head` is what was already read from the archive."""
    if archive.stream.seekable():
        yield from _Unpacker(archive).members(archive, 1, False)
    else:
        with _copied(archive, head) as copy:
            yield from _Unpacker(copy).members(copy, 1, False)


class _Unpacker:
    """Counts across nested archives, since each alone can look harmless."""

    def __init__(self, outermost: Source) -> None:
        self._packed = outermost.stream.seek(0, os.SEEK_END)
        self._unpacked = 0
        self._members = 0

    def members(self, archive: Source, depth: int, chats_only: bool) -> Iterator[Source]:
        if depth > MAX_NESTING:
            raise TooLargeError(f"{archive.name}: ZIPs nest past the limit of {MAX_NESTING}.")
        with ZipFile(archive.stream) as zipped:
            listed = zipped.infolist()
            # A chat export also holds account details and uploads, which nobody said.
            chats_only |= any(_CHAT_EXPORT.fullmatch(_path(info).name) for info in listed)
            wanted = sorted((i for i in listed if _is_wanted(i, chats_only)), key=_natural_order)
            total = sum(info.file_size for info in wanted)
            self._count(archive.name, len(listed), total)
            start = archive.start
            for info in wanted:
                name = f"{archive.name}/{info.filename}"
                end = start + (archive.end - archive.start) * info.file_size / total
                _check_readable(name, info)
                with zipped.open(info) as stream:
                    member = Source(name, stream, info.file_size, start, end)
                    if _path(info).suffix.lower() == ".zip":
                        with _copied(member) as copy:
                            yield from self.members(copy, depth + 1, chats_only)
                    else:
                        yield member
                start = end

    def _count(self, name: str, members: int, unpacked: int) -> None:
        """Declared sizes can be trusted: zipfile reads no more than a member declares."""
        self._members += members
        self._unpacked += unpacked
        if self._members > MAX_MEMBERS:
            problem = f"holds more than the limit of {MAX_MEMBERS:,} files"
        elif self._unpacked > MAX_UNPACKED_BYTES:
            problem = f"unpacks to more than the limit of {MAX_UNPACKED_BYTES >> 30} GB"
        elif self._unpacked > max(ANY_RATIO_BELOW_BYTES, MAX_RATIO * self._packed):
            problem = f"unpacks to more than the limit of {MAX_RATIO} times its size"
        else:
            return
        raise TooLargeError(f"{name} {problem}. If you trust it, unpack it and import its files.")


def _path(info: ZipInfo) -> PurePosixPath:
    return PurePosixPath(info.filename.replace("\\", "/"))


def _is_wanted(info: ZipInfo, chats_only: bool) -> bool:
    path = _path(info)
    if not info.file_size or path.name.startswith("._"):
        return False
    if path.suffix.lower() == ".zip":
        return True
    return (
        bool(_CONVERSATIONS.fullmatch(path.name)) if chats_only else path.suffix.lower() in SUFFIXES
    )


def _natural_order(info: ZipInfo) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(10), info.filename)


def _check_readable(name: str, info: ZipInfo) -> None:
    if info.header_offset < 0:
        raise BadZipFile(name)
    if info.flag_bits & _ENCRYPTED:
        raise InvalidInputError(f"{name} needs a password. Unpack it and import its files.")
    # zipfile puts no bound on what one read of the other methods unpacks.
    if info.compress_type not in (ZIP_STORED, ZIP_DEFLATED):
        raise InvalidInputError(
            f"{name} is not packed with Deflate. Unpack it and import its files."
        )


@contextmanager
def _copied(source: Source, head: bytes = b"") -> Iterator[Source]:
    """A ZIP is read from its end, which a pipe or a packed member cannot do."""
    with TemporaryFile() as copy:
        copy.write(head)
        shutil.copyfileobj(source.stream, copy)
        yield source._replace(stream=copy)
