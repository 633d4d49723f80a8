"""What can be said of a subject: a table of verbs, and the shape of what follows each."""

import re
from collections.abc import Callable
from typing import Literal, NamedTuple

from nca.memory_store.language import kinds
from nca.memory_store.language.entities import is_ordinary
from nca.memory_store.language.kinds import any_of, is_among, word_set
from nca.memory_store.language.phrases import (
    A_BELONGING,
    A_COLOUR,
    A_NAME,
    A_TASTE,
    A_THING,
    A_WORKPLACE,
    AN_ADDRESS,
    NOTHING,
    ONE_THING,
    SOME_WORDS,
    THINGS,
    shape,
)

# "replaces" is a switch: the value holds, and whatever stood in its place has ended.
# "adds" is the opposite, as in "I also work at the library": nothing else has ended.
Change = Literal["holds", "adds", "ended", "replaces"]
# As a relation, this ends every relation to the value: "I gave up chess".
ANY = "*"

_VAGUE = word_set(
    """idea question thing stuff way time lot bit couple few problem issue feeling look chance point
    kind sort type part suggestion tip option approach sound fact concept thought advice plan one
    day week month year minute hour moment while touch world past fear hope denial peace break team
    project mind head life work help example hearing seeing having being getting trying making doing
    going taking using knowing finding thinking looking keeping worrying piece pair item living
    brand glass cup bottle theme"""
)
_NOT_EMPLOYERS = word_set(
    """club society group league gym fitness association choir team class community forum network
    instagram tiktok twitter facebook linkedin reddit discord strava goodreads tinder
    toastmasters zoom slack teams skype whatsapp"""
)
_CLOCK_TIME = re.compile(r"[\d:.]+ ?(?:[ap]m)?", re.IGNORECASE)


def _is_name(value: str) -> bool:
    """A name typed in lower case counts if it is no everyday word."""
    return not (_CLOCK_TIME.fullmatch(value) or (value.islower() and is_ordinary(value)))


def _is_place(value: str) -> bool:
    return _is_name(value) and not kinds.kind_of(value.lower())


def _is_employer(value: str) -> bool:
    return _is_name(value) and not is_among(value, _NOT_EMPLOYERS)


def _is_concrete(value: str) -> bool:
    return not is_among(value, _VAGUE)


def _is_played(value: str) -> bool:
    return is_among(value, kinds.PASTIMES) or not value.islower()


def _is_belonging(value: str) -> bool:
    return is_among(value, kinds.BELONGINGS) or kinds.kind_of(value.lower()) == "phone"


def _is_medicine(value: str) -> bool:
    return bool(
        re.fullmatch(r"[a-z]{3,}(?:[aiy]ne?|ol|pril|zole|pam|ide|fen)", value)
    ) and not is_ordinary(value)


def _is_tool(value: str) -> bool:
    return not value.islower() or kinds.kind_of(value) is not None


class Rule(NamedTuple):
    relation: str
    verb: str
    value: re.Pattern[str]
    accepts: Callable[[str], bool] = _is_concrete
    change: Change = "holds"


_BE = "(?:am|is|are)"
_AS_JOB = rf"(?: as an? {SOME_WORDS})?"
_SOMEWHERE = rf"(?:an? {SOME_WORDS} in )?"
_WORK = (
    rf"(?:works?|(?:{_BE} |been )?working|{_BE} employed|started(?: work(?:ing)?)?|got hired"
    r"|(?:got|started|took|accepted|landed|began|have|has) (?:a|my|his|her) (?:new )?"
    r"(?:job|role|position))"
)
_JOBLESS = (
    r"(?:(?:quit|left|lost) (?:my|his|her) job|(?:got|was|been) (?:laid off|fired)"
    rf"|(?:{_BE} )?retired|resigned|{_BE} unemployed)"
)
_MOVED = r"(?:moved|relocated)(?: back| house| out| over)?"
_SWITCHED = r"(?:switched|changed|migrated|upgraded)(?: over| back)?"
_FROM = rf"(?: from {SOME_WORDS})?"
_QUIT = r"(?:quit|stopped|gave up|given up)"
_KEEP_ON = rf"(?:been |started |{_BE} )?"
_FOR_GOOD = r"(?=[^ ]+(?: [A-Z]\S+)*(?:$| last | in | for good| for [A-Z]| to join| yesterday))"

