"""What can be said of a subject, as patterns over the rest of its clause."""

import re
from collections.abc import Callable
from typing import Literal, NamedTuple

from nca.memory_store.language import kinds
from nca.memory_store.language.entities import is_ordinary
from nca.memory_store.language.kinds import any_of, is_among, word_set

# "replaces" is a switch: the value holds, and whatever stood in its place has ended.
# "adds" is the opposite, as in "I also work at the library": nothing else has ended.
Change = Literal["holds", "adds", "ended", "replaces"]
# As a relation, this ends every relation to the value: "I gave up chess".
ANY = "*"

# These cannot be part of a short noun phrase, so they end one.
_OUTSIDE = word_set(
    """I me you we us he she it they them him this that these those there here what which who how
    when where why while because since for with without at in on of to from by as about into over
    after before during until through near around like than so but or if and too also now today
    yesterday tonight last next recently lately currently again anymore instead every each all
    both very really just still already a an the my our your his her their its is are was were am be
    been has have had do does did will would can could not no some any more much many such other
    another same one ones something anything everything nothing myself together daily regularly
    often sometimes though yet back up out off down away ago called named earlier later once twice
    most fluently professionally full-time part-time remotely right"""
)
_VAGUE = word_set(
    """idea question thing stuff way time lot bit couple few problem issue feeling look chance point
    kind sort type part suggestion tip option approach sound fact concept thought advice plan one
    day week month year minute hour moment while touch world past fear hope denial peace break
    team project mind head life work help example hearing seeing having being getting trying
    making doing going taking using knowing finding thinking looking keeping worrying"""
)

_WORD = rf"(?!{any_of(_OUTSIDE)}(?!-))[\w][\w+#/.-]*(?<![.-])"
_END = rf"(?= {any_of(_OUTSIDE)}| ?[^\w '\"-]|$)"
_PROPER = r"(?!I\b)(?:[A-ZÀ-ÖØ-ÞĀ-ſ]|[a-z]+[A-Z])[\w&+#-]*(?:[.'](?!s\b)\w+)*"
NAME = rf"(?:(?:Dr|Mr|Mrs|Ms|St)\.? )?{_PROPER}(?: (?:(?:of|de|da|van|von|&) )?{_PROPER}){{0,4}}"
NOUNS = rf"{_WORD}(?: {_WORD}){{0,3}}"
FEW_NOUNS = f"{NOUNS}?"  # as few as will do
_NAMED = rf"(?P<value>(?:the )?{NAME}(?![\w']| (?:area|team|project)\b)|{_WORD}{_END})"
_THING = rf"(?P<value>(?:(?:an?|one) )?{NOUNS}){_END}"
_ONE = rf"(?P<value>an? {NOUNS}){_END}"
_LIST = rf"(?P<value>(?:an? )?{NOUNS}(?: and (?:an? )?{NOUNS})?){_END}"
_OWNED = rf"(?:my |our |his |her |the )?(?:old )?(?P<value>{NOUNS}){_END}"
_JOB = rf"an? {NOUNS}"
_SOMEWHERE = rf"(?:an? {NOUNS} in )?"
_COLOUR = (
    rf"(?P<value>(?:(?:light|dark|bright|pale|deep|matte|navy) )?{any_of(kinds.COLOURS)}){_END}"
)
_BE = "(?:am|is|are)"
_WORK = rf"(?:works?|{_BE} working|been working|working|{_BE} employed)"
_HIRED = (
    r"(?:(?:got|started|took|accepted|landed|began) (?:a|my|his|her) (?:new )?(?:job|role|position)"
    r"|started(?: work(?:ing)?)?|got hired)"
)
_MOVED = r"(?:moved|relocated)(?: back| house| out| over)?"
_SWITCHED = r"(?:switched|changed|migrated|upgraded)(?: over| back)?"
_QUIT = r"(?:quit|stopped|gave up|given up)"


def _is_name(value: str) -> bool:
    """A name typed in lower case counts if it is no everyday word."""
    return not value.islower() or not is_ordinary(value)


def _is_concrete(value: str) -> bool:
    return not is_among(value, _VAGUE)


def _is_played(value: str) -> bool:
    return is_among(value, kinds.PASTIMES) or not value.islower()


def _is_belonging(value: str) -> bool:
    return is_among(value, kinds.BELONGINGS) or kinds.kind_of(value.lower()) == "phone"


