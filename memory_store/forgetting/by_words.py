"""How much of a forgotten message a sentence repeats in words."""

import re
from collections import defaultdict
from collections.abc import Sequence
from enum import IntEnum
from itertools import chain, islice
from typing import NamedTuple, Protocol

from nca.memory_store.forgetting.provenance import Seen
from nca.memory_store.records import LoggedMessage
from nca.memory_store.storage.tombstones import FORGOTTEN
from nca.memory_store.text.entities import is_ordinary
from nca.memory_store.text.sentences import is_question, sentences
from nca.memory_store.text.words import STOP_WORDS, content_words, fold

# The share of a forgotten sentence's words that restates it, and the share that copies it.
RESTATED_SHARE = 0.5
COPIED_SHARE = 0.8
# A model's sentences are often stock phrases, so it takes more words to repeat one.
FEWEST_WORDS = {"user": 2, "assistant": 5, "tool": 5}
# In a longer message, no single ordinary word carries what was said.
SHORT_MESSAGE_WORDS = 40
SHORTEST_CODE = 4
SAMPLE_CHARACTERS = 1000
SHORT_PHRASE_WORDS = 3
# Forgotten sentences to compare with, by their rarest shared word. A log has thousands alike.
MOST_COMPARED = 50

EVERYDAY = frozenset(
    content_words(
        """ask bad best big come day feel find give go good great hello help hey hi keep know let
        like little look lot love make mean need never new nice note one people question really
        remember right say see sorry sound sure take talk tell thank thing think time today try use
        user want way well work year"""
    )
)
_LAST_LATIN = "\u024f"
_PUNCTUATION = ".,;:!?¡¿«»"
_TOKEN = re.compile(r"[^\W_]+")
_YEAR_OR_ROUND = re.compile(r"(?:19|20)\d\d|\d\d?00+|\d+(?:st|nd|rd|th|am|pm)")
_NUMBER = re.compile(r"\d+(?:[-., ]\d+)*")
_DIGITS = re.compile(r"\d+")


class Overlap(IntEnum):
    NONE = 0
    # Words that nothing else of the user's accounts for, though too few to be sure.
    SOME = 1
    ENOUGH = 2


class _Sentence(NamedTuple):
    words: frozenset[str]
    owner: int
    fewest: int
    # False for a question, or an aside such as "Wow, Ana!", which many a reply repeats by chance.
    tells: bool


def words_in(text: str) -> frozenset[str]:
    text = text.replace(FORGOTTEN, " ")
    words = content_words(text)
    # A number is the same inside "PIN4417", and written in groups.
    for number in _NUMBER.findall(fold(text)):
        groups = _DIGITS.findall(number)
        words += [digits for digits in (*groups, "".join(groups)) if len(digits) >= SHORTEST_CODE]
    return frozenset(word for word in words if len(word) > 1) - EVERYDAY


def sentences_of(text: str) -> list[str]:
    return [text[start:end].strip() for start, end in sentences(text)]


class Remaining(Protocol):
    """All else that the user said."""

    def has(self, word: str) -> bool: ...

    def states_together(self, words: frozenset[str]) -> bool: ...


