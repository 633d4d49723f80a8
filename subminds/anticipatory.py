"""Looks ahead: what is nearly due, what a new plan clashes with, and what has just happened."""

from datetime import datetime

from nca.memory_store.agent.sentences import Remark
from nca.memory_store.clock import DAY
from nca.subminds.contract import Finding, FinishedTurn, Lead, MemoryView
from nca.subminds.remarks import cited, day, is_taken_up, unraised

HUNCH = (
    "Something that the user told of is due within days, clashes with what they now plan, changes "
    "what they should do now, or has just happened and is worth asking after. It does not count "
    "if a later remark shows it done, moved or cancelled, or if it is trivial."
)
ADVICE = "Answer first, then mention it in a line."

LIKELY = 0.5
POSSIBLE = 0.2
LOOK_AHEAD = 14 * DAY
IMMINENT_DAYS = 2
JUST_PASSED_DAYS = 2
TOUCHES = 0.3
SAME_SUBJECT = 0.4
SAME_MATTER = 0.6
QUIET_FOR = DAY * 0.75


async def analyse(turn: FinishedTurn, memory: MemoryView) -> Lead | None:
    message = turn.message
    today = message.at.replace(hour=0, minute=0, second=0, microsecond=0)
    windows = [(today - JUST_PASSED_DAYS * DAY, today + LOOK_AHEAD)]
    windows += [(day, day + DAY) for day in _days_named(turn) if day > today + LOOK_AHEAD][:2]
    pressing = [
        remark
        for since, until in windows
        for remark in await memory.due(since, until, message.text)
        if remark.holds and remark.traits.due >= POSSIBLE and remark.traits.own >= LIKELY
        if _occasion(remark, turn)
        if remark.conversation != message.conversation and not is_taken_up(remark, turn)
    ]
    pressing = await unraised(pressing, message.at - QUIET_FOR, memory)
    pressing.sort(key=lambda one: (one.traits.due < LIKELY, not _clashes(one, turn), -one.likeness))
    leads = [await _lead(remark, turn, memory) for remark in pressing[:2]]
    return max(leads, key=lambda lead: lead.sure, default=None)


async def _lead(remark: Remark, turn: FinishedTurn, memory: MemoryView) -> Lead:
    """Until a model has read them, later words on its subject may have called it off."""
    later = [one for one in await memory.like(remark.text) if one.at > remark.at]
    later = [one for one in later if one.likeness >= TOUCHES][:3]
    now = await memory.read(turn.message.text) if remark.likeness >= TOUCHES else []
    since = [*(one for one in later if one.likeness >= SAME_SUBJECT), *now]
    is_settled = any(one.traits.changed >= LIKELY for one in since)
    finding = Finding(
        text=f"{_occasion(remark, turn)} On record: {cited([remark])}. "
        "Answer first, then mention it in a line.",
        urgency=0.7,
        sources=(remark.id, turn.message.id),
        about=(remark.id,),
    )
    sure = min(remark.traits.due, remark.traits.own) >= LIKELY and not is_settled
    return Lead(finding=finding, sure=sure, evidence=(remark, *later))


def _occasion(remark: Remark, turn: FinishedTurn) -> str | None:
    """Why it is worth raising now, if it is."""
    assert remark.due
    days = (remark.due.date() - turn.message.at.date()).days
    date = f"{remark.due:%A} {day(remark.due)}"
    if days < 0:
        return f"This was on {date}, so ask how it went." if turn.number == 1 else None
    when = {0: "today", 1: "tomorrow"}.get(days, f"in {days} days")
    if _clashes(remark, turn):
        return f"{date} may be taken already."
    # A user who names the day of the very thing has it in mind.
    if any(span.start <= remark.due < span.end for span in turn.percept.times):
        return None
    if remark.likeness >= TOUCHES or (turn.number == 1 and days <= IMMINENT_DAYS):
        return f"This is {when}, {date}."
    return None


def _clashes(remark: Remark, turn: FinishedTurn) -> bool:
    days = {named.date() for named in _days_named(turn)}
    return remark.due is not None and remark.due.date() in days and remark.likeness < SAME_MATTER


def _days_named(turn: FinishedTurn) -> list[datetime]:
    ahead = (span for span in turn.percept.times if span.start > turn.message.at)
    return [span.start for span in ahead if span.end - span.start < 1.5 * DAY]
