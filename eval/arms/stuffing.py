"""The baselines: the raw history, condensed notes or retrieved passages, put in one prompt."""

from collections.abc import Sequence
from itertools import groupby
from typing import cast

from nca.configs import wording
from nca.eval.arms.records import Answer, Case, Source, measured
from nca.eval.datasets import History, Question
from nca.eval.datasets.records import UNASKED
from nca.eval.jobs.calls import CachedModel
from nca.eval.jobs.lab import Lab
from nca.eval.retrieval.baselines import Baselines
from nca.memory_store.errors import UnavailableError
from nca.memory_store.knowledge.context.wording import Said
from nca.memory_store.records import Message
from nca.memory_store.text.excerpts import one_line
from nca.memory_store.text.sentences import passages
from nca.runtime.loop.budget import fitting
from nca.runtime.loop.speech import SpeechFilter
from nca.runtime.models.chat import ChatMessage, ChatRequest

# The instructions and the question.
FRAME_TOKENS = 300
# Of one note. Within these limits, notes share the whole window between them.
SHORTEST_NOTE_TOKENS = 80
LONGEST_NOTE_TOKENS = 500
WORDS_PER_TOKEN = 0.6
MOST_CONDENSINGS = 3
CANDIDATES = 200


def room(lab: Lab) -> int:
    """For the history or the notes: all of the window that the question and reply leave."""
    return lab.card.window - lab.budget.reply - FRAME_TOKENS


def room_for(lab: Lab, source: Source) -> int:
    """Short notes get what NCA may spend on memory."""
    return lab.budget.memory if source == "short notes" else room(lab)


def retrieval_room(lab: Lab, question: Question) -> int:
    """All that NCA may add to this question's prompt."""
    return lab.budget.memory + (lab.budget.cues if question.lead_in else 0)


async def transcript(lab: Lab, model: CachedModel, history: History, tokens: int) -> str:
    """The newest that fits. A conversation that is cut keeps its date."""
    kept: list[str] = []
    for date, lines in reversed(_conversations(lab, history)):
        tokens -= (await model.count([date]))[0] + 1
        newest, tokens = await _newest(model, lines, tokens)
        kept[:0] = [date, *newest] if newest else []
        if len(newest) < len(lines):
            break
    return "\n".join(kept)


