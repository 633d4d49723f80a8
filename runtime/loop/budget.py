"""Fitting a prompt's parts into a model's window."""

from collections.abc import Sequence

from nca.runtime.models.chat import ChatMessage, ModelCard
from nca.runtime.settings import Budget, ContextSettings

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


def budget_for(card: ModelCard, settings: ContextSettings) -> Budget:
    wanted = settings.embedded if card.embedded else settings.served
    return Budget(
        **{part: min(tokens, int(card.window * _SHARE_OF_WINDOW[part])) for part, tokens in wanted}
    )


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
