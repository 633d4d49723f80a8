"""The calls of a turn or a task, each on disk before it can have an effect."""

import zlib
from typing import TYPE_CHECKING

from nca.memory_store.errors import ConflictError
from nca.memory_store.records import Message, Record
from nca.memory_store.storage.tombstones import FORGOTTEN
from nca.memory_store.workspace import recycling, workspace
from nca.memory_store.workspace.items import Item, Step, Task

if TYPE_CHECKING:
    from nca.memory_store.parts import Parts


class ForgottenError(ConflictError):
    """Something was forgotten during a piece of work, which may hold it still."""


class Claim(Record):
    """A run's right to write. Forgetting ends it, and so does the next run to take up its task."""

    task: str | None = None
    runner: str | None = None
    # What `erasures` gave before the run read anything, if it has.
    erasures: int | None = None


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


def erasures(parts: "Parts") -> int:
    """It changes with each forget or edit. The epoch would with each regenerated reply too."""
    count, key = parts.db.read(
        "SELECT (SELECT count(*) FROM tombstones), value FROM meta WHERE key = 'tombstone_key'"
    )[0]
    # Forgetting everything leaves no tombstone, but a new key.
    return int(count) + zlib.crc32(key)


def check(parts: "Parts", claim: Claim) -> None:
    if claim.task:
        task = workspace.get(parts, Task, claim.task)
        if task is None or task.runner != claim.runner:
            raise ConflictError(f"The task {claim.task} was forgotten, or taken up elsewhere.")
    if claim.erasures not in (None, erasures(parts)):
        raise ForgottenError("Something was forgotten while tools ran. Send the message again.")


def write(parts: "Parts", item: Item, claim: Claim) -> None:
    with parts.db.write():
        check(parts, claim)
        workspace.put(parts, item)


def finish(parts: "Parts", step: Step, result: Message | None, claim: Claim) -> Step:
    """That a call had its effect goes on record, whatever has become of the claim."""
    with parts.db.write():
        if not step.changes_things:
            check(parts, claim)
        elif claim.erasures not in (None, erasures(parts)):
            if (redacted := workspace.get(parts, Step, step.id)) is None:
                return step
            result, step = (
                None,
                redacted.model_copy(update={"state": step.state, "remark": FORGOTTEN}),
            )
        for id in recycling.keep(parts, [result] if result else []):
            step = step.model_copy(update={"output": id})
        workspace.put(parts, step)
    return step
