"""Assembles a turn's prompt: the stable parts first, and the driving question last."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from nca.memory_store.errors import TooLargeError
from nca.memory_store.knowledge.context.records import Line, joined
from nca.memory_store.knowledge.context.stored_prompts import Traced, traced
from nca.memory_store.records import Hit
from nca.memory_store.text.asking import only_asks
from nca.memory_store.text.excerpts import clipped, one_line
from nca.memory_store.workspace.items import ScratchpadLine
from nca.memory_store.workspace.scratchpads import rolled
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
from nca.runtime.loop.phrasing import Phrasing, Traceable
from nca.runtime.loop.pruning import Pruned, Pruner, as_counted
from nca.runtime.loop.recollection import Recollection
from nca.runtime.loop.records import ClientPrompt
from nca.runtime.models.chat import ChatMessage, ModelCard
from nca.runtime.settings import Settings
from nca.subminds.contract import Cue, Percept

ROOM_STEP = 50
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
    found: tuple[Line, ...]
    notes: tuple[str, ...]
    closing: str
    # What the inspector may keep of the system message, and of the conversation.
    system_lines: tuple[Line, ...]
    spoken_lines: tuple[Line, ...]
    # Whether the notes hold only fixed wording and what the message itself gave.
    plain_notes: bool
    pruned: Pruned
    summary: tuple[ScratchpadLine, ...]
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

    async def memory_room(self, client: ClientPrompt | None) -> int:
        """The budget, or less where a client's own prompt and tools fill most of the window."""
        if not client:
            return self.budget.memory
        (sizes,) = await self.count([client.system, self._tools(client)])
        free = self.card.window - self.budget.reply - FIXED_TOKENS - sum(sizes)
        # In steps, so that a small change in the client's prompt does not cost the opening.
        return max(0, min(self.budget.memory, free // 3 // ROOM_STEP * ROOM_STEP))

    def system(
        self, opening: Sequence[Line], now: datetime, persona: str | None = None
    ) -> Traceable:
        system = self.phrase.system(persona or self._settings.context.persona, opening, now)
        # A client's system prompt is never stored.
        return system._replace(lines=system.lines[1:]) if persona else system

    async def assemble(self, scene: Scene) -> Context:
        opened, client, block = scene.opened, scene.client, scene.recollection.block
        system = self.system(block.opening, opened.message.at, client.system if client else None)
        places, history = _history(opened, client)
        resent = client is not None and client.history is not None
        tail = client.tail if client else ()
        whole = (client.preface if client else "") + opened.message.text
        pad = self.phrase.pad(opened.pad, ())
        standing, (message,), history_sizes, cue_sizes = await self.count(
            [system.text, self._tools(client), joined(block.found), *scene.advice, *pad],
            [whole],
            [as_counted(earlier) for earlier in history],
            [cue.text for cue in scene.cues],
        )

        cued = fitting(cue_sizes, self.budget.cues, at_least_one=True)
        fixed = FIXED_TOKENS + self.budget.summary + sum(standing) + sum(cue_sizes[i] for i in cued)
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
            line = Line(self.phrase.summary(shown), "summary", untraced=True)
            system = Traceable(f"{system.text}\n\n{line.text}", (*system.lines, line))

        cues = tuple(scene.cues[i] for i in cued)
        kept = opened.history if resent else opened.history[start:]
        on_the_pad = self.phrase.pad(opened.pad, {said.id for said in (opened.message, *kept)})
        jotted = filter(None, (line.id for line in (*shown, *opened.pad.focus)))
        earlier = without_shrugs(pruned.history) if self.card.embedded else pruned.history
        closing = self._closing(text, scene.percept.driving_question)
        own = opened.message.text if client and client.preface else closing
        sources = [
            *(said.id for said in (opened.message, *kept)),
            *block.sources,
            *(id for cue in cues for id in cue.sources),
            *jotted,
        ]
        return Context(
            prefix=(ChatMessage(role="system", content=system.text), *earlier),
            found=block.found,
            notes=(*on_the_pad, *filter(None, [pruned.folded]), *self._notes(scene, cues)),
            closing=closing,
            system_lines=system.lines,
            spoken_lines=(
                *(Line(said.text, "history", (said.id,)) for said in kept),
                Line(own, "message", (opened.message.id,)),
            ),
            plain_notes=not (
                on_the_pad
                or pruned.folded
                or cues
                or scene.advice
                or scene.recollection.mistaken_for
            ),
            pruned=pruned,
            summary=summary,
            hits=block.hits,
            cues=cues,
            sources=tuple(dict.fromkeys(sources)),
            history_from=places[start],
            grounding=self._grounding(scene, pruned.history),
        )

    def messages(
        self, context: Context, client: ClientPrompt | None, *, deliberate: bool
    ) -> tuple[ChatMessage, ...]:
        parts = (joined(context.found), self._noted(context, deliberate), context.closing)
        newest = ChatMessage(
            role="user",
            content="\n\n".join(filter(None, parts)),
            attachments=client.attachments if client else (),
        )
        return alternating([*context.prefix, newest, *context.pruned.tail])

    def traced(self, context: Context, *, deliberate: bool) -> tuple[Traced, ...]:
        """Those messages for the inspector. What is not known to be ours is left out of them."""
        system, *messages = self.messages(context, None, deliberate=deliberate)
        *history, message = context.spoken_lines
        noted = self._noted(context, deliberate)
        notes = Line(noted, "notes", message.sources, untraced=not context.plain_notes)
        newest = max(place for place, sent in enumerate(messages) if sent.role == "user")
        known = {line.text: line for line in history}
        prompt = [traced(system.role, system.content, context.system_lines)]
        for place, sent in enumerate(messages):
            if place > newest:
                lines = []
            elif place == newest:
                lines = [*_joined_into(sent.content, history), *context.found, notes, message]
            elif sent.content in known:
                lines = [known[sent.content]]
            else:
                lines = _joined_into(sent.content + "\n\n", history)
            prompt.append(traced(sent.role, sent.content, lines))
        return tuple(prompt)

    def _noted(self, context: Context, deliberate: bool) -> str:
        notes = [*context.notes, *([self.phrase("deliberate")] if deliberate else [])]
        return self.phrase.fenced("notes", notes)

    async def _latest(self, summary: Sequence[ScratchpadLine]) -> list[ScratchpadLine]:
        (sizes,) = await self.count([f'- "{line.text}"\n' for line in reversed(summary)])
        return [summary[-1 - i] for i in reversed(fitting(sizes, self.budget.summary))]

    def _notes(self, scene: Scene, cues: Sequence[Cue]) -> tuple[str, ...]:
        hits = scene.recollection.block.hits
        rich = len(hits) + len(cues) >= self._settings.focus.rich_context
        asked, mistaken = scene.recollection.block.asked_before, scene.recollection.mistaken_for
        return (
            *(one_line(cue.text) for cue in cues),
            *self.phrase.perception(scene.percept, bare=only_asks(scene.opened.message.text)),
            *([self.phrase("not_theirs", speaker=one_line(mistaken))] if mistaken else []),
            *([self.phrase.asked_before(asked)] if asked else []),
            *scene.advice,
            *self.phrase.density(scene.percept, scene.focus, recalled=len(hits), rich=rich),
        )

    def _grounding(self, scene: Scene, history: Sequence[ChatMessage]) -> Grounding | None:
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
        block = scene.recollection.block
        remembered = [f"{self.phrase.date(hit.at)} {hit.passage}" for hit in block.hits]
        facts = [line.text for line in block.lines if line.fact or line.why == "pin"]
        return Grounding(text, [*remembered, *facts, *lately, *client])

    def _closing(self, text: str, question: str | None) -> str:
        if question is None or one_line(text).endswith(one_line(question)):
            return text
        return f"{text}\n\n{self.phrase('question', question=question)}"

    def _tools(self, client: ClientPrompt | None) -> str:
        """As far as they take room. They cannot be cut, so no guess at the window refuses them."""
        if client is None or self.card.window_is_assumed:
            return ""
        return json.dumps(client.options.get("tools", ""))

    def _within(self, text: str, tokens: int, room: int) -> str:
        """The message is stored whole. The model reads as much of it as there is room for."""
        if tokens <= room:
            return text
        if room < FEWEST_MESSAGE_TOKENS:
            raise TooLargeError(
                f"The system prompt and tools leave no room in the model's window of "
                f"{self.card.window:,} tokens. Send fewer tools (in Open WebUI, turn off the "
                "model's Builtin Tools), or use a larger window and set NCA_MODEL_WINDOW to it."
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


def _summary(
    opened: Opened, leaving: Sequence[ChatMessage], resent: bool
) -> tuple[ScratchpadLine, ...]:
    ids = [None] * len(leaving) if resent else [said.id for said in opened.history]
    said = [
        ScratchpadLine(text=m.content, id=id)
        for m, id in zip(leaving, ids, strict=False)
        if m.role == "user"
    ]
    return rolled(opened.pad.summary, said) if said else opened.pad.summary


def in_view(opened: Opened, client: ClientPrompt | None) -> frozenset[str]:
    """Ids of the stored messages that the prompt has as its conversation."""
    history = opened.history
    if client and client.history is not None:
        resent = {message.content for message in client.history}
        history = tuple(said for said in history if said.text in resent)
    return frozenset(said.id for said in (opened.message, *history))


def _joined_into(content: str, history: Sequence[Line]) -> list[Line]:
    """The messages that the content begins with. Several in a row from one side become one."""
    lines, at = [], 0
    for line in history:
        if content.startswith(paragraph := line.text + "\n\n", at):
            lines.append(line)
            at += len(paragraph)
    return lines