# Every rule that matches speaks: "work at Acme as a welder" says two things.
PERSONAL = (
    Rule(
        "lives in", rf"(?:lives?|{_KEEP_ON}living|{_BE} based) in {_SOMEWHERE}", A_NAME, _is_place
    ),
    Rule("lives in", "lives? at ", AN_ADDRESS),
    Rule("lives in", rf"{_MOVED}{_FROM} to {_SOMEWHERE}", A_NAME, _is_place, "replaces"),
    Rule("lives in", rf"{_MOVED}{_FROM} to ", AN_ADDRESS, change="replaces"),
    Rule("lives in", "moved (?:out of|away from) ", A_NAME, _is_place, "ended"),
    Rule("is from", rf"(?:{_BE}(?: originally)?|comes?) from ", A_NAME, _is_place),
    Rule("grew up in", "grew up in ", A_NAME, _is_place),
    Rule("was born on", "was born on ", shape(r"(?=.{0,12}\d)\w+ \w+(?:,? \d{4})?", after=r"\b")),
    Rule("was born in", "was born in ", A_NAME, _is_place),
    Rule("works at", rf"{_WORK}{_AS_JOB} (?:at|for) ", A_NAME, _is_name),
    Rule("works at", rf"{_WORK}{_AS_JOB} (?:at|for) ", A_WORKPLACE),
    Rule("works at", rf"(?:{_BE} (?:an?|the) {SOME_WORDS}|teach(?:es)?) at ", A_NAME, _is_name),
    Rule("works at", rf"(?:left|quit) {SOME_WORDS} to join ", A_NAME, _is_employer),
    Rule("works at", rf"joined (?!{SOME_WORDS} (?:for|at|on) )", A_NAME, _is_employer),
    Rule("works at", rf"{_BE} (?:the )?(?:CEO|CTO|CFO|(?:co-?)?founder) of ", A_NAME, _is_name),
    Rule("works at", "(?:switched|changed) jobs to ", A_NAME, _is_name),
    Rule("works as", rf"(?:{_WORK}|joined)(?: {SOME_WORDS})? as ", ONE_THING),
    Rule("works as", rf"(?:{_BE}|became|become|been) ", ONE_THING, kinds.is_occupation),
    Rule("works as", "(?:got|was|been) promoted to ", A_THING, kinds.is_occupation),
    Rule("works at", _JOBLESS, NOTHING, change="ended"),
    Rule("works as", _JOBLESS, NOTHING, change="ended"),
    Rule("studies", rf"(?:study|studies|{_KEEP_ON}studying|{_BE} majoring in) ", A_THING),
    Rule("studies at", rf"(?:study|studies|{_KEEP_ON}studying) at ", A_NAME, _is_name),
    Rule("is learning", rf"{_KEEP_ON}learning (?:the )?", A_THING),
    Rule("speaks", rf"(?:speaks?(?: fluent)?|{_BE} fluent in) ", THINGS, str.istitle),
    Rule("goes by", "go(?:es)? by ", A_NAME, _is_name),
    Rule("is aged", rf"(?:{_BE}|turned) ", shape(r"\d\d?", after="(?: years old| now| today|$)")),
    Rule(
        "has the diet",
        rf"(?:{_BE}|went|gone|became|been|{_SWITCHED} to) (?:an? )?",
        shape(any_of(kinds.DIETS), after=""),
    ),
    Rule("has the status", rf"(?:{_BE}|got|been) ", shape(any_of(kinds.MARITAL))),
    Rule("is married to", rf"(?:(?:{_BE}|got) married to|married) ", A_NAME, _is_name),
    Rule("is dating", rf"{_KEEP_ON}dating ", A_NAME, _is_name),
    Rule("is", rf"{_BE} ", shape(any_of(kinds.CONDITIONS))),
    Rule("is allergic to", rf"{_BE} (?:\w+ly |very )?allergic to ", THINGS),
    Rule("is afraid of", rf"{_BE} (?:afraid|scared|terrified) of ", shape(r"\w+s")),
    Rule("has", "(?:have|has)(?: got)? ", THINGS, _is_belonging),
    Rule("has", "(?:got|adopted|rescued) ", ONE_THING, _is_belonging),
    Rule("has", "owns? ", THINGS),
    Rule("has", "(?:was|been|got) diagnosed with ", A_THING),
    Rule("bought", "(?:bought|purchased) (?=an? )", A_TASTE),
    Rule("has", rf"(?:replaced|traded in|swapped) my {SOME_WORDS} (?:with|for) ", ONE_THING),
    Rule("takes", rf"(?:takes?|{_KEEP_ON}taking) (?:\d+ ?mg (?:of )?)?", A_THING, _is_medicine),
    Rule("weighs", "weighs? ", shape(r"[\d.]+ ?(?:kg|kilos|lbs?|pounds|stone)")),
    Rule("supports", "supports? ", A_NAME, str.istitle),
    Rule("drives", "(?:drives?|driving) ", ONE_THING),
    Rule("plays", rf"(?:plays?|{_KEEP_ON}playing|took up) (?:the )?", THINGS, _is_played),
    Rule("uses", rf"(?:uses?|{_KEEP_ON}using) ", THINGS, _is_tool),
    Rule("drinks", "(?:drinks?|drinking) ", THINGS),
    Rule("eats", "(?:eats?|eating) ", THINGS),
    Rule("likes", rf"(?:likes?|loves?|enjoys?|adores?|{_BE} (?:an? \w* ?fan of|into)) ", A_TASTE),
    Rule("dislikes", "(?:hates?|dislikes?|detests?|(?:can't|cannot) stand) ", A_TASTE),
    Rule("prefers", rf"prefers? (?={SOME_WORDS} to )", A_THING, change="replaces"),
    Rule("prefers", rf"prefers? (?!{SOME_WORDS} to )", A_TASTE, change="replaces"),
    Rule("switched to", rf"{_SWITCHED}{_FROM} to ", A_THING, change="replaces"),
    Rule(ANY, rf"(?:{_SWITCHED}|{_MOVED})(?: to {SOME_WORDS})? from ", A_BELONGING, change="ended"),
    Rule(ANY, rf"{_QUIT} (?:\w+ing (?:at |for |in )?)?", A_BELONGING, change="ended"),
    Rule("works at", rf"(?:left|resigned from) {_FOR_GOOD}", A_NAME, _is_name, "ended"),
    Rule(
        "has",
        rf"(?:replaced|swapped) (?=my {SOME_WORDS} (?:with|for) an? )",
        A_BELONGING,
        change="ended",
    ),
    Rule("is dating", "(?:broke|split) up with ", A_NAME, _is_name, "ended"),
    Rule("is married to", "divorced ", A_NAME, _is_name, "ended"),
    Rule("has", "(?:sold|gave away|got rid of|traded in|scrapped) ", A_BELONGING, change="ended"),
)

