"""What commands print. Stored text must stay text on a terminal."""

import json
import re
import sys
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from nca.memory_store.browsing.traces import Trace
    from nca.memory_store.records import Hit, Record

# Control characters but tab and newline, and the marks that reorder a line.
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def plain(text: str) -> str:
    """With escape sequences spelled out, not obeyed."""
    return _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))


def one_line(text: str, width: int) -> str:
    line = " ".join(text.split())
    return plain(line if len(line) <= width else f"{line[: width - 1]}…")


def print_json(value: object) -> None:
    # ASCII only, so that it holds no terminal escape and prints in any locale.
    print(json.dumps(value))


def print_records(name: str, records: "Sequence[Record]") -> None:
    print_json({name: [one.model_dump(mode="json") for one in records]})


def print_rows(rows: Iterable[str], if_none: str = "") -> None:
    """A line each. `if_none` goes to stderr, so that a pipe gets only rows."""
    if lines := [plain(row.replace("\n", " ")) for row in rows]:
        print("\n".join(lines))
    elif if_none:
        print(if_none, file=sys.stderr)


def counted(number: int, one: str, many: str) -> str:
    return f"{number:,} {one if number == 1 else many}"


def speaker_of(memory: "Hit | Trace") -> str:
    """A tool's result must not pass for something that a person said."""
    if memory.role == "tool" and memory.speaker:
        return f"[tool] {memory.speaker}"
    return memory.speaker or memory.role
