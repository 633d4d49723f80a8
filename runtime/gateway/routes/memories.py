"""Storing, finding, correcting and forgetting memories."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query
from pydantic import BeforeValidator, ConfigDict, Field, StrictBool

from nca.memory_store.browsing.memories import DEFAULT_PAGE, MAX_PAGE
from nca.memory_store.browsing.traces import Page, SaliencePoint, Trace
from nca.memory_store.chat_messages import checked_messages
from nca.memory_store.errors import InvalidInputError
from nca.memory_store.forgetting.erasure import Forgotten
from nca.memory_store.forgetting.subjects import Preview
from nca.memory_store.metadata import Metadata, Where
from nca.memory_store.records import Hit, Message, Mode, Name, Record
from nca.memory_store.store import MAX_RECALL
from nca.runtime.gateway.access.identity import DEFAULT_USER
from nca.runtime.gateway.errors import RefusedError
from nca.runtime.gateway.gateway import TheCaller, TheGateway, TheUser
from nca.runtime.gateway.http.bodies import JsonRoute
from nca.runtime.gateway.http.fields import (
    FILTERED,
    Body,
    MessageText,
    QueryText,
    Shared,
    TheFilter,
    Time,
)

router = APIRouter(prefix="/v1", tags=["memories"], route_class=JsonRoute)
_OF_A_CHAT = {"content", "tool_calls"}


class NewMessage(Message):
    """`id` is the caller's own, and unique within the user and the conversation."""

    text: MessageText
    at: Time | None = None


class ChatMessage(Body):
    """As OpenAI's protocol has it. A system prompt, or one with no text, is left out."""

    model_config = ConfigDict(extra="ignore")

    role: Literal["user", "assistant", "tool", "function", "system", "developer"] = "user"
    content: str | list[dict[str, Any]] | None
    name: Name | None = None
    id: Name | None = None
    speaker: Name | None = None
    at: Time | None = None
    conversation: Name | None = None
    metadata: Metadata = {}


def _either(message: object) -> NewMessage | ChatMessage:
    """Not a union, whose errors would name a type where they should name only the field."""
    if isinstance(message, dict) and "text" not in message and message.keys() & _OF_A_CHAT:
        return ChatMessage.model_validate({"content": None} | message)
    return NewMessage.model_validate(message)


class NewMemories(Body):
    """`metadata` and `conversation` go on every message, under its own."""

    user: Name = DEFAULT_USER
    messages: Annotated[
        list[Annotated[NewMessage | ChatMessage, BeforeValidator(_either)]], Field(fail_fast=True)
    ]
    metadata: Metadata = {}
    conversation: Name | None = None


class Remembered(Record):
    ids: list[str]


class Question(Body):
    user: Name = DEFAULT_USER
    query: QueryText
    limit: int = Field(default=10, ge=1, le=MAX_RECALL, strict=True)
    at: Time | None = None
    as_of: Time | None = None
    mode: Mode = "floodlight"
    where: Where | None = None
    after: Time | None = None
    before: Time | None = None
    conversation: Name | None = None
    shared: Shared | None = None


class Recalled(Record):
    memories: list[Hit]


class Change(Body):
    model_config = ConfigDict(
        json_schema_extra={
            "anyOf": [
                {"required": ["text"], "properties": {"text": {"type": "string"}}},
                {"required": ["pinned"], "properties": {"pinned": {"type": "boolean"}}},
            ]
        }
    )

    text: MessageText | None = None
    pinned: StrictBool | None = None


class Subject(Body):
    user: Name = DEFAULT_USER
    about: QueryText


class Selection(Body):
    user: Name = DEFAULT_USER
    ids: Annotated[list[Name], Field(fail_fast=True)]


class SalienceCurve(Record):
    points: list[SaliencePoint]


