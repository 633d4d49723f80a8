"""What the index keeps of a message's text: its passages, and a hash of each word."""

import re
import zlib
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from nca.memory_store.text.sentences import is_question, passages, sentences
from nca.memory_store.text.words import search_words

# `asks` is the share of a passage that is questions, and `tells` the share in which the speaker
# states something about themselves. `names` counts its proper nouns and numbers. The hashes of its
# `words` follow those of the passage before.
PASSAGE = np.dtype(
    [
        ("start", "<i4"),
        ("end", "<i4"),
        ("words", "<i4"),
        ("names", "<i4"),
        ("asks", "<f4"),
        ("tells", "<f4"),
    ]
)
TERM = np.dtype("<u4")

# Notes imported from other memory products call their owner "the user".
_FIRST_PERSON = re.compile(r"\b(?:i|my|me|we|our|mine)\b|^(?:the )?user\b", re.I)
# After a comma, a name is most often the listener's.
_NAME = re.compile(r"(?<=[a-z] )[A-Z][a-z]+|\d+")


class Entry(NamedTuple):
    passages: bytes
    terms: bytes


def terms_of(words: Iterable[str]) -> list[int]:
    return [zlib.crc32(word.encode()) for word in words]


def entry_for(text: str) -> Entry:
    rows, terms = [], []
    for start, end in passages(text):
        passage = text[start:end]
        words = search_words(passage)
        terms += terms_of(words)
        rows.append((start, end, len(words), len(_NAME.findall(passage)), *_shape(passage)))
    return Entry(np.array(rows, PASSAGE).tobytes(), np.array(terms, TERM).tobytes())


def _shape(passage: str) -> tuple[float, float]:
    asks = tells = 0
    for start, end in sentences(passage):
        sentence = passage[start:end]
        if is_question(sentence):
            asks += end - start
        elif _FIRST_PERSON.search(sentence):
            tells += end - start
    return asks / max(1, len(passage)), tells / max(1, len(passage))