# Said of something that belongs to somebody: "my van ...".
OF_THINGS = (
    Rule("has the colour", rf"(?:(?:was|got|been|is) (?:re)?painted|{_BE}) ", A_COLOUR),
    Rule("is named", rf"{_BE} (?:called|named) ", A_NAME, _is_name),
    Rule("is kept", rf"{_BE} ", shape(rf"(?:in|under|behind) (?:the|my) {SOME_WORDS}", after="$")),
)

_COATED = "(?:(?:re)?(?:painted|sprayed)|dyed)"
RECOLOURED = re.compile(
    rf"(?:(?:had|got) |(?P<did>{_COATED}) )(?:my|our|the|his|her) (?P<thing>{SOME_WORDS})"
    rf"(?(did)| {_COATED})(?: in)? {A_COLOUR.pattern}"
)
RESET = re.compile(
    r"(?:changed|updated|reset|moved|raised|lowered|increased|switched) (?:my|our|the) "
    rf"(?P<thing>{SOME_WORDS}){_FROM} to (?P<value>.{{1,60}})$"
)
VALUE = re.compile(
    rf"(?:{_BE}|(?:changed|(?:been |was |got )?moved|went up|went down){_FROM} to) "
    r"(?P<value>.{1,80}?)(?: now| these days| currently| at the moment| instead)?"
    r"(?: (?:and|but|so|because|since|which|though) .*)?$"
)

# The words with which a predicate can start, to tell where the subject ends.
VERB = any_of(
    word_set(
        """am is are was been have has had got do does live lives moved relocated come comes grew
        work works started took accepted landed began teach teaches left quit joined switched
        changed migrated upgraded became lost retired resigned study studies speak speaks turned
        went married adopted rescued own owns bought purchased drive drives play plays use uses used
        drink drinks eat eats like likes love loves enjoy enjoys adore adores hate hates dislike
        dislikes detest detests can't cannot prefer prefers stopped gave broke split divorced sold
        traded scrapped painted repainted sprayed resprayed dyed updated reset raised lowered
        increased go goes replaced swapped take takes weigh weighs support supports died passed"""
    )
)
