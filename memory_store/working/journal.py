"""The calls of a turn or a task, each on disk before it can have an effect."""

from typing import TYPE_CHECKING

from nca.memory_store.errors import ConflictError
from nca.memory_store.ownership.tombstones import FORGOTTEN
from nca.memory_store.records import Message, Record
from nca.memory_store.working import recycling, workspace
from nca.memory_store.working.items import Item, Step, Task

if TYPE_CHECKING:
    from nca.memory_store.parts import Parts


class Claim(Record):
    """A run's right to write for a task. The next run to take the task up ends it."""

    task: str
    runner: str


class Entry(Record):
    step: Step
    result: str


def step_id(owner: str, number: int) -> str:
    return f"{owner}#{number}"


def entries(parts: "Parts", owner: str, first: int = 0) -> list[Entry]:
    """The results of steps before `first` are left out."""
    with parts.db.snapshot():
        steps = workspace.under(parts, Step, f"{owner}#")
        stored = parts.log.by_id(step.output for step in steps[first:] if step.output)
    texts = {message.id: message.text for message in stored}
    return [
        Entry(step=step, result=texts.get(step.output, FORGOTTEN) if step.output else step.remark)
        for step in steps
    ]


def write(parts: "Parts", item: Item, claim: Claim | None) -> None:
    with parts.db.write():
        if claim:
            task = workspace.get(parts, Task, claim.task)
            if task is None or task.runner != claim.runner:
                raise ConflictError(f"The task {claim.task} was forgotten, or taken up elsewhere.")
        workspace.put(parts, item)


def finish(parts: "Parts", step: Step, result: Message | None) -> Step:
    """It needs no claim: what a call did must go on record, whoever now runs the task."""
    with parts.db.write():
        for id in recycling.keep(parts, [result] if result else []):
            step = step.model_copy(update={"output": id})
        workspace.put(parts, step)
    return step
