"""A file's bytes as text, whichever encoding and line ending it was saved with."""

import codecs
import re
from collections.abc import Iterator
from functools import partial
from io import IncrementalNewlineDecoder, StringIO
from itertools import chain
from typing import IO

from nca.memory_store.errors import TooLargeError

CHUNK_BYTES = 1 << 16
MAX_RECORD_CHARACTERS = 64 << 20
UNDECODABLE = "it is not in the encoding that the file starts in; save the file as UTF-8"

_UNDECODED = re.compile("[\ud800-\udfff]")
_ERRORS = "nca.mark"
# Bytes that do not decode become a lone surrogate, so that only their own record is refused.
codecs.register_error(_ERRORS, lambda error: ("\udcff", getattr(error, "end", 0)))


def encoding_of(start: bytes) -> str | None:
    """From the start of a file. None if it is binary."""
    import chardet

    name = chardet.detect(start, encoding_era=chardet.EncodingEra.MODERN_WEB)["encoding"]
    # ASCII is a subset of UTF-8, which the rest of the file may need.
    return "utf-8" if name == "ascii" else name


def decoded(start: bytes, rest: IO[bytes], encoding: str) -> Iterator[str]:
    """Lines with their "\\n", long ones in several pieces."""
    chunks = chain([start], iter(partial(rest.read, CHUNK_BYTES), b""))
    newlines = IncrementalNewlineDecoder(None, translate=True)
    for text in codecs.iterdecode(chunks, encoding, _ERRORS):
        yield from StringIO(newlines.decode(text), newline="\n")


def numbered_lines(name: str, pieces: Iterator[str]) -> Iterator[tuple[int, str]]:
    """Whole lines, numbered from 1."""
    number, size, held = 1, 0, []
    for piece in pieces:
        held.append(piece)
        check_size(f"{name}, line {number}", size := size + len(piece))
        if piece.endswith("\n"):
            yield number, "".join(held)
            number, size, held = number + 1, 0, []
    if held:
        yield number, "".join(held)


def check_size(place: str, characters: int) -> None:
    if characters > MAX_RECORD_CHARACTERS:
        raise TooLargeError(
            f"{place}: one record is over the limit of {MAX_RECORD_CHARACTERS >> 20} MB."
        )


def is_undecoded(text: str) -> bool:
    return not text.isascii() and bool(_UNDECODED.search(text))
