"""The embedded model's profile, and the adapter that makes it behave like any other."""

from collections.abc import AsyncGenerator, Awaitable, Callable
from dataclasses import replace

from nca.memory_store.knowledge.context.records import PLAIN_STYLE
from nca.memory_store.text.asking import only_asks
from nca.runtime.loop.budget import alternating, held_to_window, longest_in_history
from nca.runtime.loop.model import Model
from nca.runtime.loop.profile import Profile
from nca.runtime.loop.prompt import TurnInputs, TurnPrompt
from nca.runtime.loop.small_model.grounding import Grounding, without_unanswered
from nca.runtime.loop.small_model.tool_calls import speak_with_tools
from nca.runtime.models.chat import ChatMessage, ChatRequest, Delta, ModelCard, Reasoner
from nca.runtime.settings import ContextSettings, Settings

# An answer may rest on so many of the history's latest messages.
RECENT_MESSAGES = 4


def profile_for(card: ModelCard, settings: ContextSettings) -> Profile:
    if not card.embedded:
        return Profile(held_to_window(settings.served, card.window))
    return Profile(
        held_to_window(settings.embedded, card.window),
        wording="turn_embedded",
        context_style=PLAIN_STYLE,
        writes_cognition=False,
        weighs_evidence=False,
        takes_asides=False,
        renews_opening=False,
    )


def adapted(reasoner: Reasoner, card: ModelCard, settings: Settings) -> Model:
    kind = SmallModel if card.embedded else Model
    return kind(reasoner, card, profile_for(card, settings.context), settings)


class SmallModel(Model):
    """It reads slowly, knows nothing of tools, and invents what it was not told."""

    async def prompt_for(self, inputs: TurnInputs) -> TurnPrompt:
        prompt = await super().prompt_for(inputs)
        return replace(prompt, history=without_unanswered(prompt.history))

    def speak(self, request: ChatRequest) -> AsyncGenerator[Delta]:
        if not (request.answer_tokens or request.client_limits_length):
            limited = request.preferences | {"max_tokens": self.profile.budget.reply}
            request = request.model_copy(update={"preferences": limited})
        if "tools" in request.options:
            return speak_with_tools(self._reasoner, request)
        return super().speak(request)

    def checked(
        self, speech: AsyncGenerator[Delta], inputs: TurnInputs, prompt: TurnPrompt
    ) -> AsyncGenerator[Delta]:
        """Only the answer to a bare question about the user's life is checked."""
        question, percept, client = inputs.opened.message.text, inputs.percept, inputs.client
        is_personal = percept.personal and not (percept.wants_all or percept.reflective)
        is_bare = (is_personal or inputs.recalled.mistaken_for) and only_asks(question)
        if not is_bare or client.is_in_charge:
            return speech
        block, phrase = inputs.recalled.block, self.prompts.phrase
        evidence = [
            *(f"{phrase.date(hit.at)} {hit.passage}" for hit in block.hits),
            *(line.text for line in block.lines if line.fact or line.why == "pin"),
            *(m.content for m in prompt.pruned.history[-RECENT_MESSAGES:] if m.role == "user"),
            client.system,
            client.preface,
        ]
        return Grounding(question, evidence).guard(speech, phrase("never_told"))

    async def expect_first_turn(self, system: Callable[[], Awaitable[str]]) -> None:
        await self._reasoner.warm((ChatMessage(role="system", content=await system()),))

    async def expect_turn_after(self, prompt: TurnPrompt, message: str, speech: str) -> None:
        # A longer message will be clipped in the history, and so be read anew.
        if len(message) <= longest_in_history(self.profile.budget):
            said = ChatMessage(role="user", content=message)
            answered = ChatMessage(role="assistant", content=speech)
            known = without_unanswered([*prompt.prefix, said, answered])
            await self._reasoner.warm(alternating(known))
