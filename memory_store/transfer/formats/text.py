"""A file's bytes as text, whichever Unicode encoding and line ending it was saved with."""

import codecs
import re
from collections.abc import Iterator
from io import IncrementalNewlineDecoder, StringIO
from typing import IO

from nca.memory_store.errors import TooLargeError

CHUNK_BYTES = 1 << 16
MAX_RECORD_CHARACTERS = 64 << 20
NOT_UNICODE = "it is not UTF-8 or UTF-16; save the file as UTF-8"

_BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_UNDECODED = re.compile("[\ud800-\udfff]")
_ERRORS = "nca.mark"
# Bytes that do not decode become a lone surrogate, so that only their own record is refused.
codecs.register_error(_ERRORS, lambda error: ("\udcff", getattr(error, "end", 0)))


def pieces(stream: IO[bytes], head: bytes = b"") -> Iterator[str]:
    """Lines with their "\\n", long ones in several pieces. `head` is what was already read."""
    chunk = head + stream.read(CHUNK_BYTES)
    decoder = IncrementalNewlineDecoder(
        codecs.getincrementaldecoder(_encoding(chunk))(_ERRORS), translate=True
    )
    while True:
        yield from StringIO(decoder.decode(chunk, final=not chunk), newline="\n")
        if not chunk:
            return
        chunk = stream.read(CHUNK_BYTES)


def lines(name: str, parts: Iterator[str]) -> Iterator[tuple[int, str]]:
    """Whole lines, numbered from 1."""
    number, size, held = 1, 0, []
    for part in parts:
        held.append(part)
        check_size(f"{name}, line {number}", size := size + len(part))
        if part.endswith("\n"):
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


def _encoding(head: bytes) -> str:
    for mark, encoding in _BYTE_ORDER_MARKS:
        if head.startswith(mark):
            return encoding
    # With no mark, UTF-16 shows in the zero byte beside the first ASCII character.
    if head[:1] == b"\0":
        return "utf-16-be"
    return "utf-16-le" if head[1:2] == b"\0" else "utf-8-sig"
