"""The live map of the layers."""

from fastapi import APIRouter

from nca.runtime.gateway.gateway import TheGateway, TheUser
from nca.runtime.layers.layer_map import LayerMap

router = APIRouter(prefix="/v1", tags=["operations"])


@router.get("/layers")
async def get_layers(gateway: TheGateway, user: TheUser) -> LayerMap:
    """How each of the 28 layers and the five drives stands for a user. It changes nothing."""
    return await gateway.service.layers(user)
