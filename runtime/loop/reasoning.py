"""The reasoner's call: a cognition block or plain speech, of which only speech comes out."""

from collections.abc import AsyncGenerator
from contextlib import aclosing

import structlog

from nca.memory_store.errors import UnavailableError
from nca.memory_store.knowledge.context.stored_prompts import Traced
from nca.memory_store.records import MAX_MESSAGE_BYTES
from nca.runtime.executive.tools.prompted import speak
from nca.runtime.loop.context import Assembler, Context
from nca.runtime.loop.ports import Reasoner
from nca.runtime.loop.records import Block, ClientPrompt, Deliberation
from nca.runtime.loop.speech import Expected, SpeechFilter
from nca.runtime.models.chat import ChatRequest, Delta, Json, Usage, json_schema_format

COGNITION_FORMAT = json_schema_format("cognition", Block.model_json_schema())
# A client's own limits and formats apply to the whole output, so they rule out a cognition block.
_CLAIMS_THE_OUTPUT = {"response_format", "tools", "max_tokens", "max_completion_tokens", "stop"}
# So many characters fit a message's limit in any script.
LONGEST_SPEECH = MAX_MESSAGE_BYTES // 8

logger = structlog.get_logger()


class Reasoning:
    """One turn's call. What it has gathered stays readable if the stream ends early."""

    def __init__(
        self, reasoner: Reasoner, assembler: Assembler, client: ClientPrompt | None
    ) -> None:
        self.speech = ""
        self.deliberation: Deliberation | None = None
        self.usage = Usage()
        self.cut_short = False
        self.called_tools = False
        self.has_thought = False
        self._asked_for_block = False
        self._reasoner = reasoner
        self._assembler = assembler
        self._client = client
        self._options = client.options if client else {}

    async def stream(self, context: Context, *, deliberates: bool) -> AsyncGenerator[Delta]:
        """Nothing is retried once speech has begun."""
        first = self._expected(deliberates)
        for expected in (first, "prose" if first == "block" else first):
            attempt = self._attempt(context, expected)
            if context.grounding:
                attempt = context.grounding.guard(attempt, self._assembler.phrase("never_told"))
            async with aclosing(attempt) as deltas:
                async for delta in deltas:
                    self.speech += delta.text
                    yield delta
            if self.speech or self.called_tools or (self.cut_short and self._client_set_limit):
                return
            logger.warning("model_gave_no_speech", expected=expected)
        if first == "verbatim":
            raise UnavailableError("The model gave no answer, twice. Try again.")
        self.speech = self._assembler.phrase("no_answer")
        yield Delta(text=self.speech)

    def traced(self, context: Context) -> tuple[Traced, ...]:
        """The prompt of the last attempt."""
        return self._assembler.traced(context, deliberate=self._asked_for_block)

    @property
    def _client_set_limit(self) -> bool:
        return bool(self._options.keys() & {"max_tokens", "max_completion_tokens"})

    def _expected(self, deliberates: bool) -> Expected:
        if self._options.get("response_format", {}).get("type", "text") != "text":
            return "verbatim"
        claimed = self._options.keys() & _CLAIMS_THE_OUTPUT or (self._client and self._client.tail)
        return (
            "block" if deliberates and not (claimed or self._assembler.card.embedded) else "prose"
        )

    async def _attempt(self, context: Context, expected: Expected) -> AsyncGenerator[Delta]:
        heard = SpeechFilter(expected, continues=bool(self._client and self._client.begun))
        request = self._request(context, expected)
        self._asked_for_block = expected == "block"
        async with aclosing(speak(self._reasoner, self._assembler.card, request)) as deltas:
            async for delta in deltas:
                heard.feed_thinking(delta.reasoning)
                text = heard.feed(delta.text)
                self.usage = delta.usage or self.usage
                self.called_tools |= bool(delta.tool_calls)
                self.cut_short |= delta.finish_reason == "length"
                if text or delta.tool_calls or delta.provider_fields:
                    yield Delta(
                        text=text,
                        tool_calls=delta.tool_calls,
                        provider_fields=delta.provider_fields,
                    )
                if len(heard.speech) > LONGEST_SPEECH:
                    self.cut_short = True
                    break
        self.has_thought |= heard.has_thought
        self.deliberation = heard.deliberation() or self.deliberation
        if rest := heard.finish():
            yield Delta(text=rest)

    def _request(self, context: Context, expected: Expected) -> ChatRequest:
        preferences: Json = {}
        if expected == "block":
            preferences["response_format"] = COGNITION_FORMAT
        if self._assembler.card.embedded and not self._client_set_limit:
            preferences["max_tokens"] = self._assembler.budget.reply
        return ChatRequest(
            messages=self._assembler.messages(
                context, self._client, deliberate=expected == "block"
            ),
            preferences=preferences,
            options=self._options,
            model=self._client.model if self._client else None,
        )
