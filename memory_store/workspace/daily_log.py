"""One day of a memory as a short text, made with no model. The log itself is never shortened."""

import re
from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

from nca.memory_store.records import LoggedMessage
from nca.memory_store.storage.file import MemoryFile
from nca.memory_store.text.excerpts import clipped
from nca.memory_store.text.topics import meaningful_words

MOST_BYTES = 15_000
# Tried in turn: the characters of a line for the user, the assistant and a tool.
ALLOWANCES = ((2000, 600, 300), (600, 200, 100), (240, 100, 60))
_ROLES = ("user", "assistant", "tool")

# Terminal colours, control characters, rules and bars, and encoded blobs.
_NOISE = re.compile(
    r"\x1b\[[0-9;]*[A-Za-z]|[\x00-\x08\x0e-\x1f\x7f]|([^\w\s])\1{3,}|[A-Za-z0-9+/=]{80,}"
)


class _Line(NamedTuple):
    lead: str
    text: str
    role: int

    def written(self, allowance: Sequence[int]) -> str:
        return f"- {self.lead}: {clipped(self.text, allowance[self.role])}\n"


def daily_log(file: MemoryFile, day: date) -> str:
    """Empty for a day on which nothing was said."""
    return compacted(file.log.on_day(day), day)


def compacted(messages: Sequence[LoggedMessage], day: date) -> str:
    """Noise and repeats go first, then length, then tools' lines, replies and the thinnest."""
    if not messages:
        return ""
    distinct: dict[tuple[str, str], _Line] = {}
    for message in messages:
        text = " ".join(_NOISE.sub(" ", message.text).split())
        if meaningful_words(text[:500]):
            speaker = " ".join((message.speaker or message.role).split())
            lead = f"{message.at:%H:%M} {speaker}"
            line = _Line(lead, text, _ROLES.index(message.role))
            distinct.setdefault((speaker, text.casefold()), line)
    lines, heading = list(distinct.values()), f"# {day}\n\n"
    for allowance in ALLOWANCES:
        written = [line.written(allowance) for line in lines]
        if len((text := heading + "".join(written)).encode()) <= MOST_BYTES:
            return text
    footer = "\n{:,} more lines are in the memory itself.\n"
    room, kept = MOST_BYTES - len(heading) - 2 * len(footer), []
    for place in sorted(range(len(lines)), key=lambda i: (lines[i].role, -len(written[i]), i)):
        if (size := len(written[place].encode())) <= room:
            kept.append(place)
            room -= size
    body = "".join(written[place] for place in sorted(kept))
    return heading + body + footer.format(len(lines) - len(kept))
