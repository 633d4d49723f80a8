"""Reads a file or a ZIP of files: decodes it, and hands it to the format that recognises it."""

import os
from collections.abc import Iterator
from itertools import chain
from pkgutil import resolve_name
from typing import IO

from nca.memory_store.errors import InvalidInputError
from nca.memory_store.transfer.formats import FORMATS
from nca.memory_store.transfer.formats.base import (
    Format,
    ImportOptions,
    JsonFormat,
    TextFormat,
    mapping,
)
from nca.memory_store.transfer.parsing import archive, json_records
from nca.memory_store.transfer.parsing.archive import Source
from nca.memory_store.transfer.parsing.json_records import Value
from nca.memory_store.transfer.parsing.results import Broken, Result
from nca.memory_store.transfer.parsing.text import CHUNK_BYTES, decoded, encoding_of, numbered_lines

HEAD_CHARACTERS = 1 << 16
LONGEST_HEAD_CHARACTERS = 8 << 20


class _UnknownFormatError(InvalidInputError):
    pass


class FileReader:
    """Iterate over it once."""

    def __init__(self, name: str, stream: IO[bytes], mem0_user: str | None = None) -> None:
        self.name = name
        # The name of the first format that recognised anything.
        self.format: str | None = None
        # By file. Only Unicode can be told for certain, and a user should hear of any other.
        self.guessed_encodings: dict[str, str] = {}
        options = ImportOptions(mem0_user)
        self._formats: list[Format] = [resolve_name(format)(options) for format in FORMATS]
        self._json_formats = [one for one in self._formats if isinstance(one, JsonFormat)]
        self._outer = self._current = Source(name, stream, _size(stream))
        self._position = 0

    @property
    def fraction(self) -> float:
        """How much has been read, from 0 to 1. It stays at 0 for a pipe."""
        _, _, size, start, end = self._current
        return start + (end - start) * min(1.0, self._position / size) if size else start

    def __iter__(self) -> Iterator[Result]:
        magic = self._outer.stream.read(len(archive.MAGIC[0]))
        yield from self._zip(magic) if magic in archive.MAGIC else self._file(self._outer, magic)
        for format in self._formats:
            yield from format.end_of_import(self.name)

    def _zip(self, magic: bytes) -> Iterator[Result]:
        try:
            for member in archive.members(self._outer, magic):
                try:
                    yield from self._file(member, b"")
                except _UnknownFormatError:
                    yield Broken(member.name, "it is not JSON")
        except archive.DAMAGE:
            raise InvalidInputError(
                f"{self.name} is a damaged or incomplete ZIP. Download it again."
            ) from None
        if self._current is self._outer:
            raise self._unknown(self.name)

    def _file(self, source: Source, already_read: bytes) -> Iterator[Result]:
        self._current, self._position = source, 0
        first_bytes = already_read + source.stream.read(CHUNK_BYTES)
        if not (encoding := encoding_of(first_bytes)):
            raise self._unknown(source.name)
        if not encoding.lower().startswith("utf"):
            self.guessed_encodings[source.name] = encoding
        pieces = decoded(first_bytes, source.stream, encoding)
        start = _start(pieces)
        if not (head := "".join(start)).strip():
            raise _UnknownFormatError(f"{source.name} is empty.")
        is_cut = False
        for result in self._text(source.name, head, chain(start, pieces)):
            if source.size:
                self._position = source.stream.tell()
            is_cut |= isinstance(result, Broken) and result.is_cut
            yield result
        for format in () if is_cut else self._formats:
            yield from format.end_of_file(source.name)

    def _text(self, name: str, head: str, pieces: Iterator[str]) -> Iterator[Result]:
        if json_records.is_lines(head):
            return self._records(json_records.read_lines(name, pieces))
        if json_records.is_document(head):
            return self._records(json_records.read_document(name, pieces))
        for format in self._formats:
            if isinstance(format, TextFormat) and format.recognises(name, head):
                self.format = self.format or format.name
                return iter(format.read(name, numbered_lines(name, pieces)))
        raise self._unknown(name)

    def _records(self, values: Iterator[Value | Broken]) -> Iterator[Result]:
        for value in values:
            if isinstance(value, Broken):
                yield value
                continue
            record = mapping(value.value)
            if format := next((one for one in self._json_formats if one.recognises(record)), None):
                self.format = self.format or format.name
                yield from format.read(value.place, record)
            else:
                yield Broken(
                    value.place, "it is neither a conversation nor a message with a `text`"
                )

    def _unknown(self, name: str) -> InvalidInputError:
        *most, last = (format.description for format in self._formats)
        return _UnknownFormatError(f"{name} is not {', '.join(most)} or {last}.")


def _start(pieces: Iterator[str]) -> list[str]:
    """Enough to judge by: a few lines, of which the first may hold the longest message."""
    start, size, lines = [], 0, 0
    for piece in pieces:
        start.append(piece)
        size += len(piece)
        lines += piece.endswith("\n") and not piece.isspace()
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
