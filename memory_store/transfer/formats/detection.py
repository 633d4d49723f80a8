"""Tells a file's format from its content, and reads it. A new format joins one of two tables."""

import os
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from typing import IO

from nca.memory_store.errors import InvalidInputError
from nca.memory_store.transfer.formats import (
    archive,
    chatgpt,
    claude,
    json_records,
    mem0,
    memory_md,
    native,
)
from nca.memory_store.transfer.formats.archive import Source
from nca.memory_store.transfer.formats.entries import Broken, Entry, Fields
from nca.memory_store.transfer.formats.json_records import Value
from nca.memory_store.transfer.formats.text import pieces

HEAD_CHARACTERS = 1 << 16
LONGEST_HEAD_CHARACTERS = 8 << 20
KNOWN = (
    "a ChatGPT or Claude export, a Mem0 dump, an NCA export, a MEMORY.md or JSON Lines of messages"
)

Parse = Callable[[str, Iterator[str]], Iterator[Value | Broken]]

# What one JSON record may be. The first that recognises it reads it.
_RECORDS: tuple[tuple[Callable[[Fields], bool], Callable[[str, Fields], Iterator[Entry]]], ...] = (
    (chatgpt.recognises, chatgpt.read),
    (claude.recognises, claude.read),
    (mem0.recognises, mem0.read),
    (native.recognises, native.read),
)


def _json(parse: Parse, name: str, parts: Iterator[str]) -> Iterator[Entry]:
    for item in parse(name, parts):
        if isinstance(item, Broken):
            yield item
            continue
        fields = item.value if isinstance(item.value, dict) else {}
        if read := next((read for recognises, read in _RECORDS if recognises(fields)), None):
            yield from read(item.place, fields)
        else:
            yield Broken(item.place, "it is neither a conversation nor a message with a `text`")


# What a text file may be, judged by how it starts. A reader gets its name and its lines.
_TEXTS: tuple[
    tuple[Callable[[str], bool], Callable[[str, Iterator[str]], Iterator[Entry]]], ...
] = (
    (json_records.is_lines, partial(_json, json_records.read_lines)),
    (json_records.is_document, partial(_json, json_records.read_document)),
    (memory_md.recognises, memory_md.read),
)


class Reading:
    """The entries of one file or archive, and how much of it has been read."""

    def __init__(self, name: str, stream: IO[bytes]) -> None:
        self._outer = self._current = Source(name, stream, _size(stream))
        self._position = 0

    @property
    def fraction(self) -> float:
        """From 0 to 1. It stays at 0 for a pipe."""
        _, _, size, start, end = self._current
        return start + (end - start) * min(1.0, self._position / size) if size else start

    def __iter__(self) -> Iterator[Entry]:
        head = self._outer.stream.read(len(archive.MAGIC[0]))
        if head not in archive.MAGIC:
            yield from self._entries(self._outer, head)
            return
        try:
            for member in archive.members(self._outer, head):
                try:
                    yield from self._entries(member, b"")
                except _UnknownFormatError:
                    yield Broken(member.name, "it is not JSON")
        except archive.DAMAGE:
            raise InvalidInputError(
                f"{self._outer.name} is a damaged or incomplete ZIP. Download it again."
            ) from None
        if self._current is self._outer:
            raise _unknown(self._outer.name)

    def _entries(self, source: Source, first_bytes: bytes) -> Iterator[Entry]:
        self._current, self._position = source, 0
        parts = pieces(source.stream, first_bytes)
        start = _start(parts)
        if not (head := "".join(start)).strip():
            raise _UnknownFormatError(f"{source.name} is empty.")
        read = next((read for recognises, read in _TEXTS if recognises(head)), None)
        if read is None:
            raise _unknown(source.name)
        for entry in read(source.name, chain(start, parts)):
            if source.size:
                self._position = source.stream.tell()
            yield entry


class _UnknownFormatError(InvalidInputError):
    pass


def _unknown(name: str) -> InvalidInputError:
    return _UnknownFormatError(f"{name} is not {KNOWN}.")


def _start(parts: Iterator[str]) -> list[str]:
    """Enough to judge by: a few lines, of which the first may hold the longest message."""
    start, size, lines = [], 0, 0
    for part in parts:
        start.append(part)
        size += len(part)
        lines += part.endswith("\n") and not part.isspace()
        if size > HEAD_CHARACTERS and (lines > 1 or size > LONGEST_HEAD_CHARACTERS):
            break
    return start


def _size(stream: IO[bytes]) -> int | None:
    if not stream.seekable():
        return None
    position = stream.tell()
    size = stream.seek(0, os.SEEK_END)
    stream.seek(position)
    return size
