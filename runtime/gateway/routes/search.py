"""Looking things up by hand: a search with filters, and the people, places and things."""

from typing import Annotated
from zoneinfo import ZoneInfo

from fastapi import APIRouter, Query
from pydantic import Field, StrictBool, WithJsonSchema

from nca.memory_store.browsing import people, search_box
from nca.memory_store.browsing.memories import DEFAULT_PAGE, MAX_PAGE
from nca.memory_store.records import Name, Role
from nca.runtime.gateway.access.identity import DEFAULT_USER
from nca.runtime.gateway.gateway import TheCaller, TheGateway, TheUser
from nca.runtime.gateway.http.bodies import JsonRoute
from nca.runtime.gateway.http.fields import Body, QueryText, Time

router = APIRouter(prefix="/v1", tags=["memories"], route_class=JsonRoute)

_Zone = Annotated[ZoneInfo, WithJsonSchema({"type": "string", "examples": ["Europe/Lisbon"]})]


class Search(Body):
    """A date in the `query` is read in `zone`, by default the server's."""

    user: Name = DEFAULT_USER
    query: QueryText | None = None
    role: Role | None = None
    pinned: StrictBool = False
    conversation: Name | None = None
    entity: Name | None = None
    after: Time | None = None
    before: Time | None = None
    zone: _Zone | None = None
    limit: int = Field(default=DEFAULT_PAGE, ge=1, le=MAX_PAGE, strict=True)
    cursor: str | None = None


class Merge(Body):
    user: Name = DEFAULT_USER
    name: Name
    into: Name


class Split(Merge):
    ids: Annotated[list[Name], Field(fail_fast=True)] | None = None


@router.post("/search")
async def search(asked: Search, gateway: TheGateway, caller: TheCaller) -> search_box.Results:
    """Memories by the starts of words, by meaning, by date and by filters, a page at a time."""
    filters = asked.model_dump(include=set(search_box.Criteria.model_fields), exclude_none=True)
    return await gateway.service.memory(caller.user_for(asked.user)).search_box.find(
        search_box.Criteria(**filters), asked.zone, asked.limit, asked.cursor
    )


@router.get("/entities")
async def list_entities(
    gateway: TheGateway,
    user: TheUser,
    query: Annotated[str, Query(max_length=256)] = "",
    limit: Annotated[int, Query(ge=1, le=MAX_PAGE)] = DEFAULT_PAGE,
) -> people.Entities:
    """People, places and things, most mentioned first. `query` is the start of a name."""
    return await gateway.service.memory(user).people.find(query, limit)


@router.get("/entities/profile")
async def get_entity(name: Name, gateway: TheGateway, user: TheUser) -> people.Profile:
    """An entity's names and facts. A search with `entity` lists its messages."""
    return await gateway.service.memory(user).people.profile(name)


@router.post("/entities/merge")
async def merge_entities(asked: Merge, gateway: TheGateway, caller: TheCaller) -> people.Profile:
    """Say that `name` is another name of `into`. No later reading undoes this."""
    memory = gateway.service.memory(caller.user_for(asked.user))
    return await memory.people.merge(asked.name, asked.into)


@router.post("/entities/split")
async def split_entity(asked: Split, gateway: TheGateway, caller: TheCaller) -> people.Profile:
    """Say that some messages about `name` are about `into`: `ids`, or those that use that name."""
    memory = gateway.service.memory(caller.user_for(asked.user))
    return await memory.people.split(asked.name, asked.into, asked.ids)
