"""A few narrow rules for plain English statements. They would sooner miss than be wrong.

A rule must match a whole clause, so that no word that could change its sense is passed over.
"""

import re
from collections.abc import Callable, Iterator
from functools import cache
from typing import NamedTuple

from nca.memory_store.knowledge.facts.name_kinds import is_firm, is_person
from nca.memory_store.knowledge.facts.records import USER, FactKind, Section
from nca.memory_store.text import word_classes as kinds
from nca.memory_store.text.clauses import assertions
from nca.memory_store.text.entities import NAME, is_ordinary, names_in
from nca.memory_store.text.places import scale_of
from nca.memory_store.text.word_classes import any_of, is_among, word_set
from nca.memory_store.text.words import STOP_WORDS

MOST_STATEMENTS = 32


class Statement(NamedTuple):
    """`subject` is a name, "user", or something of theirs, such as "Ana's van".

    Statements on one subject with the same `slot` take each other's place. An ending with no value
    ends whatever is in its slot.
    """

    subject: str
    relation: str
    value: str
    slot: str
    kind: FactKind = "fact"
    section: Section = "Knowledge"
    ends: bool = False
    # The words that it rests on: a sentence, and the clause of it.
    sentence: str = ""
    clause: str = ""

    @property
    def text(self) -> str:
        subject = f"The {self.subject}" if self.subject.split("'s ")[0] == USER else self.subject
        if self.relation in _QUOTING:
            return f'{subject} said: "{self.sentence}"'
        relation = "is" if self.relation in _SAID_WITH_IS else self.relation
        return f"{subject} {relation} {self.value}".rstrip() + "."


class _Rule(NamedTuple):
    """`pattern` holds the value as its first group. A `{}` in `slot` stands for the value."""

    relation: str
    pattern: str
    slot: str
    section: Section = "Identity"
    kind: FactKind = "fact"
    accepts: Callable[[str], object] = bool
    ends: bool = False


_SAID_WITH_IS = ("works as", "has the colour", "has the diet", "equals")
_QUOTING = {"decided": "Projects", "learned": "Lessons"}
# Of each kind one is in use at a time, so a switch to one ends the others.
_ALTERNATIVES = [
    word_set("coffee tea decaf espresso matcha"),
    word_set("iphone android pixel galaxy"),
    word_set("windows linux macos ubuntu"),
    word_set("vim neovim emacs vscode zed"),
    word_set("chrome firefox safari"),
]
_BELONGINGS = kinds.PETS | kinds.RELATIVES | word_set("car van truck bike boat house flat")
_ATTRIBUTES = word_set(
    "address email number code pin password birthday anniversary type size username rent"
)
_VAGUE = word_set("idea thing stuff way sound suggestion help advice look plan approach question")

_WORD = rf"(?!{any_of(STOP_WORDS)})[\w+#-]+"
_NOUNS = rf"{_WORD}(?: {_WORD}){{0,2}}?"
_LIST = rf"({_NOUNS}(?: and {_WORD})?)"
# "A careful driver" or "a terrible cook" tells of a skill, and not of a job.
_SKILLS = word_set(
    "baker cook dancer driver gardener judge painter photographer singer worker writer"
)
_JOB = rf"an? (?:(?:{_WORD} ){{0,2}}{any_of(kinds.OCCUPATIONS - _SKILLS)}|{any_of(_SKILLS)})"
_FIRM = rf"((?:the )?{NAME}(?:'s(?: {NAME})?)?)"
_PLACE = rf"((?:the )?{NAME}|{_WORD})"
_ROLE = rf"(?:(?:best|older|younger|little|big|twin) )?{any_of(kinds.ROLES)}"
_COLOUR = rf"((?:(?:light|dark|bright|navy) )?{any_of(kinds.COLOURS)})"
_BE = "(?:am|is|are)"
_NO_LONGER = "(?:no longer|do(?:es)? not)"
_YEARS = r"(?:for )?(?:about |almost |over )?\w+ (?:years|months)"
_ADVERBS = (
    r"(?:(?:ha(?:ve|s) (?=just|recently|\w+ed )|just |recently |finally |now |also |still ))*"
)
_WHEN = (
    r"(?: (?:now|too|any ?more|today|yesterday|recently|these days|as well"
    r"|last (?:night|week|month|year)|in (?:[A-Z][a-z]+|(?:[A-Z][a-z]+ )?\d{4})))*"
)


def _is_place(name: str) -> bool:
    return scale_of(name) is not None and not (name.islower() and is_ordinary(name))


def _is_concrete(value: str) -> bool:
    return not any(is_among(word, _VAGUE) for word in value.split())


