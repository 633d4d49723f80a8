"""OpenAI's routes, so that changing one base URL gives any chat client a memory."""

import time
from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Literal

from fastapi import APIRouter, Request, Response

from nca.memory_store.records import Record
from nca.runtime.gateway.chat import models
from nca.runtime.gateway.chat.completion import Completion
from nca.runtime.gateway.chat.dispatch import answer
from nca.runtime.gateway.chat.request import CompletionRequest
from nca.runtime.gateway.gateway import TheCaller, TheGateway
from nca.runtime.gateway.http.bodies import CHAT_PATH, JsonRoute
from nca.runtime.gateway.http.replies import EVENT_STREAM, LiveReply, event
from nca.runtime.models.chat import Delta, Json

_STARTED = int(time.time())
_CONVERSATION_HEADER = {
    "name": "X-NCA-Conversation",
    "in": "header",
    "description": "Names the conversation. Without it, the history is matched to a stored one.",
    "schema": {"type": "string"},
}

router = APIRouter(tags=["OpenAI"], route_class=JsonRoute)


class Model(Record):
    id: str
    object: Literal["model"] = "model"
    created: int = _STARTED
    owned_by: str = "nca"


class Models(Record):
    object: Literal["list"] = "list"
    data: list[Model]


@router.post(
    CHAT_PATH,
    response_model=Json,
    responses={200: {"content": {EVENT_STREAM: {}}}},
    openapi_extra={"parameters": [_CONVERSATION_HEADER]},
)
async def complete_chat(
    body: CompletionRequest, request: Request, gateway: TheGateway, caller: TheCaller
) -> Response:
    """A turn of the whole loop. Only what is new in `messages` is stored."""
    reply_headers: dict[str, str] = {}
    deltas = answer(body, request.headers, caller, gateway, reply_headers)
    usage_chunk = bool(body.stream_options and body.stream_options.include_usage)
    completion = Completion(body.model, usage_chunk=usage_chunk)
    pieces = _written(completion, deltas, streamed=bool(body.stream))
    return LiveReply(pieces, streamed=bool(body.stream), late_headers=reply_headers)


@router.get("/v1/models")
async def list_models(gateway: TheGateway) -> Models:
    """`nca` has a memory, `nca-private` reads it and stores nothing, and `nca-plain` has none."""
    return Models(data=[Model(id=name) for name in models.offered(gateway.service.settings)])


@router.get("/v1/models/{model:path}")
async def get_model(model: str, gateway: TheGateway, caller: TheCaller) -> Model:
    """One that the caller may ask for."""
    models.served_by(model, caller, gateway.service.settings)
    return Model(id=model)


async def _written(
    completion: Completion, deltas: AsyncGenerator[Delta], *, streamed: bool
) -> AsyncGenerator[str]:
    async with aclosing(deltas):
        async for delta in deltas:
            if (chunks := completion.add(delta)) and streamed:
                yield "".join(map(event, chunks))
    yield "".join(map(event, completion.last_chunks())) if streamed else completion.whole()
