"""What a reading call is shown of what is known, so that it can tell what has changed."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

import numpy as np

from nca.memory_store.knowledge.facts.records import Change
from nca.memory_store.knowledge.facts.timeline import Version
from nca.memory_store.knowledge.layer import Knowledge
from nca.memory_store.knowledge.reading.batches import Piece
from nca.memory_store.text.excerpts import quoted
from nca.memory_store.text.words import content_words

TEXT_CHARACTERS = 300
# What a stretch may revoke or move in a few words that resemble nothing.
STANDING_BONUS = 0.3
# The encoder may not know the language, and names count in any.
SHARED_WORDS_BONUS = 0.3


class KnownFact(NamedTuple):
    """The last word on one matter. `change` gives its ids and sources, and `line` its words."""

    change: Change
    line: str
    is_struck: bool = False
    is_ended: bool = False


def known_for(knowledge: Knowledge, pieces: Sequence[Piece], characters: int) -> list[KnownFact]:
    """All of it if it fits, or else what bears most on these messages. In the order said."""
    being_read = {piece.message.id for piece in pieces if not piece.start}
    changes = [
        change
        for change in knowledge.facts.changes()
        if change.producer == "user" or change.source not in being_read
    ]
    latest = {version.first.matter: version for version in knowledge.facts.versions(changes)}
    known = {matter: _of_version(version) for matter, version in latest.items()}
    # An ending may be read before what it ended, when an import is read newest first.
    for change in changes:
        if change.op == "end" and change.text and change.matter not in latest:
            line = f"ended {change.said_at.date()}: {_quoted(change.text)}"
            known[change.matter] = KnownFact(change, line, is_ended=True)
    offered = sorted(known.values(), key=lambda one: one.change.said_at)
    if sum(len(one.line) for one in offered) <= characters:
        return offered
    bearing = np.argsort(-_bearing(knowledge, offered, pieces), kind="stable")
    fitting = np.cumsum([len(offered[place].line) for place in bearing]) <= characters
    return [offered[place] for place in sorted(bearing[fitting])]


def _of_version(version: Version) -> KnownFact:
    fact = version.fact()
    change = version.best.model_copy(update={"draws_on": (*fact.sources, *fact.draws_on)})
    line = f"{fact.kind}, said {fact.said_at.date()}: {_quoted(fact.text)}"
    if version.is_removed:
        return KnownFact(change, f"STRUCK OUT by the user: {_quoted(fact.text)}", is_struck=True)
    if version.closed_by:
        how = f": {_quoted(fact.ending)}" if fact.ending else ""
        return KnownFact(
            change, f"{line}; ended {version.closed_by.said_at.date()}{how}", is_ended=True
        )
    return KnownFact(change, line)


def _quoted(text: str) -> str:
    return quoted(text, TEXT_CHARACTERS)


def _bearing(
    knowledge: Knowledge, known: Sequence[KnownFact], pieces: Sequence[Piece]
) -> np.ndarray:
    said = [piece for piece in pieces if piece.message.role == "user"] or pieces
    vectors = list(knowledge.search.vectors.of(piece.message.seq for piece in said).values())
    knowledge.facts.vectors.encode_all()
    nearness = knowledge.facts.vectors.nearness(np.array(vectors)) if vectors else {}
    words = {word for piece in said for word in content_words(piece.text)}

    def score(one: KnownFact) -> float:
        own = set(content_words(one.change.text))
        return (
            nearness.get(one.change.id, 0.0)
            + SHARED_WORDS_BONUS * len(own & words) / max(1, len(own))
            + STANDING_BONUS * _is_standing(one, said[0].message.at)
        )

    return np.array([score(one) for one in known])


def _is_standing(known: KnownFact, at: datetime) -> bool:
    change = known.change
    is_open = not known.is_ended and (change.valid_to is None or change.valid_to > at)
    return is_open and (
        change.kind in ("instruction", "constraint", "plan", "promise")
        or change.section == "Identity"
    )
