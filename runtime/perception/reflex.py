"""The pass that always runs, in milliseconds: the encoder, two trained heads and rules."""

from datetime import datetime

import structlog

from nca.memory_store.language.dates import time_references
from nca.memory_store.language.emotion import Feeling, feeling
from nca.memory_store.language.entities import entity_names
from nca.memory_store.language.excerpts import clipped
from nca.memory_store.language.sentences import sentences
from nca.memory_store.search.encoder import Encoder
from nca.runtime.perception import intent
from nca.runtime.perception.scope import is_reflective
from nca.subminds.contract import Percept

# What a long message asks and feels stands at its start or its end.
READ_CHARACTERS = 4000
QUESTION_CHARACTERS = 400
SENTENCES_FELT = 3
# A sentence read alone is easily misjudged, so it must be plainly heavy to count.
CHARGE_OUT_OF_CONTEXT = 0.9

logger = structlog.get_logger()


def perceive(text: str, at: datetime, encoder: Encoder, spotlight_charge: float) -> Percept:
    """`at` is in the user's zone."""
    text = clipped(text, READ_CHARACTERS)
    plain = text.replace("’", "'")
    question = intent.driving_question(text)
    asked = (question or "").replace("’", "'")
    felt = _felt(text, encoder)
    reflective = is_reflective(text, question)
    weighty = reflective or felt.charge >= spotlight_charge
    return Percept(
        kind=intent.kind_of(plain, question),
        driving_question=question and clipped(question, QUESTION_CHARACTERS),
        personal=intent.is_personal(asked),
        wants_all=intent.wants_all(asked),
        reflective=reflective,
        depth=intent.depth_of(plain, question, weighty=weighty),
        entities=tuple(entity_names(text)),
        times=tuple(time_references(text, at)),
        **felt.model_dump(),
    )


def _felt(text: str, encoder: Encoder) -> Feeling:
    """One heavy sentence makes a heavy message, however calm the rest."""
    opening = [text[start:end].strip() for start, end in sentences(text)[:SENTENCES_FELT]]
    views = [text, *(s for s in opening if len(opening) > 1 and len(s.split()) > 2)]
    try:
        vectors = encoder.encode(views)
    except Exception as error:  # whatever the encoder's trouble, the user still gets a reply
        logger.warning("feeling_unread", error=type(error).__name__)
        return Feeling()
    felt = [feeling(view, vector, encoder) for view, vector in zip(views, vectors, strict=True)]
    whole, *parts = felt
    return max(
        [whole, *(p for p in parts if p.charge >= CHARGE_OUT_OF_CONTEXT)], key=lambda f: f.charge
    )
