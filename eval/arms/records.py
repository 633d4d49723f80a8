"""The arms, and what they give back."""

from collections.abc import Awaitable, Sequence
from itertools import dropwhile
from pathlib import Path
from time import perf_counter
from typing import Any, Literal, NamedTuple

from nca import subminds
from nca.eval.datasets import History, Question
from nca.eval.datasets.records import tokens_of
from nca.eval.datasets.wordings import mentions
from nca.eval.jobs.calls import CachedModel, Spend
from nca.memory_store.errors import InvalidInputError, UnavailableError
from nca.memory_store.records import Message, Record
from nca.runtime.models.chat import ChatMessage

# What an arm makes of a history before any question is known. A path is a user's own arm.
Source = Literal["memory", "unslept memory", "notes", "short notes", "transcript", "index"] | Path


class Arm(Record):
    source: Source = "memory"
    subminds: tuple[str, ...] = subminds.NAMES
    gate: bool = True
    dial: bool = True
    # Changes to the memory's settings.
    memory: dict[str, Any] = {}


def _all_but(submind: str) -> tuple[str, ...]:
    return tuple(name for name in subminds.NAMES if name != submind)


NCA = "nca"
BASELINES = {
    "notes": Arm(source="notes"),
    "raw": Arm(source="transcript"),
    "hybrid": Arm(source="index"),
}
ABLATIONS = {
    "no-subminds": Arm(subminds=()),
    "no-gate": Arm(gate=False),
    "no-density": Arm(dial=False),
    "no-consolidation": Arm(source="unslept memory", subminds=_all_but("consolidation")),
    "no-graph": Arm(
        subminds=_all_but("knowledge_graph"), memory={"search": {"weights": {"graph": 0}}}
    ),
    "no-episodes": Arm(memory={"search": {"weights": {"episode": 0}}}),
    "no-ntas": Arm(memory={"ntas": {"prior": 0, "dormant_below": 0}}),
    "strict-ntas": Arm(memory={"ntas": {"strict": True}}),
}
ARMS = {NCA: Arm()} | BASELINES | {"short-notes": Arm(source="short notes")} | ABLATIONS


def arm_named(name: str) -> Arm:
    return ARMS.get(name) or Arm(source=Path(name))


def label(name: str) -> str:
    """A user's own arm goes by the name of its file."""
    return Path(name).name


def chosen_arms(names: str) -> tuple[str, ...]:
    """From a list such as "raw,ablations,mine.py". NCA comes first, named or not."""
    groups: dict[str, Sequence[str]] = {"baselines": [*BASELINES], "ablations": [*ABLATIONS]}
    asked = [name.strip() for name in names.split(",") if name.strip()]
    arms = [arm for name in asked for arm in groups.get(name, [name])]
    if unknown := [arm for arm in arms if arm not in ARMS and not arm.endswith(".py")]:
        raise InvalidInputError(
            f"There is no arm {unknown[0]!r}. Choose from {', '.join([*groups, *ARMS])}, "
            "or give a Python file."
        )
    names_and_paths = (arm if arm in ARMS else str(Path(arm).resolve()) for arm in arms)
    chosen = tuple(dict.fromkeys([NCA, *names_and_paths]))
    if len(set(map(label, chosen))) < len(chosen):
        raise InvalidInputError("Two arms' files have the same name. Rename one.")
    return chosen


class Case(NamedTuple):
    history: History
    question: Question

    @property
    def reach(self) -> int:
        """Tokens from the oldest message that the answer rests on. If none is known, all."""

        def is_beside_the_point(message: Message) -> bool:
            needed = any(mentions(message.text, fact) for fact in self.question.needs)
            return not needed and message.id not in self.question.evidence

        since = dropwhile(is_beside_the_point, self.history.messages)
        return tokens_of(since) or self.history.tokens


class Material(Record):
    """`content` is the text to put in the prompt, or the path of a memory in the lab's folder."""

    content: str
    spend: Spend


class Answer(Record):
    text: str
    prompt: tuple[ChatMessage, ...]
    # From the question to the end of the reply, with each call at the time that it first took.
    spend: Spend
    # The subminds' calls before the question, which nobody would wait for.
    background: Spend


async def measured(model: CachedModel, speaking: Awaitable[str]) -> Answer:
    background, waited, start = model.spent(), model.waited, perf_counter()
    if not (text := (await speaking).strip()):
        raise UnavailableError("The model gave no answer.")
    spend = model.spent(since=background.calls)
    seconds = spend.seconds + perf_counter() - start - (model.waited - waited)
    return Answer(
        text=text,
        prompt=model.last_prompt,
        spend=spend.model_copy(update={"seconds": seconds}),
        background=background,
    )
