"""Where a text's sentences and passages lie."""

import re

# A passage is what one vector stands for, and the most of a message that enters a prompt.
PASSAGE_CHARACTERS = 400
UNSPLIT_CHARACTERS = 100
FRAGMENT_CHARACTERS = 5

Place = tuple[int, int]

_BREAK = re.compile(r"(?<=[^\d\s][.!?…])\s+|(?<=\d\d[.!?])\s+|(?<=[。！？])|\n\s*")
_QUESTION = re.compile(r"[?？؟][\"'”’)!]{0,3}\s*$")
_UNMARKED_QUESTION = re.compile(
    r"\s*+(?:(?:what|where|who|when|which|why|how)"
    r"(?:['’]?s| (?:is|are|was|were|do|does|did|many|much))"
    r"|(?:do|did|can|could|would|are) (?:you|i|we)|tell me|remind me (?:wh|how)"
    # These could open a statement too, and so count only with no full stop.
    r"|(?!.*[.!]\s*+$)(?:(?:what|where|who|when|why|how) (?:am|have|has|should|can|will)"
    r"|(?:what|which|whose|how) (?!(?:an?|i|we|you|s?he|they)\b)\w+(?: \w+){0,2}"
    r" (?:is|are|was|were|do|does|did|am|have|should) (?:i|we|you|s?he|they|it|my|our)"
    r"|(?:am|should|have) (?:i|we)|(?:is|does) (?:my|it|s?he|there))\b)",
    re.I,
)


def sentences(text: str) -> list[Place]:
    """They cover the text, with the space after each."""
    ends = [match.end() for match in _BREAK.finditer(text) if match.end() < len(text)]
    return [(a, b) for a, b in zip([0, *ends], [*ends, len(text)], strict=True) if a < b]


def split(text: str) -> list[str]:
    return [sentence for start, end in sentences(text) if (sentence := text[start:end].strip())]


def is_question(sentence: str) -> bool:
    return bool(_QUESTION.search(sentence.rstrip()[-8:]) or _UNMARKED_QUESTION.match(sentence))


def passages(text: str) -> list[Place]:
    """Runs of whole sentences that cover the text. Only an overlong sentence is cut."""
    if len(text) <= PASSAGE_CHARACTERS:
        return [(0, len(text))]
    places = []
    start = 0
    for opening, end in sentences(text):
        if end - start > PASSAGE_CHARACTERS and text[start:opening].strip():
            places.append((start, opening))
            start = opening
        while end - start > PASSAGE_CHARACTERS:
            limit = start + PASSAGE_CHARACTERS
            cut = text.rfind(" ", start + PASSAGE_CHARACTERS // 2, limit) + 1 or limit
            places.append((start, cut))
            start = cut
    return [*places, (start, len(text))]


def pieces_to_encode(passage: str) -> list[str]:
    """The pieces to encode. One vector for several sentences would blur a remark in passing."""
    if len(passage) <= UNSPLIT_CHARACTERS:
        return [passage]
    pieces: list[str] = []
    for start, end in sentences(passage):
        if pieces and len(pieces[-1]) < FRAGMENT_CHARACTERS:
            pieces[-1] += passage[start:end]
        else:
            pieces.append(passage[start:end])
    return pieces
