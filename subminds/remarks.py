"""Weighing and citing the user's remarks, as several subminds do."""

from collections.abc import Iterable
from datetime import datetime

from nca.memory_store.agent.sentences import Remark, Sentence
from nca.memory_store.text.excerpts import quoted
from nca.memory_store.text.words import content_words
from nca.subminds.contract import FinishedTurn, MemoryView

# A cue is read by a model that may need a second for every thirty tokens.
QUOTE_CHARACTERS = 140
# A reply with this share of a remark's own words has taken it into account.
TAKEN_UP = 0.5
BRIEF_WORDS = 24
# The rank, among the nearest remarks, from which they are taken to be near by chance.
BY_CHANCE = 5


def stems(*texts: str) -> set[str]:
    return {word for text in texts for word in content_words(text)}


def day(moment: datetime) -> str:
    return f"{moment.day} {moment:%B}"


def cited(remarks: Iterable[Remark]) -> str:
    return "; ".join(f"{day(one.at)}, {quoted(one.text, QUOTE_CHARACTERS)}" for one in remarks)


def ids(remarks: Iterable[Remark]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(remark.id for remark in remarks))


def is_brief(sentence: Sentence) -> bool:
    """Traits and likeness are least reliable on a sentence that says several things."""
    return len(sentence.text.split()) <= BRIEF_WORDS


def chance_likeness(remarks: list[Remark]) -> float:
    """What remarks on the same life, in the same voice, reach with nothing else in common."""
    return remarks[BY_CHANCE].likeness if len(remarks) > BY_CHANCE else 0.0


def is_taken_up(remark: Remark, turn: FinishedTurn) -> bool:
    """Whether the reply has already used it, so that a cue would only restate the history."""
    added = stems(remark.text) - stems(turn.message.text)
    return len(added & stems(turn.reply)) >= TAKEN_UP * len(added)


async def unraised(remarks: list[Remark], since: datetime, memory: MemoryView) -> list[Remark]:
    """Less those that the submind has brought up since then. Otherwise it nags."""
    cues = await memory.raised(since) if remarks else []
    raised = {id for cue in cues for id in cue.about}
    return [remark for remark in remarks if remark.id not in raised]
