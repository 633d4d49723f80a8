"""A sleep for a program that brings its own model: an endpoint, or a plain function."""

import asyncio
import inspect
from collections.abc import Awaitable, Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractAsyncContextManager, nullcontext
from datetime import datetime
from typing import Any, Protocol, runtime_checkable

import structlog

from nca.configs import wording
from nca.memory_store.awaited import on_threads
from nca.memory_store.errors import InvalidInputError, UnavailableError
from nca.memory_store.knowledge.answers import read_answer
from nca.memory_store.knowledge.ask import Ask, Shape
from nca.memory_store.knowledge.calls import GetProfile, default_profile
from nca.memory_store.knowledge.sleep.run import sleep
from nca.memory_store.knowledge.sleep.steps import Sleeping, SleepReport
from nca.memory_store.operations import R

logger = structlog.get_logger()

# From OpenAI-style messages to the text of the reply.
ChatFunction = Callable[[list[dict[str, str]]], str | Awaitable[str]]


@runtime_checkable
class Endpoint(Protocol):
    """What `nca.runtime.chat_model` gives. A connection belongs to one event loop."""

    def connected(self) -> AbstractAsyncContextManager[tuple[Ask, GetProfile]]: ...


Model = Endpoint | ChatFunction


async def sleep_with(
    sleeping: Sleeping, now: datetime, model: Model | None, calls: int | None
) -> SleepReport:
    if calls is not None and not (isinstance(calls, int) and calls >= 0):
        raise InvalidInputError(
            "`calls` must be a whole number, or None to read all that is unread."
        )
    async with _connected(model) as (ask, profile):
        report = await sleep(
            on_threads(sleeping),
            ask,
            now,
            calls=calls,
            everything=calls is None,
            profile=profile,
        )
    if report.model_error:
        logger.warning(
            "sleep_left_messages_unread", unread=report.unread, reason=report.model_error
        )
    return report


def finish(work: Coroutine[Any, Any, R]) -> R:
    """Also where an event loop is running, as in a notebook: it cannot run a second one."""
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(asyncio.run, work).result()
    return asyncio.run(work)


def _connected(model: Model | None) -> AbstractAsyncContextManager[tuple[Ask | None, GetProfile]]:
    if isinstance(model, Endpoint):
        return model.connected()
    if model is not None and not callable(model):
        raise InvalidInputError(
            "The model must be chat_model(url, name), or a function from messages to text."
        )
    return nullcontext((model and _Asking(model), default_profile))


class _Asking:
    def __init__(self, function: ChatFunction) -> None:
        self._function = function

    async def __call__(
        self, prompt: str, shape: type[Shape], tokens: int = 0, /, **values: object
    ) -> Shape:
        messages = [
            {"role": "system", "content": wording(prompt, "system")},
            {"role": "user", "content": wording(prompt, "user", **values)},
        ]
        try:
            reply = await asyncio.to_thread(self._function, messages)
            output = await reply if inspect.isawaitable(reply) else reply
        except Exception as error:  # the function is the caller's own, and may fail in any way
            raise UnavailableError(f"The model raised {type(error).__name__}: {error}") from error
        if not isinstance(output, str):
            raise UnavailableError(f"The model must return text, not {type(output).__name__}.")
        return read_answer(prompt, shape, output)
