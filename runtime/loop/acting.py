"""A turn's tool calls. Ours are run, and a client's handed on, once the gate has seen them."""

from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing

from nca.configs import wording
from nca.memory_store.workspace.items import Halt
from nca.runtime.executive.tools.calls import StreamedCalls, as_sent, handed_on
from nca.runtime.executive.tools.client_calls import declared
from nca.runtime.executive.tools.confirmation import Resumption, explained
from nca.runtime.executive.tools.errand import Errand
from nca.runtime.loop.records import ClientPrompt
from nca.runtime.models.chat import Delta, Json

# One call to the model, with this around the user's message.
Speak = Callable[[ClientPrompt], AsyncGenerator[Delta]]


class Acting:
    """`halt` is set if the turn ends on calls that wait for the user.

    Without `can_wait` the halt is not going to be stored, so no answer could release it.
    """

    def __init__(
        self, errand: Errand, resumption: Resumption | None, speak: Speak, *, can_wait: bool
    ) -> None:
        self.errand = errand
        self.halt: Halt | None = None
        self._resumption = resumption
        self._speak = speak
        self._can_wait = can_wait
        self._spoke = False

    async def with_our_tools(
        self, client: ClientPrompt, tools: list[Json], most_calls: int
    ) -> AsyncGenerator[Delta]:
        errand, resumed = self.errand, self._resumption
        await errand.resume()
        if resumed and resumed.released and not resumed.halt.passed_through:
            for call in errand.still_to_run(resumed.halt):
                await errand.run(call)
        last = len(errand.entries) + most_calls
        while self.halt is None:
            must_answer = len(errand.entries) >= last or errand.is_circling
            options = {"tools": tools} | ({"tool_choice": "none"} if must_answer else {})
            step = {"tail": errand.messages(), "options": client.options | options}
            streamed = StreamedCalls()
            async with aclosing(self._said(client.model_copy(update=step), streamed)) as deltas:
                async for delta in deltas:
                    yield delta
            if must_answer and not self._spoke:
                yield Delta(text=wording("tools", "gave_up", count=len(errand.entries)))
            if must_answer or not (calls := streamed.calls()[: last - len(errand.entries)]):
                return
            errand.expect(streamed)
            self.halt = await errand.vet(calls)
            for call in () if self.halt else calls:
                await errand.run(call)
        yield self._asking(self.halt)

    async def with_the_clients_tools(self, client: ClientPrompt) -> AsyncGenerator[Delta]:
        resumed = self._resumption
        if resumed and resumed.released and resumed.halt.passed_through:
            if not client.tail:
                yield handed_on(list(map(as_sent, resumed.released)))
                return
            await self.errand.spend(resumed.halt)
        streamed = StreamedCalls()
        async with aclosing(self._said(client, streamed)) as deltas:
            async for delta in deltas:
                yield delta
        if calls := streamed.calls():
            self.halt = await self.errand.vet(
                calls, declared(client.options.get("tools", ()), calls)
            )
            yield self._asking(self.halt) if self.halt else streamed.handed_on()

    async def _said(self, client: ClientPrompt, calls: StreamedCalls) -> AsyncGenerator[Delta]:
        """The speech as it comes. Calls are held until they are whole."""
        gap = "\n\n" if self._spoke else ""
        async with aclosing(self._speak(client)) as deltas:
            async for delta in deltas:
                calls.hear(delta)
                if delta.text:
                    yield Delta(text=gap + delta.text)
                    self._spoke, gap = True, ""

    def _asking(self, halt: Halt) -> Delta:
        gap = "\n\n" if self._spoke else ""
        question = f" {wording('tools', 'ask_to_confirm')}" if self._can_wait else ""
        return Delta(text=f"{gap}{explained(halt)}{question}")