def _is_tool(value: str) -> bool:
    return not value.islower() or kinds.kind_of(value) is not None


class Rule(NamedTuple):
    relation: str
    pattern: re.Pattern[str]
    accepts: Callable[[str], bool]
    change: Change


def _rule(
    relation: str,
    pattern: str,
    accepts: Callable[[str], bool] = _is_concrete,
    change: Change = "holds",
) -> Rule:
    return Rule(relation, re.compile(pattern), accepts, change)


# Every rule that matches speaks: "work at Acme as a welder" says two things.
PERSONAL = (
    _rule(
        "lives in",
        rf"(?:lives?|{_BE} (?:living|based)|been living|living|settled) in {_SOMEWHERE}{_NAMED}",
        _is_name,
    ),
    _rule("lives in", rf"(?:lives? at) (?P<value>\d+\w? {NAME})"),
    _rule("lives in", rf"{_MOVED}(?: from {NAME})? to {_SOMEWHERE}{_NAMED}", _is_name, "replaces"),
    _rule("lives in", rf"moved (?:out of|away from) {_NAMED}", _is_name, "ended"),
    _rule("is from", rf"(?:{_BE}(?: originally)? from|comes? from) {_NAMED}", _is_name),
    _rule("grew up in", rf"grew up in {_NAMED}", _is_name),
    _rule("was born in", rf"was born in (?P<value>{NAME}|\d{{4}})"),
    _rule("works at", rf"(?:{_WORK}|{_HIRED})(?: as {_JOB})? (?:at|for) {_NAMED}", _is_name),
    _rule("works at", rf"{_WORK}(?: as {_JOB})? (?:at|for) (?P<value>(?:an?|the) {NOUNS}){_END}"),
    _rule("works at", rf"(?:{_BE} {_JOB}|teach(?:es)?) at {_NAMED}", _is_name),
    _rule("works at", rf"(?:left|quit) {NAME} (?:for|to join) {_NAMED}", _is_name),
    _rule("works at", rf"joined (?P<value>{NAME})(?= as |{_END})"),
    _rule("works at", rf"(?:switched|changed) jobs to {_NAMED}", _is_name),
    _rule("works as", rf"(?:{_WORK}|{_HIRED}|joined)(?: (?:at |for )?{NAME})? as {_ONE}"),
    _rule("works as", rf"(?:{_BE}|became|become)(?: now)? {_ONE}", kinds.is_occupation),
    _rule("works as", rf"(?:got|was|been) promoted to {_THING}", kinds.is_occupation),
    *(
        _rule(
            relation,
            rf"(?:(?:quit|left|lost) (?:my|his|her) job|(?:got|was|been) (?:laid off|fired)"
            rf"|(?:{_BE} )?retired|resigned|{_BE} unemployed)(?P<value>){_END}",
            change="ended",
        )
        for relation in ("works at", "works as")
    ),
    _rule("studies", rf"(?:study|studies|{_BE} (?:studying|majoring in)|studying) {_THING}"),
    _rule("is learning", rf"(?:{_BE}|been|started) learning (?:the )?{_THING}"),
    _rule("speaks", rf"(?:speaks?(?: fluent)?|{_BE} fluent in) {_LIST}", str.istitle),
    _rule("is aged", rf"(?:{_BE}|turned) (?P<value>\d{{1,2}})(?: years old| now$| today| last |$)"),
    _rule(
        "has the diet",
        rf"(?:{_BE}|went|gone|became|been) (?:an? )?(?P<value>{any_of(kinds.DIETS)})",
    ),
    _rule("has the status", rf"(?:{_BE}|got|been) (?P<value>{any_of(kinds.MARITAL)}){_END}"),
    _rule("is married to", rf"(?:(?:{_BE}|got) married to|married) (?P<value>{NAME})(?![\w'])"),
    _rule("is dating", rf"(?:{_BE}|started|been) dating (?P<value>{NAME})"),
    _rule("is", rf"{_BE} (?P<value>{any_of(kinds.CONDITIONS)}){_END}"),
    _rule("is allergic to", rf"{_BE} (?:\w+ly |very )?allergic to {_LIST}"),
    _rule("is afraid of", rf"{_BE} (?:afraid|scared|terrified) of (?P<value>\w+s){_END}"),
    _rule("has", rf"(?:have|has)(?: got)? {_LIST}", _is_belonging),
    _rule("has", rf"(?:got|adopted|rescued) {_ONE}", _is_belonging),
    _rule("has", rf"owns? {_LIST}"),
    _rule("has", rf"(?:was|been|got) diagnosed with {_THING}"),
    _rule("bought", rf"(?:bought|purchased) {_ONE}"),
    _rule("drives", rf"(?:drives?|driving) {_ONE}"),
    _rule("plays", rf"(?:plays?|(?:been |started )?playing|took up) (?:the )?{_LIST}", _is_played),
    _rule("uses", rf"(?:uses?|(?:been |started |{_BE} )?using) {_LIST}", _is_tool),
    _rule("drinks", rf"(?:drinks?|drinking) {_LIST}"),
    _rule("eats", rf"(?:eats?|eating) {_LIST}"),
    _rule("likes", rf"(?:likes?|loves?|enjoys?|adores?|{_BE} (?:an? \w* ?fan of|into)) {_LIST}"),
    _rule("dislikes", rf"(?:hates?|dislikes?|detests?|(?:can't|cannot) stand) {_LIST}"),
    _rule("prefers", rf"prefers? {_THING}", change="replaces"),
    _rule(ANY, rf"prefers? {NOUNS} (?:to|over) {_THING}", change="ended"),
    _rule("uses", rf"{_SWITCHED}(?: from (?:an? |my )?{NOUNS})? to {_THING}", change="replaces"),
    _rule(ANY, rf"(?:{_SWITCHED}|{_MOVED})(?: to (?:an? )?{NOUNS})? from {_OWNED}", change="ended"),
    _rule(ANY, rf"{_QUIT} (?:\w+ing )?{_OWNED}", change="ended"),
    _rule(ANY, rf"{_QUIT} (?:work|liv)ing (?:at|for|in) {_NAMED}", _is_name, "ended"),
    _rule(
        ANY, rf"(?:left|resigned from|broke up with|divorced) (?P<value>{NAME})$", change="ended"
    ),
    _rule(ANY, rf"(?:left|resigned from) (?P<value>{NAME}) (?:last|in|for good)", change="ended"),
    _rule("has", rf"(?:sold|gave away|got rid of|traded in|scrapped) {_OWNED}", change="ended"),
)