def _is_taste(value: str) -> bool:
    """Of "hearing stories" or "great" in "I like …", too little is said."""
    return _is_concrete(value) and not re.match(r"\w+ing ", value)


def _is_employer(name: str) -> bool:
    return not _is_place(name) and not is_person(name)


_RULES = (
    _Rule("lives in", rf"(?:lives?|{_BE} based) in {_PLACE}", "home", accepts=_is_place),
    _Rule(
        "lives in",
        rf"(?:moved|relocated)(?: back)?(?: from {NAME})? to {_PLACE}",
        "home",
        accepts=_is_place,
    ),
    _Rule("lives in", rf"{_NO_LONGER} lives? in {_PLACE}", "home", ends=True),
    _Rule("is from", rf"{_BE}(?: originally)? from {_PLACE}", "origin", accepts=_is_place),
    _Rule("works at", rf"(?:works?(?: as {_JOB})?|{_BE} {_JOB}) at {_FIRM}(?: as .*)?", "employer"),
    _Rule("works at", rf"works? for {_FIRM}(?: as .*)?", "employer", accepts=_is_employer),
    _Rule("works at", rf"(?:started|got|took) a (?:new )?job at {_FIRM}", "employer"),
    _Rule("works at", rf"joined {_FIRM}(?: as {_JOB})?", "employer", accepts=is_firm),
    _Rule(
        "works at",
        rf"ha(?:ve|s) been (?:working )?at {_FIRM} {_YEARS}",
        "employer",
        accepts=is_firm,
    ),
    _Rule("works at", rf"(?:left|quit|{_NO_LONGER} works? at) {_FIRM}", "employer", ends=True),
    _Rule("works at", rf"had my last day at {_FIRM}", "employer", ends=True),
    _Rule("works at", r"(?:quit|lost) my job()", "employer", ends=True),
    _Rule("works as", r"(?:quit|lost) my job()", "job", ends=True),
    _Rule(
        "works as", rf"(?:{_BE}|works?(?: (?:at|for) {NAME})? as) ({_JOB})(?: at {NAME})?", "job"
    ),
    _Rule("is aged", rf"(?:{_BE}|(?<=just )turned) ([1-9]\d)(?: years old)?", "age"),
    _Rule("goes by", rf"go(?:es)? by ({NAME})", "nickname"),
    _Rule(
        "has the diet",
        rf"(?:{_BE}|went|became) (?:a )?({any_of(kinds.DIETS)})",
        "diet",
        kind="constraint",
    ),
    _Rule(
        "has the diet",
        rf"{_BE} (?:not|no longer) (?:a )?({any_of(kinds.DIETS)})",
        "diet",
        ends=True,
    ),
    _Rule(
        "is",
        rf"{_BE} ((?:an? )?(?:type \w+ )?{any_of(kinds.CONDITIONS)})",
        "is {}",
        kind="constraint",
    ),
    _Rule(
        "is allergic to", rf"{_BE} (?:\w+ly )?allergic to {_LIST}", "allergy {}", kind="constraint"
    ),
    _Rule(
        "is allergic to", rf"{_BE} (?:not|no longer) allergic to {_LIST}", "allergy {}", ends=True
    ),
    _Rule("speaks", rf"speaks? (?:fluent )?{_LIST}", "has {}", accepts=str.istitle),
    _Rule(
        "plays",
        rf"plays? (?:the )?{_LIST}",
        "has {}",
        "Patterns",
        accepts=lambda v: is_among(v, kinds.PASTIMES),
    ),
    _Rule("drinks", rf"drinks? {_LIST}", "has {}", "Patterns", "preference", is_ordinary),
    _Rule("uses", rf"uses? ({NAME})", "has {}", "Patterns"),
    _Rule(
        "switched to",
        rf"switched(?: from {_NOUNS})? to ({_NOUNS})",
        "has {}",
        "Patterns",
        accepts=_is_concrete,
    ),
    _Rule("uses", rf"switched from ({_NOUNS}) to {_NOUNS}", "has {}", ends=True),
    _Rule("drives", rf"drives? (an? {_NOUNS})", "car", "Knowledge"),
    _Rule(
        "has",
        rf"(?:ha(?:ve|s)|owns?) ((?:an? )?{_NOUNS}(?: and an? {_NOUNS})?)",
        "has {}",
        "Knowledge",
        accepts=lambda v: is_among(v, _BELONGINGS),
    ),
    _Rule(
        "has",
        rf"(?:gave up|quit|sold|{_NO_LONGER} (?:play|drink|use)s?) (?:the |my )?({_NOUNS})",
        "has {}",
        ends=True,
    ),
    _Rule("likes", rf"(?:likes?|loves?) {_LIST}", "taste {}", "Patterns", "preference", _is_taste),
    _Rule(
        "dislikes",
        rf"(?:hates?|{_NO_LONGER} like) {_LIST}",
        "taste {}",
        "Patterns",
        "preference",
        _is_taste,
    ),
)

