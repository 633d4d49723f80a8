"""Sees a pattern across conversations: the same trouble, told each time as if it were new."""

from statistics import fmean

from nca.memory_store.agent.sentences import Remark, Sentence
from nca.memory_store.clock import DAY
from nca.subminds.contract import Finding, FinishedTurn, Lead, MemoryView
from nca.subminds.remarks import chance_likeness, cited, ids, is_brief, is_taken_up, unraised

HUNCH = (
    "The same trouble has come up on at least three separate occasions, and the user has not "
    "remarked on that. Say what recurs and what the occasions have in common. A recurring "
    "interest does not count."
)
ADVICE = "Name the pattern tentatively, and help with the cause as well as this instance."

OWN = 0.6
ALIKE = 0.2
STANDS_OUT = 0.08
ALWAYS_ALIKE = 0.55
# Means over the three occasions. The head often misses the trouble in one of them.
TROUBLED = 0.33
PLAINLY_TROUBLED = 0.45
PLAINLY_MORE_ALIKE = 0.09
EARLIER_OCCASIONS = 2
REMARKS_SHOWN = 5
QUIET_FOR = 7 * DAY


async def analyse(turn: FinishedTurn, memory: MemoryView) -> Lead | None:
    told = [one for one in await memory.read(turn.message.text) if one.traits.own >= OWN]
    if (said := max(told, key=lambda one: one.traits.trouble, default=None)) is None:
        return None
    remarks = await memory.like(said.text)
    # A trouble that is told very often is its own background, so the bar has a ceiling.
    least = min(max(ALIKE, chance_likeness(remarks) + STANDS_OUT), ALWAYS_ALIKE)
    earlier = [
        remark
        for remark in remarks
        if remark.likeness >= least and remark.traits.own >= OWN
        if remark.conversation != turn.message.conversation and turn.message.at - remark.at > DAY
    ]
    if _trouble(said, _best_of_each_day(earlier)) < TROUBLED:
        return None
    earlier = await unraised(earlier, turn.message.at - QUIET_FOR, memory)
    occasions = _best_of_each_day(earlier)
    trouble, best = _trouble(said, occasions), occasions[:EARLIER_OCCASIONS]
    if trouble < TROUBLED or all(is_taken_up(one, turn) for one in best):
        return None
    is_plain = fmean(one.likeness for one in best) >= least + PLAINLY_MORE_ALIKE
    sure = trouble >= PLAINLY_TROUBLED and is_plain and all(map(is_brief, (said, *best)))
    best.sort(key=lambda one: one.at)
    finding = Finding(
        text=f"This looks like at least the third time. Before: {cited(best)}. "
        "If it is a pattern, name it, and help with the cause.",
        urgency=0.6,
        sources=(*ids(best), turn.message.id),
        about=ids(earlier),
    )
    shown = sorted(occasions[:REMARKS_SHOWN], key=lambda one: one.at)
    return Lead(finding=finding, sure=sure, evidence=tuple(shown), words=said.text)


def _best_of_each_day(remarks: list[Remark]) -> list[Remark]:
    """The most like the present trouble first."""

    def fit(remark: Remark) -> float:
        return remark.likeness + remark.traits.trouble / 2

    best = {remark.at.date(): remark for remark in sorted(remarks, key=fit)}
    return sorted(best.values(), key=fit, reverse=True)


def _trouble(said: Sentence, occasions: list[Remark]) -> float:
    if len(occasions) < EARLIER_OCCASIONS:
        return 0.0
    return fmean(one.traits.trouble for one in (said, *occasions[:EARLIER_OCCASIONS]))
