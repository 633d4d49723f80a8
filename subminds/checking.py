"""From a lead to a finding: as it stands, or after one call to the light model."""

from typing import Literal

from pydantic import Field

from nca.memory_store.knowledge.ask import Ask
from nca.memory_store.records import Record
from nca.memory_store.text.excerpts import quoted
from nca.subminds.contract import Finding, FinishedTurn, Lead, Submind
from nca.subminds.remarks import cited, ids

EXCHANGES_SHOWN = 3
SHOWN_CHARACTERS = 600
NOTE_CHARACTERS = 300
MOST_CITED = 3
# Six subminds, perception and reading must share one call a turn.
CALLS_A_TURN = 0.1
MOST_SAVED = 4.0
# So many are kept back from faint leads, for better ones.
RESERVE = 2


class Verdict(Record):
    note: str
    evidence: list[int] = Field(default_factory=list)
    verdict: Literal["unsure", "yes", "no"]


class CallBudget:
    """One submind's calls for one user. However much it finds, they average `CALLS_A_TURN`."""

    def __init__(self) -> None:
        self._saved = MOST_SAVED

    def grants(self, lead: Lead | None) -> bool:
        """Ask once for each turn, with whatever was found in it."""
        self._saved = min(MOST_SAVED, self._saved + CALLS_A_TURN)
        needed = 1 + RESERVE if lead and lead.faint else 1
        granted = lead is not None and lead.evidence is not None and self._saved >= needed
        self._saved -= granted
        return granted


def unchecked(lead: Lead | None) -> Finding | None:
    return lead.finding if lead and lead.sure else None


async def checked(submind: Submind, turn: FinishedTurn, lead: Lead, ask: Ask) -> Finding | None:
    """The model's words are quoted, like the user's. What to do about them is ours to say."""
    if lead.evidence is None:
        return unchecked(lead)
    shown = dict(enumerate(lead.evidence, start=1))
    exchanges = (*turn.earlier, turn)[-EXCHANGES_SHOWN:]
    answer = await ask(
        "submind",
        Verdict,
        hunch=submind.HUNCH,
        today=f"{turn.message.at:%A %d %B %Y}",
        evidence="\n".join(
            f"{number}. {one.at:%a %d %b %Y}: {quoted(one.text)}" for number, one in shown.items()
        ),
        conversation="\n".join(
            f"User: {quoted(one.message.text, SHOWN_CHARACTERS)}\n"
            f"Assistant: {quoted(one.reply, SHOWN_CHARACTERS)}"
            for one in exchanges
        ),
        words=quoted(lead.words or turn.message.text),
    )
    if answer.verdict == "no":
        return None
    if answer.verdict == "unsure" or not answer.note.strip():
        return unchecked(lead)
    grounds = [remark for number, remark in shown.items() if number in answer.evidence][:MOST_CITED]
    said = f" On record: {cited(grounds)}." if grounds else ""
    note, advice = quoted(answer.note, NOTE_CHARACTERS), submind.ADVICE
    # The note may repeat anything that the model was shown, and must go when that is forgotten.
    seen = (*lead.finding.sources, *ids(lead.evidence), *(one.message.id for one in exchanges))
    return lead.finding.model_copy(
        update={
            "text": f"You noticed: {note}{said} {advice}",
            "sources": tuple(dict.fromkeys(seen)),
            "about": tuple(dict.fromkeys((*lead.finding.about, *ids(grounds)))),
            "unquoted": f"You noticed: {note} {advice}",
        }
    )
