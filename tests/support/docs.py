"""The manual's pages, and the examples in them.

A comment on the line before a code block says what to do with it: `<!-- file: NAME -->` saves it
under that name, and `<!-- not run: REASON -->` is for one that needs something outside.
"""

import re
from pathlib import Path
from typing import NamedTuple

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
PAGES = [*sorted(ROOT.glob("*.md")), *sorted((ROOT / "docs").rglob("*.md"))]


class Example(NamedTuple):
    language: str
    code: str
    file: str | None
    runs: bool


def tokens(page):
    return MarkdownIt("commonmark").enable("table").parse((ROOT / page).read_text())


def inline(page, kind):
    return [one for token in tokens(page) for one in token.children or () if one.type == kind]


def examples(page, language=None):
    found, parsed = [], tokens(page)
    for place, token in enumerate(parsed):
        if token.type == "fence" and language in (None, token.info):
            marked = re.match(r"<!-- (file|not run): (.+) -->", parsed[place - 1].content)
            file = marked[2] if marked and marked[1] == "file" else None
            runs = not marked and token.info in ("python", "sh")
            found.append(Example(token.info, token.content, file, runs))
    return found


def example_file(page, name):
    (code,) = [example.code for example in examples(page) if example.file == name]
    return code


def anchors(page):
    """As GitHub makes them from the headings."""
    parsed = tokens(page)
    titles = (parsed[i + 1].content for i, one in enumerate(parsed) if one.type == "heading_open")
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}
