"""Connects what the user is about to do with what they once said of the names in it."""

from nca.memory_store.agent.sentences import Remark
from nca.memory_store.clock import DAY
from nca.memory_store.text.entities import entity_names
from nca.memory_store.text.excerpts import quoted
from nca.subminds.contract import Finding, FinishedTurn, Lead, MemoryView
from nca.subminds.remarks import cited, day, ids, is_taken_up, stems, unraised

HUNCH = (
    "Something that the user once said of a person, place or organisation bears on what they are "
    "now doing: a contact who could help, a need to allow for, a risk. A shared name alone does "
    "not count."
)
ADVICE = "Point out the connection if it still fits."

PLAIN = 0.6
LIKELY = 0.3
POSSIBLE = 0.2
NAMES_FOLLOWED = 3
FEW_REMARKS = 2
REMARKS_SHOWN = 6
QUIET_FOR = 7 * DAY


async def analyse(turn: FinishedTurn, memory: MemoryView) -> Lead | None:
    dates = " ".join(span.phrase for span in turn.percept.times).split()
    if not (in_play := [name for name in turn.percept.entities if name not in dates]):
        return None
    sentences = await memory.read(turn.message.text)
    # A link matters to a plan or a choice. To an anecdote it is a digression.
    intent = max((one.traits.intent for one in sentences), default=0)
    if intent < POSSIBLE:
        return None
    through = {
        remark: name
        for name in in_play[:NAMES_FOLLOWED]
        for remark in await _told_of(name, turn, memory)
        if remark.traits.other >= POSSIBLE or _other_names(remark, turn)
    }
    links = await unraised(list(through), turn.message.at - QUIET_FOR, memory)
    if not links:
        return None
    links.sort(key=lambda remark: -remark.traits.other)
    link, names = links[0], _other_names(links[0], turn)
    beyond = [r for name in names[:2] for r in await _told_of(name, turn, memory) if r not in links]
    path = [link, *sorted(beyond, key=lambda remark: remark.at)[-1:]]
    tie = f"{quoted(through[link])} ties the user's last message to something that you did not use"
    advice = "Point out the connection if it helps."
    finding = Finding(
        text=f"{tie}: {cited(path)}. {advice}",
        unquoted=f"{tie}: what they said of it on {day(link.at)}. {advice}",
        seeds=tuple(names),
        sources=(*ids(path), turn.message.id),
        about=ids(path),
    )
    shown = (*links[: REMARKS_SHOWN - 2], *beyond[:2])
    # A plain tie to somebody is worth a word even when the plan is faint.
    matters = min(intent, link.traits.other) >= LIKELY or link.traits.other >= PLAIN
    # Of a name that comes up all the time, no one remark is likely to be the one that matters.
    sure = matters and len(links) <= FEW_REMARKS
    return Lead(finding=finding, sure=sure, evidence=shown)


async def _told_of(name: str, turn: FinishedTurn, memory: MemoryView) -> list[Remark]:
    """In other conversations, since this one is in the prompt."""
    return [
        remark
        for remark in await memory.naming(name)
        if remark.holds
        and remark.conversation != turn.message.conversation
        and remark.traits.own >= POSSIBLE
        and not is_taken_up(remark, turn)
    ]


def _other_names(remark: Remark, turn: FinishedTurn) -> list[str]:
    said = stems(turn.message.text)
    return [name for name in entity_names(remark.text) if not stems(name) <= said]
