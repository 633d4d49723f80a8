"""Assembles a turn's prompt: the stable parts first, and the driving question last."""

import json
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from datetime import datetime

from nca.memory_store.errors import TooLargeError
from nca.memory_store.language.excerpts import clipped, one_line
from nca.memory_store.records import Hit, LoggedMessage
from nca.memory_store.search.question import asks_when
from nca.memory_store.sleep.portrait import PortraitLine
from nca.runtime.loop.budget import (
    MESSAGE_OVERHEAD,
    alternating,
    budget_for,
    fitting,
    history_start,
)
from nca.runtime.loop.evidence import Evidence
from nca.runtime.loop.focus import Focus
from nca.runtime.loop.grounding import Grounding, without_shrugs
from nca.runtime.loop.ledger import Opened
from nca.runtime.loop.phrasing import Phrasing
from nca.runtime.loop.recollection import Recollection
from nca.runtime.loop.records import ClientPrompt
from nca.runtime.models.chat import ChatMessage, ModelCard
from nca.runtime.perception.intent import only_asks
from nca.runtime.settings import Settings
from nca.subminds.contract import Cue, Percept

Count = Callable[[list[str]], Awaitable[list[int]]]

MOST_EARLIER_ANSWERS = 3
RECENT_MESSAGES = 4
# The fences, the standing notes and the repeated question.
FIXED_TOKENS = 200
FEWEST_MESSAGE_TOKENS = 64


@dataclass(frozen=True)
class Scene:
    """Everything that a prompt may draw on."""

    opened: Opened
    percept: Percept
    focus: Focus
    cues: Sequence[Cue]
    recollection: Recollection
    client: ClientPrompt | None


@dataclass(frozen=True)
class Context:
    """`prefix` is the part that the next turn's prompt will begin with too."""

    prefix: tuple[ChatMessage, ...]
    block: str
    notes: tuple[str, ...]
    closing: str
    hits: tuple[Hit, ...]
    cues: tuple[Cue, ...]
    sources: tuple[str, ...]
    history_from: int
    grounding: Grounding | None


