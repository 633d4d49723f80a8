"""A chat model as the loop sees it, and one call to it."""

from collections.abc import AsyncGenerator, Awaitable, Callable
from contextlib import aclosing

from nca.memory_store.records import MAX_MESSAGE_BYTES
from nca.runtime.loop.profile import Profile
from nca.runtime.loop.prompt import PromptBuilder, TurnInputs, TurnPrompt
from nca.runtime.loop.speech import Expected, SpeechFilter
from nca.runtime.models.chat import ChatRequest, Delta, ModelCard, Reasoner, Usage
from nca.runtime.models.tokens import estimate
from nca.runtime.settings import Settings

# So many characters fit a message's limit in any script.
LONGEST_SPEECH = MAX_MESSAGE_BYTES // 8


class Model:
    """One that needs no help. `small_model.adapter` overrides each method for one that does."""

    def __init__(
        self, reasoner: Reasoner, card: ModelCard, profile: Profile, settings: Settings
    ) -> None:
        self.profile = profile
        count = _estimates if card.counts_by_estimate else reasoner.count
        self.prompts = PromptBuilder(card, profile, settings, count)
        # One that thought unasked last time is not asked for a cognition block as well.
        self.thinks = False
        self._reasoner = reasoner

    async def prompt_for(self, inputs: TurnInputs) -> TurnPrompt:
        return await self.prompts.for_turn(inputs)

    def speak(self, request: ChatRequest) -> AsyncGenerator[Delta]:
        return self._reasoner.speak(request)

    def checked(
        self, speech: AsyncGenerator[Delta], inputs: TurnInputs, prompt: TurnPrompt
    ) -> AsyncGenerator[Delta]:
        """What the user is to hear of its speech."""
        return speech

    async def expect_first_turn(self, system: Callable[[], Awaitable[str]]) -> None:
        """A chance to read ahead. `system` gives the message that the prompt will begin with."""

    async def expect_turn_after(self, prompt: TurnPrompt, message: str, speech: str) -> None:
        """A chance to read ahead, while the user types."""


class ModelCall:
    """What it has gathered stays readable if the stream ends early."""

    def __init__(
        self, model: Model, request: ChatRequest, expected: Expected, *, continues: bool = False
    ) -> None:
        self.output = SpeechFilter(expected, continues=continues)
        self.usage = Usage()
        self.cut_short = False
        self.called_tools = False
        self._model = model
        self._request = request

    async def stream(self) -> AsyncGenerator[Delta]:
        """Only its speech and its tool calls."""
        async with aclosing(self._model.speak(self._request)) as deltas:
            async for delta in deltas:
                self.output.feed_thinking(delta.reasoning)
                text = self.output.feed(delta.text)
                self.usage = delta.usage or self.usage
                self.called_tools |= bool(delta.tool_calls)
                self.cut_short |= delta.finish_reason == "length"
                if text or delta.tool_calls or delta.provider_fields:
                    calls, fields = delta.tool_calls, delta.provider_fields
                    yield Delta(text=text, tool_calls=calls, provider_fields=fields)
                if len(self.output.speech) > LONGEST_SPEECH:
                    self.cut_short = True
                    break
        if rest := self.output.finish():
            yield Delta(text=rest)

    async def whole(self) -> str:
        return "".join([delta.text async for delta in self.stream()]).strip()


async def _estimates(texts: list[str]) -> list[int]:
    return [estimate(text) for text in texts]
