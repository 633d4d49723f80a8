"""What a query asks for: its words, its dates, whose word it wants and from when."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import tzinfo
from typing import Literal

from nca.memory_store.clock import in_zone
from nca.memory_store.records import Query
from nca.memory_store.search.encoding import ends_of
from nca.memory_store.search.head import likelihood
from nca.memory_store.text.dates import TimeSpan, tense, time_references
from nca.memory_store.text.sentences import is_question, sentences
from nca.memory_store.text.words import STOP_WORDS, content_words, fold, search_words

# A long message is searched by its opening and its close, where the question usually is.
QUERY_PASSAGES = 4
MOST_KEYWORDS = 2
LIKELY = 0.5

# Which of two conflicting statements is wanted. None leaves them as they rank.
Era = Literal["present", "former", "dated"] | None

# These belong to the asking, and not to what is asked about.
_ASKING = frozenset(
    content_words(
        """tell told say mention talk discuss chat conversation remember recall remind know ask
        happen thing stuff kind sort currently nowadays earlier previously ago"""
    )
)
_VAGUE = frozenset(content_words("go work plan come schedule calendar event news new like"))
_NAME = re.compile(r"\b([^\W\d_]+)(?:['’]s\b)?")
_WHEN = re.compile(
    r"\bwhen\b(?! i\b)|\bhow long\b|\b(?:what|which) (?:year|month|day|date)\b|\bago\b"
    r"|\bhow many (?:days|weeks|months|years)\b|\b(?:first|order|earliest)\b",
    re.I,
)
_OF_REPLIES = re.compile(
    r"\b(?:you|the assistant|the ai)(?:['’]ve| have| had| just| once| also)? "
    r"(?:said|told|gave|wrote|made|sent|came|\w{2,20}[^e\W]ed)\b"
    r"|\b(?:did|didn['’]t) (?:you|the assistant|the ai)\b"
    r"|\byour (?:\w{1,20} )?(?:answer|reply|advice|suggestion|recommendation|list|idea)",
    re.I,
)
_OF_QUESTIONS = re.compile(r"\b(?:i|we)(?:['’]ve| have)? ask(?:ed)?\b|\bmy (?:\w+ )?question", re.I)
_FIRST_PERSON = re.compile(r"\b(?:i|my)\b", re.I)
_OWN_VERB = re.compile(r"\bi ([^\W\d_]+)")
_AS_FIRST_PERSON = {
    "does I": "do I",
    "has I": "have I",
    "is I": "am I",
    "he": "I",
    "she": "I",
    "his": "my",
    "her": "my",
}
_THIRD_PERSON = re.compile(rf"\b(?:{'|'.join(_AS_FIRST_PERSON)})\b")
_OF_SELF = re.compile(r"\b(?:about (?:me|myself|us)\W*$|who am i|describe me)", re.I)
_PRESENT = re.compile(r"\b(?:now|nowadays|current(?:ly)?|these days|still|latest|anymore)\b", re.I)
_AUXILIARY = re.compile(r"\b(?:is|are|am|do|does|will|(?P<past>did|was|were|ha[sdv]e?))\b|['’]s\b")
_PERFECT = re.compile(r"\bhave (?:i|we)\b", re.I)
_HISTORY = re.compile(r"\b(?:why|how long|ever|total|first)\b", re.I)
_FORMER = re.compile(
    r"\b(?:used? to|originally|initially|previous(?:ly)?|former(?:ly)?|at first|before)\b", re.I
)


@dataclass(frozen=True)
class Question:
    text: str
    asks: bool
    # What to encode: a speaker's name is turned to "I", which is how they would have put it.
    wordings: tuple[str, ...]
    words: tuple[str, ...]
    speakers: tuple[str, ...]
    spans: tuple[TimeSpan, ...]
    # False for "What should I cook tonight?": what was said around then is no better for it.
    looks_back: bool
    era: Era
    # How likely it wants a list, a count or a judgment, whose evidence lies in many sessions.
    spread: float
    wants_date: bool
    wants_replies: bool
    wants_questions: bool
    personal: bool
    about_self: bool

    @property
    def vague(self) -> bool:
        """It names no subject, as in "What did I do yesterday?"."""
        return _VAGUE.issuperset(self.words)


def read(query: Query, zone: tzinfo, speakers_called: Mapping[str, Sequence[str]]) -> Question:
    wordings = [
        passage
        for text in dict.fromkeys((query.text, *query.also))
        for passage in ends_of(text, QUERY_PASSAGES).values()
    ]
    whole = "\n".join(wordings)
    asking = [s for s in (whole[a:b] for a, b in sentences(whole)) if is_question(s)]
    asked = " ".join(asking) or whole
    now = in_zone(query.at, zone)
    # In "My father died last night", the date is the news, and not where to look.
    spans = time_references(asked, now) if query.asked else []
    spans = [
        span.model_copy(update={"end": max(span.end, now)})
        if re.search(rf"\bsince (?:the )?{re.escape(span.phrase)}", asked, re.I)
        else span
        for span in spans
    ]
    looks_back = bool(spans) and (
        tense(asked) == "past" or _PERFECT.search(asked) is not None or spans[0].end <= query.at
    )
    speakers = _named(whole, speakers_called)
    for span in spans:
        wordings = [_without(span.phrase, text) or text for text in wordings]
    wordings = [_in_first_person(text, speakers) for text in wordings]
    keywords = not asking and len(whole.split()) <= MOST_KEYWORDS
    words = [w for w in search_words("\n".join(wordings)) if keywords or w not in _ASKING]
    wants_replies = asks_of_replies(whole)
    return Question(
        text=_in_first_person(whole, speakers),
        asks=bool(asking),
        wordings=tuple(wordings),
        words=tuple(dict.fromkeys(words)),
        speakers=tuple(name for names in speakers.values() for name in names),
        spans=tuple(spans),
        looks_back=looks_back,
        era=_era(asked, looks_back),
        spread=0.0 if spans else likelihood("spread", asked),
        wants_date=asks_when(asked),
        wants_replies=wants_replies,
        wants_questions=bool(_OF_QUESTIONS.search(whole)),
        personal=bool(speakers or keywords or _FIRST_PERSON.search(asked)) and not wants_replies,
        about_self=asks_about_self(asked) or bool(speakers and not words),
    )


def asks_of_replies(text: str) -> bool:
    return bool(_OF_REPLIES.search(text)) or likelihood("reply", text) >= LIKELY


def asks_about_self(text: str) -> bool:
    return bool(_OF_SELF.search(text))


def asks_when(text: str) -> bool:
    return bool(_WHEN.search(text))


def _named(text: str, speakers_called: Mapping[str, Sequence[str]]) -> dict[str, Sequence[str]]:
    """Each name as the text spells it, and the speakers whom it may mean."""
    if not speakers_called:
        return {}
    # "mark" is Mark only from someone who capitalises no names.
    careless = text[1:].replace("I", "").islower()
    named: dict[str, Sequence[str]] = {}
    for match in _NAME.finditer(text):
        word, folded = match[1], fold(match[1])
        everyday = folded in STOP_WORDS and (word.islower() or match.start() == 0 or len(word) < 3)
        if folded not in speakers_called or everyday or (word.islower() and not careless):
            continue
        names = speakers_called[folded]
        rest = text[match.start() :]
        full = max((n for n in names if fold(rest[: len(n)]) == fold(n)), key=len, default=None)
        named |= {rest[: len(full)]: [full]} if full else {word: names}
    return named


def _without(phrase: str, text: str) -> str:
    return re.sub(rf"(?:\s(?:in|on|during|as of))?\s?{re.escape(phrase)}", "", text).strip(" ,")


def _in_first_person(text: str, speakers: Mapping[str, Sequence[str]]) -> str:
    for name in sorted(speakers, key=len, reverse=True):
        text = re.sub(rf"\b{re.escape(name)}(['’]s)?\b", lambda m: "my" if m[1] else "I", text)
    if len(speakers) == 1:
        text = _THIRD_PERSON.sub(lambda match: _AS_FIRST_PERSON[match[0]], text)
    return text


def is_echoed_by(question: str, text: str) -> bool:
    """As "Where do I live?" is by "I live in…": the user's own verb, and every word asked about."""
    asked, told = (set(_OWN_VERB.findall(one.lower())) for one in (question, text))
    return bool(asked & told) and set(content_words(question)) - _ASKING <= set(content_words(text))


def asks_of_the_past(text: str) -> bool:
    return _era(text, dated=False) != "present"


def _era(asked: str, dated: bool) -> Era:
    if _PRESENT.search(asked):
        return "present"
    if dated:
        return "dated"
    if _FORMER.search(asked):
        return "former"
    verb = _AUXILIARY.search(asked)
    timeless = _HISTORY.search(asked) or (verb["past"] if verb else tense(asked) == "past")
    return None if timeless else "present"
