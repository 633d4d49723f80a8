"""Replaying the changes to one matter in the order said, to find what held when."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import get_args

from nca.memory_store.knowledge.facts.records import Change, Fact, Producer, digest
from nca.memory_store.text.words import content_words

# Each repeat takes away this share of the remaining doubt, up to the ceiling.
CORROBORATION = 0.25
CORROBORATED_CEILING = 0.95

_TRUST = get_args(Producer)


@dataclass(eq=False)
class Version:
    """A fact in the making: the changes that stated it, and the one that closed it."""

    id: str
    changes: list[Change]
    closed_by: Change | None = None
    cut_at: datetime | None = None
    successor: "Version | None" = None
    is_removed: bool = False

    @property
    def first(self) -> Change:
        return self.changes[0]

    @property
    def best(self) -> Change:
        """The wording that stands: the most trusted producer's, and of those the last revised."""
        return max(
            self.changes, key=lambda one: (_TRUST.index(one.producer), one.revision, len(one.text))
        )

    @property
    def confidence(self) -> float:
        surest = max(change.confidence for change in self.changes)
        repeats = len({change.source for change in self.changes}) - 1
        firmer = 1 - (1 - surest) * (1 - CORROBORATION) ** repeats
        return max(surest, min(CORROBORATED_CEILING, firmer))

    def fact(self) -> Fact:
        best = self.best
        start = min(_effective(change) for change in self.changes)
        ends = [end for end in (self.cut_at, self.changes[-1].valid_to or best.valid_to) if end]
        sources = tuple(dict.fromkeys(change.source for change in self.changes))
        ending = self.closed_by if self.closed_by and self.closed_by.op == "end" else None
        drawn = (*best.draws_on, *((ending.source, *ending.draws_on) if ending else ()))
        return Fact(
            **best.model_dump(include=_WORDING),
            id=self.id,
            quoted_from=best.source,
            said_at=self.changes[-1].said_at,
            valid_from=start,
            valid_to=max(start, min(ends)) if ends else None,
            confidence=round(self.confidence, 3),
            sources=sources,
            draws_on=tuple(id for id in dict.fromkeys(drawn) if id not in sources),
            superseded_by=self.successor.id if self.successor else None,
            ending=(ending and ending.text) or None,
        )


_WORDING = {"kind", "text", "quote", "subject", "relation", "value", "section"} | {
    "happens_at",
    "producer",
}


def replay(changes: Iterable[Change], margin: float) -> list[Version]:
    """`changes` are oldest first. One less sure than what holds, by over `margin`, is ignored."""
    versions: list[Version] = []
    latest: Version | None = None
    for change in changes:
        standing = latest if latest and not (latest.closed_by or latest.is_removed) else None
        if change.op == "remove":
            for version in versions:
                version.is_removed |= version.first.version == change.version
        elif change.op == "overruled" or (standing and _is_weaker(change, standing, margin)):
            continue
        elif change.op == "end":
            if standing and _ends(change, standing):
                _close(versions, standing, change)
        elif standing and standing.first.version == change.version:
            standing.changes.append(change)
        elif change.valid_to and change.valid_to <= change.said_at:
            # What was already over when it was told takes the place of nothing.
            versions.append(_begun(change, versions))
        else:
            new = _begun(change, versions)
            _close(versions, standing, change)
            if standing and change.producer == "user":
                # An edited fact keeps its id, and the old wording gets another.
                new.id, standing.id = standing.id, new.id
            if latest:
                latest.successor = new
            versions.append(latest := new)
    for version in versions:
        while version.successor and version.successor.is_removed:
            version.successor = version.successor.successor
    return versions


def _effective(change: Change) -> datetime:
    return change.valid_from or min(change.said_at, change.valid_to or change.said_at)


def _begun(change: Change, earlier: list[Version]) -> Version:
    before = sum(version.first.version == change.version for version in earlier)
    return Version(digest(change.matter, change.version, str(before)), [change])


def _is_weaker(change: Change, standing: Version, margin: float) -> bool:
    # Measured against one saying, so that repeating a fact does not make it unchangeable.
    surest = max(one.confidence for one in standing.changes)
    return change.producer != "user" and surest - change.confidence > margin


def _ends(ending: Change, standing: Version) -> bool:
    """Rules cannot see what holds: "I left Acme" must not end a job at Globex."""
    if ending.producer != "rules":
        return True
    if not ending.value:
        return ending.source != standing.first.source
    held = {word for change in standing.changes for word in content_words(change.text)}
    return held.issuperset(content_words(ending.value))


def _close(versions: list[Version], standing: Version | None, change: Change) -> None:
    """An earlier change may have been dated ahead, and this one overtakes it."""
    moment = _effective(change)
    for version in versions:
        if version.cut_at or version is standing:
            version.cut_at = min(moment, version.cut_at or moment)
    if standing:
        standing.closed_by = change
