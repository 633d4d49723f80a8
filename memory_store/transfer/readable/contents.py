"""Every file of the folder. No name holds a word of the user's."""

from collections.abc import Iterator

from nca.memory_store.knowledge.layer import Knowledge
from nca.memory_store.knowledge.portrait.collect import gather
from nca.memory_store.knowledge.portrait.entries import Entry
from nca.memory_store.knowledge.portrait.sections import SECTIONS
from nca.memory_store.knowledge.portrait.selection import fitted
from nca.memory_store.storage.tombstones import FORGOTTEN
from nca.memory_store.text.excerpts import clipped
from nca.memory_store.transfer.readable.graph import graph_file
from nca.memory_store.transfer.readable.markdown import inert, page, sectioned, verbatim
from nca.memory_store.workspace.daily_log import MOST_BYTES, daily_log
from nca.memory_store.workspace.items import Checkpoint, Halt, Scratchpad, Task
from nca.memory_store.workspace.procedures import Lesson
from nca.memory_store.workspace.workspace import Workspace

GOAL_CHARACTERS = 200
FINDING_CHARACTERS = 2000
FOLDERS = ("semantic", "procedural", "intel", "metrics", "sleep")

_README = """\
# A memory, to read

NCA wrote this folder at {now:%Y-%m-%d %H:%M %Z}. It is shortened, and cannot be imported.
`nca export --format jsonl` is the lossless copy.

| Path | Holds |
|---|---|
| `scratchpad.md`, `active-focus.md`, `rolling_summary.md` | each conversation's working memory |
| `task_pad.md` | tasks and their checkpoints |
| `YYYY-MM-DD.md` | what was said that day, in 15 KB at most |
| `semantic/` | what is known, and what held before |
| `procedural/` | procedures, lessons and standing rules |
| `intel/` | the portrait, themes and the story so far |
| `metrics/` | counts, and how choices have turned out |
| `sleep/` | tool results that have not been flushed to long-term memory |
| `knowledge_graph.db` | entities and relations, in SQLite |
"""

# Each is a path inside the folder, and its text.
Pages = Iterator[tuple[str, str]]


