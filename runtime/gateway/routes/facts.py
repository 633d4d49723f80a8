"""Facts: to list, correct and remove."""

from fastapi import APIRouter

from nca.memory_store.knowledge.facts.records import Fact, FactKind
from nca.memory_store.records import Name, Record
from nca.runtime.gateway.gateway import TheGateway, TheUser
from nca.runtime.gateway.http.bodies import JsonRoute
from nca.runtime.gateway.http.fields import FILTERED, Body, MessageText, TheFilter, Time

router = APIRouter(prefix="/v1", tags=["understanding"], route_class=JsonRoute)


class Facts(Record):
    facts: list[Fact]


class FactEdit(Body):
    text: MessageText


class RemovedFact(Record):
    id: str


@router.get("/facts", openapi_extra=FILTERED)
async def list_facts(
    gateway: TheGateway,
    user: TheUser,
    where: TheFilter,
    valid_at: Time | None = None,
    history: bool = False,
    kind: FactKind | None = None,
) -> Facts:
    """What holds now, or held at `valid_at`. With `history`, every fact that ever held."""
    memory = gateway.service.memory(user)
    if history:
        return Facts(facts=await memory.fact_history(kind=kind, where=where))
    return Facts(facts=await memory.facts(valid_at=valid_at, kind=kind, where=where))


@router.patch("/facts/{id}")
async def edit_fact(id: Name, edit: FactEdit, gateway: TheGateway, user: TheUser) -> Fact:
    """Correct a fact. It keeps its id, and no later reading undoes this."""
    with gateway.erasing(user):
        return await gateway.service.memory(user).edit_fact(id, edit.text)


@router.delete("/facts/{id}")
async def remove_fact(id: Name, gateway: TheGateway, user: TheUser) -> RemovedFact:
    """Remove a fact for good. The messages that it rests on stay."""
    with gateway.erasing(user):
        await gateway.service.memory(user).remove_fact(id)
    return RemovedFact(id=id)
