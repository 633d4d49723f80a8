"""Taking turns, and looking back at them."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from typing import Annotated

from fastapi import APIRouter, Query, Response
from pydantic import Field, StrictBool

from nca.memory_store.browsing.traces import Conversation
from nca.memory_store.forgetting.erasure import Forgotten
from nca.memory_store.records import MAX_NAME_LENGTH, Message, Name, Record
from nca.runtime.gateway.access.identity import DEFAULT_USER
from nca.runtime.gateway.gateway import Gateway, TheCaller, TheGateway, TheUser
from nca.runtime.gateway.http.bodies import JsonRoute
from nca.runtime.gateway.http.fields import Body, MessageText, Time
from nca.runtime.gateway.http.replies import EVENT_STREAM, LiveReply, event
from nca.runtime.loop.records import Inspection, Turn, TurnRequest
from nca.runtime.models import fast_json

MAX_TURNS = 1000

router = APIRouter(prefix="/v1", tags=["turns"], route_class=JsonRoute)


class NewTurn(Body):
    user: Name = DEFAULT_USER
    conversation: Name = "default"
    text: MessageText
    id: Name | None = None
    at: Time | None = None
    stream: StrictBool = False


class Renaming(Body):
    title: Annotated[str, Field(max_length=MAX_NAME_LENGTH)]


class Conversations(Record):
    conversations: list[Conversation]


class Inspections(Record):
    turns: list[Inspection]


@router.post("/turns", response_model=Turn, responses={200: {"content": {EVENT_STREAM: {}}}})
async def take_turn(new: NewTurn, gateway: TheGateway, caller: TheCaller) -> Response:
    """Say something and get the reply. Repeating an `id` replays that turn, or retries it.

    With `stream`, the events are `speech` for each piece, and then `turn` or `error`.
    """
    message = Message(text=new.text, id=new.id, at=new.at, conversation=new.conversation)
    request = TurnRequest(user=caller.user_for(new.user), message=message)
    pieces = _spoken(gateway, request, streamed=new.stream)
    return LiveReply(pieces, streamed=new.stream, error_event="error")


async def _spoken(gateway: Gateway, request: TurnRequest, *, streamed: bool) -> AsyncGenerator[str]:
    line = (request.user, request.message.conversation)
    async with gateway.admission.turn(line), aclosing(gateway.stream_turn(request)) as events:
        async for one in events:
            if isinstance(one, Turn):
                yield event(one.model_dump_json(), "turn") if streamed else one.model_dump_json()
            elif streamed:
                yield event(fast_json.dumps({"speech": one.text}), "speech")


@router.get("/turns/{id:path}")
async def inspect_turn(
    id: Name,
    gateway: TheGateway,
    user: TheUser,
    conversation: Name | None = None,
    complete: bool = False,
) -> Inspection:
    """What a turn perceived, recalled and thought. `complete` adds thoughts in hindsight."""
    if not complete:
        return await gateway.service.inspect(user, id, conversation)
    async with gateway.admission.turn((user, conversation, id)):
        return await gateway.service.inspect(user, id, conversation, complete=True)


@router.get("/conversations")
async def list_conversations(
    gateway: TheGateway,
    user: TheUser,
    query: Annotated[str, Query(max_length=MAX_NAME_LENGTH)] = "",
) -> Conversations:
    """The one last spoken in comes first. Each word of `query` is in its title or a message."""
    found = await gateway.service.memory(user).browsing.conversations(query)
    return Conversations(conversations=found)


# A name may also stand in the query: browsers take `.` and `..` out of a path, however escaped.
@router.get("/conversations/turns", name="list_turns_by_query")
@router.get("/conversations/{name:path}/turns")
async def list_turns(
    name: Name,
    gateway: TheGateway,
    user: TheUser,
    limit: Annotated[int, Query(ge=1, le=MAX_TURNS)] = 50,
) -> Inspections:
    """A conversation's latest turns, oldest first."""
    stored = await gateway.service.memory(user).turns.recent(name, limit)
    return Inspections(turns=list(map(Inspection.of, stored)))


@router.patch("/conversations", status_code=204, name="rename_conversation_by_query")
@router.patch("/conversations/{name:path}", status_code=204)
async def rename_conversation(
    name: Name, renaming: Renaming, gateway: TheGateway, user: TheUser
) -> None:
    """Give a conversation a title, or with a blank one take that back. Its name stays."""
    await gateway.service.memory(user).titles.rename(name, renaming.title)


@router.delete("/conversations", name="forget_conversation_by_query")
@router.delete("/conversations/{name:path}")
async def forget_conversation(name: Name, gateway: TheGateway, user: TheUser) -> Forgotten:
    """Erase a conversation, and all that was derived from it."""
    with gateway.erasing(user):
        return await gateway.service.memory(user).forget_conversation(name)
