"""What has been made of the memories."""

from typing import Annotated

from fastapi import APIRouter, Query

from nca.memory_store.knowledge.episodes import Episode
from nca.memory_store.knowledge.graph.records import GraphView
from nca.memory_store.knowledge.insights import Insight
from nca.memory_store.records import Record
from nca.memory_store.storage.cursors import cursor_at
from nca.runtime.gateway.gateway import TheGateway, TheUser
from nca.runtime.gateway.http.bodies import JsonRoute
from nca.runtime.gateway.http.fields import FILTERED, TheFilter, Time

MAX_NODES = 500
MAX_EPISODES = 1000

router = APIRouter(prefix="/v1", tags=["understanding"], route_class=JsonRoute)


class Episodes(Record):
    episodes: list[Episode]
    next_cursor: str | None


class Themes(Record):
    themes: list[Insight]


class Story(Record):
    story: list[Insight]


class Portrait(Record):
    portrait: str


@router.get("/graph")
async def get_graph(
    gateway: TheGateway,
    user: TheUser,
    limit: Annotated[int, Query(ge=1, le=MAX_NODES)] = 60,
    around: str | None = None,
) -> GraphView:
    """The most mentioned entities, or those nearest to one, with the edges among them."""
    return await gateway.service.memory(user).people.graph(limit, around or None)


@router.get("/episodes")
async def list_episodes(
    gateway: TheGateway,
    user: TheUser,
    limit: Annotated[int, Query(ge=1, le=MAX_EPISODES)] = 50,
    before: Time | None = None,
    cursor: str | None = None,
) -> Episodes:
    """Stretches of conversation on one subject, newest first. Page with `next_cursor`."""
    found = await gateway.service.memory(user).browsing.episodes(limit + 1, before, cursor)
    last = found[limit - 1] if len(found) > limit else None
    return Episodes(
        episodes=found[:limit],
        next_cursor=cursor_at(last.start.timestamp(), last.id) if last else None,
    )


@router.get("/themes", openapi_extra=FILTERED)
async def list_themes(gateway: TheGateway, user: TheUser, where: TheFilter) -> Themes:
    """What several conversations are about together, as of the last sleep. Weightiest first."""
    return Themes(themes=await gateway.service.memory(user).themes(where=where))


@router.get("/story", openapi_extra=FILTERED)
async def get_story(gateway: TheGateway, user: TheUser, where: TheFilter) -> Story:
    """The story so far, a line for each period, as of the last sleep. Oldest first."""
    return Story(story=await gateway.service.memory(user).story(where=where))


@router.get("/portrait", openapi_extra=FILTERED)
async def get_portrait(gateway: TheGateway, user: TheUser, where: TheFilter) -> Portrait:
    """What is most worth knowing of the user, as Markdown."""
    return Portrait(portrait=await gateway.service.memory(user).portrait(where=where))
