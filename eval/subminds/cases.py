"""Conversations to play to the subminds, with their replies already written."""

import tomllib
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import groupby, pairwise
from pathlib import Path
from typing import Literal

from nca.eval.datasets import History
from nca.memory_store.clock import DAY
from nca.memory_store.records import Message, Record

Half = Literal["tuning", "held_out"]

ORDINARY = "ordinary"
TODAY = datetime(2026, 5, 13, 9, tzinfo=UTC)
LAST_REPLY = "Certainly."


class Exchange(Record):
    message: Message
    reply: str


class Case(Record):
    """`group` is the submind that should speak, in a cue that `holds` one of these phrases."""

    group: str
    before: tuple[Message, ...] = ()
    exchanges: tuple[Exchange, ...]
    holds: tuple[str, ...] = ()


def written(half: Half) -> Iterator[Case]:
    groups = tomllib.loads((Path(__file__).parent / f"{half}.toml").read_text("utf-8"))
    for group, cases in groups.items():
        for case in cases:
            before = [
                Message(text=text, at=TODAY - int(days) * DAY, conversation=f"{days} days ago")
                for days, text in case.get("before", {}).items()
            ]
            talk = [*case["talk"], LAST_REPLY]
            exchanges = [
                Exchange(message=Message(text=text, at=TODAY), reply=reply)
                for text, reply in zip(talk[::2], talk[1::2], strict=True)
            ]
            yield Case(
                group=group,
                before=tuple(before),
                exchanges=tuple(exchanges),
                holds=case.get("holds", ()),
            )


def replayed(history: History, group: str, turns: int) -> Case:
    """Its last turns, on top of all that the user said before them."""
    exchanges = [
        Exchange(message=said, reply=reply.text)
        for _, conversation in groupby(history.messages, lambda message: message.conversation)
        for said, reply in pairwise(conversation)
        if (said.role, reply.role) == ("user", "assistant")
    ]
    before = tuple(exchange.message for exchange in exchanges[:-turns])
    return Case(group=group, before=before, exchanges=tuple(exchanges[-turns:]))
