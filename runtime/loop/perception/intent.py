"""What a message asks for, read from its grammar."""

import re

from nca.memory_store.text.asking import is_pleasantry, is_request
from nca.subminds.contract import Depth, Kind

DEEP_WORDS = 40


def _pattern(source: str) -> re.Pattern[str]:
    return re.compile(source, re.IGNORECASE)


_CORRECTION = _pattern(
    r"^\W*(?:no[,.!] (?:it|i|my|that|she|he|they|not|the)\b|nope\b|wrong\b|correction\b|actually\b)"
    r"|\b(?:that(?:'s| is) (?:wrong|incorrect|not (?:right|true|correct|what i))"
    r"|you(?:'re| are) (?:wrong|mistaken)|you got (?:it|that) wrong|i (?:never|didn't|did not) say"
    r"|i meant)\b"
)
_SHARED_PAST = _pattern(
    r"\b(?:remember|remind me|recall|i(?:'ve| have)? (?:told|said|mentioned)|about (?:me|myself)"
    r"|you (?:said|told|mentioned|suggested|recommended|gave)"
    r"|(?:did|have|had|was|were) (?:i|we)|did you (?:say|tell|suggest|recommend|mention|give)"
    r"|we (?:talked|discussed|spoke|decided|agreed)|last time|our (?:last|previous|earlier))\b"
)
_FIRST_PERSON = _pattern(
    r"\b(?:my|mine|our|myself|(?:do|am|are|don't|can't) (?:i|we)|i not|i(?:'m| am| \w+ed)"
    r"|(?:what|where|who|which|when)(?: \w+){0,3} i \w+)\b"
)
# First person, but after advice or a piece of work, which the model can give unaided.
_ADVICE = _pattern(
    r"\b(?:how (?:do|can|could|would|might) (?:i|we)|(?:should|can|could|shall) (?:i|we)(?! not)"
    r"|i (?:should|can|could)|how to"
    r"|what do (?:i|we) (?:do(?! (?:for|on|at|in|every)\b)|need|say)|do (?:i|we) (?:need|have to)"
    r"|help|advice|tips?|ideas?|suggest\w*|recommend\w*|write|draft|explain|translate|fix|improve"
    r"|(?:good|best) way|what do you think|is it (?:ok|okay|safe|normal)"
    r"|why (?:is|are|does|won't|can't)|mean|wrong|if|how does|(?:should|can|could|would|will) my"
    r"|where do (?:i|we) (?:find|get|buy|start|begin)|(?:tell|give) me (?:a|an|some))\b"
)
_WANTS_ALL = _pattern(
    r"\b(?:list|how many|how often|all (?:of )?(?:the|my|our)|every(?:thing|one)|in total"
    r"|(?:what|which|who) (?:are|were)|(?:what|which) \w+[^\Ws]s (?:do|did|have|has))\b"
)
_REASONING = _pattern(
    r"\b(?:why|how (?:do|does|did|can|could|should|would|has|have|long|many)|should|compare|explain"
    r"|plan|decide|pros|trade-?offs?|analy[sz]e|what if|changed?|advice|think|prove|debug)\b|```"
)
_POINTS_BACK = _pattern(
    r"\b(?:he|she|they|him|her|them|his|their|it|there|that|this)\b"
    r"|^\W*(?:and|(?:what|how) about)\b"
)


def kind_of(text: str, question: str | None) -> Kind:
    if is_pleasantry(text):
        return "pleasantry"
    if _CORRECTION.search(text):
        return "correction"
    if question is None:
        return "statement"
    return "request" if is_request(question) else "question"


def is_personal(question: str) -> bool:
    """Whether the answer lies in the user's life or earlier chats."""
    if _SHARED_PAST.search(question):
        return True
    return bool(_FIRST_PERSON.search(question)) and not _ADVICE.search(question)


def points_back(question: str) -> bool:
    """Whether its subject may lie in the message before."""
    return bool(_POINTS_BACK.search(question))


def wants_all(question: str) -> bool:
    return bool(_WANTS_ALL.search(question))


def depth_of(text: str, question: str | None, *, weighty: bool) -> Depth:
    hard = question is not None and bool(_REASONING.search(text) or wants_all(question))
    return "deep" if hard or weighty or len(text.split()) > DEEP_WORDS else "shallow"
