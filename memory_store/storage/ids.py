"""Ids that never look like a number or a word that somebody said."""

import secrets

# No digits and no vowels.
_ID_LETTERS = "bcdfghjkmnpqrstv"


def as_letters(data: bytes) -> str:
    return "".join(_ID_LETTERS[byte >> 4] + _ID_LETTERS[byte & 15] for byte in data)


def new_id() -> str:
    return as_letters(secrets.token_bytes(8))
