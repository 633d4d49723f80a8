"""How much of a memory a model has read, and having the rest read now."""

from fastapi import APIRouter

from nca.runtime.gateway.gateway import TheGateway, TheUser
from nca.runtime.gateway.state.readings import Reading

router = APIRouter(prefix="/v1", tags=["understanding"])


@router.get("/reading")
async def get_reading(gateway: TheGateway, user: TheUser) -> Reading:
    """What is unread, and about how many model calls and tokens it would take."""
    return await gateway.readings.of(user)


@router.post("/reading")
async def start_reading(gateway: TheGateway, user: TheUser) -> Reading:
    """Read all that is unread and renew the themes, as `nca sleep --all` does."""
    gateway.readings.start(user)
    return await gateway.readings.of(user)


@router.delete("/reading")
async def stop_reading(gateway: TheGateway, user: TheUser) -> Reading:
    """Stop it. What has been read is kept."""
    await gateway.readings.stop(user)
    return await gateway.readings.of(user)
