"""Pages of Markdown whose structure is ours alone, whatever the text in them says."""

import re
from collections.abc import Iterable

_NOTHING = "Nothing so far.\n"
# Stricter than a MEMORY.md's escaping, which must leave a user's own formatting as it is.
_MARKUP = re.compile(
    r"[\\`*~|]|(?<![^\W_])_|_(?![^\W_])|(?<=\])\(|(?<=\[)\[|^[-+#>=\[]|(?<=\s)#(?=#*$)"
)
_NUMBERED = re.compile(r"^(\d+)(?=[.)](?: |$))")
_REFERENCE = re.compile(r"&(?=#?\w+;)")
# Control characters but tab, and the marks that reorder a line.
_CONTROLS = re.compile("[\x00-\x08\x0a-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def inert(text: str) -> str:
    """On one line, where it can be no heading, list, link, image, tag or emphasis."""
    line = _MARKUP.sub(r"\\\g<0>", _printable(" ".join(text.split())))
    return _REFERENCE.sub("&amp;", _NUMBERED.sub(r"\1\\", line)).replace("<", "&lt;")


def verbatim(text: str) -> str:
    """As an indented block, which no line of its own can end."""
    return "".join(f"    {_printable(line)}\n" for line in text.splitlines())


def page(title: str, lines: Iterable[str]) -> str:
    return f"# {inert(title)}\n\n{_listed(lines) or _NOTHING}"


def sectioned(title: str, sections: Iterable[tuple[str, Iterable[str]]]) -> str:
    """A section with no lines is left out."""
    body = "\n".join(
        f"## {inert(heading)}\n\n{listed}"
        for heading, lines in sections
        if (listed := _listed(lines))
    )
    return f"# {inert(title)}\n\n{body or _NOTHING}"


def _listed(lines: Iterable[str]) -> str:
    return "".join(f"- {inert(line)}\n" for line in lines if line.strip())


def _printable(text: str) -> str:
    return _CONTROLS.sub("\ufffd", text)
