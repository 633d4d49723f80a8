"""A message as the rules read it: plain sentences, and not too many."""

import re
from functools import lru_cache

# Of a longer message the rules read the two ends, where people speak for themselves around a paste.
READ_CHARACTERS = 6000
LONGEST_SENTENCE = 600

_CODE = re.compile(r"```.*?(?:```|\Z)", re.DOTALL)
_TITLES = "".join(rf"(?<!\b{title}\. )" for title in ("Dr", "Mr", "Mrs", "Ms", "St", "Prof", "vs"))
_BOUNDARY = re.compile(rf"[ \n](?:(?<=\n)|(?<=[.!?] ){_TITLES}(?<! [A-Z]\. )(?<!e\.g\. ))")
_PLAIN = str.maketrans("’‘“”\t\xa0", "''\"\"  ")


def prose(text: str) -> tuple[str, ...]:
    """Sentences with straight quotes and single spaces, and without fenced code."""
    if len(text) <= READ_CHARACTERS:
        return _split(text)
    half = READ_CHARACTERS // 2
    # The sentences at the cuts are broken, and could say the opposite of the whole.
    opening, close = _split(text[:half]), _split(text[-half:])
    return (opening[:-1] or opening) + close[1:]


@lru_cache(maxsize=8)
def _split(text: str) -> tuple[str, ...]:
    plain = text if text.isascii() else text.translate(_PLAIN)
    pieces = _BOUNDARY.split(_CODE.sub("\n", plain))
    return tuple(" ".join(piece.split())[:LONGEST_SENTENCE] for piece in pieces if piece.strip())
