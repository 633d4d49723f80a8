"""Tells notes from code, settings and tables, which may hold secrets and which nobody said."""

import re
from pathlib import PurePath

# A file with a larger share of lines in a machine's syntax is not notes.
MOST_SYNTAX = 0.25
LONGEST_JUDGED_LINE = 400

# A list in YAML is also a list in Markdown, so here the name knows more than the content.
_NOT_NOTES = re.compile(
    r"\.(ya?ml|toml|ini|cfg|conf|env|properties|(nd)?jsonl?|zip|xml|html?|[ct]sv|log"
    r"|sql|py|[jt]sx?|sh|rb)",
    re.IGNORECASE,
)
# Front matter, comments and fenced code: notes may hold these, and are judged by the rest.
_ASIDE = re.compile(
    r"\A---[ \t]*\n(?:.*\n){1,50}?---[ \t]*$|<!--(?s:.*?)(?:-->|\Z)"
    r"|^[ \t]*(```|~~~)(?s:.*?)(?:^[ \t]*\1|\Z)",
    re.MULTILINE,
)
_QUOTED = re.compile(r"`[^`]*`|!?\[[^\[\]]*\]\([^()]*\)|(?<![^\s(<])https?://[^\s@]+(?!\S)")
_BULLET = re.compile(r"\s*(?:[-*+•>]|\d{1,3}[.)])\s+")
_OPENING = re.compile(r"\s*(#!/|<\?|<!doctype|\{\\rtf|%PDF|%YAML|-----BEGIN )", re.IGNORECASE)
_BLOCK_COMMENT = re.compile(
    r"""(?:^[ \t]*|= )r?("{3}|'{3})(?s:.*?)(?:\1|\Z)|^[ \t]*/\*(?s:.*?)(?:\*/|\Z)""", re.MULTILINE
)
_HEADING = re.compile(r"^[ \t]*#+(?:\s|$)", re.MULTILINE)
_VARIABLE = re.compile(r"[\w.\-/:]+=\S*$", re.ASCII)
_SETTING = re.compile(
    r"""["']?(?:[a-z_][\w.\-/]*|[A-Z\d]+_\w+)["']?:(?:$|\s+\S+$|\s.*[^.!?]$)""", re.ASCII
)
_STATEMENT = re.compile(
    r"""
      (?:[\w$]+\ ){0,3}[\w.\-$@"'\[\]:]+(?::\ \S+)?\s*[-+:?|]?=             # an assignment
    | (?:[\w$]+\ ){0,3}[\w.:!$]+\(.*[),:]$                                  # a call or a definition
    | .*(?:[{}\[(\\]|[)\]'"\d];)$ | [\])}]+[,;]?$ | \[.*\]$                 # brackets, or a section
    | </?[A-Za-z] | // | /\* | @[\w.]+(?:\(|$) | \#[a-z]+\ [<"A-Z_]
    | (?:import|package|use|using|require)\ [\w.:]+(?:\ as\ \w+)?;?$ | from\ \S+\ import\b
    | (?:SELECT|INSERT|UPDATE|CREATE|ALTER|GRANT|FROM|RUN|ENV|COPY|CMD)\ .*[^.!?]$
    | (?:Host|machine|login|password)\ \S+(?:$|\ login\ )
    | (?:[^,;\t]*[!-~][,;\t](?!\s|\d{3}\b)){2}.*[^.!?]$ | [!-~]+,[!-~]*\w$  # a row of a table
    | \[?\d[\d\-/:.,T\ Z]{17,}\]?\ +\[?[A-Z]{4,}\b                          # a line of a log
    """,
    re.VERBOSE | re.ASCII,
)
_SYMBOLIC = re.compile(r"^--?[A-Za-z]|^[~.]?/|^\$[A-Za-z{]|[\\{}|=^]|\w_\w|\w[(\[]|\w:\w.*[:@]|&&")


def is_notes(name: str, head: str) -> bool:
    """`head` is the start of the file. Only the shape of its lines counts, in any language."""
    if _NOT_NOTES.fullmatch(PurePath(name).suffix) or _OPENING.match(head):
        return False
    text = _BLOCK_COMMENT.sub("{}", _ASIDE.sub("", head))
    # A heading looks like a comment, and a rule like a divider, so neither counts.
    lines = [
        line[:LONGEST_JUDGED_LINE]
        for line in text.split("\n")
        if line.strip("-=*_|: \t") and not _HEADING.match(line)
    ]
    verdicts = [verdict for verdict in map(_is_syntax, lines) if verdict is not None]
    if not verdicts:
        return bool(lines and _HEADING.search(text))
    return sum(verdicts) <= MOST_SYNTAX * len(verdicts)


def _is_syntax(line: str) -> bool | None:
    """None for a line such as `- editor: vim`, which may be either."""
    bullet = _BULLET.match(line)
    text = _QUOTED.sub("Quoted", line[bullet.end() if bullet else 0 :]).strip()
    if _VARIABLE.match(text):
        return True
    if _SETTING.match(text):
        return None if bullet else True
    if bullet or not text or text.startswith("|"):
        return False
    words = text.split()
    symbolic = sum(bool(_SYMBOLIC.search(word)) for word in words)
    is_nested_pair = line[0].isspace() and text.isascii() and len(words) <= 2 and text[-1] != "."
    return is_nested_pair or symbolic * 3 >= len(words) or bool(_STATEMENT.match(text))