# Said of something that belongs to somebody: "my van ...".
OF_THINGS = (
    _rule("has the colour", rf"(?:{_BE}(?: now)?|(?:was|got|been|is) (?:re)?painted) {_COLOUR}"),
    _rule("is named", rf"{_BE} (?:called|named) (?P<value>{NAME})"),
    _rule("is kept", rf"{_BE} (?P<value>(?:in|under|behind|inside) (?:the|my|our) {NOUNS})$"),
)
RECOLOURED = re.compile(
    rf"(?:(?:had|got) |(?P<did>(?:re)?(?:painted|sprayed)|dyed) )(?:my|our|the|his|her) "
    rf"(?P<thing>{FEW_NOUNS})(?(did)| (?:(?:re)?(?:painted|sprayed)|dyed|wrapped))(?: in)? {_COLOUR}"
)
RESET = re.compile(
    rf"(?:changed|updated|reset|moved|raised|lowered|increased|switched) (?:my|our|the) "
    rf"(?P<thing>{NOUNS})(?: from \S+)? to (?P<value>.{{1,60}})$"
)
VALUE = re.compile(
    rf"(?:{_BE}(?: now| currently| still| actually)?|(?:changed|moved|went up|went down) to) "
    r"(?P<value>.{1,80}?)(?: now| these days| currently| at the moment| instead)?"
    r"(?: (?:and|but|so|because|since|which|though) .*)?$"
)

# The words with which a predicate can start, to tell where the subject ends.
VERB = any_of(
    word_set(
        """am is are was been have has had got do does live lives settled moved relocated come comes
        grew work works started took accepted landed began teach teaches left quit joined switched
        changed migrated upgraded became lost retired resigned study studies speak speaks turned went
        married adopted rescued own owns bought purchased drive drives play plays use uses used drink
        drinks eat eats like likes love loves enjoy enjoys adore adores hate hates dislike dislikes
        detest detests can't cannot prefer prefers stopped gave broke divorced sold traded scrapped
        painted repainted sprayed resprayed dyed updated reset raised lowered increased go goes died
        passed"""
    )
)