@router.post("/memories")
async def remember(new: NewMemories, gateway: TheGateway, caller: TheCaller) -> Remembered:
    """Store messages without answering them. A repeated `id` stores nothing new."""
    user = caller.user_for(new.user)
    # As plain messages, or the memory actor would have to import this module.
    given = (message.model_dump(exclude_unset=True) for message in new.messages)
    messages = checked_messages(given, new.metadata, new.conversation)
    return Remembered(ids=await gateway.service.memory(user).remember(messages))


@router.post("/recall")
async def recall(question: Question, gateway: TheGateway, caller: TheCaller) -> Recalled:
    """The memories that bear on a query, best first. Nothing is reinforced."""
    hits = await gateway.service.recall(
        caller.user_for(question.user),
        question.query,
        limit=question.limit,
        at=question.at,
        as_of=question.as_of,
        mode=question.mode,
        where=question.where,
        after=question.after,
        before=question.before,
        conversation=question.conversation,
        shared=caller.allowed_shared(question.shared),
    )
    return Recalled(memories=hits)


@router.get("/memories", openapi_extra=FILTERED)
async def list_memories(
    gateway: TheGateway,
    user: TheUser,
    where: TheFilter,
    limit: Annotated[int, Query(ge=1, le=MAX_PAGE)] = DEFAULT_PAGE,
    cursor: str | None = None,
    conversation: str | None = None,
    after: Time | None = None,
    before: Time | None = None,
) -> Page:
    """One page, newest first. Pass its `next_cursor` to get the next."""
    return await gateway.service.memory(user).memories(
        limit=limit,
        cursor=cursor,
        conversation=conversation or None,
        where=where,
        after=after,
        before=before,
    )


@router.get("/memories/{id}")
async def get_memory(id: Name, gateway: TheGateway, user: TheUser) -> Trace:
    """A memory and its four dimensions."""
    return await gateway.service.memory(user).get(id)


@router.get("/memories/{id}/salience")
async def get_salience(id: Name, gateway: TheGateway, user: TheUser) -> SalienceCurve:
    """A memory's salience from when it was said until a month from now."""
    return SalienceCurve(points=await gateway.service.memory(user).browsing.salience_curve(id))


@router.patch("/memories/{id}")
async def change_memory(id: Name, change: Change, gateway: TheGateway, user: TheUser) -> Trace:
    """Correct a memory's text, which forgets the old one, or pin it."""
    if change.text is None and change.pinned is None:
        raise InvalidInputError("Say what to change: `text`, `pinned` or both.")
    if change.text is not None:
        with gateway.erasing(user):
            trace = await gateway.service.memory(user).edit(id, change.text)
    if change.pinned is not None:
        trace = await gateway.service.memory(user).pin(id, change.pinned)
    return trace


@router.delete("/memories/{id}")
async def forget_memory(id: Name, gateway: TheGateway, user: TheUser) -> Forgotten:
    """Erase a memory, the reply to it, and whatever else was drawn from it."""
    with gateway.erasing(user):
        return await gateway.service.memory(user).forget(id)


@router.post("/forget")
async def forget(
    what: Subject | Selection, gateway: TheGateway, caller: TheCaller
) -> Preview | Forgotten:
    """With `about`, list the memories on a subject and erase nothing. With `ids`, erase those."""
    user = caller.user_for(what.user)
    if isinstance(what, Subject):
        return Preview(memories=await gateway.service.memory(user).about(what.about))
    with gateway.erasing(user):
        return await gateway.service.memory(user).forget(*what.ids)


@router.delete("/users", name="forget_user_by_query")
@router.delete("/users/{user:path}")
async def forget_user(user: Name, gateway: TheGateway, caller: TheCaller) -> Forgotten:
    """Erase all of a user's memory."""
    # Here a user key does not stand in for the name: that would erase what nobody asked to.
    if caller.user_for(user) != user:
        raise RefusedError(403, "other_user", "This key belongs to another user.")
    with gateway.erasing(user):
        return await gateway.service.forget_user(user)
