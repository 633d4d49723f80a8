"""Judgment before recall: spotlight or floodlight, and how far back the rhythm reaches."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from nca.memory_store.agent.records import OpenedTurn
from nca.memory_store.records import Hit, Mode, Record
from nca.runtime.executive.regulation.planning import Strategy
from nca.runtime.settings import FocusSettings
from nca.subminds.contract import Cue, Percept

# Under this, a question or request ends a spotlight that an earlier turn opened.
HELD_CHARGE = 0.3
EVIDENCE_FOR_LISTS = 25
EVIDENCE_FOR_REFLECTION = 30
# A statement in a rapid exchange has only a few recent memories volunteered.
RAPID_PAUSE = timedelta(minutes=2)
RAPID_LOOK_BACK = timedelta(days=7)
VOLUNTEERED_RAPID = 2
VOLUNTEERED_AFTER_PAUSE = 5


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
    opened: OpenedTurn,
    settings: FocusSettings,
    strategy: Strategy = "usual",
) -> Focus:
    focus = _usual_focus(percept, cues, opened.message.at, opened.pause, settings)
    if strategy == "deeper" and focus.asked and not focus.wide:
        return focus.model_copy(update={"deeper": True, "limit": EVIDENCE_FOR_LISTS})
    return focus


def _usual_focus(
    percept: Percept,
    cues: Sequence[Cue],
    now: datetime,
    pause: timedelta | None,
    settings: FocusSettings,
) -> Focus:
    charged = percept.charge >= settings.spotlight_charge
    mode: Mode = "spotlight" if charged or _still_held(percept, cues) else "floodlight"
    if percept.reflective:
        limit = settings.evidence if mode == "spotlight" else EVIDENCE_FOR_REFLECTION
        return Focus(mode=mode, asked=True, limit=limit, wide=True)
    # A heavy question that names nobody, such as "Why me?", is not after facts.
    if percept.personal or (mode == "spotlight" and percept.driving_question and percept.entities):
        limit = EVIDENCE_FOR_LISTS if percept.wants_all else settings.evidence
        return Focus(mode=mode, asked=True, limit=limit)
    if mode == "spotlight":
        return Focus(mode=mode, asked=False, limit=1)
    if percept.kind == "pleasantry":
        return Focus(mode=mode, asked=False, limit=0)
    if percept.driving_question:
        return Focus(mode=mode, asked=True, limit=settings.evidence)
    if pause is not None and pause < RAPID_PAUSE:
        since = now - RAPID_LOOK_BACK
        return Focus(mode=mode, asked=False, limit=VOLUNTEERED_RAPID, since=since)
    return Focus(mode=mode, asked=False, limit=VOLUNTEERED_AFTER_PAUSE)


def _still_held(percept: Percept, cues: Sequence[Cue]) -> bool:
    """The emotional cue holds the spotlight until the user calmly turns to something else."""
    moved_on = percept.driving_question is not None and percept.charge < HELD_CHARGE
    return any(cue.spotlight for cue in cues) and not moved_on


def admitted(cues: Sequence[Cue], focus: Focus, *, takes_asides: bool = True) -> list[Cue]:
    """Most urgent first. A heavy moment takes no suggestions, and a passed one sets no tone."""
    if focus.asked and not takes_asides:
        cues = [cue for cue in cues if cue.submind not in ("anticipatory", "consolidation")]
    if focus.mode == "spotlight":
        kept = [cue for cue in cues if cue.submind != "anticipatory"]
    else:
        # One that tells of earlier messages too, such as a slide in mood, outlasts the moment.
        kept = [cue for cue in cues if cue.about or not cue.spotlight]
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
