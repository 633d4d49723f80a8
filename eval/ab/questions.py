"""`nca eval questions`: a model writes questions on a history, for `nca eval ab` to ask."""

import json
import random
import tempfile
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from nca.eval.ab.judge import first_error
from nca.eval.datasets import History
from nca.eval.datasets.records import tokens_of
from nca.eval.jobs.calls import CachedModel
from nca.eval.jobs.lab import Lab
from nca.eval.jobs.pool import launched
from nca.eval.report import prepare
from nca.memory_store import MemoryStore
from nca.memory_store.errors import InvalidInputError, UnavailableError
from nca.memory_store.records import Message, Record
from nca.memory_store.text.excerpts import quoted
from nca.runtime.models.structured import Asker
from nca.runtime.settings import Settings

PER_CALL = 12
TOKENS_PER_QUESTION = 200
# Of the history, in one call. It is cut further to fit a small window.
MOST_SHOWN = 24_000
USER_CHARACTERS, REPLY_CHARACTERS = 2000, 400


class Written(Record):
    category: Literal["needle", "update", "synthesis", "emotional", "whole", "unasked"]
    text: str = Field(min_length=1)
    evidence: list[int]
    needs: list[str]
    answer: str = Field(min_length=1)


class Questions(Record):
    questions: list[Written]


def history_of(memory: MemoryStore, user: str) -> History:
    """What the user and the assistant said, less what was edited away, a conversation at a time."""
    traces = list((page := memory.memories()).memories)
    while page.next_cursor:
        traces += (page := memory.memories(cursor=page.next_cursor)).memories
    said = [one for one in reversed(traces) if one.role != "tool" and not one.superseded]
    if not said:
        raise InvalidInputError(f"The memory of {user!r} is empty. Import a history first.")
    begins = {one.conversation: one.at for one in reversed(said)}
    said.sort(key=lambda one: (begins[one.conversation], one.conversation))
    kept = {"id", "role", "speaker", "text", "at", "conversation"}
    messages = tuple(Message(**one.model_dump(include=kept)) for one in said)
    return History(id=user, messages=messages, questions=())


def write_file(
    path: Path, histories: Sequence[History], settings: Settings, *, count: int, seed: int
) -> int:
    """Returns the number of questions. Only the owner can read the file."""
    if path.exists():
        raise InvalidInputError(f"{path} exists. Name a new file.")
    prepare(path.parent)
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        lab = Lab.of(settings, Path(scratch), seed=seed, upkeep_calls=0)
        with launched(lab, None) as pool:
            written = pool.map(questions_on, [(one, count) for one in histories], "Writing")
    if error := first_error(written):
        raise UnavailableError(error)
    note = f"The questions are model-written, by {lab.card.name}."
    samples = [_sample_of(*pair, note) for pair in zip(histories, written, strict=True)]
    path.touch(mode=0o600)
    path.write_text(json.dumps(samples, ensure_ascii=False, indent=1), "utf-8")
    return sum(len(sample["questions"]) for sample in samples)


async def questions_on(lab: Lab, model: CachedModel, wanted: tuple[History, int]) -> list[Any]:
    """In the format of one's own conversations. One that cites no real message is dropped."""
    history, count = wanted
    per_call = min(PER_CALL, max(1, lab.card.window // 4 // TOKENS_PER_QUESTION))
    room, shuffle = min(MOST_SHOWN, lab.card.window // 3), random.Random(lab.seed)
    kept: dict[str, dict[str, Any]] = {}
    for done in range(0, count, per_call):
        shown = _excerpt(history.messages, room, shuffle)
        asked = min(per_call, count - done)
        given = await Asker(model.ask_freely)(
            "questions",
            Questions,
            asked * TOKENS_PER_QUESTION,
            history="\n".join(_lines(lab, shown)),
            count=asked,
            taken="\n".join(map(quoted, [*(one.text for one in history.questions), *kept])),
        )
        for one in given.questions[:asked]:
            needs = [need for need in one.needs if any(map(str.isalnum, need))]
            if needs and one.evidence and all(0 < number <= len(shown) for number in one.evidence):
                evidence = [shown[number - 1].id for number in one.evidence]
                kept[one.text] = one.model_dump() | {"needs": needs, "evidence": evidence}
    if not kept:
        raise InvalidInputError("The model wrote no question that rests on the history.")
    return list(kept.values())


def _sample_of(history: History, questions: object, note: str) -> dict[str, Any]:
    def conversation(messages: Sequence[Message]) -> dict[str, Any]:
        said = {"id", "role", "speaker", "text"}
        return {
            "at": messages[0].model_dump(mode="json")["at"],
            "messages": [one.model_dump(include=said, exclude_none=True) for one in messages],
        }

    told = list(map(conversation, _conversations(history.messages)))
    return {"id": history.id, "note": note, "conversations": told, "questions": questions}


def _conversations(messages: Sequence[Message]) -> list[list[Message]]:
    return [list(group) for _, group in groupby(messages, lambda message: message.conversation)]


def _excerpt(messages: Sequence[Message], room: int, shuffle: random.Random) -> list[Message]:
    """Whole conversations while they fit, in order of time."""
    conversations = _conversations([_shortened(message) for message in messages])
    chosen: dict[int, list[Message]] = {}
    for place in shuffle.sample(range(len(conversations)), len(conversations)):
        conversation = conversations[place]
        while not chosen and len(conversation) > 1 and tokens_of(conversation) > room:
            conversation = conversation[: len(conversation) // 2]
        if not chosen or tokens_of(conversation) <= room:
            chosen[place] = conversation
            room -= tokens_of(conversation)
    return [message for place in sorted(chosen) for message in chosen[place]]


def _shortened(message: Message) -> Message:
    most = USER_CHARACTERS if message.role == "user" else REPLY_CHARACTERS
    return message.model_copy(update={"text": message.text[:most]})


def _lines(lab: Lab, messages: Sequence[Message]) -> Iterator[str]:
    for number, message in enumerate(messages, start=1):
        if message.at and (
            number == 1 or message.conversation != messages[number - 2].conversation
        ):
            yield f"[{lab.phrase.date(message.at)}]"
        speaker = quoted(message.speaker) if message.speaker else message.role
        yield f"{number}. {speaker}: {quoted(message.text, USER_CHARACTERS)}"
