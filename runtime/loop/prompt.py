"""Builds the prompts of turns and tasks: the stable parts first, and what is asked last."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from nca.configs import wording
from nca.memory_store.agent.records import OpenedTurn, Recalled
from nca.memory_store.errors import TooLargeError
from nca.memory_store.knowledge.context.found import found_tokens
from nca.memory_store.knowledge.context.records import Line, joined
from nca.memory_store.knowledge.context.stored_prompts import Traced, traced
from nca.memory_store.records import Hit
from nca.memory_store.text.asking import only_asks
from nca.memory_store.text.excerpts import clipped, one_line
from nca.memory_store.workspace.items import ScratchpadLine
from nca.memory_store.workspace.scratchpads import rolled
from nca.runtime.loop.budget import (
    MESSAGE_OVERHEAD,
    Count,
    Counter,
    alternating,
    fitting,
    history_start,
)
from nca.runtime.loop.focus import Focus
from nca.runtime.loop.phrasing import Phrasing, Traceable
from nca.runtime.loop.profile import Profile
from nca.runtime.loop.pruning import Pruned, Pruner, as_counted
from nca.runtime.loop.records import ClientPrompt
from nca.runtime.models.chat import ChatMessage, Json, ModelCard
from nca.runtime.settings import Settings
from nca.subminds.contract import Cue, Percept

ROOM_STEP = 50
# From so many hits and cues on, the model is told to choose among them.
RICH_CONTEXT = 4
# The fences and the template's own tokens, and in a turn the usual notes and the question too.
TASK_FRAME_TOKENS = 80
TURN_FRAME_TOKENS = 200
FEWEST_MESSAGE_TOKENS = 64
# Shares of the window in a task: for notes on earlier work, and for all but calls and results.
TASK_NOTES_SHARE = 0.2
TASK_MOST_FIXED = 0.65


@dataclass(frozen=True)
class TurnInputs:
    """Everything that a turn's prompt may draw on."""

    opened: OpenedTurn
    percept: Percept
    focus: Focus
    cues: Sequence[Cue]
    recalled: Recalled
    client: ClientPrompt
    # Notes from self-regulation, and from experience with tools.
    advice: Sequence[str] = ()


@dataclass(frozen=True, kw_only=True)
class Prompt:
    phrase: Phrasing
    system: str
    history: tuple[ChatMessage, ...] = ()
    # The user's newest message is made of these four.
    found: str
    notes: tuple[str, ...]
    asked: str
    attachments: tuple[Json, ...] = ()
    # Its tail holds the tool calls since then, and `closing` is said after them.
    pruned: Pruned
    closing: str = ""
    # Whether it asks for a cognition block.
    deliberates: bool = False

    @property
    def prefix(self) -> tuple[ChatMessage, ...]:
        """The part that the next turn's prompt will begin with too."""
        return (ChatMessage(role="system", content=self.system), *self.history)

    @property
    def fenced_notes(self) -> str:
        request = [self.phrase("deliberate")] if self.deliberates else []
        return self.phrase.fenced("notes", [*self.notes, *request])

    def messages(self) -> tuple[ChatMessage, ...]:
        content = "\n\n".join(filter(None, [self.found, self.fenced_notes, self.asked]))
        newest = ChatMessage(role="user", content=content, attachments=self.attachments)
        closing = [ChatMessage(role="user", content=self.closing)] if self.closing else []
        return alternating([*self.prefix, newest, *self.pruned.tail, *closing])


@dataclass(frozen=True, kw_only=True)
class TurnPrompt(Prompt):
    """With what went into it, which is stored with the turn."""

    hits: tuple[Hit, ...]
    cues: tuple[Cue, ...]
    sources: tuple[str, ...]
    summary: tuple[ScratchpadLine, ...]
    history_from: int
    # What the inspector may keep of each part.
    system_lines: tuple[Line, ...]
    history_lines: tuple[Line, ...]
    found_lines: tuple[Line, ...]
    asked_line: Line
    # Whether the notes hold only fixed wording and what the message itself gave.
    plain_notes: bool

    def traced(self) -> tuple[Traced, ...]:
        """The messages for the inspector. What is not known to be ours is left out of them."""
        system, *messages = self.messages()
        history, asked = self.history_lines, self.asked_line
        notes = Line(self.fenced_notes, "notes", asked.sources, untraced=not self.plain_notes)
        newest = max(place for place, sent in enumerate(messages) if sent.role == "user")
        known = {line.text: line for line in history}
        prompt = [traced(system.role, system.content, self.system_lines)]
        for place, sent in enumerate(messages):
            if place > newest:
                lines = []
            elif place == newest:
                lines = [*_joined_into(sent.content, history), *self.found_lines, notes, asked]
            elif sent.content in known:
                lines = [known[sent.content]]
            else:
                lines = _joined_into(sent.content + "\n\n", history)
            prompt.append(traced(sent.role, sent.content, lines))
        return tuple(prompt)


