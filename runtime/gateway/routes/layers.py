"""The live map of the layers."""

from fastapi import APIRouter

from nca.runtime.gateway.gateway import TheGateway, TheUser
from nca.runtime.layers.records import LayerMap
from nca.runtime.layers.survey import survey

router = APIRouter(prefix="/v1", tags=["operations"])


@router.get("/layers")
async def get_layers(gateway: TheGateway, user: TheUser) -> LayerMap:
    """How each of the 28 layers and the five drives stands for a user. It changes nothing."""
    return await survey(gateway.service, user)
