"""Real calls that show whether a model works in its roles."""

import difflib
from collections.abc import AsyncIterator
from contextlib import aclosing, suppress
from functools import partial
from time import perf_counter
from typing import Literal

from pydantic import BaseModel

from nca.configs import wording
from nca.memory_store.errors import NcaError, UnavailableError
from nca.runtime.doctor.finding import SUBJECTS, Finding, Level
from nca.runtime.models.chat import ChatMessage, ChatModel, ChatRequest, ModelRole, whole_answer
from nca.runtime.models.remote.endpoint import Endpoint
from nca.runtime.models.roles import model_for
from nca.runtime.models.structured import Asker
from nca.runtime.models.usage import Metered, UsageLog
from nca.runtime.settings import ModelSettings

# Below this a conversation, its memories and a client's tools do not fit together.
SMALL_WINDOW = 8192
EMBEDDED_REPLY_TOKENS = 8
NAMES_SUGGESTED = 5
_LIGHT_VARIABLES = {
    "NCA_MODEL_TIMEOUT": "NCA_LIGHT__TIMEOUT_SECONDS",
    "NCA_MODEL_": "NCA_LIGHT__",
    "NCA_MODEL": "NCA_LIGHT__NAME",
}


class _Greeting(BaseModel):
    mood: Literal["friendly", "hostile"]


async def check_model(
    settings: ModelSettings, roles: tuple[ModelRole, ...], usage: UsageLog
) -> AsyncIterator[Finding]:
    """`roles` are those that this one model has."""
    model, role = model_for(settings, background=False), roles[0]
    named = partial(_with_variables_of, role)
    try:
        if isinstance(model, Endpoint):
            level, detail = await _window(model, settings)
            yield Finding(level, SUBJECTS[role], named(detail))
        for role in roles:
            call = _replies if role == "reasoner" else _answers_in_json
            yield Finding("ok", SUBJECTS[role], await call(Metered(model, usage)))
    except NcaError as error:
        hint = await _names_it_has(model, settings.name) if isinstance(model, Endpoint) else ""
        yield Finding("problem", SUBJECTS[role], named(f"{error}{hint}"))
    finally:
        await model.close()


async def _window(endpoint: Endpoint, settings: ModelSettings) -> tuple[Level, str]:
    card, served = await endpoint.card(), await endpoint.served()
    seen = f"{card.name} at {endpoint.url}, window {card.window:,} tokens"
    remedy = f" {served.loader.remedy}." if served.loader else ""
    if settings.window and served.window and settings.window > served.window:
        # A table may be rounded, or behind.
        level: Level = "problem" if served.source == "the server" else "note"
        return level, (
            f"NCA_MODEL_WINDOW is {settings.window:,}, but {served.source} gives {card.name} "
            f"{served.window:,} tokens. Unset it.{remedy}"
        )
    if settings.window:
        return "ok", f"{seen}, from the settings"
    if served.window is None:
        return "note", f"{seen}, which is a guess. Set NCA_MODEL_WINDOW to the model's own."
    if card.window < SMALL_WINDOW:
        return "note", f"{seen}, which leaves little room for memory.{remedy}"
    return "ok", f"{seen}, from {served.source}"


async def _replies(model: ChatModel) -> str:
    is_slow = (await model.card()).embedded
    request = ChatRequest(
        messages=(ChatMessage(role="user", content=wording("doctor", "greeting")),),
        preferences={"max_tokens": EMBEDDED_REPLY_TOKENS} if is_slow else {},
        purpose="doctor",
    )
    asked = perf_counter()
    async with aclosing(model.stream(request)) as deltas:
        times = [perf_counter() - asked async for delta in deltas if delta.text.strip()]
    if not times:
        raise UnavailableError("The model's reply was empty. Check that NCA_MODEL is a chat model.")
    return f"replies, first token in {times[0]:.1f} s"


async def _answers_in_json(model: ChatModel) -> str:
    asked = perf_counter()
    await Asker(partial(whole_answer, model))("doctor", _Greeting)
    return f"gives a structured answer, in {perf_counter() - asked:.1f} s"


async def _names_it_has(endpoint: Endpoint, name: str | None) -> str:
    with suppress(NcaError):
        names = list(await endpoint.models())
        if name and names and not {name, f"{name}:latest"} & set(names):
            nearest = difflib.get_close_matches(name, names, NAMES_SUGGESTED, cutoff=0)
            return f" It does not list {name!r}. The nearest are: {', '.join(nearest)}."
    return ""


def _with_variables_of(role: ModelRole, message: str) -> str:
    """Errors name the reasoner's variables."""
    if role == "light":
        for reasoners, own in _LIGHT_VARIABLES.items():
            message = message.replace(reasoners, own)
    return message
