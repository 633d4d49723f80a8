"""A task's reads and writes. All that it needs to go on after a crash is here."""

from nca.memory_store.agent.activity import UserActivity
from nca.memory_store.agent.halts import refusal_of
from nca.memory_store.agent.records import Briefing, Progress, Work
from nca.memory_store.errors import NotFoundError
from nca.memory_store.knowledge.layer import Knowledge
from nca.memory_store.operations import operation
from nca.memory_store.records import SAFE_MESSAGE_CHARACTERS, Message, Query
from nca.memory_store.storage.ids import new_id
from nca.memory_store.storage.tombstones import FORGOTTEN
from nca.memory_store.text.excerpts import clipped
from nca.memory_store.workspace.items import Checkpoint, Halt, Scratchpad, Step, Task
from nca.memory_store.workspace.journal import Claim
from nca.memory_store.workspace.workspace import Workspace

ID_LETTERS = 8
# Findings are kept as a tool's results are: as replies, they would rank as hearsay.
AUTHOR = "task"
QUERY_CHARACTERS = 1000
RECALLED = 8


class Tasks:
    def __init__(self, knowledge: Knowledge, workspace: Workspace) -> None:
        self._knowledge = knowledge
        self._db, self._log = knowledge.file.db, knowledge.file.log
        self._workspace = workspace
        self._items, self._journal = workspace.items, workspace.journal
        self._activity = UserActivity(knowledge, workspace)

    @operation
    def take_up(self, goal: str | None, id: str | None, runner: str) -> Progress:
        """The task of that id, or an unfinished one with the same goal, or else a new one."""
        with self._db.write():
            task = self._task(id) if id else self._unfinished(goal) or self._new(goal or "", runner)
            self._items.put(task.model_copy(update={"runner": runner}))
        found = self.progress(task.id)
        if not self._knowledge.search.vectors.of([found.goal.seq]):
            self._knowledge.intake.encode([found.goal])
        return found

    @operation(repeatable=True)
    def progress(self, id: str) -> Progress:
        with self._db.snapshot():
            task = self._task(id)
            owners = [f"{id}/{part + 1}" for part in range(len(task.subtasks))]
            checkpoints = [
                self._items.get(Checkpoint, owner)
                or Checkpoint(id=owner, conversation=task.conversation, message=task.message)
                for owner in owners
            ]
            return Progress(
                task=task,
                goal=self._log.get(task.message or ""),
                checkpoints=tuple(checkpoints),
                findings=tuple(self._text(checkpoint.output) for checkpoint in checkpoints),
                halts=tuple(self._items.find(Halt, f"{id}/")),
                report=self._text(task.output),
            )

    def every(self) -> list[Progress]:
        return [self.progress(task.id) for task in self._items.find(Task)]

    def calls_made(self, id: str) -> int:
        return len(self._items.find(Step, f"{id}/"))

    @operation(repeatable=True)
    def briefing(self, claim: Claim, part: int | None = None) -> Briefing:
        """For one subtask, or for the task as a whole."""
        claim = claim.model_copy(update={"erasures": self._journal.erasures()})
        now = self.progress(claim.task or "")
        about = "" if part is None else now.task.subtasks[part].text
        shown = {now.goal.id, *filter(None, (checkpoint.output for checkpoint in now.checkpoints))}
        query = Query(
            text=clipped(about or now.goal.text, QUERY_CHARACTERS),
            at=self._knowledge.file.clock(),
            limit=RECALLED,
            exclude=frozenset(shown),
        )
        hits = self._knowledge.recall(query)
        return Briefing(
            progress=now,
            hits=tuple(hit.model_copy(update={"text": hit.passage}) for hit in hits),
            advice=self._workspace.procedures.for_goal(now.goal.seq),
            regulation=self._activity.regulation_state(),
            scratchpad=self._workspace.scratchpads.get(now.goal.conversation),
            claim=claim,
        )

    @operation
    def spend(self, conversation: str, tokens: int) -> Scratchpad:
        """After each call to the model. Gives the scratchpad for the next prompt."""
        self._workspace.spending.add(tokens)
        return self._workspace.scratchpads.get(conversation)

    @operation
    def conclude(self, item: Checkpoint | Task, text: str, claim: Claim) -> None:
        """Merges a finding or a report into the user's memory."""
        said = Message(
            text=clipped(text, SAFE_MESSAGE_CHARACTERS),
            id=item.id,
            role="tool",
            speaker=AUTHOR,
            conversation=item.conversation or "",
        )
        with self._db.write():
            stored, is_new = self._log.append(said)
            self._knowledge.intake.admit([stored] if is_new else [])
            self._journal.write(item.model_copy(update={"output": stored.id}), claim)
        self._knowledge.intake.encode([stored] if is_new else [])

    @operation
    def answer(self, halt: Halt, claim: Claim, *, allowed: bool | None) -> None:
        """For the very calls that the user was shown. With None, they have yet to answer."""
        with self._db.write():
            if self._items.get(Halt, halt.id) == halt:
                answered = halt.model_copy(update={"allowed": allowed, "shown": True})
                self._journal.write(answered, claim)
                if allowed is False:
                    self._items.put(refusal_of(halt))

    @operation
    def close(self, id: str, report: str | None, claim: Claim) -> None:
        """With no report, the one subtask's finding is the task's."""
        with self._db.write():
            now = self.progress(id)
            goal, checkpoints = now.goal, now.checkpoints
            work = Work(owner=id, conversation=goal.conversation, message=goal.id, claim=claim)
            journals = [self._journal.entries(checkpoint.id) for checkpoint in checkpoints]
            attempt = work.attempt(journals, finished=not any(one.gave_up for one in checkpoints))
            state = "done" if attempt.succeeded else "failed"
            task = now.task.model_copy(update={"state": state, "output": checkpoints[-1].output})
            self._journal.write(attempt, claim)
            if report:
                self.conclude(task, report, claim)
            else:
                self._journal.write(task, claim)

    def _task(self, id: str) -> Task:
        if task := self._items.get(Task, id):
            return task
        raise NotFoundError(f"No task has the id {id!r}. `nca task --list` shows them.")

    def _unfinished(self, goal: str | None) -> Task | None:
        waiting = {task.message or "": task for task in self._items.find(Task) if not task.output}
        return next((waiting[one.id] for one in self._log.by_id(waiting) if one.text == goal), None)

    def _new(self, goal: str, runner: str) -> Task:
        id = new_id()[:ID_LETTERS]
        said, _ = self._log.append(Message(text=goal, conversation=f"task-{id}"))
        self._knowledge.intake.admit([said])
        return Task(id=id, conversation=said.conversation, message=said.id, runner=runner)

    def _text(self, id: str | None) -> str | None:
        return id and next((message.text for message in self._log.by_id([id])), FORGOTTEN)
