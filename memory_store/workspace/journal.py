"""The calls of a turn or a task, each on disk before it can have an effect."""

from nca.memory_store.errors import ConflictError
from nca.memory_store.knowledge.tool_results import ToolResults
from nca.memory_store.operations import operation
from nca.memory_store.records import Message, Record
from nca.memory_store.storage.file import MemoryFile
from nca.memory_store.storage.tombstones import FORGOTTEN
from nca.memory_store.workspace.items import Halt, Item, Items, Step, Task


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


class Journal:
    def __init__(self, file: MemoryFile, items: Items, tool_results: ToolResults) -> None:
        self._file = file
        self._items = items
        self._tool_results = tool_results

    @operation(repeatable=True)
    def entries(self, owner: str, first: int = 0) -> list[Entry]:
        """The results of steps before `first` are left out."""
        with self._file.db.snapshot():
            steps = self._items.find(Step, f"{owner}#")
            stored = self._file.log.by_id(step.output for step in steps[first:] if step.output)
        texts = {message.id: message.text for message in stored}
        return [
            Entry(step=one, result=texts.get(one.output, FORGOTTEN) if one.output else one.remark)
            for one in steps
        ]

    def erasures(self) -> int:
        """It changes with each forget or edit. The epoch would with each regenerated reply too."""
        return self._file.tombstones.stamp()

    def check(self, claim: Claim) -> None:
        if claim.task:
            task = self._items.get(Task, claim.task)
            if task is None or task.runner != claim.runner:
                raise ConflictError(f"The task {claim.task} was forgotten, or taken up elsewhere.")
        if claim.erasures not in (None, self.erasures()):
            raise ForgottenError("Something was forgotten while tools ran. Send the message again.")

    @operation(repeatable=True)
    def write(self, item: Item, claim: Claim) -> None:
        with self._file.db.write():
            self.check(claim)
            self._items.put(item)

    @operation
    def drop_halt(self, id: str) -> None:
        """Its calls have been made, so its confirmation is good no longer."""
        self._items.drop(Halt, id)

    def finish(self, step: Step, result: Message | None, claim: Claim) -> Step:
        """That a call had its effect goes on record, whatever has become of the claim."""
        with self._file.db.write():
            if not step.changes_things:
                self.check(claim)
            elif claim.erasures not in (None, self.erasures()):
                if (redacted := self._items.get(Step, step.id)) is None:
                    return step
                result = None
                step = redacted.model_copy(update={"state": step.state, "remark": FORGOTTEN})
            for id in self._tool_results.keep([result] if result else []):
                step = step.model_copy(update={"output": id})
            self._items.put(step)
        return step
