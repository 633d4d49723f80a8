"""Assembles a turn's prompt: the stable parts first, and the driving question last."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from nca.memory_store.errors import TooLargeError
from nca.memory_store.language.excerpts import clipped, one_line
from nca.memory_store.records import Hit, LoggedMessage
from nca.memory_store.search.question import asks_when
from nca.memory_store.sleep.portrait import PortraitLine
from nca.memory_store.working.items import Jotting
from nca.memory_store.working.pads import rolled
from nca.runtime.loop.budget import (
    MESSAGE_OVERHEAD,
    alternating,
    budget_for,
    fitting,
    history_start,
)
from nca.runtime.loop.counting import Count, Counter
from nca.runtime.loop.focus import Focus
from nca.runtime.loop.grounding import Grounding, without_shrugs
from nca.runtime.loop.ledger import Opened
from nca.runtime.loop.phrasing import Phrasing
from nca.runtime.loop.pruning import Pruned, Pruner, as_counted
from nca.runtime.loop.recollection import Recollection
from nca.runtime.loop.records import ClientPrompt
from nca.runtime.models.chat import ChatMessage, ModelCard
from nca.runtime.perception.intent import only_asks
from nca.runtime.settings import Settings
from nca.subminds.contract import Cue, Percept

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
    # Notes from self-regulation, and from experience with tools.
    advice: Sequence[str] = ()


@dataclass(frozen=True)
class Context:
    """`prefix` is the part that the next turn's prompt will begin with too."""

    prefix: tuple[ChatMessage, ...]
    block: str
    notes: tuple[str, ...]
    closing: str
    pruned: Pruned
    summary: tuple[Jotting, ...]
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
        self.count = Counter(count)
        self.pruner = Pruner(card.window, self.budget.reply, settings.context.pruning, self.count)

    async def fitted(self, portrait: Sequence[PortraitLine]) -> list[PortraitLine]:
        if self.card.embedded:  # it gives a theme's list of words as the answer to anything
            portrait = [line for line in portrait if not line.is_word_list]
        (sizes,) = await self.count([line.text for line in portrait])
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
        tail = client.tail if client else ()
        answers = recalled.earlier_answers[-MOST_EARLIER_ANSWERS:]
        answer_lines = [self.phrase.earlier_answer(answer) for answer in answers]
        hit_lines = self._hit_lines(scene)
        tools = json.dumps(client.options.get("tools", "")) if client else ""
        whole = (client.preface if client else "") + opened.message.text
        standing, (message,), history_sizes, hit_sizes, cue_sizes = await self.count(
            [system.content, tools, *answer_lines, *scene.advice, *self.phrase.pad(opened.pad, ())],
            [whole],
            [as_counted(earlier) for earlier in history],
            hit_lines,
            [cue.text for cue in scene.cues],
        )

        kept = fitting(hit_sizes, self._for_memories(scene.focus), at_least_one=scene.focus.asked)
        cued = fitting(cue_sizes, self.budget.cues, at_least_one=True)
        fixed = FIXED_TOKENS + self.budget.summary + sum(standing)
        fixed += sum(hit_sizes[i] for i in kept) + sum(cue_sizes[i] for i in cued)
        room = self.card.window - self.budget.reply - fixed
        for_message = room // 2 if tail else room
        text = self._within(whole, message, for_message)
        message = min(message, for_message)
        sizes = [size + MESSAGE_OVERHEAD for size in history_sizes]
        start = (
            0 if resent else history_start(history, sizes, min(room - message, self.budget.history))
        )
        pruned = await self.pruner.fit(history[start:], tail, fixed + message)
        start += pruned.dropped
        summary = _summary(opened, history[:start], resent)
        shown = await self._latest(summary)
        if shown:
            content = f"{system.content}\n\n{self.phrase.summary(shown)}"
            system = system.model_copy(update={"content": content})

        hits = tuple(recalled.hits[i] for i in kept)
        cues = tuple(scene.cues[i] for i in cued)
        in_order = sorted(kept, key=lambda i: recalled.hits[i].at)
        in_view = opened.history if resent else opened.history[start:]
        on_the_pad = self.phrase.pad(opened.pad, {said.id for said in (opened.message, *in_view)})
        jotted = filter(None, (line.id for line in (*shown, *opened.pad.focus)))
        earlier = without_shrugs(pruned.history) if self.card.embedded else pruned.history
        return Context(
            prefix=(system, *earlier),
            block=self.phrase.fenced("memories", [hit_lines[i] for i in in_order] + answer_lines),
            notes=(*on_the_pad, *filter(None, [pruned.folded]), *self._notes(scene, hits, cues)),
            closing=self._closing(text, scene.percept.driving_question),
            pruned=pruned,
            summary=summary,
            hits=hits,
            cues=cues,
            sources=(
                *_sources([opened.message, *in_view, *answers], hits, [*cues, *portrait]),
                *jotted,
            ),
            history_from=places[start],
            grounding=self._grounding(scene, hits, portrait, pruned.history),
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
        return alternating([*context.prefix, newest, *context.pruned.tail])

    def _hit_lines(self, scene: Scene) -> list[str]:
        recalled, dated = scene.recollection, asks_when(scene.percept.driving_question or "")
        return [
            self.phrase.memory(hit, recalled.reasoning.get(hit.id), with_dates=dated)
            for hit in recalled.hits
        ]

    def _for_memories(self, focus: Focus) -> int:
        if focus.wide or focus.deeper:
            return self.budget.reflection
        return self.budget.evidence if focus.asked else self.budget.volunteered

    async def _latest(self, summary: Sequence[Jotting]) -> list[Jotting]:
        (sizes,) = await self.count([f'- "{line.text}"\n' for line in reversed(summary)])
        return [summary[-1 - i] for i in reversed(fitting(sizes, self.budget.summary))]

    def _notes(self, scene: Scene, hits: Sequence[Hit], cues: Sequence[Cue]) -> tuple[str, ...]:
        rich = len(hits) + len(cues) >= self._settings.focus.rich_context
        asked, mistaken = len(scene.recollection.earlier_answers), scene.recollection.mistaken_for
        return (
            *(one_line(cue.text) for cue in cues),
            *self.phrase.perception(scene.percept, bare=only_asks(scene.opened.message.text)),
            *([self.phrase("not_theirs", speaker=one_line(mistaken))] if mistaken else []),
            *([self.phrase.asked_before(asked)] if asked else []),
            *scene.advice,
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
        if not (self.card.embedded and bare) or (scene.client and scene.client.is_in_charge):
            return None
        lately = [
            message.content for message in history[-RECENT_MESSAGES:] if message.role == "user"
        ]
        client = [scene.client.system, scene.client.preface] if scene.client else []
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


def _history(opened: Opened, client: ClientPrompt | None) -> tuple[list[int], list[ChatMessage]]:
    """Each message with its place, and one more place for a history trimmed to nothing."""
    if client is None or client.history is None:
        places = [earlier.position for earlier in (*opened.history, opened.message)]
        return places, [ChatMessage(role=m.role, content=m.text) for m in opened.history]
    start = opened.history_from
    if start >= len(client.history) or client.history[start].role != "user":
        start = 0
    return list(range(start, len(client.history) + 1)), list(client.history[start:])


def _summary(opened: Opened, leaving: Sequence[ChatMessage], resent: bool) -> tuple[Jotting, ...]:
    ids = [None] * len(leaving) if resent else [said.id for said in opened.history]
    said = [
        Jotting(text=m.content, id=id)
        for m, id in zip(leaving, ids, strict=False)
        if m.role == "user"
    ]
    return rolled(opened.pad.summary, said) if said else opened.pad.summary


def _sources(
    messages: Sequence[LoggedMessage], hits: Sequence[Hit], derived: Sequence[Cue | PortraitLine]
) -> tuple[str, ...]:
    ids = [*(message.id for message in messages), *(hit.id for hit in hits)]
    return tuple(dict.fromkeys([*ids, *(id for one in derived for id in one.sources)]))
