"""Answers a chat client: through the whole loop, or for `nca-plain` by the model alone."""

from collections.abc import AsyncGenerator, Callable, MutableMapping
from contextlib import aclosing
from dataclasses import dataclass
from urllib.parse import quote

import structlog

from nca.memory_store.errors import InvalidInputError, UnavailableError
from nca.memory_store.histories.records import History, Placement
from nca.memory_store.records import Message
from nca.runtime.executive.tools.client_calls import guarded
from nca.runtime.gateway.chat.transcript import Transcript
from nca.runtime.gateway.gateway import Gateway
from nca.runtime.loop.budget import alternating
from nca.runtime.loop.records import ClientPrompt, Turn, TurnRequest
from nca.runtime.models.chat import ChatRequest, Delta, Json

logger = structlog.get_logger()


@dataclass(frozen=True)
class Answerer:
    gateway: Gateway
    transcript: Transcript
    options: Json
    # The server's name for the model, if it is not the configured one.
    model: str | None

    async def without_memory(self) -> AsyncGenerator[Delta]:
        async with (
            self.gateway.admission.turn(object()),
            aclosing(self._with_attachments_if_accepted(self._from_model)) as deltas,
        ):
            async for delta in deltas:
                yield delta

    def guarded(self, deltas: AsyncGenerator[Delta]) -> AsyncGenerator[Delta]:
        return guarded(deltas, self.options.get("tools", ()), self.gateway.service.settings.tools)

    async def with_memory(
        self, user: str, history: History, headers: MutableMapping[str, str]
    ) -> AsyncGenerator[Delta]:
        """Names the turn and its conversation in `headers`, before the first piece."""
        admission = self.gateway.admission
        request = (
            user,
            history.conversation,
            history.exchanges,
            self.transcript.setting,
            self.model,
        )
        with admission.in_flight(request) as is_duplicate:
            history = history.model_copy(update={"retry": history.retry or is_duplicate})
            async with admission.turn((user, history.conversation or history.exchanges)):
                placement = await self.gateway.service.memory(user).histories.sync(history)
                # Tool calls are not stored, so a reply that may hold them cannot be replayed.
                replay = history.retry and not (history.resumes or "tools" in self.options)

                def through_loop(attachments: bool) -> AsyncGenerator[Delta]:
                    if (message := placement.message) is None:
                        return self.guarded(self._from_model(attachments))
                    headers["X-NCA-Turn"] = message.id or ""
                    headers["X-NCA-Conversation"] = quote(message.conversation)
                    client = self._prompt(placement, attachments)
                    return self._turn(
                        TurnRequest(user=user, message=message, client=client, redo=not replay)
                    )

                async with aclosing(self._with_attachments_if_accepted(through_loop)) as deltas:
                    async for delta in deltas:
                        yield delta

    async def privately(self, user: str, history: History) -> AsyncGenerator[Delta]:
        async with self.gateway.admission.turn(object()):
            placement = await self.gateway.service.memory(user).histories.peek(history)
            message = Message(text=history.exchanges[-1].said)

            def through_loop(attachments: bool) -> AsyncGenerator[Delta]:
                client = self._prompt(placement, attachments)
                return self._turn(
                    TurnRequest(user=user, message=message, client=client, private=True)
                )

            async with aclosing(self._with_attachments_if_accepted(through_loop)) as deltas:
                async for delta in deltas:
                    yield delta

    def _prompt(self, placement: Placement, attachments: bool) -> ClientPrompt:
        prompt = self.transcript.prompt(placement, self.options, attachments=attachments)
        return prompt.model_copy(update={"model": self.model})

    async def _turn(self, request: TurnRequest) -> AsyncGenerator[Delta]:
        async with aclosing(self.gateway.stream_turn(request)) as events:
            async for one in events:
                if isinstance(one, Turn):
                    yield Delta(usage=one.usage, finish_reason="length" if one.cut_short else None)
                else:
                    yield one

    def _from_model(self, attachments: bool) -> AsyncGenerator[Delta]:
        messages = alternating(self.transcript.as_sent(attachments=attachments))
        request = ChatRequest(messages=messages, options=self.options, model=self.model)
        return self.gateway.service.reasoner.speak(request)

    async def _with_attachments_if_accepted(
        self, attempt: Callable[[bool], AsyncGenerator[Delta]]
    ) -> AsyncGenerator[Delta]:
        """A model that cannot take images and files is asked again with the text alone.

        The embedded one is never given them: its server would fetch any URL among them.
        """
        if self.transcript.has_attachments:
            if self.gateway.service.settings.reasoner.url:
                begun = False
                try:
                    async with aclosing(attempt(True)) as deltas:
                        async for delta in deltas:
                            begun = True
                            yield delta
                    return
                except (InvalidInputError, UnavailableError):
                    if begun:
                        raise
            logger.warning("attachments_left_out")
        async with aclosing(attempt(False)) as deltas:
            async for delta in deltas:
                yield delta
