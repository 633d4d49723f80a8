"""Some messages' part of the index as arrays, which a corpus takes in without a loop."""

import json
import sqlite3
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from nca.memory_store.search.column import Mask, Rows
from nca.memory_store.search.entries import PASSAGE, TERM
from nca.memory_store.search.matrix import Codes
from nca.memory_store.search.postings import END, Run, holder_type
from nca.memory_store.search.signs import WORD, Bits, signs_of, words_for

NONE = -1
NUMBER = np.dtype("<i4")
# `conversation` and `speaker` are places in the segment's lists of names.
MESSAGE = np.dtype(
    [
        ("seq", "<i8"),
        ("said_at", "<f8"),
        ("position", "<i8"),
        *((name, "<i4") for name in ("utc_offset", "conversation", "speaker", "passages")),
        *((name, "<f4") for name in ("words", "names", "asks", "tells")),
        ("by_user", "?"),
        ("by_tool", "?"),
    ]
)
PLACE = np.dtype([("start", "<i4"), ("end", "<i4"), ("words", "<i4")])
EVENT = np.dtype([("seq", "<i8"), ("start", "<f8"), ("end", "<f8")])


class Segment(NamedTuple):
    """`places`, `encoded` and `signs` have an item for each passage."""

    messages: NDArray[Any]
    places: NDArray[Any]
    encoded: Mask
    signs: Bits
    events: NDArray[Any]
    run: Run
    conversations: list[str]
    speakers: list[str]

    @classmethod
    def of(cls, entries: Sequence[sqlite3.Row], events: Sequence[sqlite3.Row], width: int) -> Self:
        """From at least one entry. No passage is encoded yet."""
        column = dict(zip(entries[0].keys(), zip(*entries, strict=True), strict=True))
        passages = np.frombuffer(b"".join(column["passages"]), PASSAGE)
        messages = np.empty(len(entries), MESSAGE)
        for name in ("seq", "said_at", "position", "utc_offset", "by_user", "by_tool"):
            messages[name] = column[name]
        messages["conversation"], conversations = _numbered(column["conversation"])
        messages["speaker"], speakers = _numbered(column["speaker"])
        messages["passages"] = [len(own) // PASSAGE.itemsize for own in column["passages"]]
        firsts = firsts_of(messages["passages"])
        for name in ("words", "names"):
            messages[name] = np.add.reduceat(passages[name], firsts)
        sizes = passages["end"] - passages["start"]
        for name in ("asks", "tells"):
            covered = np.add.reduceat(passages[name] * sizes, firsts)
            messages[name] = covered / np.add.reduceat(sizes, firsts)
        return cls(
            messages,
            passages[["start", "end", "words"]].astype(PLACE),
            np.zeros(len(passages), np.bool_),
            np.zeros((len(passages), words_for(width)), WORD),
            np.array(list(map(tuple, events)), EVENT),
            Run.of(np.frombuffer(b"".join(column["terms"]), TERM), passages["words"]),
            conversations,
            speakers,
        )

    def add_vectors(self, stored: Sequence[sqlite3.Row], width: int) -> None:
        """Rows of its own messages."""
        seqs, numbers, codes = unpacked_vectors(stored, width)
        order = np.argsort(self.messages["seq"])
        rows = order[self.messages["seq"].searchsorted(seqs, sorter=order)]
        passages = firsts_of(self.messages["passages"])[rows] + numbers
        self.encoded[passages], self.signs[passages] = True, signs_of(codes)

    def packed(self) -> tuple[bytes | str, ...]:
        arrays = (self.messages, self.places, self.encoded, self.signs, self.events, *self.run)
        return json.dumps([self.conversations, self.speakers]), *(one.tobytes() for one in arrays)

    @classmethod
    def unpacked(cls, names: str, *packed: bytes) -> Self:
        passages = len(packed[2])
        kinds = (MESSAGE, PLACE, np.dtype("?"), WORD, EVENT, TERM, END, holder_type(passages))
        arrays: list[NDArray[Any]] = list(map(np.frombuffer, packed, kinds))
        messages, places, encoded, signs, events, *run = arrays
        signs = signs.reshape(passages, -1)
        return cls(messages, places, encoded, signs, events, Run(*run), *json.loads(names))


def firsts_of(counts: NDArray[Any]) -> Rows:
    """Where each of several groups begins, once all are joined."""
    firsts: Rows = counts.cumsum() - counts
    return firsts


def unpacked_vectors(stored: Sequence[sqlite3.Row], width: int) -> tuple[Rows, Rows, Codes]:
    """For each vector in those rows: its message's `seq`, its passage's number there, itself."""
    numbers = [row["numbers"] for row in stored]
    counts = [len(own) // NUMBER.itemsize for own in numbers]
    return (
        np.array([row["seq"] for row in stored], np.intp).repeat(counts),
        np.frombuffer(b"".join(numbers), NUMBER).astype(np.intp),
        np.frombuffer(b"".join([row["vectors"] for row in stored]), np.int8).reshape(-1, width),
    )


def _numbered(names: Sequence[str | None]) -> tuple[list[int], list[str]]:
    distinct = [name for name in dict.fromkeys(names) if name is not None]
    numbers = {None: NONE} | {name: number for number, name in enumerate(distinct)}
    return list(map(numbers.__getitem__, names)), distinct
