"""How the runtime is doing."""

from typing import Literal

from fastapi import APIRouter, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from nca.memory_store.errors import UnavailableError
from nca.memory_store.records import Record
from nca.runtime.cluster.clients.group import Status
from nca.runtime.gateway.errors import RefusedError
from nca.runtime.gateway.gateway import TheCaller, TheGateway

router = APIRouter(tags=["operations"])


class Health(Record):
    status: Literal["ok"] = "ok"


class Identity(Record):
    """`user` is null for a caller that may name any. `key` is the key's id, and no secret."""

    user: str | None
    key: str | None


@router.get("/health", openapi_extra={"security": []})
async def health(gateway: TheGateway) -> Health:
    """200 while turns can be served, on one shard at least. It needs no key."""
    if not await gateway.service.healthy():
        raise UnavailableError("A process that turns need is down. See /v1/status.")
    return Health()


@router.get("/v1/status")
async def status(gateway: TheGateway) -> Status:
    """The actors, and how many stored messages are not yet searchable."""
    return await gateway.service.status()


@router.get("/v1/caller")
async def identify(caller: TheCaller) -> Identity:
    """The user whom the request's key belongs to."""
    return Identity(user=caller.user, key=caller.key)


@router.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
async def metrics(gateway: TheGateway, caller: TheCaller) -> Response:
    """For Prometheus. A user key may not read them."""
    if caller.user:
        raise RefusedError(403, "operator_only", "Metrics need an operator key.")
    now = await gateway.service.status()
    gateway.metrics.pending.set(now.pending)
    for actor in now.actors:
        gateway.metrics.alive.labels(actor.name).set(actor.alive)
    return Response(generate_latest(gateway.metrics.registry), media_type=CONTENT_TYPE_LATEST)
