"""One line of the report."""

from typing import Literal, NamedTuple

Level = Literal["ok", "note", "problem"]

SUBJECTS = {"reasoner": "chat model", "light": "light model"}


class Finding(NamedTuple):
    level: Level
    subject: str
    detail: str
