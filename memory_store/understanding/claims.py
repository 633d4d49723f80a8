"""A statement in the form in which it can be compared with others."""

import re
from typing import NamedTuple

from nca.memory_store.language import kinds
from nca.memory_store.language.entities import name_key
from nca.memory_store.language.predicates import ANY, Change
from nca.memory_store.language.statements import USER, Statement

# Written out to match the partial indexes of `claims`.
IS_NAMING = "relation IN ('is named', 'goes by', 'is also called')"
NAMING = ("is named", "goes by", "is also called")

# A subject has one value for each of these at a time.
_ONE_AT_A_TIME = kinds.word_set(
    """lives_in works_at works_as is_from was_born_in is_aged is_named goes_by is_married_to
    is_dating has_the_colour has_the_diet has_the_status drives equals is_kept weighs was_born_on
    studies_at"""
)
# Relations that contradict each other share a slot.
_OPPOSITES = {"dislikes": "likes", "does not eat": "eats", "does not drink": "drinks"}
# Other ways in which a model, or an edited file, may put a relation.
_SYNONYMS = {
    synonym: relation
    for relation, synonyms in {
        "lives in": "live_in resides_in moved_to residence location is_based_in",
        "works at": "work_at works_for employer is_employed_by",
        "works as": "work_as job occupation profession",
        "is named": "name named is_called",
        "is aged": "age",
        "has the colour": "colour color",
        "likes": "like loves enjoys",
        "dislikes": "hates does_not_like",
        "has": "have owns",
    }.items()
    for synonym in kinds.word_set(synonyms)
}
_FILLERS = frozenset({"a", "an", "the", "my", "our", "new"})
_COUNT = re.compile(r"^(?:\d+|one|two|three|four|five|six|seven|eight|nine|ten) ")
_WORD = re.compile(r"[\w@+#]+(?:[.:,'-]\w+)*")


class Claim(NamedTuple):
    """Two claims on one subject compete for a `slot`; an ending finds its mark by `thing`."""

    seq: int
    said_at: float
    subject_key: str
    slot: str
    value_key: str
    thing: str
    object_key: str | None
    subject: str
    relation: str
    value: str
    change: Change
    text: str
    confidence: float
    sources: str


def subject_key(subject: str) -> str:
    words = name_key(subject).removeprefix("the ").split()
    if words[:1] in (["my"], ["i"]):
        words[0] = USER if words[0] == "i" else f"{USER}'s"
    return " ".join(kinds.SAME_ROLE.get(word, word) for word in words)


def claim(statement: Statement, seq: int, said_at: float, sources: str = "[]") -> Claim:
    subject, value = subject_key(statement.subject), statement.value
    words = [kinds.singular(w) for w in _WORD.findall(name_key(value)) if w not in _FILLERS]
    value_key = " ".join(words)
    relation = _relation(statement.relation, subject, value_key)
    name = value.removeprefix("the ").removeprefix("a ").removeprefix("an ")
    is_entity = (
        relation not in ("equals", "is kept")
        and name[:2] != name[:2].lower()
        and statement.change != "ended"
    )
    return Claim(
        seq=seq,
        said_at=said_at,
        subject_key=subject,
        slot=_slot(subject, relation, value_key),
        value_key=value_key,
        thing=kinds.kind_of(name_key(name)) or kinds.head_of(value_key),
        object_key=name_key(name) if is_entity else None,
        subject=statement.subject,
        relation=relation,
        value=value,
        change=statement.change,
        text=statement.text,
        confidence=statement.confidence,
        sources=sources,
    )


def _relation(written: str, subject: str, value_key: str) -> str:
    relation = written.lower().replace("_", " ").strip()
    if (
        relation == "is"
        and kinds.head_of(value_key) in kinds.COLOURS
        and "favourite" not in subject
    ):
        return "has the colour"
    if relation == "is" and ("favourite" in subject or kinds.is_among(subject, kinds.ATTRIBUTES)):
        return "equals"
    return _SYNONYMS.get(relation, relation)


def _slot(subject: str, relation: str, value_key: str) -> str:
    one_of_several = relation == "is named" and "'s " in subject and not _is_sole(subject)
    if relation == ANY or (relation in _ONE_AT_A_TIME and not one_of_several):
        return relation
    if relation == "has":
        value_key = _COUNT.sub("", value_key)
    return f"{_OPPOSITES.get(relation, relation)}: {value_key}"


def _is_sole(subject: str) -> bool:
    return kinds.is_among(subject, kinds.SOLE_ROLES) or not kinds.is_among(subject, kinds.ROLES)
