"""The pass that always runs, in milliseconds: the encoder, trained heads and rules."""

from datetime import datetime

import structlog

from nca.memory_store.agent.sentences import Traits
from nca.memory_store.agent.traits import traits_of
from nca.memory_store.search.emotion import Feeling, feeling
from nca.memory_store.search.encoder import Encoder
from nca.memory_store.text.asking import driving_question
from nca.memory_store.text.dates import time_references
from nca.memory_store.text.entities import entity_names
from nca.memory_store.text.excerpts import clipped
from nca.memory_store.text.sentences import sentences
from nca.runtime.loop.perception import intent
from nca.runtime.loop.perception.scope import is_reflective
from nca.subminds.contract import Percept

# What a long message asks and feels stands at its start or its end.
READ_CHARACTERS = 4000
QUESTION_CHARACTERS = 400
SENTENCES_FELT = 3
# A sentence read alone is easily misjudged, so it must be plainly heavy to count.
CHARGE_OUT_OF_CONTEXT = 0.9
LIKELY = 0.5
# Under this probability that the user tells of something heavy, the charge fades in step with it.
HEAVY_ENOUGH = 0.3

logger = structlog.get_logger()


def perceive(text: str, at: datetime, encoder: Encoder, spotlight_charge: float) -> Percept:
    """`at` is in the user's zone."""
    text = clipped(text, READ_CHARACTERS)
    plain = text.replace("’", "'")
    felt, traits = _read(text, encoder)
    wants_detail = any(one.detail >= LIKELY for one in traits)
    wants_only_detail = wants_detail and traits[0].task >= LIKELY
    # "Break it down" asks for something, though no rule of grammar shows it.
    question = driving_question(text) or (text if wants_only_detail else None)
    asked = (question or "").replace("’", "'")
    reflective = not wants_only_detail and is_reflective(text, question)
    weighty = reflective or wants_detail or felt.charge >= spotlight_charge
    return Percept(
        kind="request" if wants_detail and question else intent.kind_of(plain, question),
        driving_question=question and clipped(question, QUESTION_CHARACTERS),
        personal=intent.is_personal(asked),
        wants_all=intent.wants_all(asked),
        reflective=reflective,
        wants_detail=wants_detail,
        depth=intent.depth_of(plain, question, weighty=weighty),
        entities=tuple(entity_names(text)),
        times=tuple(time_references(text, at)),
        **felt.model_dump(),
    )


def views_of(text: str) -> list[str]:
    """What `perceive` encodes: the message, and its first sentences if it has several."""
    text = clipped(text, READ_CHARACTERS)
    opening = [text[start:end].strip() for start, end in sentences(text)[:SENTENCES_FELT]]
    return [text, *(s for s in opening if len(opening) > 1 and len(s.split()) > 2)]


def _read(text: str, encoder: Encoder) -> tuple[Feeling, list[Traits]]:
    """One heavy sentence makes a heavy message, however calm the rest."""
    views = views_of(text)
    try:
        vectors = encoder.encode(views)
        traits = traits_of(views, list(vectors), encoder)
    except Exception as error:  # whatever the encoder's trouble, the user still gets a reply
        logger.warning("feeling_unread", error=type(error).__name__)
        return Feeling(), []
    felt = [feeling(view, vector, encoder) for view, vector in zip(views, vectors, strict=True)]
    whole, *parts = map(_own, felt, traits)
    heavy = (part for part in parts if part.charge >= CHARGE_OUT_OF_CONTEXT)
    return max([whole, *heavy], key=lambda one: one.charge), traits


def _own(felt: Feeling, traits: Traits) -> Feeling:
    """Sad words are no heavy moment in a request for a poem, or in "I'm lost" over a proof."""
    charge = felt.charge * min(1, traits.heavy / HEAVY_ENOUGH, (1 - traits.task) / LIKELY)
    return felt.model_copy(update={"charge": round(charge, 3)})