class FolderContents:
    def __init__(self, knowledge: Knowledge, workspace: Workspace) -> None:
        self._file = knowledge.file
        self._knowledge = knowledge
        self._workspace = workspace

    def __iter__(self) -> Iterator[tuple[str, bytes]]:
        """Each path inside the folder, with its bytes. No lock is held between them."""
        now = self._file.clock().astimezone(self._file.settings.zone)
        yield "README.md", _README.format(now=now).encode()
        for pages in (
            *(self._scratchpads, self._tasks, self._days, self._tool_results),
            *(self._facts, self._insights, self._procedures, self._metrics),
        ):
            yield from ((name, text.encode()) for name, text in pages())
        yield "knowledge_graph.db", graph_file(self._knowledge)

    def _scratchpads(self) -> Pages:
        """A section for each conversation, the newest first."""
        every = self._workspace.items.find(Scratchpad)[::-1]
        for name, title, section in (
            ("scratchpad.md", "Scratchpad", "scratchpad"),
            ("active-focus.md", "Active focus", "focus"),
            ("rolling_summary.md", "Rolling summary", "summary"),
        ):
            sections = (
                (scratchpad.id, [line.text for line in getattr(scratchpad, section)])
                for scratchpad in every
            )
            yield name, sectioned(title, sections)

    def _tasks(self) -> Pages:
        sections = (
            (f"{task.id}: {self._text(task.message, GOAL_CHARACTERS)}", self._progress(task))
            for task in self._workspace.items.find(Task)[::-1]
        )
        yield "task_pad.md", sectioned("Task pad", sections)

    def _days(self) -> Pages:
        for day in self._file.log.days():
            if log := daily_log(self._file, day):
                yield f"{day}.md", _inert_log(log)

    def _tool_results(self) -> Pages:
        """A file for each tool result that has not been flushed, with its whole text."""
        staged = set(self._file.pending.seqs("flush"))
        for seq in sorted(staged.union(self._file.pending.seqs("stage"))):
            for result in self._file.log.by_seq([seq]):
                state = "Staged for sleep" if seq in staged else "Not yet staged"
                about = inert(
                    f"{state}. From {result.at:%Y-%m-%d %H:%M}, in {result.conversation}."
                )
                title = inert(f"Result of {result.speaker or result.role}")
                text = f"# {title}\n\n{about}\n\n{verbatim(result.text)}"
                yield f"sleep/{result.at.date()}-{seq:06}.md", text

    def _facts(self) -> Pages:
        """`semantic/` has every entry, where the portrait has only those that fit."""
        now, rules = self._file.clock(), self._file.settings.portrait
        known = gather(self._knowledge, now)
        # Themes and the story have files of their own.
        lasting = [
            k.entry for k in known if not (k.insight and k.insight.kind in ("theme", "story"))
        ]
        lasting.sort(key=lambda entry: (-entry.weight, entry.text))
        for section in SECTIONS:
            if entries := [entry for entry in lasting if entry.section == section]:
                past = [one for entry in entries for one in (entry, *entry.history) if one.until]
                held = [
                    ("What holds", [_dated(entry) for entry in entries if not entry.until]),
                    ("What held before", [_dated(entry) for entry in past]),
                ]
                yield f"semantic/{section.lower()}.md", sectioned(section, held)
        kept = [
            k.entry for k in fitted(known, now, rules, rules.target_tokens) if not k.entry.until
        ]
        portrait = ((name, [one.text for one in kept if one.section == name]) for name in SECTIONS)
        yield "intel/portrait.md", sectioned("Portrait", portrait)

    def _insights(self) -> Pages:
        made = self._knowledge.insights
        yield "intel/themes.md", page("Themes", (theme.text for theme in made.themes()))
        yield "intel/story.md", page("The story so far", (line.text for line in made.story()))

    def _procedures(self) -> Pages:
        known = self._workspace.procedures.all()
        procedures = (
            f'For "{one.goal}": {", then ".join(one.tools)}. '
            f"It worked {one.successes} times in a row."
            for one in known.procedures
        )
        yield "procedural/procedures.md", page("Procedures", procedures)
        yield "procedural/lessons.md", page("Lessons", map(_lesson, known.lessons))
        yield (
            "procedural/rules.md",
            page("Standing rules", self._workspace.directives.standing_rules()),
        )

    def _metrics(self) -> Pages:
        log = self._file.log
        figures = {
            **{f"Messages with the role {role}": n for role, n in log.count_by_role().items()},
            "Conversations": len(log.conversations(with_superseded=True)),
            "Turns": self._file.turns.count(),
            "Episodes": self._knowledge.episodes.tally().number,
            "Retrievals": self._knowledge.search.attention.count_retrievals(),
            "Tokens spent today": self._workspace.spending.today(),
        }
        yield "metrics/counts.md", page("Counts", (f"{name}: {n:,}" for name, n in figures.items()))
        choices = (
            (
                f"Choice of {facet}, in {domain}",
                [
                    f"{choice}: {reward:.0%} good, on a weight of {weight:.1f} outcomes"
                    for choice, (reward, weight) in expected.items()
                ],
            )
            for (facet, domain), expected in sorted(self._workspace.outcomes.expectations().items())
        )
        yield "metrics/outcomes.md", sectioned("Outcomes", choices)

    def _progress(self, task: Task) -> Iterator[str]:
        yield f"State: {task.state}"
        saved = {one.id: one for one in self._workspace.items.find(Checkpoint, f"{task.id}/")}
        for number, subtask in enumerate(task.subtasks, start=1):
            name = f"Subtask {number}"
            yield f"{name}: {subtask.text or 'the whole task'}"
            if checkpoint := saved.get(f"{task.id}/{number}"):
                yield f"{name}, checkpoint: segment {checkpoint.segment}, call {checkpoint.calls}"
                if checkpoint.output:
                    yield f"{name}, finding: {self._text(checkpoint.output, FINDING_CHARACTERS)}"
                else:
                    notes = filter(None, (checkpoint.notes, *checkpoint.progress))
                    yield from (f"{name}, so far: {note}" for note in notes)
        for halt in self._workspace.items.find(Halt, f"{task.id}/"):
            if halt.allowed is None:
                yield from (f"Waits to be confirmed: {c.tool} {c.arguments}" for c in halt.calls)
        if task.output and task.output not in {checkpoint.output for checkpoint in saved.values()}:
            yield f"Report: {self._text(task.output, FINDING_CHARACTERS)}"

    def _text(self, id: str | None, characters: int) -> str:
        found = self._file.log.by_id([id] if id else [])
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


def _dated(entry: Entry) -> str:
    until = f", until {entry.until.date()}" if entry.until else ""
    return f"{entry.text} (said {entry.updated.date()}{until})"


def _lesson(lesson: Lesson) -> str:
    if (failed := lesson.failed_call) is None:
        return f'For "{lesson.goal}": {", then ".join(lesson.tools)} did not work.'
    outcome = "failed" if failed.state == "failed" else "was refused"
    call = f"{failed.call.tool} {failed.call.arguments}"
    return f'For "{lesson.goal}": {call} {outcome}. {failed.reason}'
