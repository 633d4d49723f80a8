"""Names given in passing: "lunch with my sister Ana", "Robert, known as Bob", "I'm Priya"."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from nca.memory_store.language.entities import is_ordinary, names_in
from nca.memory_store.language.kinds import ROLES, any_of, is_among, word_set
from nca.memory_store.language.phrases import NAME

OWNER = rf"(?P<owner>[Mm]y|[Oo]ur|[Hh]is|[Hh]er|{NAME}'s)"
# Words before a role that do not tell one holder of it from another.
ASIDE = r"(?:(?:new|good|close|dear|lovely|pet|\d+-year-old) )?"
ROLE = rf"(?:(?:best|older|younger|little|big|eldest|oldest|youngest|twin) )?{any_of(ROLES)}"

_HAS_ROLE = re.compile(rf" {any_of(ROLES)}")
_I_HAVE = r"^(?P<owner>I|[Ww]e) (?:(?:also|just|now|have|recently) )?(?:have|got|adopted)"
_A_NAMED_ROLE = rf"an? (?:[\w-]+ ){{0,2}}?(?P<role>{ROLE}) (?:named|called) (?P<name>{NAME})"
_BY_ROLE = (
    re.compile(rf"\b{OWNER} {ASIDE}(?P<role>{ROLE}) (?:named |called )?(?P<name>{NAME})"),
    re.compile(rf"^(?P<name>{NAME}) is (?:now )?{OWNER} {ASIDE}(?P<role>{ROLE})(?: now)?$"),
    re.compile(rf"{_I_HAVE} {_A_NAMED_ROLE}"),
    re.compile(rf"{_I_HAVE} .{{1,60}} and {_A_NAMED_ROLE}"),
)
_NICKNAMES = (
    re.compile(rf"(?P<name>{NAME}) (?:is )?(?:aka|(?:also )?known as|nicknamed) (?P<other>{NAME})"),
    re.compile(rf"(?P<other>{NAME}) is short for (?P<name>{NAME})"),
    re.compile(rf"(?:[Ww]e|I|[Ee]very(?:one|body)) calls? (?P<name>[A-Z]\w+) (?P<other>{NAME})$"),
)
_HAS_NICKNAME = re.compile(r" (?:aka|known as|nicknamed|short for|calls?) ")
_CALL_ME = re.compile(rf"(?:\w+ ){{0,2}}[Cc]alls? me ({NAME})$")
_I_AM = re.compile(rf"I am ({NAME})$")
_PEOPLES = word_set(
    """american argentinian asian australian austrian belgian brazilian british buddhist canadian
    catholic chilean chinese christian colombian cuban czech danish dutch egyptian english european
    filipino finnish french german greek hindu hispanic hungarian indian indonesian iranian irish
    israeli italian jamaican japanese jewish kenyan korean latina latino lebanese mexican moroccan
    muslim nigerian norwegian pakistani persian peruvian polish portuguese romanian russian scottish
    sikh spanish swedish swiss thai turkish ukrainian vietnamese welsh african arab"""
)


class Introduction(NamedTuple):
    """`owner` is as written ("my", "Ana's"). With a `role` it is the role that has the name."""

    owner: str
    role: str
    relation: str
    name: str


def is_a_people(word: str) -> bool:
    """Capitals do not make a name of "Danish", "Catholic" or "ADHD"."""
    return word.isupper() or is_among(word, _PEOPLES)


def introductions(clause: str) -> Iterator[Introduction]:
    if called := _CALL_ME.match(clause):
        yield Introduction("I", "", "goes by", called[1])
    elif (me := _I_AM.match(clause)) and not (is_ordinary(me[1]) or is_a_people(me[1])):
        yield Introduction("I", "", "is named", me[1])
    for pattern in _BY_ROLE if _HAS_ROLE.search(clause) else ():
        for match in pattern.finditer(clause):
            if names_in(f"to {match['name']}"):
                yield Introduction(match["owner"], match["role"], "is named", match["name"])
    for pattern in _NICKNAMES if _HAS_NICKNAME.search(clause) else ():
        if found := pattern.search(clause):
            yield Introduction(found["name"], "", "is also called", found["other"])
