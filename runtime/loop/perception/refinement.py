"""The light model's pass, which resolves what rules cannot: "and her?" becomes a question."""

import asyncio
import re
from collections.abc import Awaitable, Callable

import structlog
from pydantic import Field

from nca.memory_store.errors import NcaError
from nca.memory_store.knowledge.ask import Ask
from nca.memory_store.records import Record
from nca.memory_store.text.entities import is_ordinary
from nca.memory_store.text.excerpts import quoted
from nca.memory_store.text.words import content_words
from nca.runtime.loop.perception.intent import points_back
from nca.subminds.contract import Kind, Percept

# A question with more words of its own than this can be searched for as it stands.
FEWEST_SUBJECT_WORDS = 2
# English has more than this share of everyday words, however technical its subject.
LEAST_ENGLISH = 0.4

# From a percept, its message and the message before that.
Refine = Callable[[Percept, str, str], Awaitable[Percept]]

logger = structlog.get_logger()


class Reading(Record):
    kind: Kind
    driving_question: str = Field(max_length=200)
    personal: bool
    entities: list[str] = Field(max_length=6)


def is_unsure(percept: Percept, text: str, previous: str) -> bool:
    """Whether a question leans on the reply before it, or is in a language the reflex lacks."""
    if not (question := percept.driving_question):
        return False
    words = re.findall(r"[^\W\d]+", question)
    if words and sum(map(is_ordinary, words)) < LEAST_ENGLISH * len(words):
        return True
    leans = points_back(question) and len(content_words(text)) <= FEWEST_SUBJECT_WORDS
    return bool(previous) and leans and not percept.wants_detail


async def refine(percept: Percept, text: str, previous: str, ask: Ask) -> Percept:
    """The model may add to the reflex, but cannot take a question or a feeling away from it."""
    reading = await ask("perception", Reading, message=quoted(text), previous=quoted(previous, 300))
    question = reading.driving_question.strip() if reading.kind in ("question", "request") else ""
    named = [name for name in reading.entities if name and name in f"{previous} {text}"]
    return percept.model_copy(
        update={
            "kind": reading.kind if percept.kind == "statement" and question else percept.kind,
            "driving_question": question or percept.driving_question,
            "personal": percept.personal or (bool(question) and reading.personal),
            "entities": tuple(dict.fromkeys([*percept.entities, *named])),
            "refined": True,
        }
    )


def refining_within(seconds: float, ask: Ask) -> Refine:
    """A model that is late or down leaves the percept as it was."""

    async def refined(percept: Percept, text: str, previous: str) -> Percept:
        try:
            return await asyncio.wait_for(refine(percept, text, previous, ask), seconds)
        except (NcaError, TimeoutError) as error:
            logger.warning("percept_not_refined", error=type(error).__name__)
            return percept

    return refined
