"""A client's messages, sorted into what the user said, what was answered, and the rest."""

import hashlib
import json
from collections.abc import Container, Iterable, Sequence
from copy import copy
from dataclasses import dataclass, field
from itertools import takewhile

from nca.memory_store.histories.records import Placement
from nca.memory_store.records import Exchange
from nca.memory_store.storage.tombstones import FORGOTTEN
from nca.runtime.gateway.chat.client_jobs import is_job, sets_a_job
from nca.runtime.gateway.chat.request import ClientMessage, unsupported
from nca.runtime.gateway.chat.wrapping import own_words
from nca.runtime.gateway.errors import RefusedError
from nca.runtime.loop.records import ClientPrompt
from nca.runtime.models.chat import ChatMessage, Json

# What stands for a message that holds no words.
_ATTACHMENTS = {"image_url": "[image]", "file": "[file]"}


@dataclass
class _Round:
    """A message of the user's, and all that came before the next."""

    said: ChatMessage
    # What the user wrote of it.
    words: str
    after: list[ChatMessage] = field(default_factory=list)

    @property
    def preface(self) -> str:
        """The model reads the words last, so where they stood among the rest it has them twice."""
        sent = self.said.content
        if sent.rstrip().endswith(self.words.rstrip()):
            return sent[: sent.rindex(self.words.rstrip())]
        return f"{sent}\n\n"

    @property
    def is_job(self) -> bool:
        return is_job(self.said.content)

    @property
    def attached(self) -> bytes:
        return _digest(self.said.attachments) if self.said.attachments else b""

    @property
    def reply(self) -> str:
        """What the assistant said after its last use of a tool."""
        spoken = takewhile(lambda m: m.role == "assistant" and not m.tool_calls, self.after[::-1])
        return "".join(message.content for message in list(spoken)[::-1])


class Transcript:
    def __init__(self, messages: Sequence[ClientMessage]) -> None:
        read = [_read(message, index) for index, message in enumerate(messages)]
        self._system = "\n\n".join(m.content for m in read if m.role == "system" and m.content)
        self._spoken = _paired([message for message in read if message.role != "system"])
        self._greeting: list[ChatMessage] = []
        self._rounds: list[_Round] = []
        previous = None
        for message in self._spoken:
            # A result can hold only text, so clients send a tool's images as the user's.
            is_result = message.attachments and previous == "tool"
            previous = message.role
            if message.role == "user" and not is_result:
                self._rounds.append(_Round(message, own_words(message.content)))
            else:
                (self._rounds[-1].after if self._rounds else self._greeting).append(message)

    @property
    def is_from_user(self) -> bool:
        """Whether it is a person who is to be answered."""
        if not self._rounds or self._rounds[-1].is_job:
            return False
        return len(self._rounds) > 1 or not sets_a_job(self._system)

    @property
    def said(self) -> list[str]:
        return [one.words for one in self._rounds]

    @property
    def resumes(self) -> bool:
        return bool(self._rounds[-1].after)

    @property
    def has_attachments(self) -> bool:
        return any(message.attachments for message in self._spoken)

    @property
    def setting(self) -> tuple[str, str]:
        """What shapes the reply, besides the exchanges."""
        return self._system, self._rounds[-1].preface

    def without(self, rounds: Container[int]) -> "Transcript":
        rest = copy(self)
        rest._rounds = [one for index, one in enumerate(self._rounds) if index not in rounds]
        rest._spoken = [
            *self._greeting,
            *(m for one in rest._rounds for m in (one.said, *one.after)),
        ]
        return rest

    def exchanges(self) -> tuple[Exchange, ...]:
        return tuple(
            Exchange(said="" if one.is_job else one.words, reply=one.reply, attached=one.attached)
            for one in self._rounds
        )

    def earlier_results(self) -> tuple[str, ...]:
        return tuple(m.content for one in self._rounds[:-1] for m in one.after if m.role == "tool")

    def as_sent(self, *, attachments: bool) -> tuple[ChatMessage, ...]:
        system = [ChatMessage(role="system", content=self._system)] if self._system else []
        return _shown([*system, *self._spoken], attachments)

    def prompt(self, placement: Placement, options: Json, *, attachments: bool) -> ClientPrompt:
        *earlier, newest = self._rounds
        history = list(self._greeting)
        for index, one in enumerate(earlier):
            if index not in placement.forgotten_messages:
                gone = index in placement.forgotten_replies
                answer = [ChatMessage(role="assistant", content=FORGOTTEN)] if gone else one.after
                history += [one.said, *answer]
        history = [
            m.model_copy(update={"content": FORGOTTEN})
            if m.role == "tool" and m.content in placement.forgotten_results
            else m
            for m in history
        ]
        return ClientPrompt(
            system=self._system,
            history=_shown(history, attachments) if earlier or history else None,
            preface=newest.preface,
            attachments=newest.said.attachments if attachments else (),
            tail=_shown(newest.after, attachments),
            options=options,
            begun=newest.reply,
        )


def _digest(value: object) -> bytes:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).digest()


def _read(message: ClientMessage, index: int) -> ChatMessage:
    parts = message.content if isinstance(message.content, list) else []
    attached = [part for part in parts if part.type not in ("text", "input_text", "refusal")]
    for part in attached:
        if part.type not in _ATTACHMENTS:
            raise unsupported(f"messages.{index}.content.{part.type}")
    words = "\n".join(filter(None, (part.text or part.refusal for part in parts)))
    text = message.content if isinstance(message.content, str) else words
    calls = message.tool_calls if message.role == "assistant" else None
    return ChatMessage(
        role="system" if message.role == "developer" else message.role,
        content=_ATTACHMENTS[attached[0].type] if attached and not text.strip() else text,
        attachments=tuple(part.model_dump(exclude_unset=True) for part in attached),
        tool_calls=tuple(call.model_dump(exclude_none=True) for call in calls or ()),
        tool_call_id=message.tool_call_id if message.role == "tool" else None,
        provider_fields=message.provider_fields if calls else {},
    )


def _paired(messages: Sequence[ChatMessage]) -> list[ChatMessage]:
    """Trimming a history can part a tool call from its result, and servers refuse either alone."""
    if messages and messages[-1].tool_calls:
        problem = "The last message calls tools. Send their results after it."
        raise RefusedError(400, "invalid_input", problem, param="messages")
    kept: list[ChatMessage] = []
    results: dict[str | None, ChatMessage] = {}
    for message in reversed(messages):
        if message.role == "tool":
            results = {message.tool_call_id: message} | results
            continue
        if message.tool_calls:
            calls = tuple(call for call in message.tool_calls if call["id"] in results)
            kept += [results[call["id"]] for call in reversed(calls)]
            message = message.model_copy(update={"tool_calls": calls})
        if message.content or message.tool_calls or message.role == "user":
            kept.append(message)
        results = {}
    return kept[::-1]


def _shown(messages: Iterable[ChatMessage], attachments: bool) -> tuple[ChatMessage, ...]:
    return tuple(
        m.model_copy(update={"attachments": ()}) if m.attachments and not attachments else m
        for m in messages
    )
