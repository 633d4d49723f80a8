"""Catches a model that answers in the user's own voice: "My sister works at Novartis"."""

import re
from collections.abc import Iterable

_FIRST_PERSON = re.compile(r"\b(?:I am|I was|I['’]m|I|my|mine|myself|me)\b", re.IGNORECASE)
_SECOND_PERSON = {
    "i am": "you are",
    "i was": "you were",
    "i'm": "you're",
    "i": "you",
    "my": "your",
    "mine": "yours",
    "myself": "yourself",
    "me": "you",
}
# A pronoun and the word that it leads to, such as "my sister" or "I work".
_OWN_PHRASE = re.compile(r"\b(?:my|i(?:['’](?:m|ve)| am| was| have)?) [^\W\d_]+")
_QUOTATION = re.compile(r'"[^"]*"|“[^”]*”')
_ADDRESSES_THE_USER = re.compile(r"\byour?\b", re.IGNORECASE)


def speaks_as_user(sentence: str, users_words: Iterable[str]) -> bool:
    sentence = _QUOTATION.sub("", sentence)
    theirs = {phrase for text in users_words for phrase in _OWN_PHRASE.findall(text.lower())}
    echoed = not theirs.isdisjoint(_OWN_PHRASE.findall(sentence.lower()))
    return echoed and not _ADDRESSES_THE_USER.search(sentence)


def to_the_user(sentence: str) -> str:
    turned = _FIRST_PERSON.sub(
        lambda match: _SECOND_PERSON[match[0].lower().replace("’", "'")], sentence.strip()
    )
    return turned[:1].upper() + turned[1:]
