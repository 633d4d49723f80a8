"""Small ways of looking at a turn's text that several subminds share."""

from datetime import datetime
from typing import TYPE_CHECKING

from nca.memory_store.language.sentences import is_question, sentences
from nca.memory_store.language.words import content_words
from nca.memory_store.records import Hit, Query

if TYPE_CHECKING:
    from nca.memory_store.parts import Parts

# A cue is read by a model that may need a second for every thirty tokens.
QUOTE_CHARACTERS = 110
RELATED_LIMIT = 12


def split(text: str) -> list[str]:
    return [text[start:end].strip() for start, end in sentences(text)]


def assertions(text: str) -> list[str]:
    return [sentence for sentence in split(text) if sentence and not is_question(sentence)]


def stems(*texts: str) -> set[str]:
    return {word for text in texts for word in content_words(text)}


def told_about(parts: "Parts", text: str, at: datetime, apart_from: str) -> list[Hit]:
    """What the user has said that bears on a text, leaving out one message and bare questions."""
    query = Query(text=text, at=at, limit=RELATED_LIMIT, exclude=frozenset([apart_from]))
    return [
        hit.model_copy(update={"text": hit.passage})
        for hit in parts.recall(query)
        if hit.role == "user" and assertions(hit.passage)
    ]
