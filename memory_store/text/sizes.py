"""Sizes in tokens, for no tokenizer in particular."""

import re

from nca.memory_store.text.excerpts import shortened

CHARACTERS_PER_TOKEN = 4

# Ids have no vowels, and split into pairs.
_PIECE = re.compile(r"[b-df-hj-np-tv]{2}(?=[b-df-hj-np-tv]{3})|[A-Za-z]{1,8}|\d{1,2}|[!-~]{1,2}|\S")


def tokens(text: str) -> int:
    return max(len(_PIECE.findall(text)), -(-len(text.encode()) // CHARACTERS_PER_TOKEN))


def cut_to(text: str, most: int) -> str:
    size = tokens(text)
    return text if size <= most else shortened(text, max(2, len(text) * most // size))
