"""The files of what is in hand: pads, tasks, daily logs and pruned text."""

from collections.abc import Iterator
from datetime import date

from nca.memory_store.parts import Parts
from nca.memory_store.storage.tombstones import FORGOTTEN
from nca.memory_store.text.excerpts import clipped
from nca.memory_store.transfer.readable.pages import inert, sectioned, verbatim
from nca.memory_store.workspace.daily_log import MOST_BYTES, daily_log
from nca.memory_store.workspace.items import Checkpoint, Halt, Scratchpad, Task

GOAL_CHARACTERS = 200
FINDING_CHARACTERS = 2000


def pads(parts: Parts) -> Iterator[tuple[str, str]]:
    """A section for each conversation, the newest first."""
    every = parts.workspace.items.find(Scratchpad)[::-1]
    for name, title, place in (
        ("scratchpad.md", "Scratchpad", "scratchpad"),
        ("active-focus.md", "Active focus", "focus"),
        ("rolling_summary.md", "Rolling summary", "summary"),
    ):
        sections = ((pad.id, [line.text for line in getattr(pad, place)]) for pad in every)
        yield name, sectioned(title, sections)


def task_pad(parts: Parts) -> Iterator[tuple[str, str]]:
    sections = (
        (f"{task.id}: {_text(parts, task.message, GOAL_CHARACTERS)}", _progress(parts, task))
        for task in parts.workspace.items.find(Task)[::-1]
    )
    yield "task_pad.md", sectioned("Task pad", sections)


def days(parts: Parts) -> Iterator[tuple[str, str]]:
    for (day,) in parts.db.read(
        "SELECT DISTINCT date(said_at + utc_offset, 'unixepoch') FROM messages ORDER BY 1"
    ):
        if log := daily_log(parts.file, date.fromisoformat(day)):
            yield f"{day}.md", _inert_log(log)


def pruned(parts: Parts) -> Iterator[tuple[str, str]]:
    """A file for each tool result that has not been flushed, with its whole text."""
    for seq, kind in parts.db.read(
        "SELECT seq, kind FROM work WHERE kind IN ('stage', 'flush') ORDER BY seq"
    ):
        for result in parts.log.by_seq([seq]):
            at = result.at
            state = "Staged for sleep" if kind == "flush" else "Not yet staged"
            about = f"{state}. From {at:%Y-%m-%d %H:%M}, in {result.conversation}."
            head = f"# {inert(f'Result of {result.speaker or result.role}')}\n\n{inert(about)}\n\n"
            yield f"sleep/{at.date()}-{seq:06}.md", head + verbatim(result.text)


def _progress(parts: Parts, task: Task) -> Iterator[str]:
    yield f"State: {task.state}"
    saved = {one.id: one for one in parts.workspace.items.find(Checkpoint, f"{task.id}/")}
    for number, subtask in enumerate(task.subtasks, start=1):
        name = f"Subtask {number}"
        yield f"{name}: {subtask.text or 'the whole task'}"
        if checkpoint := saved.get(f"{task.id}/{number}"):
            yield f"{name}, checkpoint: segment {checkpoint.segment}, call {checkpoint.calls}"
            if checkpoint.output:
                yield f"{name}, finding: {_text(parts, checkpoint.output, FINDING_CHARACTERS)}"
            else:
                notes = filter(None, (checkpoint.notes, *checkpoint.progress))
                yield from (f"{name}, so far: {note}" for note in notes)
    for halt in parts.workspace.items.find(Halt, f"{task.id}/"):
        if halt.allowed is None:
            yield from (f"Waits to be confirmed: {c.tool} {c.arguments}" for c in halt.calls)
    if task.output and task.output not in {checkpoint.output for checkpoint in saved.values()}:
        yield f"Report: {_text(parts, task.output, FINDING_CHARACTERS)}"


def _text(parts: Parts, id: str | None, characters: int) -> str:
    found = parts.log.by_id([id] if id else [])
    return clipped(found[0].text, characters) if found else FORGOTTEN


def _inert_log(log: str) -> str:
    """Escaping lengthens it, so its longest lines are cut until it fits again."""
    lines = log.split("\n")
    width = max(map(len, lines))
    while True:
        text = "\n".join(
            f"- {inert(clipped(line[2:], width))}" if line.startswith("- ") else line
            for line in lines
        )
        if len(text.encode()) <= MOST_BYTES or not width:
            return text
        width = width * 9 // 10
