"""What `nca doctor --start` tries on a running NCA. It stores nothing in anybody's memory."""

import asyncio
import secrets
from collections.abc import AsyncGenerator, Awaitable
from contextlib import aclosing, suppress
from time import perf_counter
from typing import TYPE_CHECKING, NamedTuple

from nca.configs import wording
from nca.memory_store.errors import NcaError
from nca.memory_store.knowledge.answers import json_object_in
from nca.runtime.cluster.gpu_placement import held_by
from nca.runtime.doctor.finding import SUBJECTS, Finding
from nca.runtime.models.chat import (
    ChatMessage,
    ChatRequest,
    Json,
    Reasoner,
    Usage,
    json_schema_format,
)
from nca.runtime.models.gpu.checkpoints import footprint
from nca.runtime.models.gpu.nvml import Gpu
from nca.runtime.models.gpu.plan import SLOT_OF, cards, gib
from nca.runtime.models.gpu.vllm_command import MOST_SEQUENCES
from nca.runtime.models.gpu.vllm_server import BEHIND_TURNS

if TYPE_CHECKING:
    from nca.runtime.service import Service

# Enough to fill the server five times over, so that most still wait when the turn is sent.
BACKGROUND_CALLS = 5 * MOST_SEQUENCES
_WEATHER = {
    "name": "get_weather",
    "description": "The weather in a city now.",
    "parameters": {"type": "object", "properties": {"city": {"type": "string"}}},
}

# Whether it passed, and what was seen.
Verdict = tuple[bool, str]


class _Reply(NamedTuple):
    text: str
    tools_called: set[str]
    usage: Usage
    began: float


async def trial(service: "Service") -> AsyncGenerator[Finding]:
    on_gpus = service.settings.gpu_models
    models = {"reasoner": service.actors.reasoner}
    if service.settings.has_light_model:
        models["light"] = service.actors.light
    chosen = {"reasoner": service.settings.reasoner, "light": service.settings.light}
    for role in ("reasoner", "light"):
        if (model := models.get(role)) and (settings := chosen[role]):
            if settings.url:
                # Somebody else's server may think first, and need not hold a model to a schema.
                yield await _finding(SUBJECTS[role], _is_reached(model))
                continue
            async for finding in model_trial(SUBJECTS[role], model, on_gpu=role in on_gpus):
                yield finding
    if on_gpus:
        yield await _finding("placement", _actors_are_pinned(service))
        yield await _finding("placement", _cards_hold_the_models(service))


async def model_trial(subject: str, model: Reasoner, *, on_gpu: bool) -> AsyncGenerator[Finding]:
    vllm_only = (_calls_tools, _caches_prefixes, _puts_turns_first) if on_gpu else ()
    for check in (_answers, _keeps_to_a_schema, *vllm_only):
        yield await _finding(subject, check(model))


async def _finding(subject: str, check: Awaitable[Verdict]) -> Finding:
    try:
        passed, detail = await check
    except NcaError as error:
        passed, detail = False, str(error)
    return Finding("ok" if passed else "problem", subject, detail)


async def _ask(model: Reasoner, prompt: str, options: Json) -> _Reply:
    """As `options`, so that a field which the server refuses is reported and not dropped."""
    request = ChatRequest(
        messages=(ChatMessage(role="user", content=prompt),), options=options, purpose="doctor"
    )
    text, tools, usage, began = "", set[str](), Usage(), 0.0
    async with aclosing(model.speak(request)) as deltas:
        async for delta in deltas:
            text, usage, began = text + delta.text, delta.usage or usage, began or perf_counter()
            tools |= {call.get("function", {}).get("name") or "" for call in delta.tool_calls}
    return _Reply(text, tools, usage, began)


async def _is_reached(model: Reasoner) -> Verdict:
    reply = await _ask(model, wording("doctor", "greeting"), {})
    return (True, "answers the runtime") if reply.text else (False, "The model's reply was empty.")


async def _answers(model: Reasoner) -> Verdict:
    card, asked = await model.card(), perf_counter()
    reply = await _ask(model, "What is the capital of France?", {"max_tokens": 48})
    if "Paris" not in reply.text or "<think>" in reply.text:
        return False, f"Asked for the capital of France, {card.name} said {reply.text!r}."
    return True, f"{card.name} answers, first token in {reply.began - asked:.2f} s"


