"""Replaying claims in the order said, to find what held when."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from nca.memory_store.clock import from_seconds
from nca.memory_store.language import kinds
from nca.memory_store.language.predicates import ANY
from nca.memory_store.understanding.claims import NAMING, Claim
from nca.memory_store.understanding.records import Fact

# Each repeat takes away this share of the remaining doubt, up to the ceiling.
CORROBORATION = 0.25
CORROBORATED_CEILING = 0.95

# A switch ends a habit, and giving something up leaves a taste or a past as it was.
_HABITS = frozenset({"uses", "drinks", "prefers", "switched to", "has", "drives"})
_LASTING = frozenset({"is from", "was born in", "grew up in", "dislikes", "is allergic to"})
_LOOSELY_SAID = frozenset({"works as", "works at", "lives in", "drives", "is named", "has"})


@dataclass(eq=False)
class Span:
    """A fact in the making: the claims that said it, and the one that ended it."""

    claims: list[Claim]
    confidence: float
    ended_by: Claim | None = None
    successor: "Span | None" = None

    @property
    def first(self) -> Claim:
        return self.claims[0]

    @property
    def id(self) -> str:
        first = self.first
        identity = json.dumps([first.sources, first.subject_key, first.slot, first.value_key])
        return hashlib.blake2b(identity.encode(), digest_size=8).hexdigest()

    def held_at(self, moment: float) -> bool:
        return self.first.said_at <= moment and not (
            self.ended_by and self.ended_by.said_at <= moment
        )

    def fact(self) -> Fact:
        first = self.first
        return Fact(
            id=self.id,
            text=first.text,
            subject=first.subject,
            relation=first.relation,
            value=first.value,
            valid_from=from_seconds(first.said_at),
            valid_to=from_seconds(self.ended_by.said_at) if self.ended_by else None,
            confidence=round(self.confidence, 3),
            sources=tuple(dict.fromkeys(i for c in self.claims for i in json.loads(c.sources))),
            superseded_by=self.successor.id if self.successor else None,
        )

    def repeat(self, claim: Claim) -> None:
        if claim.seq != self.claims[-1].seq:
            firmer = min(CORROBORATED_CEILING, 1 - (1 - self.confidence) * (1 - CORROBORATION))
            self.confidence = max(self.confidence, firmer)
        self.confidence = max(self.confidence, claim.confidence)
        self.claims.append(claim)


def replay(claims: Iterable[Claim], names: Mapping[str, str], margin: float) -> list[Span]:
    """`claims` are oldest first. `names` maps a subject such as "user's sister" to its name."""
    spans: list[Span] = []
    standing: defaultdict[str, defaultdict[str, list[Span]]] = defaultdict(
        lambda: defaultdict(list)
    )
    for claim in claims:
        subject = claim.subject_key
        slots = standing[subject if claim.relation in NAMING else names.get(subject, subject)]
        reaches_out = claim.relation == ANY or _is_switch(claim)
        near = [s for slot in slots.values() for s in slot] if reaches_out else slots[claim.slot]
        rivals = [span for span in near if _retires(claim, span.first)]
        # Measured against one saying, so that repeating a fact does not make it unchangeable.
        if any(max(c.confidence for c in s.claims) - claim.confidence > margin for s in rivals):
            continue
        successor = None
        if claim.change != "ended":
            successor = next((s for s in slots[claim.slot] if _agrees(claim, s.first)), None)
            if successor:
                successor.repeat(claim)
            else:
                successor = Span([claim], claim.confidence)
                slots[claim.slot].append(successor)
                spans.append(successor)
        elif spans and (spans[-1].first.seq, spans[-1].first.change) == (claim.seq, "replaces"):
            successor = spans[-1] if spans[-1] not in rivals else None
        for span in rivals:
            span.ended_by, span.successor = claim, successor
            slots[span.first.slot].remove(span)
    return spans


def _is_switch(claim: Claim) -> bool:
    return claim.change == "replaces" and claim.relation in _HABITS and claim.thing in kinds.KINDS


def _agrees(new: Claim, old: Claim) -> bool:
    if new.relation != old.relation:
        return False
    return new.value_key == old.value_key or (
        new.relation in _LOOSELY_SAID and _within(new.value_key, old.value_key)
    )


def _within(part: str, whole: str) -> bool:
    """As "engineer" is within "software engineer", to which it adds nothing."""
    return set(part.split()) <= set(whole.split())


def _retires(new: Claim, old: Claim) -> bool:
    """Whether both cannot hold."""
    if new.change == "ended":
        # "I joined Acme and quit my job" does not quit Acme.
        if not new.value_key and new.seq == old.seq:
            return False
        if new.relation != ANY:
            return new.relation == old.relation and _within(new.value_key, old.value_key)
        meant = new.thing == old.thing and _within(new.value_key, old.value_key)
        return old.relation not in _LASTING and (meant or not new.value_key)
    if new.slot != old.slot:
        is_rival = new.thing == old.thing and old.relation in _HABITS and new.seq != old.seq
        return is_rival and not _within(new.value_key, old.value_key)
    if new.change == "adds" or _agrees(new, old):
        return False
    if new.relation in ("lives in", "is from", "was born in") and new.change != "replaces":
        return kinds.scale_of(new.value) == kinds.scale_of(old.value)
    return True