class Assembler:
    def __init__(self, card: ModelCard, settings: Settings, count: Count) -> None:
        self.card = card
        self.budget = budget_for(card, settings.context)
        self.phrase = Phrasing(embedded=card.embedded, zone=settings.memory.zone)
        self._settings = settings
        self._count = count

    async def fitted(self, portrait: Sequence[PortraitLine]) -> list[PortraitLine]:
        if self.card.embedded:  # it gives a theme's list of words as the answer to anything
            portrait = [line for line in portrait if not line.is_word_list]
        sizes = await self._count([line.text for line in portrait]) if portrait else []
        return [portrait[index] for index in fitting(sizes, self.budget.portrait)]

    def system(
        self, portrait: Sequence[PortraitLine], now: datetime, persona: str | None = None
    ) -> ChatMessage:
        persona = persona or self._settings.context.persona
        text = self.phrase.system(persona, [line.text for line in portrait], now)
        return ChatMessage(role="system", content=text)

    async def assemble(self, scene: Scene) -> Context:
        opened, client, recalled = scene.opened, scene.client, scene.recollection
        portrait = await self.fitted(opened.portrait)
        system = self.system(portrait, opened.message.at, client.system if client else None)
        places, history = _history(opened, client)
        resent = client is not None and client.history is not None
        answers = recalled.earlier_answers[-MOST_EARLIER_ANSWERS:]
        answer_lines = [self.phrase.earlier_answer(answer) for answer in answers]
        with_dates = asks_when(scene.percept.driving_question or "")
        evidence = Evidence(recalled, self.phrase, with_dates=with_dates, grouped=scene.focus.wide)
        fixed, message, history_sizes, answer_sizes, hit_sizes, cue_sizes = await self._sizes(
            [system.content, *_client_extras(client)],
            [opened.message.text],
            [_as_counted(earlier) for earlier in history],
            answer_lines,
            evidence.texts(),
            [cue.text for cue in scene.cues],
        )

        focus = scene.focus
        for_evidence = self.budget.reflection if focus.wide else self.budget.evidence
        for_memories = for_evidence if focus.asked else self.budget.volunteered
        hits, used = evidence.fitted(hit_sizes, for_memories, at_least_one=focus.asked)
        cued = fitting(cue_sizes, self.budget.cues, at_least_one=True)
        room = self.card.window - self.budget.reply - FIXED_TOKENS - sum(fixed) - sum(answer_sizes)
        room -= used + sum(cue_sizes[i] for i in cued)
        text = self._within(opened.message.text, message[0], room)
        room -= min(room, message[0])
        start = history_start(
            history,
            [size + MESSAGE_OVERHEAD for size in history_sizes],
            room if resent else min(room, self.budget.history),
        )

        history = history[start:]
        cues = tuple(scene.cues[i] for i in cued)
        in_view = opened.history if resent else opened.history[start:]
        return Context(
            prefix=(system, *(without_shrugs(history) if self.card.embedded else history)),
            block=self.phrase.fenced("memories", evidence.lines(hits) + answer_lines),
            notes=self._notes(scene, hits, cues),
            closing=self._closing(text, scene.percept.driving_question),
            hits=tuple(hits),
            cues=cues,
            sources=_sources([opened.message, *in_view, *answers], hits, [*cues, *portrait]),
            history_from=places[start],
            grounding=self._grounding(scene, hits, portrait, history),
        )

    def messages(
        self, context: Context, client: ClientPrompt | None, *, deliberate: bool
    ) -> tuple[ChatMessage, ...]:
        notes = [*context.notes, *([self.phrase("deliberate")] if deliberate else [])]
        parts = (context.block, self.phrase.fenced("notes", notes), context.closing)
        newest = ChatMessage(
            role="user",
            content="\n\n".join(filter(None, parts)),
            attachments=client.attachments if client else (),
        )
        return alternating([*context.prefix, newest, *(client.tail if client else ())])

    def _notes(self, scene: Scene, hits: Sequence[Hit], cues: Sequence[Cue]) -> tuple[str, ...]:
        rich = len(hits) + len(cues) >= self._settings.focus.rich_context
        asked, mistaken = len(scene.recollection.earlier_answers), scene.recollection.mistaken_for
        return (
            *(one_line(cue.text) for cue in cues),
            *self.phrase.perception(scene.percept, bare=only_asks(scene.opened.message.text)),
            *([self.phrase("not_theirs", speaker=one_line(mistaken))] if mistaken else []),
            *([self.phrase.asked_before(asked)] if asked else []),
            *self.phrase.density(scene.percept, scene.focus, recalled=len(hits), rich=rich),
        )

    def _grounding(
        self,
        scene: Scene,
        hits: Sequence[Hit],
        portrait: Sequence[PortraitLine],
        history: Sequence[ChatMessage],
    ) -> Grounding | None:
        """Only for a bare question about the user's life, and only where the model needs it."""
        text, percept = scene.opened.message.text, scene.percept
        personal = percept.personal and not (percept.wants_all or percept.reflective)
        bare = (personal or scene.recollection.mistaken_for) and only_asks(text)
        if not (self.card.embedded and bare) or (
            scene.client and scene.client.options.keys() & {"tools", "response_format"}
        ):
            return None
        lately = [
            message.content for message in history[-RECENT_MESSAGES:] if message.role == "user"
        ]
        client = [scene.client.system] if scene.client else []
        remembered = [f"{self.phrase.date(hit.at)} {hit.passage}" for hit in hits]
        return Grounding(text, [*remembered, *(line.text for line in portrait), *lately, *client])

    def _closing(self, text: str, question: str | None) -> str:
        if question is None or one_line(text).endswith(one_line(question)):
            return text
        return f"{text}\n\n{self.phrase('question', question=question)}"

    def _within(self, text: str, tokens: int, room: int) -> str:
        """The message is stored whole. The model reads as much of it as there is room for."""
        if tokens <= room:
            return text
        if room < FEWEST_MESSAGE_TOKENS:
            raise TooLargeError(
                f"The system prompt and tools leave no room in the model's window of "
                f"{self.card.window:,} tokens. Shorten them, or raise NCA_MODEL_WINDOW."
            )
        # The ends of a text can be denser in tokens than its average.
        return clipped(text, int(0.8 * len(text) * room / tokens))

    async def _sizes(self, *groups: list[str]) -> list[list[int]]:
        """One round trip for all of them."""
        counts = iter(await self._count([text for group in groups for text in group]))
        return [[next(counts) for _ in group] for group in groups]


def _history(opened: Opened, client: ClientPrompt | None) -> tuple[list[int], list[ChatMessage]]:
    """Each message with its place, and one more place for a history trimmed to nothing."""
    if client is None or client.history is None:
        places = [earlier.position for earlier in (*opened.history, opened.message)]
        return places, [ChatMessage(role=m.role, content=m.text) for m in opened.history]
    start = opened.history_from
    if start >= len(client.history) or client.history[start].role != "user":
        start = 0
    return list(range(start, len(client.history) + 1)), list(client.history[start:])


def _as_counted(message: ChatMessage) -> str:
    return message.content + (json.dumps(message.tool_calls) if message.tool_calls else "")


def _client_extras(client: ClientPrompt | None) -> list[str]:
    if client is None:
        return []
    return [*map(_as_counted, client.tail), json.dumps(client.options.get("tools", ""))]


def _sources(
    messages: Sequence[LoggedMessage], hits: Sequence[Hit], derived: Sequence[Cue | PortraitLine]
) -> tuple[str, ...]:
    ids = [*(message.id for message in messages), *(hit.id for hit in hits)]
    return tuple(dict.fromkeys([*ids, *(id for one in derived for id in one.sources)]))
