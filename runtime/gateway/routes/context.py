"""For an agent that keeps its own loop: what to put in its prompt, and who has a memory."""

from fastapi import APIRouter
from pydantic import Field

from nca.memory_store.knowledge.context.block import FEWEST_TOKENS, MOST_TOKENS, ContextBlock
from nca.memory_store.knowledge.context.records import DEFAULT_TOKENS
from nca.memory_store.metadata import Where
from nca.memory_store.records import Name, Record
from nca.memory_store.storage.users import User, named
from nca.runtime.gateway.access.identity import DEFAULT_USER
from nca.runtime.gateway.errors import RefusedError
from nca.runtime.gateway.gateway import TheCaller, TheGateway
from nca.runtime.gateway.http.bodies import JsonRoute
from nca.runtime.gateway.http.fields import Body, MessageText, Shared, Time

router = APIRouter(prefix="/v1", tags=["memories"], route_class=JsonRoute)


class ContextWanted(Body):
    user: Name = DEFAULT_USER
    message: MessageText
    tokens: int = Field(default=DEFAULT_TOKENS, ge=FEWEST_TOKENS, le=MOST_TOKENS, strict=True)
    at: Time | None = None
    where: Where | None = None
    shared: Shared | None = None


class Users(Record):
    users: list[User]


@router.post("/context")
async def get_context(
    wanted: ContextWanted, gateway: TheGateway, caller: TheCaller
) -> ContextBlock:
    """What a model should know to answer a message. Nothing is stored or reinforced."""
    return await gateway.service.context(
        caller.user_for(wanted.user),
        wanted.message,
        tokens=wanted.tokens,
        at=wanted.at,
        where=wanted.where,
        shared=caller.allowed_shared(wanted.shared),
    )


@router.get("/users")
async def list_users(gateway: TheGateway, caller: TheCaller) -> Users:
    """Everybody who has memories, for an operator."""
    if caller.user or caller.signed_in:
        raise RefusedError(403, "operator_only", "Only an operator's key may list the users.")
    holders = (key.user for key in gateway.access.keys.all())
    return Users(users=named(await gateway.service.shards.users(), holders))
