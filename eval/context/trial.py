"""Sends requests through the loop to a model that only listens, and reads what it was sent."""

import shutil
import tempfile
from collections.abc import AsyncGenerator, Iterator, Sequence
from contextlib import contextmanager
from itertools import pairwise, takewhile
from pathlib import Path

from nca.configs import wording
from nca.eval.datasets import History, Question
from nca.eval.rig import Rig
from nca.memory_store.knowledge.context.wording import escaped
from nca.memory_store.records import Message, Record
from nca.memory_store.search.encoder import Encoder
from nca.memory_store.text.sentences import sentences
from nca.memory_store.text.sizes import tokens
from nca.runtime.bridge import Bridge
from nca.runtime.models.chat import ChatMessage, ChatRequest, Delta, ModelCard
from nca.runtime.settings import Settings

WINDOW = 128_000
# A message counts as quoted if this share of it is, in whole sentences.
QUOTED = 0.75
TURNS_IN_A_ROW = 6
# About 150 tokens, as a short reply is.
REPLY_REPEATS = 50


class Outcome(Record):
    """The shares of a request's evidence that are quoted, and that are quoted or behind a fact."""

    request: str
    quoted: float
    reached: float
    tokens: int


class _Listener:
    def __init__(self) -> None:
        self.prompts: list[str] = []

    async def card(self, name: str | None = None) -> ModelCard:
        return ModelCard(name="listener", window=WINDOW, embedded=False)

    async def count(self, texts: list[str]) -> list[int]:
        return list(map(tokens, texts))

    async def speak(self, request: ChatRequest) -> AsyncGenerator[Delta]:
        self.prompts.append("\n".join(message.content for message in request.messages))
        yield Delta(text=" ".join([wording("evaluation", "acknowledgement")] * REPLY_REPEATS))

    async def warm(self, prefix: tuple[ChatMessage, ...]) -> None:
        """It has no cache."""


class Trial:
    def __init__(self, file: Path, settings: Settings, encoder: Encoder, bridge: Bridge) -> None:
        self._file = file
        self._settings = settings
        self._encoder = encoder
        self._bridge = bridge

    def ask(self, history: History, question: Question) -> Outcome:
        """In a new conversation."""
        with self._conversation(question) as (rig, prompts):
            shown = rig.inspect(rig.say(question.text)).prompt
            shown_facts = {part.fact for sent in shown for part in sent.parts}
            facts = (fact for fact in rig.store.fact_history() if fact.id in shown_facts)
            behind = {id for fact in facts for id in fact.sources}
            stated = {rig.store.get(id).source_id for id in behind}
        evidence = [message for message in history.messages if message.id in question.evidence]
        quoted = {message.id for message in evidence if is_quoted(message, prompts[-1])}
        return Outcome(
            request=question.id,
            quoted=len(quoted) / len(evidence),
            reached=len(question.evidence & (quoted | stated)) / len(evidence),
            tokens=tokens(prompts[-1]),
        )

    def stable_shares(self, questions: Sequence[Question]) -> list[float]:
        """In one conversation: how much of each prompt is as the last one began."""
        with self._conversation(questions[0]) as (rig, prompts):
            for question in questions[:TURNS_IN_A_ROW]:
                rig.say(question.text)
        return [_unchanged(last, prompt) for last, prompt in pairwise(prompts)]

    @contextmanager
    def _conversation(self, question: Question) -> Iterator[tuple[Rig, list[str]]]:
        """On a copy, so that neither a request nor its retrievals can help a later one."""
        listener = _Listener()
        with tempfile.TemporaryDirectory(prefix="nca-eval-") as folder:
            copy = Path(shutil.copy(self._file, folder))
            with Rig(copy, self._settings, self._encoder, self._bridge, listener) as rig:
                rig.now = question.at
                yield rig, listener.prompts


def _unchanged(last: str, prompt: str) -> float:
    same = takewhile(lambda pair: pair[0] == pair[1], zip(last, prompt, strict=False))
    return tokens(prompt[: len(list(same))]) / tokens(prompt)


def is_quoted(message: Message, prompt: str) -> bool:
    said = [escaped(message.text[start:end]) for start, end in sentences(message.text)]
    return sum(len(sentence) for sentence in said if sentence in prompt) >= QUOTED * len(
        "".join(said)
    )
