"""Runs the course with each model, and reports their scores apart."""

import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from pydantic import JsonValue
from rich.console import Console
from rich.progress import track

from nca.eval.jobs.calls import CachedModel
from nca.eval.jobs.lab import Lab
from nca.eval.layers import course
from nca.eval.layers.course import RECALL, Course, staged
from nca.eval.layers.records import Result
from nca.eval.layers.session import Stage
from nca.eval.report import Column, Exhibit, Report, Section, Table, prepare, show, write
from nca.memory_store.errors import UnavailableError
from nca.runtime.models.downloads import download_models
from nca.runtime.models.roles import model_for
from nca.runtime.settings import Settings

SCRIPTED, REAL = "scripted model", "real model"

# By `SCRIPTED` and `REAL`.
Runs = dict[str, list[Result]]

_METHOD = (
    "A task passes if all of its checks hold. The scripted model follows a task's script of tool "
    "calls and can only repeat what its prompt holds, so it shows whether the layers work. The "
    "real model chooses its own calls, and its replies are checked by their words. It stands "
    "behind both the reasoner and the light model. Turns that only set a scene are scripted in "
    "both runs. Each question is asked of a copy of the memory that the tasks left."
)


def conduct(settings: Settings, out: Path, cache: Path | None, *, scripted_only: bool) -> None:
    cache = cache or out / "cache"
    lab = None if scripted_only else Lab.of(settings, cache, seed=0, upkeep_calls=0)
    prepare(out)
    if lab:
        prepare(cache)
        download_models(lab.settings)
    with (
        tempfile.TemporaryDirectory(prefix="nca-layers-") as folder,
        staged(settings, Path(folder)) as stage,
    ):
        runs = {SCRIPTED: _run(stage, SCRIPTED)}
        if lab:
            with _real_model(lab, stage) as model:
                runs[REAL] = _run(replace(stage, model=model), REAL)
    report = report_on(runs, lab.settings.reasoner.label if lab else None)
    write(report, out)
    show(report)
    print(f"Wrote {out / 'report.html'}", file=sys.stderr)
    if errors := [result.error for result in runs.get(REAL, ()) if result.error]:
        raise UnavailableError(
            f"{len(errors)} of {course.STEPS} failed on an error, and a rerun tries them again. "
            f"The first: {errors[0]}"
        )


def report_on(runs: Runs, model: str | None) -> Report:
    """`model` names the real one, if it ran."""
    rows = list(zip(*runs.values(), strict=True))
    tasks = [row for row in rows if row[0].category != RECALL]
    questions = [row for row in rows if row[0].category == RECALL]
    categories = dict.fromkeys(row[0].category for row in tasks)
    groups = {name: [row for row in tasks if row[0].category == name] for name in categories}
    groups |= {"all tasks": tasks, "recall questions": questions}
    scores = Table(
        columns=("passed", "of", *runs),
        rows=tuple((name, len(group), *_passes(group)) for name, group in groups.items()),
    )
    data: dict[str, JsonValue] = {"model": model}
    for place, (name, results) in enumerate(runs.items()):
        data[name.split()[0]] = {
            "tasks_passed": _passes(tasks)[place],
            "questions_passed": _passes(questions)[place],
            "errors": sum(bool(result.error) for result in results),
            "results": [one.model_dump(mode="json") | {"passed": one.passed} for one in results],
        }
    return Report(
        title="The 28 layers",
        notices=(
            "The tasks, the questions and their checks are model-written.",
            f"The real model is {model}." if model else "Only the scripted model ran.",
        ),
        sections=(
            Section(title="Scores", tables=(scores,), method=_METHOD),
            _section("Tasks", list(runs), tasks),
            _section("Recall questions", list(runs), questions),
        ),
        data=data,
    )


def _passes(rows: Sequence[Sequence[Result]]) -> list[int]:
    return [sum(result.passed for result in column) for column in zip(*rows, strict=True)]


def _section(title: str, models: Sequence[str], rows: Sequence[Sequence[Result]]) -> Section:
    table = Table(
        columns=("", *models),
        rows=tuple(
            (_named(row[0]), *("error" if one.error else one.passed for one in row)) for row in rows
        ),
    )
    exhibits = tuple(
        Exhibit(
            title=_named(row[0]),
            caption=f"Checks that {'; '.join(row[0].checks)}.",
            columns={
                model: Column(
                    text="\n\n".join(f"> {said}\n{reply}" for said, reply in one.exchanges),
                    remark=one.verdict,
                )
                for model, one in zip(models, row, strict=True)
            },
        )
        for row in rows
    )
    return Section(title=title, tables=(table,), exhibits=exhibits)


def _named(result: Result) -> str:
    layers = ", ".join(f"L{number}" for number in result.layers)
    return f"{result.name} ({layers})" if layers else result.name


def _run(stage: Stage, name: str) -> list[Result]:
    results = Course(stage, stage.settings.data_dir / f"{name}.db").results()
    return list(track(results, name, total=course.STEPS, console=Console(stderr=True)))


@contextmanager
def _real_model(lab: Lab, stage: Stage) -> Iterator[CachedModel]:
    """With no Ray. A model that runs here is loaded by the first call that is not cached."""
    chosen = lab.settings.reasoner
    model = model_for(chosen, background=False)
    try:
        yield CachedModel(model, lab.card, chosen.label, lab.folder / "calls", lab.seed)
    finally:
        stage.bridge.wait(model.close())
