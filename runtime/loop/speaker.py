"""Gets a turn's reply from its model: as a cognition block or plain speech, with one retry."""

from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing
from dataclasses import replace

import structlog

from nca.memory_store.errors import InvalidInputError, UnavailableError
from nca.memory_store.memory import Memory
from nca.runtime.executive.regulation.planning import Plan
from nca.runtime.loop.model import Model, ModelCall
from nca.runtime.loop.model_pool import ModelPool
from nca.runtime.loop.prompt import TurnInputs, TurnPrompt
from nca.runtime.loop.records import ClientPrompt, CognitionBlock, Deliberation
from nca.runtime.loop.speech import Expected
from nca.runtime.models.chat import ChatMessage, ChatRequest, Delta, Json, Usage, json_schema_format

COGNITION_FORMAT = json_schema_format("cognition", CognitionBlock.model_json_schema())
# A client's own limits and formats apply to the whole output, so they rule out a cognition block.
_CLAIMS_THE_OUTPUT = {"response_format", "tools", "max_tokens", "max_completion_tokens", "stop"}

logger = structlog.get_logger()


class Speaker:
    """What it has gathered stays readable if the turn ends early.

    A client's tool results that are pruned from the prompt are stored in `keep_pruned_in`.
    """

    def __init__(
        self,
        inputs: TurnInputs,
        plan: Plan,
        models: ModelPool,
        mark: Callable[[str], None],
        keep_pruned_in: Memory | None,
    ) -> None:
        self.inputs = inputs
        self.plan = plan
        # The last that the model was sent.
        self.prompt: TurnPrompt | None = None
        self._models = models
        self._mark = mark
        self._keep_pruned_in = keep_pruned_in
        self._calls: list[ModelCall] = []
        # Where the calls for the latest prompt begin.
        self._latest = 0

    @property
    def usage(self) -> Usage:
        return sum((call.usage for call in self._calls), Usage())

    @property
    def cut_short(self) -> bool:
        return any(call.cut_short for call in self._calls[self._latest :])

    @property
    def deliberation(self) -> Deliberation | None:
        found = (call.output.deliberation() for call in reversed(self._calls[self._latest :]))
        return next(filter(None, found), None)

    async def respond(self, tail: tuple[ChatMessage, ...], options: Json) -> AsyncGenerator[Delta]:
        """The reasoner steps in for a light model that fails before it has spoken."""
        client = self.inputs.client
        added = {"tail": client.tail + tail, "options": client.options | options}
        inputs, has_begun = replace(self.inputs, client=client.model_copy(update=added)), False
        while True:
            try:
                async with aclosing(self._reply(inputs)) as deltas:
                    async for delta in deltas:
                        has_begun = True
                        yield delta
                return
            except (UnavailableError, InvalidInputError) as error:
                if has_begun or self.plan.model != "light":
                    raise
                logger.warning("light_model_failed", error=type(error).__name__)
                self.plan = self.plan.model_copy(update={"model": "reasoner"})

    async def _reply(self, inputs: TurnInputs) -> AsyncGenerator[Delta]:
        """Nothing is retried once speech has begun."""
        client = inputs.client
        model = await self._models.get(self.plan.model, client.model)
        prompt = await model.prompt_for(inputs)
        if self._keep_pruned_in and prompt.pruned.cut:
            cut = prompt.pruned.to_keep(inputs.opened.message.conversation)
            await self._keep_pruned_in.workspace.tool_results.keep(cut)
        self._mark("assembled")
        first, self._latest = self._expected(model, client), len(self._calls)
        for expected in (first, "prose" if first == "block" else first):
            self.prompt = prompt = replace(prompt, deliberates=expected == "block")
            request = ChatRequest(
                messages=prompt.messages(),
                preferences={"response_format": COGNITION_FORMAT} if prompt.deliberates else {},
                options=client.options,
                model=client.model,
            )
            call = ModelCall(model, request, expected, continues=bool(client.begun))
            self._calls.append(call)
            has_spoken = False
            async with aclosing(model.checked(call.stream(), inputs, prompt)) as deltas:
                async for delta in deltas:
                    has_spoken |= bool(delta.text)
                    yield delta
            model.thinks = any(one.output.has_thought for one in self._calls[self._latest :])
            if has_spoken or call.called_tools or (call.cut_short and request.client_limits_length):
                return
            logger.warning("model_gave_no_speech", expected=expected)
        if first == "verbatim":
            raise UnavailableError("The model gave no answer, twice. Try again.")
        yield Delta(text=model.prompts.phrase("no_answer"))

    def _expected(self, model: Model, client: ClientPrompt) -> Expected:
        if client.options.get("response_format", {}).get("type", "text") != "text":
            return "verbatim"
        is_claimed = client.options.keys() & _CLAIMS_THE_OUTPUT or client.tail
        deliberates = self.plan.arousal == "full" and model.profile.writes_cognition
        return "block" if deliberates and not (is_claimed or model.thinks) else "prose"
