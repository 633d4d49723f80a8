"""Counting tokens, and fitting a prompt's parts into a model's window."""

from collections import OrderedDict
from collections.abc import Awaitable, Callable, Sequence

from nca.runtime.models.chat import ChatMessage
from nca.runtime.settings import Budget

# What a chat template adds around each message.
MESSAGE_OVERHEAD = 6
_SHARE_OF_WINDOW = {
    "memory": 0.25,
    "history": 0.5,
    "cues": 0.04,
    "summary": 0.04,
    "reply": 0.25,
}
# Trimming costs a cold read of all that is left, so it leaves room for many more turns.
KEPT_AFTER_TRIM = 0.4
# A message in the history takes at most about half of the history's tokens.
CHARACTERS_PER_HISTORY_TOKEN = 2
COUNTS_REMEMBERED = 8192

Count = Callable[[list[str]], Awaitable[list[int]]]


class Counter:
    """Remembers its counts, since a long conversation is counted again at every step."""

    def __init__(self, count: Count) -> None:
        self._count = count
        # By hash, so that no user's text outlives its turn here.
        self._known: OrderedDict[int, int] = OrderedDict()

    async def __call__(self, *groups: Sequence[str]) -> list[list[int]]:
        """One round trip for all of them."""
        sizes = {text: self._known.get(hash(text)) for group in groups for text in group}
        if unknown := [text for text, size in sizes.items() if size is None]:
            sizes |= dict(zip(unknown, await self._count(unknown), strict=True))
        for text, size in sizes.items():
            self._known[hash(text)] = size or 0
            self._known.move_to_end(hash(text))
        while len(self._known) > COUNTS_REMEMBERED:
            self._known.popitem(last=False)
        return [[sizes[text] or 0 for text in group] for group in groups]


def held_to_window(wanted: Budget, window: int) -> Budget:
    return Budget(
        **{part: min(tokens, int(window * _SHARE_OF_WINDOW[part])) for part, tokens in wanted}
    )


def longest_in_history(*budgets: Budget) -> int:
    """The characters of an earlier message that any of these has room for."""
    return CHARACTERS_PER_HISTORY_TOKEN * max(budget.history for budget in budgets)


def fitting(sizes: Sequence[int], room: int, *, at_least_one: bool = False) -> list[int]:
    """Which items to keep, given best first."""
    kept: list[int] = []
    for index, size in enumerate(sizes):
        if size <= room or (at_least_one and not kept):
            kept.append(index)
            room -= size
    return kept


def history_start(history: Sequence[ChatMessage], sizes: Sequence[int], room: int) -> int:
    """The index to keep from. It is a user's message, so no tool call loses its result."""
    remaining = sum(sizes)
    if remaining <= room:
        return 0
    openings = [index for index, message in enumerate(history) if message.role == "user"]
    for index, size in enumerate(sizes):
        last_chance = openings and index == openings[-1] and remaining <= room
        if last_chance or (history[index].role == "user" and remaining <= room * KEPT_AFTER_TRIM):
            return index
        remaining -= size
    return len(history)


def alternating(messages: Sequence[ChatMessage]) -> tuple[ChatMessage, ...]:
    """Some chat templates refuse two messages in a row from one side, as after a failed turn."""
    joined: list[ChatMessage] = []
    for message in messages:
        last = joined[-1] if joined else None
        if last and last.role == message.role != "tool" and not last.tool_calls:
            joined[-1] = message.model_copy(
                update={
                    "content": f"{last.content}\n\n{message.content}",
                    "attachments": last.attachments + message.attachments,
                }
            )
        else:
            joined.append(message)
    return tuple(joined)
