"""The index over facts, themes and imported lines."""

from typing import Annotated

from fastapi import APIRouter, Query

from nca.memory_store.knowledge.portrait.index import MAX_ENTRIES, Context, Route, Stats
from nca.runtime.gateway.gateway import TheGateway, TheUser
from nca.runtime.gateway.http.fields import QueryText
from nca.runtime.models.structured import Asker
from nca.runtime.upkeep import lookup

router = APIRouter(prefix="/v1/index", tags=["index"])

Words = Annotated[QueryText, Query()]
Count = Annotated[int, Query(ge=1, le=MAX_ENTRIES)]
Rephrase = Annotated[bool, Query(description="The light model rephrases a query that finds none.")]


@router.get("/route")
async def route(
    query: Words, gateway: TheGateway, user: TheUser, rephrase: Rephrase = True
) -> Route:
    """The sections of MEMORY.md that a query is about."""
    ask = Asker(gateway.ask_light_model) if rephrase else None
    return await lookup.route(gateway.service.memory(user), ask, query)


@router.get("/context")
async def context(
    query: Words, gateway: TheGateway, user: TheUser, limit: Count = 10, rephrase: Rephrase = True
) -> Context:
    """The entries that bear on a query, best first."""
    ask = Asker(gateway.ask_light_model) if rephrase else None
    return await lookup.context(gateway.service.memory(user), ask, query, limit)


@router.get("/budget")
async def budget(gateway: TheGateway, user: TheUser, count: Count = 20) -> Context:
    """The weightiest entries."""
    return await gateway.service.memory(user).index.budget(count)


@router.get("/stats")
async def stats(gateway: TheGateway, user: TheUser) -> Stats:
    """The number of entries, in all and by section."""
    return await gateway.service.memory(user).index.stats()
