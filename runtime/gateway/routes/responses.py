"""OpenAI's newer route, which its Agents SDK and others use by default."""

from collections.abc import AsyncGenerator
from contextlib import aclosing

from fastapi import APIRouter, Request, Response

from nca.runtime.gateway.chat.dispatch import answer
from nca.runtime.gateway.errors import refusal
from nca.runtime.gateway.gateway import TheCaller, TheGateway
from nca.runtime.gateway.http.bodies import RESPONSES_PATH, JsonRoute
from nca.runtime.gateway.http.replies import EVENT_STREAM, LiveReply
from nca.runtime.gateway.responses.items import as_messages
from nca.runtime.gateway.responses.request import ResponseRequest
from nca.runtime.gateway.responses.response import ResponseWriter
from nca.runtime.gateway.state.earlier_responses import check_results_answer_calls, response_id
from nca.runtime.models.chat import Delta, Json

router = APIRouter(tags=["OpenAI"], route_class=JsonRoute)


@router.post(RESPONSES_PATH, response_model=Json, responses={200: {"content": {EVENT_STREAM: {}}}})
async def create_response(
    body: ResponseRequest, request: Request, gateway: TheGateway, caller: TheCaller
) -> Response:
    """A turn, as on the chat route. `previous_response_id` stands for the history so far."""
    user, earlier = caller.user_for(body.user or body.safety_identifier), gateway.earlier_responses
    messages = as_messages(body.input)
    if previous := body.previous_response_id:
        messages[:0] = await earlier.history(user, previous, gateway.service.memory(user))
    check_results_answer_calls(messages)
    reply_headers: dict[str, str] = {}
    deltas = answer(body.as_completion(messages), request.headers, caller, gateway, reply_headers)

    async def pieces() -> AsyncGenerator[str]:
        async with aclosing(deltas):
            # The id names the turn, which is known once the first piece is.
            first = await anext(deltas, Delta())
            writer = ResponseWriter(body, response_id(reply_headers.get("X-NCA-Turn")))
            events = [*writer.opening(), *writer.add(first)]
            if body.stream:
                yield "".join(events)
            try:
                async for delta in deltas:
                    if (events := writer.add(delta)) and body.stream:
                        yield "".join(events)
            except Exception as error:
                failure = refusal(error)
                if body.stream:
                    yield writer.failure(failure)
                raise failure from None
        events = writer.closing()
        if body.store:
            earlier.keep(user, writer.id, [*messages, *as_messages(writer.output)])
        yield "".join(events) if body.stream else writer.whole()

    return LiveReply(
        pieces(), streamed=body.stream, error_event="error", late_headers=reply_headers
    )