async def _keeps_to_a_schema(model: Reasoner) -> Verdict:
    """The word is in the schema alone, so a model that is not held to it cannot pass."""
    word = secrets.token_hex(4)
    schema = {"type": "object", "properties": {"word": {"type": "string", "enum": [word]}}}
    options = {"response_format": json_schema_format("trial", schema), "max_tokens": 48}
    reply = await _ask(model, "Say hello.", options)
    if json_object_in(reply.text) != {"word": word}:
        return False, f"Output is not held to a schema: the model said {reply.text!r}."
    return True, "output is held to a schema"


async def _calls_tools(model: Reasoner) -> Verdict:
    options = {"tools": [{"type": "function", "function": _WEATHER}], "max_tokens": 96}
    reply = await _ask(model, "Use the tool to get the weather in Lisbon.", options)
    if _WEATHER["name"] not in reply.tools_called:
        return False, "No tool was called. Give this model's --tool-call-parser in vllm.arguments."
    return True, "calls a tool"


async def _caches_prefixes(model: Reasoner) -> Verdict:
    prefix = secrets.token_hex(8) + " The river runs past the old mill." * 100
    await _ask(model, f"{prefix} Where is the mill?", {"max_tokens": 1})
    usage = (await _ask(model, f"{prefix} What runs past it?", {"max_tokens": 1})).usage
    seen = f"{usage.cached_tokens:,} of {usage.prompt_tokens:,} prompt tokens came from the cache"
    if usage.cached_tokens * 2 <= usage.prompt_tokens:
        return False, f"A repeated prefix was read again: {seen}."
    return True, seen


async def _puts_turns_first(model: Reasoner) -> Verdict:
    slow = BEHIND_TURNS | {"max_tokens": 96, "ignore_eos": True}
    calls = [asyncio.create_task(_ask(model, "Count.", slow)) for _ in range(BACKGROUND_CALLS)]
    try:
        await asyncio.wait(calls, return_when=asyncio.FIRST_COMPLETED)
        turn = await _ask(model, "Say hello.", {"max_tokens": 1})
        overtaken = sum(reply.began > turn.began for reply in await asyncio.gather(*calls))
    finally:
        for call in calls:
            call.cancel()
            with suppress(asyncio.CancelledError, NcaError):
                await call
    seen = f"a turn overtook {overtaken} of {BACKGROUND_CALLS} earlier background calls"
    # Calls admitted in one batch begin in any order.
    if overtaken < MOST_SEQUENCES:
        return False, f"Turns do not come first: {seen}."
    return True, seen


async def _actors_are_pinned(service: "Service") -> Verdict:
    card_in, actors = cards(await service.reasoner.gpus()), (await service.status()).actors
    home = next(actor.node for actor in actors if actor.name.startswith("reasoner"))
    pinned: dict[str, list[str]] = {}
    for actor in actors:
        if slot := next(iter(held_by(actor.name, service.settings)), None):
            # Only the first reasoner's node has told us its cards.
            if not actor.gpu or (actor.node == home and actor.gpu != card_in[slot].uuid):
                return False, f"{actor.name} is on {actor.gpu or 'no GPU'}, not on {slot}."
            pinned.setdefault(f"{slot} is {actor.gpu}", []).append(actor.name)
    return True, "; ".join(f"{card}: {', '.join(names)}" for card, names in sorted(pinned.items()))


async def _cards_hold_the_models(service: "Service") -> Verdict:
    card_in = cards(await service.reasoner.gpus())
    weights: dict[Gpu, int] = {}
    for role, model in service.settings.gpu_models.items():
        card = card_in[SLOT_OF[role]]
        weights[card] = weights.get(card, 0) + footprint(model.label).weights
    used = {gpu: gpu.total_bytes - gpu.free_bytes for gpu in weights}
    seen = "; ".join(
        f"GPU {gpu.index} has {gib(used[gpu])} GiB in use, for {gib(size)} of weights"
        for gpu, size in weights.items()
    )
    if any(used[gpu] < size for gpu, size in weights.items()):
        return False, f"A model is not on its card: {seen}."
    return True, seen
