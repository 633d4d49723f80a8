"""Text inside a line of Markdown, where it can open no comment, tag or strikethrough."""

import re
import sys

_NAMED = {"lt": "<", "gt": ">", "amp": "&"}
_NAMES = {character: f"&{name};" for name, character in _NAMED.items()}
_REFERENCE = re.compile(r"&(?:(lt|gt|amp)|#(\d{1,7}));")
_ALWAYS = (
    r"&(?=(?:lt|gt|amp|#\d+);)|<(?=!)|(?<=--)>|(?<=--!)>|~(?=~|$)|(?<=~)~|^~"
    r"|[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ufeff]"
)
_IN_CODE = re.compile(_ALWAYS)
# Also an image, which a viewer would fetch, and what would make the line a heading or a sublist.
_IN_TEXT = re.compile(rf"{_ALWAYS}|<|!(?=\[)|^[-#>]|^[*+](?= |$)|^[*_=](?=[-*_= ]*$)|^`(?=``)")
_IN_COMMENT = re.compile(rf"{_ALWAYS}|[<>|]|-(?=-)")
_CODE = re.compile("(`[^`]+`)")


def escaped(text: str) -> str:
    """Code is left readable, where it is certain that a viewer takes it for code."""
    is_plain = "``" in text or "\\`" in text
    pieces = [text] if is_plain else _CODE.split(text)
    return "".join(
        (_IN_CODE if place % 2 else _IN_TEXT).sub(_reference, piece)
        for place, piece in enumerate(pieces)
    )


def escaped_value(text: str) -> str:
    return _IN_COMMENT.sub(_reference, " ".join(text.split()))


def unescaped(text: str) -> str:
    return _REFERENCE.sub(_character, text)


def _reference(match: re.Match[str]) -> str:
    return _NAMES.get(match[0]) or f"&#{ord(match[0])};"


def _character(match: re.Match[str]) -> str:
    if match[1]:
        return _NAMED[match[1]]
    code = int(match[2])
    return chr(code) if code <= sys.maxunicode and not 0xD800 <= code <= 0xDFFF else match[0]
