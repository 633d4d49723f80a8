"""The tasks and then the questions, played by one model on one memory."""

import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path

from nca.configs import wording
from nca.eval.changes import changed
from nca.eval.jobs.calls import CachedModel
from nca.eval.layers.questions import QUESTIONS
from nca.eval.layers.records import Result
from nca.eval.layers.session import Session, Stage, Task
from nca.eval.layers.tasks import CATEGORIES
from nca.eval.rig import file_server_settings
from nca.memory_store.errors import NcaError
from nca.memory_store.search.encoder import load_encoder
from nca.runtime.bridge import Bridge
from nca.runtime.executive.tools.toolbox import Toolbox
from nca.runtime.settings import Settings, ToolSettings

# Fixed, so that a second run sends the same prompts and finds them cached.
START = datetime(2026, 3, 2, 8, tzinfo=UTC)
RECALL = "recall"
STEPS = len(QUESTIONS) + sum(map(len, CATEGORIES.values()))
# These bound what a model that rambles, or goes round in circles, can cost.
EMBEDDED_REPLY_TOKENS = 60
MOST_CALLS = 4


@contextmanager
def staged(settings: Settings, folder: Path) -> Iterator[Stage]:
    """The user's own memory, tool servers, rules and budget play no part."""
    (files := folder / "files").mkdir()
    own = {"data_dir": folder, "light": None, "tools": ToolSettings(calls_per_turn=MOST_CALLS)}
    persona = f"Your name is Wren.\n{wording('turn_embedded', 'persona')}"
    settings = changed(
        settings.model_copy(update=own),
        {
            "context": {"persona": persona, "embedded": {"reply": EMBEDDED_REPLY_TOKENS}},
            "tasks": {"calls_per_subtask": MOST_CALLS},
            "drives": {"daily_tokens": None},
            "memory": {"timezone": "UTC"},
        },
    )
    tools = Toolbox(ToolSettings(servers={"depot": file_server_settings(files)}))
    with closing(Bridge()) as bridge:
        try:
            yield Stage(settings, load_encoder(settings.memory.encoder), bridge, tools, files)
        finally:
            bridge.wait(tools.close())


class Course:
    """`file` holds the memory, and `now` is where its clock has got to."""

    def __init__(self, stage: Stage, file: Path, now: datetime = START) -> None:
        self.file = file
        self.now = now
        self._stage = stage

    def results(self) -> Iterator[Result]:
        for category, tasks in CATEGORIES.items():
            for task in tasks:
                yield self.play(task, category)
        for number, question in enumerate(QUESTIONS):
            # On a copy, so that no answer can help a later one.
            copy = Path(shutil.copy(self.file, self.file.with_suffix(f".{number}.db")))
            yield Course(self._stage, copy, self.now).play(question, RECALL)

    def play(self, task: Task, category: str) -> Result:
        """A task in which any model call failed has failed, whatever the loop made of that."""
        model = self._stage.model
        failures = model.failures if isinstance(model, CachedModel) else []
        failures.clear()
        sitting, checks = Session(self._stage, self.file, self.now, task.name), {}
        try:
            for claim, held in task.play(sitting):
                checks[claim] = held
        except NcaError as error:
            failures.append(error)
        self.now = sitting.now
        return Result(
            name=task.name,
            category=category,
            layers=task.layers,
            checks=checks,
            exchanges=tuple(sitting.exchanges),
            error=str(failures[0]) if failures else None,
        )
