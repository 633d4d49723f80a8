"""Whether a message asks for something, and whether it says yes or no."""

import re

from nca.memory_store.text.sentences import is_question, sentences

BRIEF_WORDS = 14

_POLITE = r"\s*(?:(?:please|now|ok(?:ay)?|so|and|also|then|hey),? )*"
_REQUEST = re.compile(
    rf"{_POLITE}(?:(?:tell|show|give|remind|help|teach|walk|talk|take) (?:me|us)|list|name|explain"
    r"|describe|recap|sum (?:\w+ )?up|(?:lay|map) out|weigh up|(?:put|pull|piece) together"
    r"|summari[sz]e|write|draft|suggest|recommend|compare|translate|plan|calculate|find|recall"
    r"|i (?:need|want|would like) (?:you to|to know|help|advice)|i wonder|i forg[eo]t wh)\b"
    r"(?! (?:is|was|are)\b)",
    re.IGNORECASE,
)
_PLEASANTRY = re.compile(
    r"(?:\W*(?:hi|hello|hey|there|good (?:morning|afternoon|evening|night)|bye|goodbye|see you"
    r"|later|ok(?:ay)?|thanks?(?: you)?|(?:so|very) much|a lot|cheers|great|cool|nice|perfect"
    r"|got it|sounds good|lol|haha|how are you(?: today| doing)?|you too|no problem)\b){1,6}\W*",
    re.IGNORECASE,
)
# The whole message, so that a pasted text with a "yes" in it confirms nothing.
_YES = re.compile(
    r"(?:(?:ok(?:ay)?|please)[\s,.!]+)?"
    r"(?:(?:yes|y|yep|(?:I )?confirm(?:ed)?|go ahead|do it|run it|proceed)\b[\s,.!]*){1,3}"
    r"(?:please[.!]*)?",
    re.IGNORECASE,
)
_NO = re.compile(
    r"\W*(?:no|n|nope|cancel|stop|abort|don['’]?t|do not)\b(?!\s+(?:problem|worr))", re.IGNORECASE
)


def driving_question(text: str) -> str | None:
    """The last run of sentences that ask for something."""
    asking: list[str] = []
    for start, end in reversed(sentences(text)):
        sentence = text[start:end].strip()
        if (is_question(sentence) or is_request(sentence)) and not is_pleasantry(sentence):
            asking.insert(0, sentence)
        elif asking:
            break
    return " ".join(asking[-3:]) or None


def only_asks(text: str) -> bool:
    """Whether a text is a short question or request and no more. A long one tells things too."""
    brief = len(text.split()) <= BRIEF_WORDS
    return brief and driving_question(text) == " ".join(text.split())


def is_pleasantry(text: str) -> bool:
    return len(text) < 80 and bool(_PLEASANTRY.fullmatch(text))


def is_yes(text: str) -> bool:
    return bool(_YES.fullmatch(text.strip()))


def is_no(text: str) -> bool:
    return bool(_NO.match(text))


def is_request(sentence: str) -> bool:
    return bool(_REQUEST.match(sentence))
