"""Tells a file's format from its content, and reads it."""

import os
from collections.abc import Callable, Iterator
from itertools import chain
from typing import IO, Literal

from nca.memory_store.errors import InvalidInputError
from nca.memory_store.transfer.formats import (
    archive,
    chatgpt,
    claude,
    json_records,
    mem0,
    memory_md,
    native,
    prose,
)
from nca.memory_store.transfer.formats.archive import Source
from nca.memory_store.transfer.formats.entries import CUT, Broken, Entry, Fields
from nca.memory_store.transfer.formats.json_records import Value
from nca.memory_store.transfer.formats.text import pieces

HEAD_CHARACTERS = 1 << 16
LONGEST_HEAD_CHARACTERS = 8 << 20
KNOWN = (
    "a ChatGPT or Claude export, a Mem0 dump, an NCA export, a MEMORY.md, notes in prose or "
    "JSON Lines of messages"
)

Format = Literal["chatgpt", "claude", "mem0", "nca", "messages", "memory-md", "notes"]
Reader = Callable[[str, Fields], Iterator[Entry]]

# Products that export one JSON record for each conversation. A new one is one more row here.
_CHATS: tuple[tuple[Format, Callable[[Fields], bool], Reader], ...] = (
    ("chatgpt", chatgpt.recognises, chatgpt.read),
    ("claude", claude.recognises, claude.read),
)


class Reading:
    """The entries of one file or archive, its format, and how much of it has been read."""

    def __init__(self, name: str, stream: IO[bytes], mem0_user: str | None = None) -> None:
        self.name = name
        # That of the first record which has one.
        self.format: Format | None = None
        self._outer = self._current = Source(name, stream, _size(stream))
        self._position = 0
        self._mem0 = mem0.Dump(mem0_user)

    @property
    def fraction(self) -> float:
        """From 0 to 1. It stays at 0 for a pipe."""
        _, _, size, start, end = self._current
        return start + (end - start) * min(1.0, self._position / size) if size else start

    def __iter__(self) -> Iterator[Entry]:
        yield from self._files()
        yield from self._mem0.entries(self.name)

    def _files(self) -> Iterator[Entry]:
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
        for entry in self._read(source.name, head, chain(start, parts)):
            if source.size:
                self._position = source.stream.tell()
            yield entry

    def _read(self, name: str, head: str, parts: Iterator[str]) -> Iterator[Entry]:
        if json_records.is_lines(head):
            return self._records(name, json_records.read_lines(name, parts))
        if json_records.is_document(head):
            return self._records(name, json_records.read_document(name, parts))
        if not (memory_md.is_signed(head) or prose.is_notes(name, head)):
            raise _unknown(name)
        self._met("memory-md" if memory_md.recognises(head) else "notes")
        return memory_md.read(name, parts)

    def _records(self, name: str, items: Iterator[Value | Broken]) -> Iterator[Entry]:
        owes_an_end = False
        for item in items:
            if isinstance(item, Broken):
                owes_an_end &= not item.is_cut
                yield item
                continue
            fields = item.value if isinstance(item.value, dict) else {}
            if fields.get("type") in ("header", "end"):
                owes_an_end = "ends_with" in fields
            yield from self._record(item.place, fields)
        if owes_an_end:
            yield Broken(f"{name}, last line", CUT, is_cut=True)

    def _record(self, place: str, fields: Fields) -> Iterator[Entry]:
        for format, recognises, read in _CHATS:
            if recognises(fields):
                self._met(format)
                yield from read(place, fields)
                return
        if mem0.recognises(fields):
            self._met("mem0")
            self._mem0.add(place, fields)
        elif downloads := claude.downloads(fields):
            if self._current is self._outer:
                raise InvalidInputError(
                    f"{self.name} is the manifest of a Claude export: it has links, and no chats. "
                    f"Open its `export_url` for {', '.join(downloads)}, and import what you get."
                )
        elif native.recognises(fields):
            self._met("messages" if native.is_bare(fields) else "nca")
            yield from native.read(place, fields)
        else:
            yield Broken(place, "it is neither a conversation nor a message with a `text`")

    def _met(self, format: Format) -> None:
        self.format = self.format or format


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