_BLANK_LINE = re.compile(r"\n\s*\n")
_SUBJECT = re.compile(
    rf"(?:(?P<me>I|[Ww]e|(?:[Tt]he u|U)ser)|and|[Mm]y (?P<role>{_ROLE})(?: (?P<known>{NAME}))?"
    rf"|(?P<name>{NAME})) (?P<predicate>.+)"
)
# News is often told with no subject.
_UNSAID_SUBJECT = re.compile(r"(?:(?P<deed>[Jj]ust moved )|[Ll]ast day at (?=.* today$))")
_MY = r"(?:[Mm]y|[Oo]ur|(?:[Tt]he u|U)ser's)"
_NAMED = (
    re.compile(
        rf"\b{_MY} (?:new )?(?P<role>{_ROLE})"
        rf"(?:'s name is| is(?: called| named)?)? (?P<name>{NAME})(?!\w)"
    ),
    re.compile(rf"^(?P<name>{NAME}) is {_MY} (?:new )?(?P<role>{_ROLE})$"),
    re.compile(
        rf"^(?:I|[Ww]e) (?:have|adopted) an? (?P<role>{_ROLE}) (?:named|called) (?P<name>{NAME})$"
    ),
)
_MY_NAME = re.compile(
    rf"(?:{_MY} name is|(?:[Yy]ou can c|C)all me|The user is named|I am) ({NAME})"
)
_PARTED = re.compile(
    rf"(?:I {_ADVERBS}(?:broke|split) up with (?:my \w+|({NAME}))"
    rf"|[Ww]e {_ADVERBS}(?:broke up|split up|got divorced)){_WHEN}"
)
_WITH_ME = re.compile(rf"^(?:[Mm]y {_ROLE}|({NAME})) and I\b")
_COLOURED = (
    re.compile(rf"(?:{_MY} |The (?=.* now$))({_NOUNS}) is {_COLOUR}{_WHEN}"),
    re.compile(rf"I {_ADVERBS}(?:had|got) (?:my|the) ({_NOUNS}) (?:re)?painted {_COLOUR}{_WHEN}"),
    re.compile(rf"I {_ADVERBS}(?:(?:re)?painted|dyed) (?:my|the) ({_NOUNS}) {_COLOUR}{_WHEN}"),
)
_VALUED = re.compile(
    rf"(?:{_MY} (?:new )?({_NOUNS}) is(?: now)?|I changed my ({_NOUNS}) to) (.{{1,60}}?){_WHEN}"
)
_RESOLVED = re.compile(
    r"(?:I|[Ww]e) (?:have |finally )*(?:(?P<decided>decided (?:to|on))"
    r"|(?P<learned>learn(?:ed|t) (?:that|the hard way))) \w+ .+"
)


@cache
def _compiled() -> list[tuple[_Rule, re.Pattern[str]]]:
    """On first use: it takes a tenth of the library's import, and reading needs none of it."""
    return [(rule, re.compile(_ADVERBS + rule.pattern + _WHEN)) for rule in _RULES]


def statements(text: str, speaker: str | None) -> list[Statement]:
    """In the order said. "I" is `speaker`, or "user" when the speaker has no name."""
    me, found = speaker or USER, []
    # What follows a blank line is often pasted.
    for sentence, clauses in assertions(_BLANK_LINE.split(text.strip(), 1)[0]):
        subject: str | None = None
        for clause in _joined(clauses, sentence):
            parsed = _SUBJECT.fullmatch(_UNSAID_SUBJECT.sub(_with_subject, clause, count=1))
            subject = _subject(parsed, me, subject) if parsed else None
            said = [*_of_names(clause, sentence, me), *_of_things(clause, me)]
            said += _resolves(clause, me) if clause == clauses[0] else ()
            if parsed and subject:
                said += _of_person(subject, parsed["predicate"], is_me=subject == me)
            found += [one._replace(sentence=sentence, clause=clause) for one in said]
    return found[:MOST_STATEMENTS]


def _joined(clauses: list[str], sentence: str) -> list[str]:
    """ "Ana and I moved" is one clause, and says "we"."""
    return (
        ["We" + clauses[1][1:], *clauses[2:]]
        if clauses[1:] and _WITH_ME.match(sentence)
        else clauses
    )


def _with_subject(match: re.Match[str]) -> str:
    if match.start():
        return match[0]
    return "I moved " if match["deed"] else "I had my last day at "


