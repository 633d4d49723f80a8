"""A Markdown file as blocks of text, each with its line, headings and comments."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import repeat

from markdown_it import MarkdownIt
from markdown_it.rules_block import StateBlock, paragraph
from markdown_it.rules_block.table import escapedSplit
from markdown_it.token import Token

from nca.memory_store.errors import TooLargeError

LABEL_CHARACTERS = 120
# The parser silently skips whatever is nested deeper. A list takes two levels.
MAX_NESTING = 100

_FRONT_MATTER = re.compile(r"\A---[ \t]*\n[\w-]+:.*\n(?:(?:[\w-]+:|[ \t]|- ).*\n)*---[ \t]*\n")
_TYPED_BULLET = re.compile(r"^([ \t]*)•(?=[ \t]|$)", re.MULTILINE)
_UNDERLINE = re.compile(r"(?:= ?){3,}")
_CODE_OR_COMMENT = re.compile(r"(`[^`]*`)|<!--(.*?)(-->|$)")


@dataclass
class Block:
    """A bullet, paragraph, table row or piece of code, with the comments that follow it."""

    number: int
    headings: tuple[str, ...]
    lines: list[str]
    parent: "Block | None"
    depth: int
    comments: list[str] = field(default_factory=list)
    # Whether it only introduces the lines under it.
    leads_in: bool = False

    @property
    def text(self) -> str:
        return " ".join(" ".join(self.lines).split())


class Outline:
    def __init__(self, name: str, text: str) -> None:
        # The comments before the first block.
        self.header: list[str] = []
        self.blocks: list[Block] = []
        # The line of a comment that is still open. At the end, it has hidden the rest of the file.
        self.open_comment: int | None = None
        self._headings: dict[int, str] = {}
        self._ancestors: list[Block] = []
        text = _FRONT_MATTER.sub(lambda match: "\n" * match[0].count("\n"), text)
        tokens = _parser().parse(_TYPED_BULLET.sub(r"\1-", text.replace("\xa0", " ")))
        if any(token.level >= MAX_NESTING - 1 for token in tokens):
            raise TooLargeError(
                f"{name}: lists or quotes nest past the limit of {MAX_NESTING // 2}."
            )
        self._walk(tokens, text.split("\n"))

    def _walk(self, tokens: Sequence[Token], lines: Sequence[str]) -> None:
        """A paragraph is the parent of the list, table or code that follows it."""
        lists, columns = 0, list[str]()
        for place, token in enumerate(tokens):
            number = token.map[0] + 1 if token.map else 0
            match token.type:
                case "list_item_open" | "list_item_close":
                    lists += token.nesting
                case "heading_open":
                    self._heading(number, len(token.markup), tokens[place + 1].content)
                case "paragraph_open":
                    is_bullet = place > 0 and tokens[place - 1].type == "list_item_open"
                    self._paragraph(number, 2 * lists - is_bullet, tokens[place + 1].content)
                case "fence" if not self.open_comment:
                    self._add(number, 2 * lists + 1, token.content)
                case "fence":
                    self._paragraph(number + 1, 2 * lists + 1, token.content)
                case "tr_open" if tokens[place - 1].type == "thead_open":
                    columns = _cells(lines[number - 1])
                case "tr_open":
                    row = _row_as_text(_cells(lines[number - 1]), columns)
                    self._paragraph(number, 2 * lists + 1, row)

    def _heading(self, number: int, level: int, line: str) -> None:
        is_hidden = bool(self.open_comment)
        prose, comments = self._split_comments(number, line)
        self.header += [] if self.blocks else comments
        if not is_hidden:
            title = prose.strip("#*_ \t")[:LABEL_CHARACTERS]
            self._headings = {n: above for n, above in self._headings.items() if n < level}
            # A file's title says nothing of any one line.
            if title and (level > 1 or "memory" not in title.lower()):
                self._headings[level] = title
            self._ancestors = []

    def _paragraph(self, first: int, depth: int, text: str) -> None:
        block = None
        for number, line in enumerate(text.split("\n"), start=first):
            prose, comments = self._split_comments(number, line)
            if _UNDERLINE.fullmatch(prose.strip()):
                block = None
            elif block:
                block.lines.append(prose)
            elif prose.strip():
                block = self._add(number, depth, prose)
            if block:
                block.comments += comments
            elif not self.blocks:
                self.header += comments

    def _split_comments(self, number: int, line: str) -> tuple[str, list[str]]:
        """The line less its comments, and those. A comment may run on over many blocks."""
        comments: list[str] = []
        opened, self.open_comment = self.open_comment, None

        def take(match: re.Match[str]) -> str:
            if match[1] is None:
                comments.append(match[2])
                if not match[3]:
                    self.open_comment = (opened if match.start() == 0 else None) or number
            return match[1] or ""

        return _CODE_OR_COMMENT.sub(take, f"<!--{line}" if opened else line), comments

    def _add(self, number: int, depth: int, text: str) -> Block:
        while self._ancestors and self._ancestors[-1].depth >= depth:
            self._ancestors.pop()
        parent = self._ancestors[-1] if self._ancestors else None
        if parent and parent is self.blocks[-1]:
            parent.leads_in = parent.text.endswith(":") and len(parent.text) <= LABEL_CHARACTERS
        block = Block(number, tuple(self._headings.values()), [text], parent, depth)
        self._ancestors.append(block)
        self.blocks.append(block)
        return block


def _parser() -> MarkdownIt:
    """Blocks only, so that text stays as it was typed.

    Indented code, underlined headings and link definitions are off: in notes they are prose.
    """
    parser = MarkdownIt("zero", {"maxNesting": MAX_NESTING}).disable(["inline", "text_join"])
    parser.enable(["table", "fence", "blockquote", "hr", "list", "heading"])
    parser.block.ruler.after("fence", "bullet_text", _bullet_text)
    return parser


def _bullet_text(state: StateBlock, line: int, end: int, silent: bool) -> bool:
    """What follows a bullet is its text, even if that begins like a list: "- 1984. A good year"."""
    last = state.tokens[-1] if state.tokens else None
    follows_bullet = last and last.type == "list_item_open" and last.map and last.map[0] == line
    return bool(follows_bullet) and paragraph(state, line, end, silent)


def _cells(row: str) -> list[str]:
    """From the line itself, since the parser drops the cells that have no column."""
    return [cell.strip() for cell in escapedSplit(row.strip(" \t>").strip("|"))]


def _row_as_text(cells: Sequence[str], columns: Sequence[str]) -> str:
    """ "Inès: Role: designer; Desk: 4B". With two columns, their names add nothing."""
    is_labelled = len(cells) == len(columns) > 2
    labels = [f"{name[:LABEL_CHARACTERS]}: " for name in columns] if is_labelled else repeat("")
    _, *rest = (label + cell if cell else "" for label, cell in zip(labels, cells, strict=False))
    return ": ".join(filter(None, [cells[0], "; ".join(filter(None, rest))]))
