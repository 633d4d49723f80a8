"""Which sentences tell of their speaker: a wish, a limit, a fear, a rule for how to answer.

Search cannot find them for a message that shares no subject with them, so a trained head marks
them as they are stored.
"""

from collections.abc import Iterable, Iterator
from datetime import datetime
from math import log2
from typing import Literal, NamedTuple

import numpy as np

from nca.memory_store.records import LoggedMessage
from nca.memory_store.search.encoder import Vectors
from nca.memory_store.search.head import load_head
from nca.memory_store.search.search import Search
from nca.memory_store.storage.database import EACH, each
from nca.memory_store.text.sentences import PASSAGE_CHARACTERS, Place, sentences

Kind = Literal["instruction", "telling", "promise"]

# What a sentence of each label is worth in a later prompt.
WORTH = {"instruction": 0.8, "limit": 1.4, "lasting": 0.9, "news": 0.3, "none": 0.0}
# Under this score, a sentence is worth less than recent talk.
LEAST_SCORE = 0.1
# The probability at which a sentence counts as an instruction or a promise.
LIKELY = 0.7
# A long message is mostly pasted, and its "I" is often somebody else: each doubling costs this.
PASTED = 0.15
# A promise stands at the start or the end of a reply.
REPLY_SENTENCES = 3
# So that a file from before they were marked does not hold one turn up for long.
MARKED_AT_ONCE = 2000

_THROUGH = "disclosures_through"


class Disclosure(NamedTuple):
    seq: int
    start: int
    stop: int
    kind: Kind
    score: float

    @property
    def place(self) -> Place:
        return self.start, self.stop


class Disclosures:
    def __init__(self, search: Search) -> None:
        self._db = search.file.db
        self._log = search.file.log
        self._scope = search.file.scope
        self._vectors = search.vectors
        self._encoder = search.encoder.name

    def catch_up(self) -> None:
        """Mark the messages that have been encoded since last time. Not for a filtered view."""
        if not self._unmarked():
            return
        with self._db.write() as sql:
            if encoded := self._unmarked():
                messages = self._log.by_seq(encoded.values())
                sql.executemany(
                    "INSERT OR REPLACE INTO disclosures VALUES (?, ?, ?, ?, ?)",
                    list(self._marks(messages)),
                )
                self._db.set_meta(_THROUGH, max(encoded))

    def best(self, kind: Kind, until: datetime, limit: int) -> list[Disclosure]:
        return self._select("kind = ? ORDER BY score DESC, seq DESC", until, limit, kind)

    def latest(self, until: datetime, limit: int, kind: Kind | None = None) -> list[Disclosure]:
        """The last to be stored come first."""
        if kind:
            return self._select("kind = ? ORDER BY said_at DESC, seq DESC", until, limit, kind)
        return self._select("+kind != 'promise' ORDER BY seq DESC", until, limit)

    def within(self, seqs: Iterable[int]) -> dict[int, list[Disclosure]]:
        found: dict[int, list[Disclosure]] = {}
        for row in self._db.read(f"SELECT * FROM disclosures WHERE seq IN {EACH}", (each(seqs),)):
            found.setdefault(row["seq"], []).append(Disclosure(*row))
        return found

    def peaks(self, ids: Iterable[str]) -> dict[str, float]:
        """The best score in each of these messages that has any."""
        rows = self._db.read(
            f"""SELECT id, max(score) AS peak FROM message_headers JOIN disclosures USING (seq)
                WHERE id IN {EACH} GROUP BY seq""",
            (each(ids),),
        )
        return {row["id"]: row["peak"] for row in rows}

    def _select(self, where: str, until: datetime, limit: int, *values: str) -> list[Disclosure]:
        rows = self._db.read(
            f"""SELECT disclosures.* FROM disclosures CROSS JOIN message_headers USING (seq)
                WHERE {self._scope.holds()} AND said_at <= ? AND {where} LIMIT ?""",
            (until.timestamp(), *values, limit),
        )
        return [Disclosure(*row) for row in rows]

    def _unmarked(self) -> dict[int, int]:
        through = self._db.get_meta(_THROUGH)
        return self._vectors.encoded_after(through or 0, MARKED_AT_ONCE)

    def _marks(self, messages: list[LoggedMessage]) -> Iterator[Disclosure]:
        encoded = self._vectors.of_sentences([m for m in messages if m.role == "user"])
        for message in messages:
            if message.seq in encoded:
                yield from self._told(message, *encoded[message.seq])
            elif message.role == "assistant":
                yield from _promised(message)

    def _told(
        self, message: LoggedMessage, places: list[Place], vectors: Vectors
    ) -> Iterator[Disclosure]:
        head = load_head("disclosure", self._encoder)
        shares = head([message.text[start:end] for start, end in places], vectors)
        own = 1 - PASTED * log2(max(1, len(message.text) / (2 * PASSAGE_CHARACTERS)))
        scores = shares @ np.array([WORTH[label] for label in head.labels]) * own
        for place, row, score in zip(places, shares.tolist(), scores.tolist(), strict=True):
            share = dict(zip(head.labels, row, strict=True))
            kind: Kind = "telling"
            if share["instruction"] >= LIKELY and is_own_request(message.text, place):
                kind = "instruction"
            if score >= LEAST_SCORE:
                yield Disclosure(message.seq, *place, kind, round(score, 3))


def is_own_request(text: str, place: Place) -> bool:
    """Not a line of something pasted: that is long, quoted, or set off from what introduces it."""
    through = text[: place[1]].strip()
    set_off = "\n" in through or ":" in text[: place[0]]
    quoted = any(mark in through for mark in '"“«「>`')
    return len(text) <= PASSAGE_CHARACTERS and not (set_off or quoted)


def _promised(reply: LoggedMessage) -> Iterator[Disclosure]:
    places = sentences(reply.text)
    del places[REPLY_SENTENCES:-REPLY_SENTENCES]
    head = load_head("promise")
    texts = [reply.text[start:end][:PASSAGE_CHARACTERS] for start, end in places]
    shares = head(texts)[:, head.labels.index("promise")]
    for place, share in zip(places, shares.tolist(), strict=True):
        if share >= LIKELY:
            yield Disclosure(reply.seq, *place, "promise", round(share, 3))
