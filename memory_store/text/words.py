"""The words that a text can be found by, in any script."""

import re
import unicodedata
from collections.abc import Iterable

from nca.memory_store.text.stems import stem

LONGEST_WORD = 48

_HAN = "\u3400-\u4dbf\u4e00-\u9fff\U00020000-\U0003134f"
# Thai, Lao, Myanmar, Khmer, kana and Han have no spaces; Hangul joins particles to its nouns.
_UNSPACED = f"\u0e01-\u0eff\u1000-\u109f\u1780-\u17d3\u3041-\u30fa\u30fc\uac00-\ud7a3{_HAN}"
# Indic vowel signs are part of a word, though `\w` leaves them out.
_WORD = re.compile(rf"([{_UNSPACED}]+)|((?:[^\W_{_UNSPACED}]|[\u0900-\u0963\u0966-\u0dff])+)")
_SPACED = re.compile(rf"[^\W_{_UNSPACED}]")
_ASCII_WORD = re.compile("[a-z0-9]+")
_IDEOGRAPH = re.compile(f"[{_HAN}]")
_ACCENTS = re.compile("[\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u00ad\u200b-\u200d\ufe0f]")
_STROKED = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "ı": "i", "æ": "ae", "œ": "oe", "’": "'"})
# Whole, since "won" and "Don" are words.
_NEGATION = re.compile(r"\b[a-z]{1,6}n't\b")
# 1,250 and 1,25,000 and 1'250, and the letter of v2.4.1.
_GROUPED_NUMBER = re.compile(r"(?<![\d,.])\d{1,3}(?:[,'’\u00a0\u202f]\d{2,3})+(?<=\d{3})(?!,?\d)")
_VERSION_MARK = re.compile(r"\b[vV](?=\d+\.\d)")
_JOINED = re.compile(r"(?<![a-z0-9])[a-z0-9]+(?:[-.:/_@][a-z0-9]+)+")
_DOTTED_NUMBER = re.compile(r"(?<!\d)\d+(?:\.\d+)+")
_IDENTIFYING = re.compile("[0-9@_]")

STOP_WORDS = frozenset(
    """a about above after again against all also am an and another any anyone anything are as at
    be because been before being below between both but by can cannot could d did didnt do does
    doesnt doing done dont down during each else ever few for from further get gets getting got had
    has have having he her here hers herself him himself his how i if im in into is it its itself
    ive just ll m many me might mine more most much must my myself no nor not now of off oh ok okay
    on once only or other our ours ourselves out over own please quite re really s same shall she
    should so some something such t than that the their theirs them themselves then there these
    they this those through to too under until up us ve very was we were what whats when where
    whether which while who whom whose why will with would yeah yes yet you your yours yourself
    yourselves""".split()  # noqa: SIM905
)


def fold(text: str) -> str:
    """Without case or accents, so that `Café` is `cafe`."""
    if text.isascii():
        return text.lower()
    bare = _ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold())
    return unicodedata.normalize("NFC", bare).translate(_STROKED)


def content_words(text: str) -> list[str]:
    """Folded and stemmed, in order, without stop words."""
    folded = fold(text)
    if "n't" in folded:
        folded = _NEGATION.sub(" ", folded)
    if folded.isascii():
        return [stem(w[:LONGEST_WORD]) for w in _ASCII_WORD.findall(folded) if w not in STOP_WORDS]
    words = []
    for unspaced, word in _WORD.findall(folded):
        if unspaced:
            words += _pieces(unspaced)
        elif word not in STOP_WORDS:
            words.append(stem(word[:LONGEST_WORD]))
    return words


def search_words(text: str) -> list[str]:
    """Content words, and each address, version or code whole too, since its parts have an order."""
    if not _IDENTIFYING.search(text):
        return content_words(text)
    text = _GROUPED_NUMBER.sub(lambda number: "".join(filter(str.isdigit, number[0])), text)
    words = content_words(text := _VERSION_MARK.sub("", text))
    for joined in filter(_IDENTIFYING.search, _JOINED.findall(fold(text))):
        # The address in 10.0.3.17:8080 is asked for alone.
        words += dict.fromkeys([joined, *_DOTTED_NUMBER.findall(joined)])
    return words


def identifiers(words: Iterable[str]) -> list[str]:
    """Those of the search words that name one thing, as 10.0.3.17 and 1250 do, and 17 does not."""
    marked = [word for word in words if len(word) > 2 and _IDENTIFYING.search(word)]
    return [word for word in marked if not word.isalnum()] or marked


def _pieces(run: str) -> list[str]:
    """With no dictionary to find the words, every pair stands in, and every ideograph."""
    if len(run) == 1:
        return [run]
    return [run[i : i + 2] for i in range(len(run) - 1)] + _IDEOGRAPH.findall(run)


def word_start(typed: str, *, whole: bool = False) -> str:
    """A pattern for a word that begins so. In a script with no spaces, one may begin anywhere."""
    before = f"(?<!{_SPACED.pattern})" if _SPACED.match(typed) else ""
    after = f"(?!{_SPACED.pattern})" if whole and _SPACED.match(typed[-1:]) else ""
    return before + re.escape(typed) + after