def _subject(parsed: re.Match[str], me: str, previous: str | None) -> str | None:
    if parsed["me"]:
        return me
    if parsed["role"]:
        return parsed["known"] or f"{me}'s {parsed['role']}"
    if name := parsed["name"]:
        # In "Herbs like mint", the verb shows that no one person is meant.
        is_one = not re.match(r"(?:like|love|hate|use|play|drink|have)\b", parsed["predicate"])
        return name if is_one and name in names_in(parsed[0]) else None
    return previous


def _of_person(subject: str, predicate: str, *, is_me: bool) -> Iterator[Statement]:
    for rule, pattern in _compiled():
        if match := pattern.fullmatch(predicate):
            section = rule.section if is_me else "People"
            for value in match[1].split(" and ") if "{}" in rule.slot else [match[1]]:
                if rule.ends or rule.accepts(value):
                    slot = _slot(rule, value, predicate)
                    said = Statement(subject, rule.relation, value, slot, rule.kind, section)
                    yield from _with_consequences(said._replace(ends=rule.ends), predicate)


def _slot(rule: _Rule, value: str, predicate: str) -> str:
    if "{}" in rule.slot:
        thing = kinds.singular(kinds.head_of(value))
        return rule.slot.format(thing if rule.relation == "has" else value.lower())
    if "also " in predicate:
        return f"{rule.slot} {value}"
    # One can live in Lyon and in France.
    is_wider = rule.slot == "home" and "live" in predicate and scale_of(value) != "town"
    return "homeland" if is_wider else rule.slot


def _with_consequences(said: Statement, predicate: str) -> Iterator[Statement]:
    subject, value = said.subject, said.value
    if coloured := re.fullmatch(rf"(an?) {_COLOUR} ([^aeiou].*)", value):
        # Apart, so that the colour can change and the thing stay.
        yield said._replace(value=f"a {coloured[3]}")
        yield Statement(f"{subject}'s {coloured[3]}", "has the colour", coloured[2], "colour")
        return
    yield said
    if said.relation == "switched to":
        kind = next((kind for kind in _ALTERNATIVES if value.lower() in kind), frozenset())
        for other in sorted(kind - {value.lower()}):
            yield Statement(subject, "uses", other, f"has {other}", ends=True)
    elif said.slot == "home" and re.search("moved|relocated", predicate):
        yield Statement(subject, "lives in", "", "homeland", ends=True)
    elif said.ends and "sold" in predicate:
        yield Statement(f"{subject}'s {value}", "has the colour", "", "colour", ends=True)


def _of_names(clause: str, sentence: str, me: str) -> Iterator[Statement]:
    if (mine := _MY_NAME.fullmatch(clause)) and ("I am" not in clause or is_person(mine[1])):
        yield Statement(me, "is named", mine[1], "name", section="Identity")
    for match in (match for pattern in _NAMED for match in pattern.finditer(clause)):
        role, name = match["role"], match["name"]
        # "My sister is Danish" has the shape of "My sister is Ana".
        if f" is {name}'s" in clause:
            continue
        if f" is {name}" not in match[0] or "name is" in match[0] or is_person(name):
            is_sole = is_among(role, kinds.SOLE_ROLES)
            slot = "partner" if role in kinds.PARTNERS else "name" if is_sole else f"name {name}"
            yield Statement(f"{me}'s {role}", "is named", name, slot, section="People")
    if parted := _PARTED.fullmatch(clause):
        other = parted[1] or ((with_me := _WITH_ME.match(sentence)) and with_me[1]) or ""
        yield Statement(f"{me}'s partner", "is named", other, "partner", ends=True)


def _resolves(clause: str, me: str) -> Iterator[Statement]:
    if resolved := _RESOLVED.fullmatch(clause):
        section: Section = "Projects" if resolved["decided"] else "Lessons"
        yield Statement(me, str(resolved.lastgroup), "", clause, "event", section)


def _of_things(clause: str, me: str) -> Iterator[Statement]:
    if (valued := _VALUED.fullmatch(clause)) and _is_value(
        thing := valued[1] or valued[2], valued[3]
    ):
        is_taste = thing.startswith("favo")
        said = Statement(f"{me}'s {thing}", "equals", valued[3], "value")
        yield said._replace(kind="preference", section="Patterns") if is_taste else said
    elif coloured := next(filter(None, (one.fullmatch(clause) for one in _COLOURED)), None):
        yield Statement(f"{me}'s {coloured[1]}", "has the colour", coloured[2], "colour")


def _is_value(thing: str, value: str) -> bool:
    """A code or a date, and no remark such as "too high"."""
    if re.match(r"favou?rite ", thing):
        return bool(re.fullmatch(rf"{NAME}|{_NOUNS}", value)) and _is_concrete(thing)
    return is_among(thing, _ATTRIBUTES) and bool(re.match(r"(?:\S+ )?\S*[\d@]", value))
