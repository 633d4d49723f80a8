"""A task's calls to the model: each prompt fitted to the window, and each answer read whole."""

from collections.abc import Sequence
from contextlib import aclosing
from json import dumps
from typing import NamedTuple

from nca.configs import wording
from nca.memory_store.errors import TooLargeError
from nca.memory_store.knowledge.context.found import found_tokens
from nca.memory_store.records import Hit
from nca.memory_store.text.excerpts import clipped
from nca.memory_store.workspace.items import Call
from nca.runtime.executive.tools.calls import StreamedCalls
from nca.runtime.executive.tools.prompted import speak
from nca.runtime.loop.budget import alternating, fitting
from nca.runtime.loop.context import Assembler
from nca.runtime.loop.ports import Reasoner
from nca.runtime.loop.speech import SpeechFilter
from nca.runtime.models.chat import ChatMessage, ChatRequest, Json

# The fences and the template's own tokens.
FRAME_TOKENS = 80
# Of the window, for the notes and findings of earlier work together.
NOTES_SHARE = 0.2
# Of the window, for all but the calls and their results.
MOST_FIXED = 0.65


class Thought(NamedTuple):
    text: str
    streamed: StreamedCalls
    tokens: int

    @property
    def calls(self) -> list[Call]:
        return self.streamed.calls()


class Thinker:
    def __init__(self, model: Reasoner, assembler: Assembler) -> None:
        self.assembler = assembler
        self._model = model

    async def __call__(
        self,
        asked: str,
        hits: Sequence[Hit],
        notes: Sequence[str],
        tail: Sequence[ChatMessage] = (),
        options: Json | None = None,
        closing: str = "",
    ) -> Thought:
        """`closing` is said after the tail."""
        assembler, phrase, options = self.assembler, self.assembler.phrase, options or {}
        system, window = wording("task", "system"), assembler.card.window
        lines = [phrase.memory(hit) for hit in hits]
        (sizes,) = await assembler.count(lines)
        memories = phrase.fenced(
            "memories", [lines[i] for i in fitting(sizes, found_tokens(assembler.budget.memory))]
        )
        notes = await self.within(notes, int(NOTES_SHARE * window))
        (sizes,) = await assembler.count([system, asked, memories, closing, dumps(options), *notes])
        if (fixed := FRAME_TOKENS + sum(sizes)) > MOST_FIXED * window:
            raise TooLargeError(
                f"The task and the tools' descriptions leave no room in the model's window of "
                f"{window:,} tokens. Shorten the task, use fewer tools, or raise NCA_MODEL_WINDOW."
            )
        pruned = await assembler.pruner.fit((), tail, fixed)
        noted = phrase.fenced("notes", list(filter(None, [*notes, pruned.folded])))
        messages = [
            ChatMessage(role="system", content=system),
            ChatMessage(role="user", content="\n\n".join(filter(None, [memories, noted, asked]))),
            *pruned.tail,
            *([ChatMessage(role="user", content=closing)] if closing else []),
        ]
        limit = {"max_tokens": assembler.budget.reply} if assembler.card.embedded else {}
        return await self.send(
            ChatRequest(
                messages=alternating(messages), preferences=limit, options=options, purpose="task"
            )
        )

    async def within(self, texts: Sequence[str], tokens: int) -> list[str]:
        """The longest are shortened until all fit."""
        texts = list(texts)
        while sum(sizes := (await self.assembler.count(texts))[0]) > tokens:
            share = tokens / len(texts)
            shorter = [
                clipped(text, int(len(text) * max(0.9 * share / size, 0.9 * tokens / sum(sizes))))
                if size > share
                else text
                for text, size in zip(texts, sizes, strict=True)
            ]
            if shorter == texts:
                break
            texts = shorter
        return texts

    async def send(self, request: ChatRequest) -> Thought:
        heard, calls, tokens = SpeechFilter("verbatim"), StreamedCalls(), 0
        async with aclosing(speak(self._model, self.assembler.card, request)) as deltas:
            async for delta in deltas:
                heard.feed(delta.text)
                calls.hear(delta)
                if delta.usage:
                    tokens = delta.usage.prompt_tokens + delta.usage.completion_tokens
        heard.finish()
        return Thought(heard.speech.strip(), calls, tokens)