class PromptBuilder:
    """For one model, whose window each prompt is fitted to."""

    def __init__(self, card: ModelCard, profile: Profile, settings: Settings, count: Count) -> None:
        self.phrase = Phrasing(profile, settings.memory.zone)
        self.count = Counter(count)
        self._card = card
        self._budget = budget = profile.budget
        self._settings = settings
        self._pruner = Pruner(card.window, budget.reply, settings.context.pruning, self.count)

    async def for_turn(self, inputs: TurnInputs) -> TurnPrompt:
        opened, client, block = inputs.opened, inputs.client, inputs.recalled.block
        budget, pad = self._budget, opened.scratchpad
        system = self.system(block.opening, opened.message.at, client.system)
        places, history = _history(opened, client)
        is_resent = client.history is not None
        whole = client.preface + opened.message.text
        unabridged = [system.text, self._tools(client), joined(block.found), *inputs.advice]
        sizes, (message_size,), history_sizes, cue_sizes = await self.count(
            [*unabridged, *self.phrase.scratchpad(pad, ())],
            [whole],
            [as_counted(earlier) for earlier in history],
            [cue.text for cue in inputs.cues],
        )

        # The cues get their room first, then the message, then the history and tool results.
        cued = fitting(cue_sizes, budget.cues, at_least_one=True)
        cues = tuple(inputs.cues[i] for i in cued)
        fixed = TURN_FRAME_TOKENS + budget.summary + sum(sizes) + sum(cue_sizes[i] for i in cued)
        room = self._card.window - budget.reply - fixed
        for_message = room // 2 if client.tail else room
        text = self._within(whole, message_size, for_message)
        message_size = min(message_size, for_message)
        for_history = min(room - message_size, budget.history)
        history_sizes = [size + MESSAGE_OVERHEAD for size in history_sizes]
        start = 0 if is_resent else history_start(history, history_sizes, for_history)
        pruned = await self._pruner.fit(history[start:], client.tail, fixed + message_size)
        start += pruned.dropped

        # What has left the history stays as a summary, at the end of the system message.
        summary = _summary(opened, history[:start], is_resent)
        if shown := await self._latest(summary):
            line = Line(self.phrase.summary(shown), "summary", untraced=True)
            system = Traceable(f"{system.text}\n\n{line.text}", (*system.lines, line))

        kept = opened.history if is_resent else opened.history[start:]
        in_view = [said.id for said in (opened.message, *kept)]
        reminders = [*self.phrase.scratchpad(pad, set(in_view)), *filter(None, [pruned.folded])]
        asked = self._ending_on_question(text, inputs.percept.driving_question)
        sources = [
            *in_view,
            *block.sources,
            *(id for cue in cues for id in cue.sources),
            *filter(None, (line.id for line in (*shown, *pad.focus))),
        ]
        # A client's documents are never stored.
        own_words = opened.message.text if client.preface else asked
        return TurnPrompt(
            phrase=self.phrase,
            system=system.text,
            history=pruned.history,
            found=joined(block.found),
            notes=(*reminders, *self._notes(inputs, cues)),
            asked=asked,
            attachments=client.attachments,
            pruned=pruned,
            hits=block.hits,
            cues=cues,
            sources=tuple(dict.fromkeys(sources)),
            summary=summary,
            history_from=places[start],
            system_lines=system.lines,
            history_lines=tuple(Line(said.text, "history", (said.id,)) for said in kept),
            found_lines=block.found,
            asked_line=Line(own_words, "message", (opened.message.id,)),
            plain_notes=not (reminders or cues or inputs.advice or inputs.recalled.mistaken_for),
        )

    async def for_task(
        self,
        asked: str,
        hits: Sequence[Hit],
        notes: Sequence[str],
        tail: Sequence[ChatMessage] = (),
        options: Json | None = None,
        closing: str = "",
    ) -> Prompt:
        system, window = wording("task", "system"), self._card.window
        lines = [self.phrase.memory(hit) for hit in hits]
        (sizes,) = await self.count(lines)
        kept = fitting(sizes, found_tokens(self._budget.memory))
        found = self.phrase.fenced("memories", [lines[i] for i in kept])
        notes = await self.shortened(notes, int(TASK_NOTES_SHARE * window))
        tools = json.dumps(options or {})
        (sizes,) = await self.count([system, asked, found, closing, tools, *notes])
        if (fixed := TASK_FRAME_TOKENS + sum(sizes)) > TASK_MOST_FIXED * window:
            raise TooLargeError(
                f"The task and the tools' descriptions leave no room in the model's window of "
                f"{window:,} tokens. Shorten the task, use fewer tools, or raise NCA_MODEL_WINDOW."
            )
        pruned = await self._pruner.fit((), tail, fixed)
        return Prompt(
            phrase=self.phrase,
            system=system,
            found=found,
            notes=tuple(filter(None, [*notes, pruned.folded])),
            asked=asked,
            pruned=pruned,
            closing=closing,
        )

    async def memory_room(self, client: ClientPrompt | None) -> int:
        """The budget, or less where a client's own prompt and tools fill most of the window."""
        if not client:
            return self._budget.memory
        (sizes,) = await self.count([client.system, self._tools(client)])
        free = self._card.window - self._budget.reply - TURN_FRAME_TOKENS - sum(sizes)
        # In steps, so that a small change in the client's prompt does not cost the opening.
        return max(0, min(self._budget.memory, free // 3 // ROOM_STEP * ROOM_STEP))

    def system(self, opening: Sequence[Line], now: datetime, persona: str = "") -> Traceable:
        system = self.phrase.system(persona or self._settings.context.persona, opening, now)
        # A client's system prompt is never stored.
        return system._replace(lines=system.lines[1:]) if persona else system

    async def shortened(self, texts: Sequence[str], tokens: int) -> list[str]:
        """The longest are shortened until all fit."""
        texts = list(texts)
        while sum(sizes := (await self.count(texts))[0]) > tokens:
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

    async def _latest(self, summary: Sequence[ScratchpadLine]) -> list[ScratchpadLine]:
        (sizes,) = await self.count([f'- "{line.text}"\n' for line in reversed(summary)])
        return [summary[-1 - i] for i in reversed(fitting(sizes, self._budget.summary))]

    def _notes(self, inputs: TurnInputs, cues: Sequence[Cue]) -> tuple[str, ...]:
        block, mistaken = inputs.recalled
        percept, recalled = inputs.percept, len(block.hits)
        rich = recalled + len(cues) >= RICH_CONTEXT
        # A client with tools or a format of its own is doing a job, and wants no asides.
        knows_them = bool(block.opening) and not inputs.client.is_in_charge
        return (
            *(one_line(cue.text) for cue in cues),
            *self.phrase.perception(percept, bare=only_asks(inputs.opened.message.text)),
            *([self.phrase("not_theirs", speaker=one_line(mistaken))] if mistaken else []),
            *([self.phrase.asked_before(block.asked_before)] if block.asked_before else []),
            *inputs.advice,
            *self.phrase.density(
                percept, inputs.focus, recalled=recalled, rich=rich, knows_them=knows_them
            ),
        )

    def _ending_on_question(self, text: str, question: str | None) -> str:
        if question is None or one_line(text).endswith(one_line(question)):
            return text
        return f"{text}\n\n{self.phrase('question', question=question)}"

    def _tools(self, client: ClientPrompt) -> str:
        """As far as they take room. They cannot be cut, so no guess at the window refuses them."""
        tools = client.options.get("tools")
        return json.dumps(tools) if tools and not self._card.window_is_assumed else ""

    def _within(self, text: str, tokens: int, room: int) -> str:
        """The message is stored whole. The model reads as much of it as there is room for."""
        if tokens <= room:
            return text
        if room < FEWEST_MESSAGE_TOKENS:
            raise TooLargeError(
                f"The system prompt and tools leave no room in the model's window of "
                f"{self._card.window:,} tokens. Send fewer tools (in Open WebUI, turn off the "
                "model's Builtin Tools), or use a larger window and set NCA_MODEL_WINDOW to it."
            )
        # The ends of a text can be denser in tokens than its average.
        return clipped(text, int(0.8 * len(text) * room / tokens))


def _history(opened: OpenedTurn, client: ClientPrompt) -> tuple[list[int], list[ChatMessage]]:
    """Each message with its place, and one more place for a history trimmed to nothing."""
    if client.history is None:
        places = [earlier.position for earlier in (*opened.history, opened.message)]
        return places, [ChatMessage(role=m.role, content=m.text) for m in opened.history]
    start = opened.history_from
    if start >= len(client.history) or client.history[start].role != "user":
        start = 0
    return list(range(start, len(client.history) + 1)), list(client.history[start:])


def _summary(
    opened: OpenedTurn, leaving: Sequence[ChatMessage], is_resent: bool
) -> tuple[ScratchpadLine, ...]:
    ids = [None] * len(leaving) if is_resent else [said.id for said in opened.history]
    said = [
        ScratchpadLine(text=m.content, id=id)
        for m, id in zip(leaving, ids, strict=False)
        if m.role == "user"
    ]
    return rolled(opened.scratchpad.summary, said) if said else opened.scratchpad.summary


def _joined_into(content: str, history: Sequence[Line]) -> list[Line]:
    """The messages that the content begins with. Several in a row from one side become one."""
    lines, at = [], 0
    for line in history:
        if content.startswith(paragraph := line.text + "\n\n", at):
            lines.append(line)
            at += len(paragraph)
    return lines
