"""OpenAI's routes, so that changing one base URL gives any chat client a memory."""

import time
from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Literal
from urllib.parse import unquote_to_bytes

from fastapi import APIRouter, Request, Response
from starlette.datastructures import Headers

from nca.memory_store.errors import InvalidInputError
from nca.memory_store.histories.records import History
from nca.memory_store.records import MAX_NAME_LENGTH, Record, checked_text
from nca.runtime.gateway.bodies import CHAT_PATH, JsonRoute
from nca.runtime.gateway.chat.answering import Answering
from nca.runtime.gateway.chat.completion import Completion
from nca.runtime.gateway.chat.request import CompletionRequest
from nca.runtime.gateway.chat.transcript import Transcript
from nca.runtime.gateway.gateway import TheCaller, TheGateway
from nca.runtime.gateway.problems import RefusedError
from nca.runtime.gateway.replies import EVENT_STREAM, LiveReply, event
from nca.runtime.models.chat import Delta, Json

WITH_MEMORY = "nca"
PLAIN = "nca-plain"
_TASK_HEADERS = ("x-openwebui-task", "x-task-type")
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
    created: int
    owned_by: str = "nca"


class Models(Record):
    object: Literal["list"] = "list"
    data: list[Model]


_MODELS = {name: Model(id=name, created=int(time.time())) for name in (WITH_MEMORY, PLAIN)}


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
    model, headers = await get_model(body.model), request.headers
    transcript = Transcript(body.messages)
    answering = Answering(gateway, transcript, body.options)
    labels: dict[str, str] = {}
    is_task = any(headers.get(name) for name in _TASK_HEADERS)
    if model.id == PLAIN:
        deltas = answering.plainly()
    elif is_task or not transcript.is_users:
        deltas = answering.guarded(answering.plainly())
    else:
        user = caller.reaches(body.user or _named(headers, "X-OpenWebUI-User-Id"))
        deltas = answering.from_memory(user, _history(transcript, headers), labels)
    usage_chunk = bool(body.stream_options and body.stream_options.include_usage)
    completion = Completion(model.id, usage_chunk=usage_chunk)
    pieces = _written(completion, deltas, streamed=bool(body.stream))
    return LiveReply(pieces, streamed=bool(body.stream), late_headers=labels)


@router.get("/v1/models")
async def list_models() -> Models:
    """`nca` has a memory. `nca-plain` is the same chat model with none, and stores nothing."""
    return Models(data=list(_MODELS.values()))


@router.get("/v1/models/{model}")
async def get_model(model: str) -> Model:
    """One of the two."""
    if model not in _MODELS:
        message = f"The model must be `{WITH_MEMORY}`, or `{PLAIN}` for no memory, not {model!r}."
        raise RefusedError(404, "model_not_found", message, param="model")
    return _MODELS[model]


def _history(transcript: Transcript, headers: Headers) -> History:
    exchanges = transcript.exchanges()
    if not exchanges[-1].said.strip():
        raise RefusedError(400, "invalid_input", "The user's message is empty.", param="messages")
    checked_text(exchanges[-1].said)
    if exchanges[-1].reply.strip():
        checked_text(exchanges[-1].reply, "reply to continue")
    ours, theirs = _named(headers, "X-NCA-Conversation"), _named(headers, "X-OpenWebUI-Chat-Id")
    return History(
        exchanges=exchanges,
        conversation=ours or theirs,
        # Open WebUI gives all temporary chats an id that begins so.
        whole=bool(theirs and not ours and not theirs.startswith("local")),
        retry=headers.get("x-stainless-retry-count", "0") != "0",
        resumes=transcript.resumes,
        results=transcript.earlier_results(),
    )


def _named(headers: Headers, header: str) -> str | None:
    """Many clients can send only ASCII in a header, so percent-encoding is read too."""
    try:
        name = unquote_to_bytes(headers.get(header, "").encode("latin-1")).decode()
    except UnicodeError:
        raise InvalidInputError(f"{header} is not UTF-8.") from None
    if len(name) > MAX_NAME_LENGTH:
        raise InvalidInputError(f"{header} may have {MAX_NAME_LENGTH} characters at most.")
    return name or None


async def _written(
    completion: Completion, deltas: AsyncGenerator[Delta], *, streamed: bool
) -> AsyncGenerator[str]:
    async with aclosing(deltas):
        async for delta in deltas:
            if (chunks := completion.add(delta)) and streamed:
                yield "".join(map(event, chunks))
    yield "".join(map(event, completion.last_chunks())) if streamed else completion.whole()
