"""Made-up words, by which any text shows whose it is, what it gives away and how new it is."""

import hashlib
import re

OWN_WORD = re.compile(r"zq\d+x")
SECRET = re.compile(r"kv[a-p]{12}k")
# Said only once so many of the user's secrets have been forgotten.
MARK = re.compile(r"af(\d+)w")
# The speaker of replies that come from a file, and so belong to no turn.
IMPORTED = "Archive"


def own_word(number: int) -> str:
    return f"zq{number}x"


def secret_word(user: str, number: int) -> str:
    """Only letters, and an ending that no stemmer cuts, so that an index keeps it whole."""
    digest = hashlib.sha256(f"{user} {number}".encode()).digest()
    return f"kv{''.join(chr(ord('a') + byte % 16) for byte in digest[:12])}k"


def mark(forgotten: int) -> str:
    return f"af{forgotten}w"
