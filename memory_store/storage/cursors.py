"""Where a page ended. A time alone would skip its ties, so a cursor holds a row's key too."""

import math
import struct
from base64 import b64decode, urlsafe_b64encode
from contextlib import suppress
from hashlib import sha256

from nca.memory_store.errors import InvalidInputError

_PLACE = struct.Struct(">dq")
_CHECKSUM_BYTES = 2


def cursor_at(seconds: float, key: int) -> str:
    place = _PLACE.pack(seconds, key)
    return urlsafe_b64encode(place + _checksum(place)).decode()


def place_of(cursor: str | None) -> tuple[float, int]:
    """The time and key that the next page lies before."""
    if not cursor:
        return math.inf, 0
    with suppress(ValueError):
        raw = b64decode(cursor, altchars=b"-_", validate=True)
        if raw[_PLACE.size :] == _checksum(place := raw[: _PLACE.size]):
            seconds, key = _PLACE.unpack(place)
            return seconds, key
    raise InvalidInputError("That is not a cursor. Pass the `next_cursor` of the page before.")


def _checksum(place: bytes) -> bytes:
    return sha256(place).digest()[:_CHECKSUM_BYTES]
