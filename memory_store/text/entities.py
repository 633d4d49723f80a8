"""Names of people, places, organisations and things."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from pathlib import Path

from nca.memory_store.text.prose import prose
from nca.memory_store.text.word_classes import SAME_ROLE, word_set

COMMON_WORDS = Path(__file__).parent / "data" / "common_words.txt"
MOST_NAMES = 32
LONGEST_NAME = 5
LONGEST_WORD = 40

_PROPER = r"(?!I\b)(?:[A-ZÀ-ÖØ-ÞĀ-ſ]|[a-z]+[A-Z])[\w&+#-]*(?:[.'](?!s\b)\w+)*"
# For use inside other patterns.
NAME = rf"(?:(?:Dr|Mr|Mrs|Ms|St)\.? )?{_PROPER}(?: (?:(?:of|de|da|van|von|&) )?{_PROPER}){{0,4}}"

_TOKEN = re.compile(r"[^\W_]+(?:[-&'.][^\W_]+)*[+#]*|\S")
_LOWER_CASE = re.compile(r"\b[a-zà-öø-ÿ]{3,40}\b")
_CLITIC = re.compile(r"'(?:s|m|d|ll|ve|re)$|n't$", re.IGNORECASE)
_ENDING = re.compile(r"(?:ies|ied|es|s|ed|ing|ly|er|est|ful|able)$")
_ONLY_ORDINARY_ENDING = re.compile(
    r".{3}(?:ing|tions?|sions?|ments?|ness|ously|ally|ity|ized?|ed)$"
)

_NEVER = word_set(
    """i a an the this that these those he she it we they you my your our his her their its me us
    there here what who which where when why how and but or so if as at in on of to for with from by
    is are was were do does did has have had can could would should ca wo no not yes let please ok
    okay hi hey hello oh ah wow yay yep yup nope woah whoa hmm ooh aw aww oof ugh phew haha lol omg
    btw fyi asap thanks congrats bye cheers dear just recently finally already also then now still
    gotcha gonna wanna kinda am pm tv ps ai everyone everybody someone somebody nobody anyone
    everything something nothing today tomorrow yesterday tonight monday tuesday wednesday thursday
    friday saturday sunday mondays tuesdays wednesdays thursdays fridays saturdays sundays january
    february march july september october november december jan feb mar apr jun jul aug sep sept oct
    nov dec dr mr mrs ms prof"""
)
_MONTH_OR_PERSON = frozenset({"april", "may", "june", "august"})
_JOINERS = frozenset({"of", "de", "da", "del", "van", "von", "der", "la", "al", "bin", "&"})
# Ordinary words that often begin a name of several words.
_NAME_OPENERS = word_set(
    """new north south east west saint san lake mount fort port red blue green black white golden
    united general royal national mark bill rose grace jack frank rob pat sue max"""
)
_OPENERS = frozenset(':"*-•([>|—–)')
# After one of these an ordinary word such as "Mark" or "Rose" is somebody's name.
_PERSONAL_VERB = re.compile(
    r"(?:just |recently |now |also )?(?:works (?:at|for|as)|lives in|moved to|joined|said|says|told"
    r"|asked|called me|loves|likes|hates|thinks|wants|got (?:a|married|engaged)|is (?:my|our)"
    r"|and I|plays|studies|teaches|married)\b"
)


@lru_cache(maxsize=4096)
def name_key(name: str) -> str:
    """The same for every spelling of a name that differs only in case or accents."""
    letters = unicodedata.normalize("NFKD", name.casefold())
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


def entity_key(name: str) -> str:
    """Also the same for "my mum" and "the user's mother"."""
    words = name_key(name).removeprefix("the ").split()
    if words[:1] == ["my"]:
        words[0] = "user's"
    return " ".join(SAME_ROLE.get(word, word) for word in words)


@cache
def _common_words() -> frozenset[str]:
    return frozenset(COMMON_WORDS.read_text("utf-8").split()) | _NEVER


def is_ordinary(word: str) -> bool:
    """Whether this is everyday English, which only a capital inside a sentence makes a name."""
    word, known = word.lower().partition("-")[0], _common_words()
    if word in known or (_ONLY_ORDINARY_ENDING.search(word) and len(word) > 6):
        return True
    stem = _ENDING.sub("", word)
    return stem != word and len(stem) > 3 and not known.isdisjoint((stem, f"{stem}e", f"{stem}y"))


def entity_names(text: str) -> list[str]:
    """In order of appearance, each once."""
    names: dict[str, str] = {}
    for sentence in prose(text):
        for name in names_in(sentence):
            names.setdefault(name_key(name), name)
    return list(names.values())[:MOST_NAMES]


def lower_case_candidates(text: str) -> list[str]:
    """What could be a name that was typed without its capitals."""
    said = " ".join(prose(text))
    runs = [phrase for phrase in phrases(text) if " " in phrase] if said.islower() else []
    rare = set(_LOWER_CASE.findall(said)) - _common_words()
    return sorted(word for word in rare if not is_ordinary(word)) + runs


def phrases(text: str) -> Iterator[str]:
    """Every short run of words that could be a name in any case, to look up among known ones."""
    for sentence in prose(text):
        words = [_CLITIC.sub("", token) for token in _TOKEN.findall(sentence)]
        for start, first in enumerate(words):
            if not first[:1].isalnum() or first.lower() in _NEVER:
                continue
            for end in range(start + 1, min(start + 3, len(words)) + 1):
                last = words[end - 1]
                if not last[:1].isalnum() or last.lower() in _NEVER - _JOINERS:
                    break
                yield " ".join(words[start:end])


@lru_cache(maxsize=64)
def names_in(sentence: str) -> tuple[str, ...]:
    """The names in one sentence of `prose`."""
    tokens = _TOKEN.findall(sentence)
    shouted = sentence.isupper()
    names: list[str] = []
    run: list[str] = []
    for place, token in enumerate([*tokens, "."]):
        if not run and token.islower():
            continue
        word = _CLITIC.sub("", token)
        named = _is_capitalised(word) and _is_name(word, tokens, place, shouted)
        if named or (run and word in _JOINERS):
            run.append(word)
        if run and not ((named or word in _JOINERS) and word == token):
            while run[-1] in _JOINERS:
                run.pop()
            if len(run) <= LONGEST_NAME:
                names.append(" ".join(run))
            run = []
    return tuple(names)


def _is_capitalised(word: str) -> bool:
    return word != word.lower() and 1 < len(word) <= LONGEST_WORD and not word[0].isdigit()


def _is_name(word: str, tokens: Sequence[str], place: int, shouted: bool) -> bool:
    lower = word.lower()
    if lower in _NEVER or tokens[place].lower().endswith("n't"):
        return False
    following = tokens[place + 1 : place + 4]
    if lower in _MONTH_OR_PERSON:
        return bool(_PERSONAL_VERB.match(" ".join(following)))
    if shouted or (word.isupper() and len(word) > 3):
        return not is_ordinary(word)
    opens = place == 0 or tokens[place - 1] in _OPENERS
    if not opens or not is_ordinary(word):
        return True
    if word[1:] != lower[1:] and "-" not in word and not word.isupper():
        return True
    return bool(_PERSONAL_VERB.match(" ".join(following))) or (
        lower in _NAME_OPENERS and bool(following) and following[0].istitle()
    )
