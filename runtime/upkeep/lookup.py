"""The index of what is known, with the light model behind it for a query that it cannot resolve."""

from typing import Annotated

import structlog
from pydantic import Field

from nca.memory_store.errors import NcaError
from nca.memory_store.knowledge.ask import Ask
from nca.memory_store.knowledge.portrait.index import Context, Route
from nca.memory_store.memory import Memory
from nca.memory_store.records import Record
from nca.memory_store.text.excerpts import quoted

QUERY_CHARACTERS = 300

logger = structlog.get_logger()


class SearchPhrases(Record):
    phrases: list[Annotated[str, Field(max_length=40)]] = Field(max_length=4)


async def route(memory: Memory, ask: Ask | None, query: str) -> Route:
    found = await memory.index.route(query)
    if found.section or not (phrases := await _rephrased(memory, ask, query)):
        return found
    return await memory.index.route(query, phrases)


async def context(memory: Memory, ask: Ask | None, query: str, limit: int = 10) -> Context:
    found = await memory.index.context(query, limit)
    if found.entries or not (phrases := await _rephrased(memory, ask, query)):
        return found
    return await memory.index.context(query, limit, phrases)


async def _rephrased(memory: Memory, ask: Ask | None, query: str) -> list[str]:
    """The model sees only the query, and its answer only steers the search."""
    if ask is None or not (await memory.index.budget(1)).entries:
        return []
    try:
        answer = await ask("search_phrases", SearchPhrases, query=quoted(query, QUERY_CHARACTERS))
    except NcaError as error:
        logger.warning("query_not_rephrased", reason=str(error))
        return []
    return [phrase for phrase in answer.phrases if phrase.strip()]
