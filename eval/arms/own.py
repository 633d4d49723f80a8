"""An arm of the user's own, such as another memory product: one file with two functions.

    def remember(messages: list[dict], folder: Path) -> None      # once for each history
    def recall(question: str, folder: Path, tokens: int) -> str   # the text for the prompt

Each may run in another process, so whatever `remember` makes must be kept in `folder`.
"""

import runpy
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

from nca.eval.arms import stuffing
from nca.eval.arms.records import Answer, Case, measured
from nca.eval.datasets import History
from nca.eval.jobs.calls import CachedModel, digest
from nca.eval.jobs.lab import Lab
from nca.memory_store.errors import InvalidInputError, UnavailableError

FUNCTIONS = ("remember", "recall")
GIVEN = {"id", "role", "speaker", "text", "at", "conversation"}


def functions(file: Path) -> dict[str, Callable[..., Any]]:
    try:
        defined = runpy.run_path(str(file))
    except Exception as error:
        raise InvalidInputError(f"Cannot load the arm {file}: {error!r}.") from error
    if missing := [name for name in FUNCTIONS if not callable(defined.get(name))]:
        raise InvalidInputError(f"The arm {file} has no function `{missing[0]}`.")
    return {name: defined[name] for name in FUNCTIONS}


def remember(lab: Lab, history: History, file: Path) -> Path:
    """The history's folder. It is made again when the history or the file changes."""
    messages = [one.model_dump(mode="json", include=GIVEN) for one in history.messages]
    folder = lab.folder / "arms" / digest(file.read_text("utf-8"), repr(messages))
    if not (finished := folder.with_suffix(".finished")).exists():
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(mode=0o700, parents=True)
        _called(file, functions(file)["remember"], messages, folder)
        finished.touch()
    return folder


async def answer(lab: Lab, model: CachedModel, case: Case, file: Path, folder: Path) -> Answer:
    recall, question = functions(file)["recall"], case.question

    async def speak() -> str:
        text = _called(file, recall, question.text, folder, stuffing.retrieval_room(lab, question))
        if not isinstance(text, str):
            raise InvalidInputError(f"`recall` in {file} must return text, not {text!r:.60}.")
        return await stuffing.reply(lab, model, case, retrieved=[text] if text else [])

    return await measured(model, speak())


def _called(file: Path, function: Callable[..., object], *arguments: object) -> object:
    try:
        return function(*arguments)
    except Exception as error:
        raise UnavailableError(f"`{function.__name__}` in {file} raised {error!r}.") from error
