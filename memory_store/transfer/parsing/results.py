"""What reading a file yields. Each names its place in the file, so that an error can too."""

from typing import Any, NamedTuple

Fields = dict[str, Any]


class Found(NamedTuple):
    """A record in the vocabulary of our own export, not yet validated."""

    place: str
    fields: Fields


class Skipped(NamedTuple):
    """Left out on purpose. `reason` is one of a few fixed phrases, so that it can be counted."""

    place: str
    reason: str
    # Whether the user may have expected something here, and should be told the place.
    surprising: bool = False
    is_message: bool = True


class Broken(NamedTuple):
    place: str
    problem: str
    # Whether the file breaks off here, so that how much is missing cannot be known.
    is_cut: bool = False


Result = Found | Skipped | Broken

CUT = "the file is cut off here"
