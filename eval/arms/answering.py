"""Every arm's answer to every question: each history is prepared once, and then asked."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from pydantic import ValidationError

from nca import configs, memory_store, runtime
from nca.eval.arms import mind, own, stuffing
from nca.eval.arms.records import NCA, Answer, Case, Material, Source, arm_named, label
from nca.eval.datasets import History
from nca.eval.jobs.calls import CachedModel, Spend, digest, store
from nca.eval.jobs.lab import Lab
from nca.eval.jobs.pool import Failure, Pool


@dataclass(frozen=True)
class Sheet:
    """Each arm has an answer or a failure for each case, in their order."""

    cases: Sequence[Case]
    answers: dict[str, list[Answer | Failure]]
    preparation: dict[str, Spend]

    def has_same_prompt(self, arm: str, place: int) -> bool:
        """As NCA had for that case."""
        ours, theirs = self.answers[NCA][place], self.answers[arm][place]
        return (
            isinstance(ours, Answer) and isinstance(theirs, Answer) and ours.prompt == theirs.prompt
        )


def cases_of(histories: Sequence[History]) -> list[Case]:
    return [Case(history, question) for history in histories for question in history.questions]


def answer_all(pool: Pool, histories: Sequence[History], arms: Sequence[str]) -> Sheet:
    """By history, then arm, then question, so that calls with one prefix come together."""
    sources = list(dict.fromkeys(arm_named(arm).source for arm in arms))
    wanted = [(history, source) for source in sources for history in histories]
    prepared = pool.map(prepare, wanted, "Preparing")
    materials = {(id(h), source): one for (h, source), one in zip(wanted, prepared, strict=True)}
    asked = [
        (Case(history, question), arm, materials[id(history), arm_named(arm).source])
        for history in histories
        for arm in arms
        for question in history.questions
    ]
    answers: dict[str, list[Answer | Failure]] = {label(arm): [] for arm in arms}
    for (_, arm, _), result in zip(asked, pool.map(answer, asked, "Answering"), strict=True):
        answers[label(arm)].append(result)
    preparation = {
        label(arm): Spend.of(
            material.spend
            for (_, source), material in materials.items()
            if source == arm_named(arm).source and isinstance(material, Material)
        )
        for arm in arms
    }
    return Sheet(cases_of(histories), answers, preparation)


async def prepare(lab: Lab, model: CachedModel, wanted: tuple[History, Source]) -> Material:
    history, source = wanted
    content = ""
    match source:
        case "transcript":
            content = await stuffing.transcript(lab, model, history, stuffing.room(lab))
        case "notes" | "short notes":
            content = await stuffing.notes(lab, model, history, stuffing.room_for(lab, source))
        case Path():
            content = str(own.remember(lab, history, source))
        case "index":
            stuffing.index(lab, history)
        case _:
            return await _memory(lab, model, history, sleeps=source == "memory")
    return Material(content=content, spend=model.spent())


async def answer(
    lab: Lab, model: CachedModel, asked: tuple[Case, str, Material | Failure]
) -> Answer | Failure:
    case, name, material = asked
    if isinstance(material, Failure):
        return material
    match source := arm_named(name).source:
        case "transcript":
            return await stuffing.from_text(lab, model, case, source, material.content)
        case "notes" | "short notes":
            return await stuffing.from_text(lab, model, case, "notes", material.content)
        case Path():
            return await own.answer(lab, model, case, source, Path(material.content))
        case "index":
            return await stuffing.from_retrieval(lab, model, case)
    return await mind.answer(lab, model, case, arm_named(name), lab.folder / material.content)


async def _memory(lab: Lab, model: CachedModel, history: History, *, sleeps: bool) -> Material:
    """Kept for the next run, unless anything that went into it has changed, the code included."""
    key = digest(
        history.model_dump_json(include={"messages"}),
        lab.model_dump_json(include={"card", "seed", "upkeep_calls"}),
        lab.settings.model_dump_json(include={"memory", "background"}),
        f"{lab.settings.reasoner.label} {history.questions[0].at} {sleeps} {_code()}",
    )
    memory = lab.folder / "memories" / f"{key}.db"
    receipt = memory.with_suffix(".json")
    if memory.exists():
        with suppress(FileNotFoundError, ValidationError):
            return Material.model_validate_json(receipt.read_bytes())
    memory.parent.mkdir(mode=0o700, exist_ok=True)
    await mind.remember(lab, model, history, memory, sleeps=sleeps)
    material = Material(content=str(memory.relative_to(lab.folder)), spend=model.spent())
    if not model.failures:
        store(receipt, material)
    return material


@cache
def _code() -> str:
    folders = [Path(package.__path__[0]) for package in (configs, memory_store, runtime)]
    files = [f for folder in folders for f in sorted(folder.rglob("*")) if f.is_file()]
    sources = [f for f in (*files, Path(mind.__file__)) if f.suffix in (".py", ".sql", ".toml")]
    return digest(*(file.read_text("utf-8") for file in sources))
