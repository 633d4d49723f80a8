"""What a message states about people and their things. It would sooner miss than be wrong."""

import re
from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from pydantic import Field

from nca.memory_store.language import kinds, predicates
from nca.memory_store.language.clauses import asserted_clauses
from nca.memory_store.language.entities import is_ordinary, names_in
from nca.memory_store.language.introductions import ASIDE, OWNER, ROLE, introductions, is_a_people
from nca.memory_store.language.kinds import is_among
from nca.memory_store.language.partings import partings
from nca.memory_store.language.phrases import FEW_NOUNS, NAME
from nca.memory_store.language.predicates import ANY, VERB, Change
from nca.memory_store.records import Record

USER = "user"
MOST_STATEMENTS = 32
CONFIDENCE = 0.8
# An old event says little about today: "I moved to Paris in 2010" must not undo "I live in Rome".
CONFIDENCE_LONG_AGO = 0.5

_PHRASING = {
    "works as": "is",
    "has the colour": "is",
    "has the diet": "is",
    "has the status": "is",
    "is kept": "is",
    "equals": "is",
}
_PLURAL = re.compile(r" (?:[a-z]+[^sui\W]s|children)$")
_PLURAL_VERBS = {"is": "are", "has": "have", "was": "were", "does": "do", "studies": "study"}


class Statement(Record):
    """`subject` is a name, "user", or something of theirs, such as "Ana's van".

    An ending with no value ends the relation whatever its value was.
    """

    subject: str
    relation: str
    value: str
    change: Change = "holds"
    confidence: float = Field(default=CONFIDENCE, ge=0, le=1)
    # For a statement that has a sentence of its own, such as a correction.
    wording: str | None = None

    @property
    def text(self) -> str:
        subject = f"The {self.subject}" if self.subject.split("'s ")[0] == USER else self.subject
        relation = _PHRASING.get(self.relation, self.relation)
        if "'s " in subject and _PLURAL.search(subject):
            verb, space, rest = relation.partition(" ")
            relation = _PLURAL_VERBS.get(verb, verb.removesuffix("s")) + space + rest
        return self.wording or f"{subject} {relation} {self.value}".rstrip() + "."


class _Subject(NamedTuple):
    name: str
    # The noun phrase of "my X" or "Ana's X"; empty for a person who is named.
    noun: str = ""

    @property
    def is_person(self) -> bool:
        return not self.noun or is_among(self.noun, kinds.ROLES)


_ADVERBS = (
    r"(?:(?:just|recently|now|currently|also|still|actually|really|finally|already|absolutely|only"
    r"|mostly|mainly|usually|always|both|totally|officially|definitely|even|since) )*"
)
_CLAUSE = re.compile(
    rf"(?:and )?(?:[Nn]ow )?(?:(?P<me>I|[Ww]e)|(?P<pronoun>[Ss]he|[Hh]e|[Ii]t)"
    rf"|{OWNER} (?:{ASIDE}{ROLE} (?P<known>{NAME})|(?P<noun>{FEW_NOUNS}(?:'s {FEW_NOUNS})?))"
    rf"|[Tt]he (?P<the>{FEW_NOUNS})|(?P<name>{NAME}|[a-z]+))"
    rf" (?P<predicate>{_ADVERBS}(?:no longer )?{VERB}.*)"
)
_SAME_SUBJECT = re.compile(rf"and (?!like\b)({_ADVERBS}(?:no longer )?{VERB}.*)")
_LEAD = re.compile(
    rf"{_ADVERBS}(?:(?:have|has) {_ADVERBS}(?=been |(?!red |bed )\w+ed\b|gone |become |left |quit "
    rf"|sold |bought |given |had ))?"
)
_DENIAL = re.compile(
    rf"(?:(am |is |are )(?:not|no longer)|do(?:es)? not|no longer|used to) {_ADVERBS}"
)
_BE_ADVERB = re.compile(rf"^(am|is|are) {_ADVERBS}")
_LONG_AGO = re.compile(
    r"\b(?:in (?:19|20)\d\d|years ago|when I was|as a (?:kid|child)|back then)\b"
)
# Where somebody is for a while is not their home or their job.
_FOR_A_WHILE = re.compile(
    r"\b(?:am|is|are) (?:working|living|based) .*\b(?:today|tonight|tomorrow"
    r"|this (?:morning|afternoon|evening|week|weekend))\b"
)
_AS_WELL = re.compile(r"\b(?:also|as well|on the side|at weekends|on weekends|too$)\b")
_INSTEAD = re.compile(r"\b(?:[Nn]ow|instead|these days|nowadays)\b")
_CHANGED = re.compile(r"\bnow\b|\b(?:re)?painted\b|\b(?:changed|moved) to\b")
_DIED = re.compile(r"(?:died|passed away)\b")
_SPECIFIC = re.compile(r"[\d@A-Z]|^(?:on|at) the \w+")
_NOT_A_VALUE = re.compile(
    r"(?:not|no|to|that|so|too|very|really|a bit|getting|going|being|coming|also|just|pretty|quite"
    r"|when|how|what|this|it|like|definitely|probably|\w+ing (?:an?|the|to|up|on|for|me|my|in))\b"
    r"|.*(?:\"|\b(?:I|you)\b)"
)
_verb = cache(re.compile)
_REFUSALS = {"likes": "dislikes", "eats": "does not eat", "drinks": "does not drink"}
_LISTS = {"has", "plays", "likes", "dislikes", "speaks", "uses", "eats", "drinks", "is allergic to"}


