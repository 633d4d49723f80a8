"""A task's reads and writes, each one call that runs beside the user's file."""

from typing import TYPE_CHECKING

from nca.memory_store.errors import NotFoundError
from nca.memory_store.records import (
    SAFE_MESSAGE_CHARACTERS,
    Hit,
    LoggedMessage,
    Message,
    Query,
    Record,
)
from nca.memory_store.storage.log import new_id
from nca.memory_store.storage.tombstones import FORGOTTEN
from nca.memory_store.text.excerpts import clipped
from nca.memory_store.workspace.items import Checkpoint, Halt, Scratchpad, Step, Task
from nca.memory_store.workspace.journal import Claim
from nca.memory_store.workspace.procedures import Advice
from nca.runtime.executive.regulation.planning import Standing, standing
from nca.runtime.executive.tools.confirmation import learn_refusal
from nca.runtime.executive.tools.errand import Brief, attempt_of

if TYPE_CHECKING:
    from nca.memory_store.parts import Parts

ID_LETTERS = 8
# Findings are kept as a tool's results are: as replies, they would rank as hearsay.
AUTHOR = "task"
QUERY_CHARACTERS = 1000
RECALLED = 8


class Progress(Record):
    """A task as it stands. `findings` has one for each subtask, and None until that is done."""

    task: Task
    goal: LoggedMessage
    checkpoints: tuple[Checkpoint, ...]
    findings: tuple[str | None, ...]
    halts: tuple[Halt, ...]
    report: str | None

    @property
    def claim(self) -> Claim:
        return Claim(task=self.task.id, runner=self.task.runner)


class Briefing(Record):
    progress: Progress
    hits: tuple[Hit, ...]
    know_how: Advice
    standing: Standing
    pad: Scratchpad
    claim: Claim


def owner_of(task: str, part: int) -> str:
    return f"{task}/{part + 1}"


def take_up(parts: "Parts", goal: str | None, id: str | None, runner: str) -> Progress:
    """The task of that id, or an unfinished one with the same goal, or else a new one."""
    with parts.db.write():
        task = (
            _task(parts, id)
            if id
            else _unfinished(parts, goal) or _begun(parts, goal or "", runner)
        )
        parts.workspace.items.put(task.model_copy(update={"runner": runner}))
    found = progress(parts, task.id)
    if not parts.index.vectors([found.goal.seq]):
        parts.intake.encode([found.goal])
    return found


def progress(parts: "Parts", id: str) -> Progress:
    with parts.db.snapshot():
        task = _task(parts, id)
        owners = [owner_of(id, part) for part in range(len(task.subtasks))]
        blank = {"conversation": task.conversation, "message": task.message}
        checkpoints = [
            parts.workspace.items.get(Checkpoint, o) or Checkpoint(id=o, **blank) for o in owners
        ]
        return Progress(
            task=task,
            goal=parts.log.get(task.message or ""),
            checkpoints=tuple(checkpoints),
            findings=tuple(_text(parts, checkpoint.output) for checkpoint in checkpoints),
            halts=tuple(parts.workspace.items.find(Halt, f"{id}/")),
            report=_text(parts, task.output),
        )


def all_tasks(parts: "Parts") -> list[Progress]:
    return [progress(parts, task.id) for task in parts.workspace.items.find(Task)]


def calls_made(parts: "Parts", id: str) -> int:
    return len(parts.workspace.items.find(Step, f"{id}/"))


def briefing(parts: "Parts", claim: Claim, part: int | None = None) -> Briefing:
    """For one subtask, or for the task as a whole."""
    claim = claim.model_copy(update={"erasures": parts.workspace.journal.erasures()})
    now = progress(parts, claim.task or "")
    about = "" if part is None else now.task.subtasks[part].text
    shown = {now.goal.id, *filter(None, (checkpoint.output for checkpoint in now.checkpoints))}
    text = clipped(about or now.goal.text, QUERY_CHARACTERS)
    hits = parts.recall(
        Query(text=text, at=parts.clock(), limit=RECALLED, exclude=frozenset(shown))
    )
    return Briefing(
        progress=now,
        hits=tuple(hit.model_copy(update={"text": hit.passage}) for hit in hits),
        know_how=parts.workspace.procedures.for_goal(now.goal.seq),
        standing=standing(parts),
        pad=parts.workspace.scratchpads.get(now.goal.conversation),
        claim=claim,
    )


def after_model_call(parts: "Parts", conversation: str, tokens: int) -> Scratchpad:
    parts.workspace.spending.add(tokens)
    return parts.workspace.scratchpads.get(conversation)


def conclude(parts: "Parts", item: Checkpoint | Task, text: str, claim: Claim) -> None:
    """Merges a finding or a report into the user's memory."""
    text = clipped(text, SAFE_MESSAGE_CHARACTERS)
    said = Message(
        text=text, id=item.id, role="tool", speaker=AUTHOR, conversation=item.conversation or ""
    )
    with parts.db.write():
        stored, is_new = parts.log.append(said)
        parts.intake.admit([stored] if is_new else [])
        parts.workspace.journal.write(item.model_copy(update={"output": stored.id}), claim)
    parts.intake.encode([stored] if is_new else [])


def answer(parts: "Parts", halt: Halt, claim: Claim, *, allowed: bool | None) -> None:
    """For the very calls that the user was shown. With None, they have yet to answer."""
    with parts.db.write():
        if parts.workspace.items.get(Halt, halt.id) == halt:
            parts.workspace.journal.write(
                halt.model_copy(update={"allowed": allowed, "shown": True}), claim
            )
            if allowed is False:
                learn_refusal(parts, halt)


def close(parts: "Parts", id: str, report: str | None, claim: Claim) -> Progress:
    """With no report, the one subtask's finding is the task's."""
    with parts.db.write():
        now = progress(parts, id)
        brief = Brief(id, now.goal.conversation, now.goal.id, "", claim)
        journals = [
            parts.workspace.journal.entries(checkpoint.id) for checkpoint in now.checkpoints
        ]
        finished = not any(checkpoint.gave_up for checkpoint in now.checkpoints)
        attempt = attempt_of(brief, journals, finished=finished)
        state = "done" if attempt.succeeded else "failed"
        task = now.task.model_copy(update={"state": state, "output": now.checkpoints[-1].output})
        parts.workspace.journal.write(attempt, claim)
        if report:
            conclude(parts, task, report, claim)
        else:
            parts.workspace.journal.write(task, claim)
    return progress(parts, id)


def _task(parts: "Parts", id: str) -> Task:
    if task := parts.workspace.items.get(Task, id):
        return task
    raise NotFoundError(f"No task has the id {id!r}. `nca task --list` shows them.")


def _unfinished(parts: "Parts", goal: str | None) -> Task | None:
    waiting = {
        task.message or "": task for task in parts.workspace.items.find(Task) if not task.output
    }
    return next((waiting[one.id] for one in parts.log.by_id(waiting) if one.text == goal), None)


def _begun(parts: "Parts", goal: str, runner: str) -> Task:
    id = new_id()[:ID_LETTERS]
    said, _ = parts.log.append(Message(text=goal, conversation=f"task-{id}"))
    parts.intake.admit([said])
    return Task(id=id, conversation=said.conversation, message=said.id, runner=runner)


def _text(parts: "Parts", id: str | None) -> str | None:
    return id and next((message.text for message in parts.log.by_id([id])), FORGOTTEN)
