"""One form for an English word's inflections, after Porter's rules."""

import re
from functools import lru_cache

_IRREGULAR = {
    form: forms[0]
    for forms in (
        group.split("/")
        for group in """become/became begin/began/begun break/broke/broken bring/brought
        build/built buy/bought catch/caught child/children choose/chose/chosen come/came
        die/died/dying dig/dug draw/drew/drawn drink/drank/drunk drive/drove/driven eat/ate/eaten
        fall/fell/fallen feed/fed feel/felt fight/fought find/found fly/flew/flown foot/feet
        forget/forgot/forgotten give/gave/given go/went/gone/goes/going grow/grew/grown hang/hung
        hear/heard hide/hid/hidden hold/held keep/kept knife/knives know/knew/known lead/led
        learn/learnt leave/left lend/lent lose/lost make/made man/men mean/meant meet/met
        mouse/mice pay/paid ride/rode/ridden run/ran say/said see/saw/seen sell/sold send/sent
        shelf/shelves shoot/shot sing/sang/sung sit/sat sleep/slept speak/spoke/spoken
        spend/spent stand/stood steal/stole/stolen swim/swam/swum take/took/taken teach/taught
        tell/told think/thought throw/threw/thrown tooth/teeth understand/understood use/used/using
        wake/woke wear/wore/worn wife/wives win/won woman/women write/wrote/written""".split()  # noqa: SIM905
    )
    for form in forms[1:]
}
_NOT_INFLECTED = frozenset({"news", "evening", "morning", "wedding", "series", "species"})
_DERIVED = (
    ("ization", "ize"),
    ("fulness", ""),
    ("ically", "ic"),
    ("ational", "ate"),
    ("ation", "ate"),
    ("fully", ""),
    ("iness", "y"),
    ("ical", "ic"),
    ("ness", ""),
    ("ful", ""),
    ("ly", ""),
)
# Dropped only from a stem of two syllables, so that "nation" and "moment" stay whole.
_SUFFIX = re.compile(r"(?:ment|ance|ence|able|ible|(?<=[st])ion|ate|ive|ize|ity|ous|al|er|ic)$")
_SYLLABLE = re.compile(r"(?:[aeiou]|(?<=[^aeiou])y)[^aeiou]")
_VOWEL = re.compile("[aeiouy]")
_SHORT = re.compile(r"[^aeiou]+[aeiouy][^aeiouwxy]")
_BRITISH = re.compile(r"(?<=\w{3})(?:ou(?=r(?:ite)?$)|is(?=(?:e|ation)$))")


@lru_cache(maxsize=16384)
def stem(word: str) -> str:
    """`word` is in lower case. The result need not be a word."""
    word = _IRREGULAR.get(word, word)
    if len(word) < 3 or word in _NOT_INFLECTED or not (word.isascii() and word.isalpha()):
        return word
    word = _singular(word)
    if word in _NOT_INFLECTED:
        return word
    word = _BRITISH.sub(lambda match: "o" if match[0] == "ou" else "iz", _plain_verb(word))
    word = _root(word)
    if word.endswith("e") and len(word) > 3 and not _SHORT.fullmatch(word[:-1]):
        word = word[:-1]
    if word.endswith("ll") and len(_SYLLABLE.findall(word)) > 1:
        word = word[:-1]
    return word[:-1] + "i" if word.endswith("y") and len(word) > 2 else word


def _singular(word: str) -> str:
    if word.endswith("ies") and len(word) > 4:
        return word[:-3] + "y"
    if word.endswith("s") and len(word) > 3 and not word.endswith(("ss", "us", "is")):
        return word[:-1]
    return word


def _plain_verb(word: str) -> str:
    if word.endswith("eed"):
        return word[:-1] if _SYLLABLE.search(word[:-3]) else word
    base = word.removesuffix("ing") if word.endswith("ing") else word.removesuffix("ed")
    if base == word or len(base) < 2 or not _VOWEL.search(base):
        return word
    if base.endswith(("at", "bl", "iz", "is")) and len(base) > 4:
        return base + "e"
    if len(base) > 3 and base[-1] == base[-2] and base[-1] not in "aeioulsfz":
        return base[:-1]
    return base + "e" if _SHORT.fullmatch(base) else base


def _root(word: str) -> str:
    for suffix, replacement in _DERIVED:
        if word.endswith(suffix) and len(word) - len(suffix) >= (5 if suffix == "ly" else 4):
            word = word.removesuffix(suffix) + replacement
            break
    base = _SUFFIX.sub("", word)
    return base if len(_SYLLABLE.findall(base)) > 1 else word
