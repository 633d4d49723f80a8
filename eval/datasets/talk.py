"""Unrelated conversations to hide a history in, so that it outgrows any budget."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from itertools import groupby
from pathlib import Path

from nca.eval.datasets import longmemeval
from nca.eval.datasets.files import histories
from nca.eval.datasets.own import BETWEEN_MESSAGES
from nca.eval.datasets.records import TALK, History, tokens_of
from nca.memory_store.errors import InvalidInputError
from nca.memory_store.records import Message

Conversations = Sequence[Sequence[Message]]


def first_messages(path: Path, count: int) -> Conversations:
    chosen: list[list[Message]] = []
    for conversation in _conversations(path):
        chosen.append(conversation[: count - sum(map(len, chosen))])
        if sum(map(len, chosen)) == count:
            return chosen
    raise _too_short(path, f"{count} messages")


def first_tokens(path: Path, count: int) -> Conversations:
    chosen = []
    for conversation in _conversations(path):
        chosen.append(conversation)
        if sum(map(tokens_of, chosen)) >= count:
            return chosen
    raise _too_short(path, f"{count:,} tokens")


def spread(talk: Conversations, start: datetime, period: timedelta) -> tuple[Message, ...]:
    return tuple(
        message.model_copy(
            update={
                "id": f"{TALK}{number}:{place}",
                "conversation": f"{TALK}{number}",
                "at": start + period * number / len(talk) + place * BETWEEN_MESSAGES,
            }
        )
        for number, conversation in enumerate(talk, start=1)
        for place, message in enumerate(conversation, start=1)
    )


def hidden(history: History, talk: Conversations) -> History:
    """The talk is spread between the history's first message and its last."""
    first, last = history.messages[0].at, history.messages[-1].at
    assert first and last
    period = (last - first) * len(talk) / (len(talk) + 1)
    messages = (*history.messages, *spread(talk, first, period))
    begins = {message.conversation: message.at or first for message in reversed(messages)}
    in_order = sorted(messages, key=lambda one: (begins[one.conversation], one.conversation))
    return history.model_copy(update={"messages": tuple(in_order)})


def _conversations(path: Path) -> Iterator[list[Message]]:
    """Those that answer none of the file's own questions."""
    for _, history in histories(path):
        evidence = {id for question in history.questions for id in question.evidence}
        for _, group in groupby(history.messages, lambda message: message.conversation):
            conversation = list(group)
            if evidence.isdisjoint(message.id for message in conversation):
                yield conversation


def _too_short(path: Path, wanted: str) -> InvalidInputError:
    return InvalidInputError(
        f"{path} has under {wanted} that are no evidence. Give {longmemeval.NAME}'s S file."
    )
