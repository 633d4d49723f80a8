"""What can be told of a reply with no judge: facts covered, stale facts and invented ones."""

import re

from nca.eval.arms.records import Case
from nca.eval.datasets.records import Wordings
from nca.eval.datasets.wordings import mentions
from nca.memory_store.records import Record
from nca.memory_store.text.entities import entity_names, is_ordinary
from nca.memory_store.text.sentences import split
from nca.memory_store.text.words import content_words

_PAST = re.compile(
    r"\b(?:was|were|had|used to|no longer|not|before|previous\w*|former\w*|original\w*|initial\w*"
    r"|earlier|once|instead|from|until|after|since|left|sold|quit|gave up|given up|dropped|stopped"
    r"|switched|swapped|replac\w+|changed|moved|scrapped)\b|n['’]t\b",
    re.IGNORECASE,
)
_NUMBER = re.compile(r"\d+(?:,\d{3})*")
# Small numbers are as often spelled out, counted up or the marks of a list.
LARGEST_UNCHECKED_NUMBER = 31


class Check(Record):
    needed: int
    covered: tuple[str, ...]
    stale: tuple[str, ...]
    invented: tuple[str, ...]

    @property
    def coverage(self) -> float:
        return len(self.covered) / self.needed

    @property
    def points(self) -> int:
        return len(self.covered) - len(self.stale) - len(self.invented)

    def __str__(self) -> str:
        faults = {"stale": self.stale, "invented": self.invented}
        named = [f"{fault}: {', '.join(facts)}" for fault, facts in faults.items() if facts]
        return " · ".join([f"{len(self.covered)} of {self.needed} facts", *named])


def check(case: Case, reply: str) -> Check:
    question = case.question
    return Check(
        needed=len(question.needs),
        covered=tuple(fact[0] for fact in question.needs if mentions(reply, fact)),
        stale=tuple(fact[0] for fact in question.stale if _given_as_current(reply, fact)),
        invented=_invented(case, reply),
    )


def _given_as_current(reply: str, fact: Wordings) -> bool:
    return any(mentions(said, fact) and not _PAST.search(said) for said in split(reply))


def _invented(case: Case, reply: str) -> tuple[str, ...]:
    """Names and numbers that nobody said."""
    history, question = case
    dates = {at.strftime("%B %Y") for at in (question.at, *(m.at for m in history.messages)) if at}
    told = [f"{message.speaker or ''} {message.text}" for message in history.messages]
    said = " ".join([*told, *dates, question.spoken, question.answer])
    words, numbers = set(content_words(said)), _numbers(said)
    names = [
        name
        for name in entity_names(reply)
        # A sentence's first capital, or a heading's, makes a name of any word.
        if (" " in name or re.search(rf"[\w,;] {re.escape(name)}", reply))
        and not all(is_ordinary(word) or words >= set(content_words(word)) for word in name.split())
    ]
    return (*names, *sorted(_numbers(reply) - numbers))


def _numbers(text: str) -> set[str]:
    found = {number.replace(",", "") for number in _NUMBER.findall(text)}
    return {number for number in found if float(number) > LARGEST_UNCHECKED_NUMBER}
