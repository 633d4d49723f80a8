"""Keeps a prompt inside the window: trims old tool results, then clears them, then compacts.

Each stage runs only if the one before was not enough. None parts a call from its result.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from hashlib import blake2b

from nca.configs import wording
from nca.memory_store.errors import TooLargeError
from nca.memory_store.records import MAX_NAME_LENGTH, SAFE_MESSAGE_CHARACTERS, Message
from nca.memory_store.storage.ids import as_letters
from nca.memory_store.text.excerpts import clipped
from nca.runtime.executive.tools.calls import call_in
from nca.runtime.executive.tools.confirmation import shown
from nca.runtime.loop.budget import MESSAGE_OVERHEAD, Counter
from nca.runtime.models.chat import ChatMessage
from nca.runtime.settings import PruningSettings

# A trimmed result keeps this many characters for each token of the window: 3,000 at 128,000.
TRIMMED_CHARACTERS = 3000 / 128_000
FEWEST_CHARACTERS = 200
LATEST_FOLDED = 3
# For the line that tells of folded calls.
FOLDED_TOKENS = 130


@dataclass(frozen=True)
class Pruned:
    history: tuple[ChatMessage, ...]
    tail: tuple[ChatMessage, ...]
    # The share of the window that the prompt would have taken.
    pressure: float
    # The messages dropped from the start of the history, and a line on those of the tail.
    dropped: int = 0
    folded: str = ""
    # Each result that lost text, whole, with its tool's name.
    cut: tuple[tuple[str, ChatMessage], ...] = ()

    def to_keep(self, conversation: str) -> list[Message]:
        """What was cut, to be stored. A resent result gets the same id."""
        return [
            Message(
                text=clipped(result.content, SAFE_MESSAGE_CHARACTERS),
                id=f"tool:{as_letters(blake2b(result.content.encode(), digest_size=12).digest())}",
                role="tool",
                speaker=tool[:MAX_NAME_LENGTH] or None,
                conversation=conversation,
            )
            for tool, result in self.cut
            if result.content.strip()
        ]


class Pruner:
    def __init__(self, window: int, reply: int, rules: PruningSettings, count: Counter) -> None:
        self._window = window
        self._rules = rules
        self._count = count
        self._most = min(window - reply, int(rules.compact_at * window))

    async def fit(
        self, history: Sequence[ChatMessage], tail: Sequence[ChatMessage], fixed: int
    ) -> Pruned:
        """`tail` follows the newest message, and `fixed` counts all that is neither."""
        whole = [*history, *tail]
        messages, rules = list(whole), self._rules
        total = fixed + sum(await self._sizes(messages))
        pressure = total / self._window
        trim_at, clear_at = (
            min(self._most, s * self._window) for s in (rules.trim_at, rules.clear_at)
        )
        results = [place for place, message in enumerate(whole) if message.role == "tool"]
        old, recent = results[: -rules.recent_results], results[-rules.recent_results :]
        if total >= trim_at and old:
            for place in old:
                messages[place] = _trimmed(whole[place], self._trimmed_characters)
            total = fixed + sum(await self._sizes(messages))
        if total >= clear_at and old:
            total -= await self._clear(messages, old, total - trim_at)
        turns = _turn_starts(whole, len(history))
        start = 0
        if total > self._most:
            # One outsize result is no reason to lose the conversation.
            await self._shrink(messages, whole, recent, max(0, self._most - fixed) // 2)
            if fixed + sum(await self._sizes(messages)) > self._most:
                start = await self._compact(messages, whole, turns, len(history), fixed)
        return _pruned(whole, messages, len(history), start, pressure)

    @property
    def _trimmed_characters(self) -> int:
        return max(FEWEST_CHARACTERS, int(self._window * TRIMMED_CHARACTERS))

    async def _sizes(self, messages: Sequence[ChatMessage]) -> list[int]:
        (sizes,) = await self._count([as_counted(message) for message in messages])
        return [size + MESSAGE_OVERHEAD for size in sizes]

    async def _clear(self, messages: list[ChatMessage], old: Sequence[int], excess: float) -> int:
        """Oldest first, and gives the tokens saved."""
        placeholder = wording("tools", "cleared")
        *sizes, cleared = await self._sizes(
            [*messages, ChatMessage(role="tool", content=placeholder)]
        )
        saved = 0
        for place in old:
            if saved < excess and sizes[place] > cleared:
                messages[place] = messages[place].model_copy(update={"content": placeholder})
                saved += sizes[place] - cleared
        return saved

    async def _shrink(
        self,
        messages: list[ChatMessage],
        whole: Sequence[ChatMessage],
        places: Sequence[int],
        room: int,
    ) -> None:
        """Until those results together fit the room. The newest is cut last."""
        for place in places:
            while True:
                sizes = dict(
                    zip(places, await self._sizes([messages[p] for p in places]), strict=True)
                )
                if (excess := sum(sizes.values()) - room) <= 0:
                    return
                length = len(messages[place].content)
                # The ends of a text can be denser in tokens than its average.
                wanted = int(0.9 * length * (1 - excess / sizes[place]))
                shorter = _trimmed(whole[place], max(FEWEST_CHARACTERS, wanted - FEWEST_CHARACTERS))
                if len(shorter.content) >= length:
                    break
                messages[place] = shorter

    async def _compact(
        self,
        messages: list[ChatMessage],
        whole: Sequence[ChatMessage],
        turns: Sequence[int],
        tail_from: int,
        fixed: int,
    ) -> int:
        """The place to keep from."""
        sizes, rules = await self._sizes(messages), self._rules
        after = {start: sum(sizes[start:]) for start in turns}
        in_tail = [start for start in turns if after[start] <= rules.kept_tail * self._window]
        wanted = min([*turns[-rules.kept_turns :], *in_tail], default=0)
        for start in (start for start in turns if start >= wanted):
            if fixed + after[start] + FOLDED_TOKENS * (start > tail_from) <= self._most:
                return start
        if tail_from == len(messages):
            return len(messages)
        # The newest calls must be answered, so their results are cut to what is left.
        last = turns[-1]
        results = [place for place in range(last, len(whole)) if whole[place].role == "tool"]
        asking = after[last] - sum(sizes[place] for place in results)
        await self._shrink(messages, whole, results, self._most - fixed - FOLDED_TOKENS - asking)
        if fixed + sum(await self._sizes(messages[last:])) > self._window - FOLDED_TOKENS:
            raise TooLargeError(
                f"The latest tool calls do not fit the model's window of {self._window:,} tokens. "
                "Use fewer tools, or raise NCA_MODEL_WINDOW."
            )
        return last


def as_counted(message: ChatMessage) -> str:
    return message.content + (json.dumps(message.tool_calls) if message.tool_calls else "")


def _trimmed(result: ChatMessage, characters: int) -> ChatMessage:
    text, half = result.content, characters // 2
    short = wording(
        "tools", "trimmed", head=text[:half], tail=text[-half:], count=len(text) - 2 * half
    )
    return result.model_copy(update={"content": short}) if len(short) < len(text) else result


def _turn_starts(messages: Sequence[ChatMessage], tail_from: int) -> list[int]:
    """In the history a turn opens with the user's message, and in the tail with a call."""
    return [
        place
        for place, message in enumerate(messages)
        if (
            message.role == "user"
            if place < tail_from
            else place == tail_from or message.tool_calls
        )
    ]


def _pruned(
    whole: Sequence[ChatMessage],
    messages: Sequence[ChatMessage],
    tail_from: int,
    start: int,
    pressure: float,
) -> Pruned:
    tools: dict[str | None, str] = {}
    cut = []
    for place, message in enumerate(whole):
        tools |= {sent["id"]: call_in(sent).tool for sent in message.tool_calls}
        if message.role == "tool" and (place < start or messages[place] is not message):
            cut.append((tools.get(message.tool_call_id, ""), message))
    calls = [call_in(sent) for message in whole[tail_from:start] for sent in message.tool_calls]
    latest = shown(calls[-LATEST_FOLDED:], 60)
    return Pruned(
        history=tuple(messages[start:tail_from]),
        tail=tuple(messages[max(start, tail_from) :]),
        pressure=pressure,
        dropped=min(start, tail_from),
        folded=wording("tools", "folded", count=len(calls), calls=latest) if calls else "",
        cut=tuple(cut),
    )