def statements(text: str, speaker: str | None) -> list[Statement]:
    """In the order said. "I" is `speaker`, or "user" when the speaker has no name."""
    me = speaker or USER
    found: list[Statement] = []
    subject: _Subject | None = None
    for clause in asserted_clauses(text):
        introduced = list(_introductions(clause, me))
        said = list(introduced)
        if same := _SAME_SUBJECT.match(clause):
            predicate = same[1]
        elif parsed := _CLAUSE.match(clause):
            subject, predicate = _subject(parsed, me, subject), parsed["predicate"]
        else:
            subject, predicate = None, ""
        if subject and predicate and not _FOR_A_WHILE.search(clause):
            said += (_in_context(one, clause) for one in _said_of(subject, predicate))
        # After "I saw my sister Ana", "she" is Ana.
        if len(said) == len(introduced) == 1 and said[0].subject != me:
            subject = _Subject(introduced[0].value)
        found += said
        found += (_in_context(one, clause) for one in _partings(clause, me))
    return list(dict.fromkeys(found))[:MOST_STATEMENTS]


def _in_context(statement: Statement, clause: str) -> Statement:
    """Words anywhere in a clause can say how its statement stands to older ones."""
    if _LONG_AGO.search(clause):
        return statement.model_copy(update={"confidence": CONFIDENCE_LONG_AGO})
    if statement.change == "holds" and _AS_WELL.search(clause):
        return statement.model_copy(update={"change": "adds"})
    if statement.change == "holds" and _INSTEAD.search(clause):
        return statement.model_copy(update={"change": "replaces"})
    return statement


def _introductions(clause: str, me: str) -> Iterator[Statement]:
    for written, role, relation, name in introductions(clause):
        if owner := _owner(written, me, None):
            subject = f"{owner}'s {role}" if role else owner
            yield Statement(subject=subject, relation=relation, value=name)


def _partings(clause: str, me: str) -> Iterator[Statement]:
    for role, name in partings(clause):
        yield Statement(subject=f"{me}'s {role}", relation="is named", value=name, change="ended")


def _owner(word: str, me: str, previous: _Subject | None) -> str | None:
    if word.lower() in ("my", "our", "i", "we"):
        return me
    if word.lower() in ("his", "her"):
        return previous.name if previous and previous.name != me else None
    name = word.removesuffix("'s")
    return name if names_in(f"{name} said") else None


def _subject(clause: re.Match[str], me: str, previous: _Subject | None) -> _Subject | None:
    if clause["me"]:
        return _Subject(me)
    if clause["known"]:
        return _Subject(clause["known"])
    if clause["pronoun"]:
        fits = previous and previous.is_person != (clause["pronoun"].lower() == "it")
        return previous if fits and previous and previous.name != me else None
    if noun := clause["noun"]:
        owner = _owner(clause["owner"], me, previous)
        noun = re.sub(r"^(?:new|current) ", "", noun)
        return _Subject(f"{owner}'s {noun}", noun) if owner else None
    if noun := clause["the"]:
        # "The van is teal now" updates something already spoken of; "The sky is blue" does not.
        noun, is_news = noun.removeprefix("new "), noun.startswith("new ")
        return _Subject(f"{me}'s {noun}", noun) if is_news or _CHANGED.search(clause[0]) else None
    name = clause["name"]
    if name.islower():
        return None if is_ordinary(name) else _Subject(name.title())
    return _Subject(name) if name.split()[-1] in " ".join(names_in(clause[0])).split() else None


