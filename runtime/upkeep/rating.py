"""The model call that rates a message's significance, novelty and density."""

from typing import TYPE_CHECKING, Literal

from nca.memory_store.attention import FLASHBULB_INTENSITY
from nca.memory_store.language.excerpts import quoted
from nca.memory_store.records import Experience, LoggedMessage, Record
from nca.memory_store.sleep.gists import SMALL_TALK_CEILING
from nca.runtime.upkeep.leasing import work_on_next
from nca.subminds.contract import Ask, Memory

if TYPE_CHECKING:
    from nca.memory_store.parts import Parts

PRODUCER = "rating/1"
# A flashbulb is permanent, so a small model's 5 needs the reflex to have felt something too.
FLASHBULB_NEEDS_REFLEX = 3

Mark = Literal[1, 2, 3, 4, 5]


class Rating(Record):
    significance: Mark
    novelty: Mark
    density: Mark


def rated(reflex: Experience, rating: Rating) -> Experience:
    """The model's marks and the reflex estimate count equally: each errs in its own way."""
    significance, novelty, density = ((mark - 1) / 4 for mark in dict(rating).values())
    weight = 0.05 + 0.95 * (0.6 * significance + 0.15 * novelty + 0.25 * density)
    ceiling = FLASHBULB_INTENSITY - (reflex.intensity < FLASHBULB_NEEDS_REFLEX)
    return reflex.model_copy(
        update={
            "weight": min(1.0, (reflex.weight + weight) / 2),
            "surprise": (reflex.surprise + novelty) / 2,
            "intensity": min(rating.significance, ceiling),
            "producer": PRODUCER,
        }
    )


async def rate_next(memory: Memory, ask: Ask) -> bool:
    async def rate(message: LoggedMessage) -> None:
        reflex, previous = await memory.run(_before_rating, message)
        if reflex.weight > SMALL_TALK_CEILING and reflex.producer != PRODUCER:
            said = {"message": quoted(message.text), "previous": quoted(previous, 200)}
            await memory.run(_record, message, rated(reflex, await ask("rating", Rating, **said)))

    return await work_on_next(memory, "rate", rate)


def _before_rating(parts: "Parts", message: LoggedMessage) -> tuple[Experience, str]:
    if not parts.attention.experiences([message.seq]):
        parts.intake.encode([message])
    reflex = parts.attention.experiences([message.seq]).get(message.seq, Experience())
    said = [earlier.text for earlier in parts.log.before(message, 2) if earlier.role == "user"]
    return reflex, said[-1] if said else ""


def _record(parts: "Parts", message: LoggedMessage, experience: Experience) -> None:
    with parts.db.write():
        if parts.log.unchanged([message]):
            parts.attention.record(message.seq, experience)