async def notes(lab: Lab, model: CachedModel, history: History, limit: int) -> str:
    """Dated notes on each conversation. If they overflow `limit` tokens, notes on those notes."""
    longest = min(LONGEST_NOTE_TOKENS, limit // 4)
    records = [
        (date, "\n".join([date, *part]))
        for date, lines in _conversations(lab, history)
        for part in await _packed(model, lines, room(lab) - longest)
    ]
    for _ in range(MOST_CONDENSINGS):
        tokens = min(longest, max(SHORTEST_NOTE_TOKENS, limit // len(records)))
        written = [f"{date} {await _note(model, text, tokens)}" for date, text in records]
        kept, _ = await _newest(model, written, limit)
        if len(kept) == len(written):
            break
        # Notes on notes are few, and may be long enough to fill the room again.
        longest = limit // 4
        parts = await _packed(model, written, limit // 3)
        records = [(part[0].partition("]")[0] + "]", "\n".join(part)) for part in parts]
    return "\n".join(kept)


def index(lab: Lab, history: History) -> None:
    with lab.encoder() as encoder:
        Baselines(_passages(history), encoder).hybrid("", 1)


async def from_text(lab: Lab, model: CachedModel, case: Case, kind: str, text: str) -> Answer:
    """In the system message, so that a history's questions share it as their prefix."""
    standing = lab.phrase.fenced("memories", [wording("evaluation", kind), text])
    return await measured(model, reply(lab, model, case, standing=standing))


async def from_retrieval(lab: Lab, model: CachedModel, case: Case) -> Answer:
    pieces = _passages(case.history)
    places = {id(piece): place for place, piece in enumerate(pieces)}

    async def speak() -> str:
        found = baselines.hybrid(case.question.text, CANDIDATES)
        lines = [_quoted(lab, piece) for piece in found]
        kept = fitting(
            await model.count(lines), retrieval_room(lab, case.question), at_least_one=True
        )
        kept.sort(key=lambda rank: places[id(found[rank])])
        return await reply(lab, model, case, retrieved=[lines[rank] for rank in kept])

    with lab.encoder() as encoder:
        baselines = Baselines(pieces, encoder)
        baselines.hybrid("", 1)  # indexing is no part of the latency
        return await measured(model, speak())


async def reply(
    lab: Lab, model: CachedModel, case: Case, *, standing: str = "", retrieved: Sequence[str] = ()
) -> str:
    """In the loop's own words wherever it has some."""
    question, phrase = case.question, lab.phrase
    system = phrase.system(lab.settings.context.persona, [], question.at).text
    messages = [ChatMessage(role="system", content=f"{system}\n\n{standing}".strip())]
    for exchange in question.lead_in:
        messages += [
            ChatMessage(role="user", content=exchange.said),
            ChatMessage(role="assistant", content=exchange.reply),
        ]
    # Said of an ordinary request, it would make the arm plead ignorance.
    notes = [] if question.category == UNASKED else [phrase("answer_from_memory")]
    parts = phrase.fenced("memories", retrieved), phrase.fenced("notes", notes), question.text
    messages.append(ChatMessage(role="user", content="\n\n".join(filter(None, parts))))
    return await _speech(model, messages, lab.budget.reply)


async def _note(model: CachedModel, record: str, tokens: int) -> str:
    task = wording("evaluation", "note_user", record=record, words=int(tokens * WORDS_PER_TOKEN))
    messages = [
        ChatMessage(role="system", content=wording("evaluation", "note_system")),
        ChatMessage(role="user", content=task),
    ]
    if note := one_line(await _speech(model, messages, tokens)):
        return note
    raise UnavailableError("The model wrote no notes.")


async def _speech(model: CachedModel, messages: Sequence[ChatMessage], most: int) -> str:
    request = ChatRequest(messages=tuple(messages), preferences={"max_tokens": most})
    heard = SpeechFilter("prose")
    heard.feed(await model.ask_freely(request))
    heard.finish()
    return heard.speech


def _conversations(lab: Lab, history: History) -> list[tuple[str, list[str]]]:
    """A line for each passage, so that any line fits any window."""
    conversations = []
    for _, group in groupby(history.messages, lambda message: message.conversation):
        messages = list(group)
        lines = [
            ("" if start else f"{one_line(message.speaker or message.role.title())}: ")
            + one_line(message.text[start:end])
            for message in messages
            for start, end in passages(message.text)
        ]
        conversations.append((f"[{_date(lab, messages[0])}]", lines))
    return conversations


def _passages(history: History) -> list[Message]:
    return [
        message.model_copy(update={"text": message.text[start:end]})
        for message in history.messages
        for start, end in passages(message.text)
    ]


def _quoted(lab: Lab, message: Message) -> str:
    return lab.phrase.words.memory(cast(Said, message), message.text)


def _date(lab: Lab, message: Message) -> str:
    assert message.at
    return lab.phrase.date(message.at)


async def _newest(model: CachedModel, lines: list[str], tokens: int) -> tuple[list[str], int]:
    """The last lines that fit, and the tokens left."""
    sizes, start = await model.count(lines), len(lines)
    while start and sizes[start - 1] < tokens:
        start -= 1
        tokens -= sizes[start] + 1
    return lines[start:], tokens


async def _packed(model: CachedModel, lines: list[str], tokens: int) -> list[list[str]]:
    parts: list[list[str]] = []
    left = 0
    for line, size in zip(lines, await model.count(lines), strict=True):
        if size >= left:
            parts.append([])
            left = tokens
        parts[-1].append(line)
        left -= size + 1
    return parts
