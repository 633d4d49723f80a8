"""From each question's outcome to a report."""

from collections.abc import Collection, Sequence
from statistics import fmean, pstdev

from pydantic import JsonValue

from nca.eval.datasets import Dataset
from nca.eval.report import Report, Section, Table
from nca.eval.retrieval.trial import LIMITS, NCA, Outcome, Trial

ALL = "all"


def summarise(dataset: Dataset, trials: Sequence[Trial], ablated: Collection[str]) -> Report:
    outcomes = [outcome for trial in trials for outcome in trial.outcomes]
    groups = {ALL: outcomes} | {
        category: [outcome for outcome in outcomes if outcome.category == category]
        for category in sorted({outcome.category for outcome in outcomes})
    }
    arms = list(outcomes[0].found)
    silences = {
        kind: silent
        for kind in trials[0].silences
        if (silent := [one for trial in trials for one in trial.silences[kind]])
    }
    recall: JsonValue = {
        arm: {
            name: {f"at_{limit}": _mean(group, arm, place) for place, limit in enumerate(LIMITS)}
            for name, group in groups.items()
        }
        for arm in arms
    }
    sections = [_comparison(dataset, groups, [arm for arm in arms if arm not in ablated])]
    sections += [_ablation(outcomes, ablated)] if ablated else []
    return Report(
        title=f"Evidence recall on {dataset.name}",
        sections=(*sections, _silence(silences)),
        data={
            "dataset": dataset.name,
            "questions": len(outcomes),
            "recall": recall,
            "unmentioned_returning_nothing": {kind: fmean(s) for kind, s in silences.items()},
            "outcomes": [outcome.model_dump(mode="json") for outcome in outcomes],
        },
    )


def _mean(outcomes: Sequence[Outcome], arm: str, place: int) -> float:
    return fmean(outcome.found[arm][place] for outcome in outcomes)


def _comparison(dataset: Dataset, groups: dict[str, list[Outcome]], arms: list[str]) -> Section:
    error = pstdev(outcome.found[NCA][0] for outcome in groups[ALL]) / len(groups[ALL]) ** 0.5
    tables = tuple(
        Table(
            title=f"Recall at {limit}",
            columns=("category", "questions", *arms),
            rows=tuple(
                (name, len(group), *(_mean(group, arm, place) for arm in arms))
                for name, group in groups.items()
            ),
        )
        for place, limit in enumerate(LIMITS)
    )
    return Section(
        title="Against plain retrieval",
        tables=tables,
        method=(
            "The share of a question's evidence messages among those returned, averaged over "
            "questions, through MemoryStore.remember and MemoryStore.recall with no chat model. "
            "Questions with no evidence or no answer are left out. The standard error of NCA's "
            f"recall at {LIMITS[0]} is {error:.3f}."
            + (f" Data: {dataset.credit}." if dataset.credit else "")
        ),
    )


def _ablation(outcomes: Sequence[Outcome], ablated: Collection[str]) -> Section:
    places = range(len(LIMITS))
    table = Table(
        columns=("arm", *(f"at {n}" for n in LIMITS), *(f"change at {n}" for n in LIMITS)),
        rows=tuple(
            (
                arm,
                *(_mean(outcomes, arm, place) for place in places),
                *(_mean(outcomes, arm, place) - _mean(outcomes, NCA, place) for place in places),
            )
            for arm in (NCA, *ablated)
        ),
    )
    method = "One signal is switched off at a time, and the other weights stay as they are."
    return Section(title="What each signal is worth", tables=(table,), method=method)


def _silence(silences: dict[str, list[bool]]) -> Section:
    table = Table(
        columns=("kind", "questions", "returned nothing"),
        rows=tuple((kind, len(silent), fmean(silent)) for kind, silent in silences.items()),
    )
    method = "Model-written questions, each put to every history that never uses its key words."
    return Section(title="Subjects never mentioned", tables=(table,), method=method)
