"""Judgment before recall: spotlight or floodlight, and how far back the rhythm reaches."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from nca.memory_store.records import Hit, Mode, Record
from nca.runtime.settings import FocusSettings
from nca.subminds.contract import Cue, Percept


class Focus(Record):
    mode: Mode
    # A question gets its evidence from all of memory. Otherwise memories are volunteered.
    asked: bool
    limit: int
    since: datetime | None = None
    wide: bool = False
    # More evidence than usual, where the usual has not served.
    deeper: bool = False


def choose_focus(
    percept: Percept,
    cues: Sequence[Cue],
    now: datetime,
    pause: timedelta | None,
    settings: FocusSettings,
) -> Focus:
    """`pause` is the time since the conversation's last message, if it has one."""
    charged = percept.charge >= settings.spotlight_charge
    mode: Mode = "spotlight" if charged or _still_held(percept, cues, settings) else "floodlight"
    if percept.reflective:
        limit = settings.evidence if mode == "spotlight" else settings.evidence_for_reflection
        return Focus(mode=mode, asked=True, limit=limit, wide=True)
    # A heavy question that names nobody, such as "Why me?", is not after facts.
    if percept.personal or (mode == "spotlight" and percept.driving_question and percept.entities):
        limit = settings.evidence_for_lists if percept.wants_all else settings.evidence
        return Focus(mode=mode, asked=True, limit=limit)
    if mode == "spotlight":
        return Focus(mode=mode, asked=False, limit=1)
    if percept.kind == "pleasantry":
        return Focus(mode=mode, asked=False, limit=0)
    if percept.driving_question:
        return Focus(mode=mode, asked=True, limit=settings.evidence)
    if pause is not None and pause.total_seconds() < settings.rapid_seconds:
        since = now - timedelta(days=settings.rapid_lookback_days)
        return Focus(mode=mode, asked=False, limit=settings.volunteered_rapid, since=since)
    return Focus(mode=mode, asked=False, limit=settings.volunteered_after_pause)


def deepened(focus: Focus, settings: FocusSettings) -> Focus:
    if not focus.asked or focus.wide:
        return focus
    return focus.model_copy(update={"deeper": True, "limit": settings.evidence_for_lists})


def _still_held(percept: Percept, cues: Sequence[Cue], settings: FocusSettings) -> bool:
    """The emotional cue holds the spotlight until the user calmly turns to something else."""
    moved_on = percept.driving_question is not None and percept.charge < settings.held_charge
    return any(cue.spotlight for cue in cues) and not moved_on


def admitted(cues: Sequence[Cue], focus: Focus, *, single_minded: bool = False) -> list[Cue]:
    """Most urgent first. A heavy moment takes no suggestions, and a passed one sets no tone.

    A `single_minded` model would answer an aside in place of the question.
    """
    if single_minded and focus.asked:
        cues = [cue for cue in cues if cue.submind not in ("anticipatory", "consolidation")]
    if focus.mode == "spotlight":
        kept = [cue for cue in cues if cue.submind != "anticipatory"]
    else:
        kept = [cue for cue in cues if not cue.spotlight]
    return sorted(kept, key=lambda cue: -cue.urgency)


def unrepeated(cues: Sequence[Cue], hits: Sequence[Hit]) -> list[Cue]:
    """A cue does not quote the evidence that stands beside it."""
    recalled = {hit.id for hit in hits}
    return [
        cue.model_copy(update={"text": cue.unquoted})
        if cue.unquoted and cue.about and recalled.issuperset(cue.about)
        else cue
        for cue in cues
    ]