class Wording:
    """`kept` is what an edit leaves."""

    def __init__(
        self, forgotten: Sequence[LoggedMessage], still_said: Remaining, kept: str
    ) -> None:
        self._still_said = still_said
        self._kept = words_in(kept)
        self._sentences_with: dict[str, list[_Sentence]] = defaultdict(list)
        # The messages that a word alone gives away, and those that it only hints at.
        self._telling: dict[str, Seen] = defaultdict(int)
        self._hinting: dict[str, Seen] = defaultdict(int)
        for owner, message in enumerate(forgotten):
            self._learn(owner, message)

    def touches(self, sentence: str) -> bool:
        return any(word in self._sentences_with for word in words_in(sentence))

    def overlap(self, sentence: str, seen: Seen) -> Overlap:
        shared = {word for word in words_in(sentence) if word in self._sentences_with}
        if shared <= self._kept:
            return Overlap.NONE
        secret = [
            word
            for word in shared - self._kept
            if (self._telling[word] | self._hinting[word]) & seen and not self._still_said.has(word)
        ]
        if any(self._telling[word] & seen for word in secret):
            return Overlap.ENOUGH
        hints = any(self._hinting[word] & seen for word in secret)
        lists = sorted((self._sentences_with[word] for word in shared - self._kept), key=len)
        compared = islice(chain.from_iterable(lists), MOST_COMPARED)
        return max(
            [Overlap.SOME if hints else Overlap.NONE]
            + [self._with(one, one.words & shared) for one in compared if seen >> one.owner & 1]
        )

    def _with(self, forgotten: _Sentence, shared: frozenset[str]) -> Overlap:
        if len(shared) < forgotten.fewest:
            return Overlap.NONE
        share = len(shared) / len(forgotten.words)
        if share >= COPIED_SHARE and forgotten.tells:
            return Overlap.ENOUGH
        if self._still_said.states_together(shared):  # it may rest on a message that stays
            return Overlap.NONE
        return Overlap.ENOUGH if share >= RESTATED_SHARE and forgotten.tells else Overlap.SOME

    def _learn(self, owner: int, message: LoggedMessage) -> None:
        said = sentences_of(message.text)
        asks = {words_in(sentence): is_question(sentence) for sentence in said}
        for words, is_asked in asks.items():
            is_aside = len(said) > 1 and len(words) <= FEWEST_WORDS["user"]
            sentence = _Sentence(
                words, owner, FEWEST_WORDS[message.role], not (is_asked or is_aside)
            )
            for word in words:
                self._sentences_with[word].append(sentence)
        everything = frozenset().union(*asks)
        rare = {word for name in rare_words(message.text) for word in words_in(name)}
        telling = set(filter(_is_code, everything))
        # A model knows many names of its own accord.
        telling |= rare if message.role != "assistant" else set()
        is_short = message.role == "user" and len(everything) <= SHORT_MESSAGE_WORDS
        for word in telling:
            self._telling[word] |= 1 << owner
        for word in everything if is_short else rare:
            self._hinting[word] |= 1 << owner


def rare_words(text: str) -> set[str]:
    """Names and the like. Outside English no word is known to be ordinary, so a capital tells."""
    tokens = set(_TOKEN.findall(text))
    if not is_english(text):
        tokens = {t for one in sentences_of(text) for t in _TOKEN.findall(one)[1:] if t.istitle()}
    # A long run with no spaces is several words, some of them common.
    single = (token for token in tokens if token.isalpha() and len(content_words(token)) == 1)
    return {token for token in single if not is_ordinary(token)}


def is_english(text: str) -> bool:
    """Names, code and a stray foreign word count for neither side."""
    opening = text[:SAMPLE_CHARACTERS].replace(FORGOTTEN, " ")
    letters = list(filter(str.isalpha, opening))
    if sum(letter > _LAST_LATIN for letter in letters) > len(letters) / 4:
        return False
    words = [word for token in opening.split() if (word := token.strip(_PUNCTUATION)).isalpha()]
    # German capitalises its nouns, but has none of English's small words.
    if not STOP_WORDS.isdisjoint(map(str.lower, words)) or len(words) <= SHORT_PHRASE_WORDS:
        words = words[:1] + [word for word in words[1:] if word.islower()]
    unknown = sum(word.lower() not in STOP_WORDS and not is_ordinary(word) for word in words)
    return unknown < 2 or unknown < len(words) / 2


def _is_code(word: str) -> bool:
    has_digit = any(map(str.isdigit, word))
    return has_digit and len(word) >= SHORTEST_CODE and not _YEAR_OR_ROUND.fullmatch(word)
