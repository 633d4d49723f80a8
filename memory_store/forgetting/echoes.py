"""Decides whether a sentence repeats something that is being forgotten."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from enum import IntEnum
from typing import NamedTuple

from nca.memory_store.forgetting.tombstones import FORGOTTEN
from nca.memory_store.language.entities import is_ordinary
from nca.memory_store.language.sentences import is_question, sentences
from nca.memory_store.language.words import content_words, fold
from nca.memory_store.records import LoggedMessage

# How much of a forgotten sentence makes a paraphrase, and how much a copy.
PARAPHRASE_SHARE = 0.6
COPY_SHARE = 0.8
# The assistant's sentences are often stock phrases, so it takes more words to repeat one.
FEWEST_WORDS = {"user": 2, "assistant": 5, "tool": 5}
# A sentence this short is about whichever word it shares.
SHORT_SENTENCE_WORDS = 2
# In a longer message, no single ordinary word carries what was said.
SHORT_MESSAGE_WORDS = 40
SHORTEST_CODE = 4

_EVERYDAY = frozenset(
    content_words(
        """ask bad best big come day feel find give go good great hello help hey hi keep know let
        like little look lot love make mean need never new nice note one people question really
        remember right say see sorry sound sure take talk tell thank thing think time today try use
        user want way well work year"""
    )
)
_TOKEN = re.compile(r"[^\W_]+")
_YEAR_OR_ROUND = re.compile(r"(?:19|20)\d\d|\d\d?00+|\d+(?:st|nd|rd|th|am|pm)")
_NUMBER = re.compile(r"\d+(?:[-., ]\d+)*")
_DIGITS = re.compile(r"\d+")
_ABOUT_THE_USER = re.compile(r"\b(?:you|your|yours|user)\b", re.IGNORECASE)


class Link(IntEnum):
    """How a text is tied to what is forgotten. The closer, the less it takes to be an echo."""

    NONE = 0
    SAW_IT = 1
    ANSWERED_IT = 2


class _Claim(NamedTuple):
    words: int
    fewest: int
    # False for a question, or an aside such as "Wow, Ana!", which many a reply repeats by chance.
    tells: bool


def words_in(text: str) -> set[str]:
    words = content_words(text)
    # A number is the same inside "PIN4417", and written in groups.
    for number in _NUMBER.findall(fold(text)):
        groups = _DIGITS.findall(number)
        words += [digits for digits in (*groups, "".join(groups)) if len(digits) >= SHORTEST_CODE]
    return {word for word in words if len(word) > 1}


class Echoes:
    """`still_said` is all else that the user said; `kept` is the text that an edit leaves."""

    def __init__(
        self, forgotten: Iterable[LoggedMessage], still_said: Iterable[str], kept: str = ""
    ) -> None:
        self._claims: list[_Claim] = []
        self._claims_with: dict[str, list[int]] = defaultdict(list)
        self._codes: set[str] = set()
        self._rare: set[str] = set()
        self._telling: set[str] = set()
        for message in forgotten:
            self._learn(message)
        self._lost = self._claims_with.keys() - words_in(kept)
        self._codes &= self._lost
        # A word that the user has used elsewhere gives nothing away by itself.
        self._secret = self._lost - _EVERYDAY
        for text in still_said:
            if not self._secret:
                break
            self._secret -= words_in(text)

    def redact(self, text: str, link: Link) -> str:
        """The text with a mark in place of each sentence that is an echo."""
        if self._lost.isdisjoint(words_in(text)):
            return text
        kept: list[str] = []
        for start, end in sentences(text):
            sentence = text[start:end]
            if self._is_echo(sentence, link):
                if kept and kept[-1].rstrip() == FORGOTTEN:
                    kept.pop()
                sentence = FORGOTTEN + sentence[len(sentence.rstrip()) :]
            kept.append(sentence)
        return "".join(kept)

    def _learn(self, message: LoggedMessage) -> None:
        words: set[str] = set()
        places = sentences(message.text)
        for start, end in places:
            sentence = message.text[start:end].replace(FORGOTTEN, " ")
            words |= (said := words_in(sentence))
            for word in said:
                self._claims_with[word].append(len(self._claims))
            is_aside = len(places) > 1 and len(said - _EVERYDAY) <= SHORT_SENTENCE_WORDS
            tells = not (is_aside or is_question(sentence))
            self._claims.append(_Claim(len(said), FEWEST_WORDS[message.role], tells))
        tokens = set(_TOKEN.findall(fold(message.text)))
        rare = {word for token in tokens if _is_rare(token) for word in words_in(token)}
        self._telling |= rare
        if message.role == "user":
            self._rare |= rare
            self._codes |= set(filter(_is_code, words))
            if len(words) <= SHORT_MESSAGE_WORDS:
                self._telling |= words

    def _is_echo(self, sentence: str, link: Link) -> bool:
        words = words_in(sentence.replace(FORGOTTEN, " "))
        shared = words & self._claims_with.keys()
        secret = shared & self._secret
        if shared & self._codes or self._restates(shared):
            return True
        if not secret & (self._telling if link else self._rare):
            return False
        if link == Link.ANSWERED_IT or (link and secret & self._rare):
            return True
        return (
            len(shared - _EVERYDAY) > 1
            or len(words - _EVERYDAY) <= SHORT_SENTENCE_WORDS
            or bool(_ABOUT_THE_USER.search(sentence))
        )

    def _restates(self, shared: set[str]) -> bool:
        def claims_with(words: set[str]) -> Counter[int]:
            return Counter(number for word in words for number in self._claims_with[word])

        lost = claims_with(shared & self._lost - _EVERYDAY)
        secret = claims_with(shared & self._secret)
        for number, count in claims_with(shared).items():
            claim = self._claims[number]
            if count < claim.fewest:
                continue
            if number in secret and count >= PARAPHRASE_SHARE * claim.words:
                return True
            if number in lost and count >= COPY_SHARE * claim.words and claim.tells:
                return True
        return False


def _is_rare(token: str) -> bool:
    # A long run with no spaces is several words, some of them common.
    is_one_word = len(content_words(token)) == 1
    return is_one_word and not _YEAR_OR_ROUND.fullmatch(token) and not is_ordinary(token)


def _is_code(word: str) -> bool:
    has_digit = any(map(str.isdigit, word))
    return has_digit and len(word) >= SHORTEST_CODE and not _YEAR_OR_ROUND.fullmatch(word)