def _said_of(subject: _Subject, predicate: str) -> Iterator[Statement]:
    predicate = _LEAD.sub("", predicate, count=1)
    if denial := _DENIAL.match(predicate):
        affirmed = (denial[1] or "") + re.sub("^be ", "is ", predicate[denial.end() :])
        for statement in _affirmed(subject, re.sub(r" any ?more\b", "", affirmed)):
            if statement.change == "ended":
                continue
            if statement.relation in _REFUSALS and denial[0].startswith("do"):
                yield statement.model_copy(update={"relation": _REFUSALS[statement.relation]})
            else:
                yield statement.model_copy(update={"change": "ended"})
    else:
        yield from _affirmed(subject, _BE_ADVERB.sub(r"\1 ", predicate))


def _affirmed(subject: _Subject, predicate: str) -> Iterator[Statement]:
    if subject.is_person and _DIED.match(predicate):
        yield Statement(subject=subject.name, relation="has died", value="")
        return
    rules = (predicates.PERSONAL if subject.is_person else ()) + (
        predicates.OF_THINGS if subject.noun else ()
    )
    matched = False
    for rule in rules:
        verb = _verb(rule.verb).match(predicate)
        if verb and (match := rule.value.match(predicate, verb.end())):
            relation, change = rule.relation, rule.change
            for value in filter(
                rule.accepts, _items(match[1]) if relation in _LISTS else [match[1]]
            ):
                matched = True
                said = Statement(
                    subject=subject.name, relation=relation, value=value, change=change
                )
                yield from _with_belongings(said)
    if not subject.noun:
        yield from _done_to_belongings(subject.name, predicate)
    elif not matched and (match := predicates.VALUE.match(predicate)):
        yield from _valued(subject, match["value"])


def _items(phrase: str) -> list[str]:
    """Of "cello and chess", each. "Indie and folk music" shares its noun, and stays whole."""
    first, _, second = phrase.partition(" and ")
    shares_noun = " " in second and " " not in first.removeprefix("a ") and first.islower()
    is_one = not second or (shares_noun and not second.startswith(("a ", "an ")))
    return [phrase] if is_one else [first, second]


def _with_belongings(statement: Statement) -> Iterator[Statement]:
    """To have "a white van" is two statements, so that the colour can change and the van stay."""
    subject, relation, value = statement.subject, statement.relation, statement.value
    article, _, rest = value.partition(" ")
    colour, _, thing = rest.partition(" ")
    is_owned = relation in ("has", "drives", "bought")
    if is_owned and statement.change == "ended" and value:
        plain = " ".join(word for word in value.split() if word not in kinds.COLOURS)
        yield statement.model_copy(update={"relation": ANY, "value": plain or value})
        thing = kinds.head_of(value)
        yield Statement(subject=f"{subject}'s {thing}", relation=ANY, value="", change="ended")
    elif is_owned and colour in kinds.COLOURS and thing:
        article = "an" if thing[0].lower() in "aeiou" else "a"
        yield statement.model_copy(update={"value": f"{article} {thing}"})
        yield Statement(subject=f"{subject}'s {thing}", relation="has the colour", value=colour)
    else:
        yield statement


def _done_to_belongings(owner: str, predicate: str) -> Iterator[Statement]:
    if match := predicates.RECOLOURED.match(predicate):
        subject = f"{owner}'s {match['thing']}"
        yield Statement(subject=subject, relation="has the colour", value=match[3])
    elif match := predicates.RESET.match(predicate):
        yield from _valued(_Subject(f"{owner}'s {match['thing']}", match["thing"]), match["value"])


def _is_bare_value(noun: str, value: str) -> bool:
    """A value that has no digit or capital to tell it from a remark such as "too long"."""
    if noun == "job":
        return kinds.is_occupation(value)
    return noun.endswith(("password", "username")) and " " not in value and not is_ordinary(value)


def _valued(subject: _Subject, value: str) -> Iterator[Statement]:
    """For "my X is V", where V is the one value that X has."""
    if _NOT_A_VALUE.match(value):
        return
    owner, _, noun = subject.name.rpartition("'s ")
    if noun == "name" and value.isalpha() and not is_ordinary(value):
        value = value[0].upper() + value[1:]
    is_name = re.fullmatch(NAME, value)
    if noun == "name" and is_name:
        yield Statement(subject=owner, relation="is named", value=value)
    elif subject.is_person:
        if is_name and not is_a_people(value):
            yield Statement(subject=subject.name, relation="is named", value=value)
    elif (
        noun.startswith(("favourite ", "favorite "))
        or _is_bare_value(noun, value)
        or (
            (_SPECIFIC.search(value) or kinds.kind_of(value))
            and (is_among(noun, kinds.ATTRIBUTES) or len(value.split()) <= 3)
        )
    ):
        yield Statement(subject=subject.name, relation="equals", value=value)
