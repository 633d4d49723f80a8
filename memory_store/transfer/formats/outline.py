"""A Markdown file as blocks of text, each with its line, headings and comments."""

import re
from dataclasses import dataclass, field

LABEL_CHARACTERS = 120

_FRONT_MATTER = re.compile(r"\A---[ \t]*\n[\w-]+:.*\n(?:(?:[\w-]+:|[ \t]|- ).*\n)*---[ \t]*\n")
_CODE_OR_COMMENT = re.compile(r"`[^`]*`|<!--")
_HEADING = re.compile(r" {0,3}(#{1,6})(?:[ \t]+(.*)|$)")
_BULLET = re.compile(r"([ \t]*)(?:[-*+•]|\d{1,3}[.)])(?:[ \t]+(.*)|$)")
_RULE = re.compile(r"(?:[-*_=] ?){3,}")
_TABLE_RULE = re.compile(r"[-|: ]+")
_CELL_BORDER = re.compile(r"(?<!\\)\|")


@dataclass
class Block:
    """A bullet, paragraph, table row or piece of code, with the comments that follow it."""

    number: int
    headings: tuple[str, ...]
    lines: list[str]
    parent: "Block | None" = None
    indent: int = 0
    comments: list[str] = field(default_factory=list)
    # Whether it only introduces the lines under it.
    leads_in: bool = False
    has_children: bool = False

    @property
    def text(self) -> str:
        return " ".join(" ".join(self.lines).split())


class Outline:
    def __init__(self, text: str) -> None:
        self.header: list[str] = []
        self.blocks: list[Block] = []
        # The line of a comment that is still open. At the end, it has hidden the rest of the file.
        self.open_comment: int | None = None
        self._headings: dict[int, str] = {}
        self._open: Block | None = None
        self._ancestors: list[Block] = []
        self._columns: list[str] = []
        self._fence = ""
        self._row_above: list[str] = []
        text = _FRONT_MATTER.sub(lambda match: "\n" * match[0].count("\n"), text)
        for number, line in enumerate(text.replace("\xa0", " ").split("\n"), start=1):
            if self._fence or (not self.open_comment and line.lstrip()[:3] in ("```", "~~~")):
                self._code(number, line)
                continue
            prose, comments = self._without_comments(number, line)
            if prose.strip() or not (comments or self.open_comment):
                self._take(number, prose.rstrip())
            if self._open:
                self._open.comments += comments
            elif not self.blocks:
                self.header += comments

    def _without_comments(self, number: int, line: str) -> tuple[str, list[str]]:
        prose, comments, at = [], [], 0
        while at < len(line):
            if self.open_comment:
                end = line.find("-->", at)
                self.open_comment = self.open_comment if end < 0 else None
                comments.append(line[at:] if end < 0 else line[at:end])
                at = len(line) if end < 0 else end + len("-->")
            elif match := _CODE_OR_COMMENT.search(line, at):
                self.open_comment = number if match[0] == "<!--" else None
                prose.append(line[at : match.start() if self.open_comment else match.end()])
                at = match.end()
            else:
                prose.append(line[at:])
                break
        return "".join(prose), comments

    def _code(self, number: int, line: str) -> None:
        if not self._fence:
            self._fence = line.lstrip()[:3]
            self._start(number, "", len(line) - len(line.lstrip()) + 1)
        elif line.lstrip().startswith(self._fence):
            self._fence, self._open = "", None
        elif self._open:
            self._open.lines.append(line)

    def _take(self, number: int, line: str) -> None:
        bare = line.strip()
        if not bare.startswith("|"):
            self._columns = []
        if not bare or (len(bare) < LABEL_CHARACTERS and _RULE.fullmatch(bare)):
            self._open = None
        elif heading := _HEADING.match(line):
            level, title = len(heading[1]), (heading[2] or "").strip("#*_ \t")[:LABEL_CHARACTERS]
            self._headings = {n: above for n, above in self._headings.items() if n < level}
            # A file's title says nothing of any one line.
            if title and (level > 1 or "memory" not in title.lower()):
                self._headings[level] = title
            self._open, self._ancestors = None, []
        elif bullet := _BULLET.match(line):
            self._start(number, bullet[2] or "", len(bullet[1].expandtabs(4)) + 1)
        elif bare.startswith("|"):
            self._row(number, bare)
        elif self._open:
            self._open.lines.append(bare.lstrip("> "))
        else:
            self._start(number, bare.lstrip("> "), len(line) - len(line.lstrip()))

    def _row(self, number: int, row: str) -> None:
        cells = [cell.strip().replace("\\|", "|") for cell in _CELL_BORDER.split(row.strip("|"))]
        if not _TABLE_RULE.fullmatch(row):
            columns = self._columns[1:] if len(self._columns) == len(cells) > 2 else None
            named = zip(columns or [""] * (len(cells) - 1), cells[1:], strict=True)
            rest = "; ".join(f"{column} {cell}".strip() for column, cell in named if cell)
            self._start(number, ": ".join(filter(None, [cells[0], rest])), 1)
            self._row_above = cells
        elif self.blocks and self.blocks[-1].number == number - 1 and self._row_above:
            self._columns = [f"{cell[:LABEL_CHARACTERS]}:" for cell in self._row_above]
            self._row_above, self._open = [], None
            self.blocks.pop()

    def _start(self, number: int, text: str, indent: int) -> None:
        while self._ancestors and self._ancestors[-1].indent >= indent:
            self._ancestors.pop()
        parent = self._ancestors[-1] if self._ancestors else None
        if parent and not parent.has_children:
            parent.has_children = True
            parent.leads_in = parent.text.endswith(":") and len(parent.text) <= LABEL_CHARACTERS
        self._open = Block(number, tuple(self._headings.values()), [text], parent, indent)
        self._ancestors.append(self._open)
        self.blocks.append(self._open)
