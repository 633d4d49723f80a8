"""`nca eval ab`, from lives to report."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, Self

from nca.eval.ab import judge as judging
from nca.eval.ab.checks import Check, check
from nca.eval.ab.judge import DIMENSIONS, Judgment, Pair, Trial, tested_judge
from nca.eval.arms.answering import Sheet, answer_all, cases_of
from nca.eval.arms.costs import answer_tokens, arm_costs
from nca.eval.arms.records import NCA, Answer
from nca.eval.arms.statistics import Interval, differences, mean
from nca.eval.arms.summary import Summary
from nca.eval.datasets import History
from nca.eval.datasets.files import load_lives
from nca.eval.datasets.talk import Conversations, hidden
from nca.eval.jobs.estimate import Cost
from nca.eval.jobs.lab import Lab
from nca.eval.jobs.pool import Pool
from nca.eval.report import Report, Section, Table
from nca.memory_store.errors import InvalidInputError

DEFAULT_LIFE = "renske"
METRIC = "facts covered"
VERDICT_TOKENS = 120

# Two replies to the same prompt are a tie, and are not judged.
Judgments = dict[str, list[Judgment | Literal["same"] | None]]


@dataclass(frozen=True)
class Study:
    histories: Sequence[History]
    arms: Sequence[str]

    @classmethod
    def of(cls, lives: Sequence[str], arms: Sequence[str], talk: Conversations = ()) -> Self:
        histories = load_lives(lives or [DEFAULT_LIFE])
        histories = [hidden(one, talk) if talk else one for one in histories]
        if bare := [case.question.id for case in cases_of(histories) if not case.question.needs]:
            raise InvalidInputError(
                f"The question {bare[0]} lists no `needs`, the facts that its answer should hold. "
                "Add them, or use `nca eval qa`."
            )
        return cls(histories, arms)

    def costs(self, lab: Lab, judge: Lab | None) -> list[tuple[str, Lab, Cost]]:
        judge = judge or lab

        def judging_of(history: History, calls: int) -> Cost:
            shared = (
                min(history.without_talk().tokens, judging.history_room(judge))
                + judging.FRAME_TOKENS // 2
            )
            read = calls * (shared + 3 * answer_tokens(lab))
            return Cost(calls, read, calls * VERDICT_TOKENS, max(0, calls - 1) * shared)

        trial = judging.trial_cases()
        pairs = [judging_of(h, 2 * len(h.questions) * len(self.arms[1:])) for h in self.histories]
        return [
            *arm_costs(lab, self.histories, self.arms),
            ("testing the judge", judge, judging_of(trial[0].history, 5 * len(trial) // 2)),
            ("judging, if it passes", judge, Cost.of(pairs)),
        ]

    def report(self, pool: Pool, judge: Lab | None, out: Path) -> Report:
        return self.judged(pool, judge, tested_judge(replace(pool, lab=judge or pool.lab)))

    def judged(self, pool: Pool, judge: Lab | None, trial: Trial) -> Report:
        bench = replace(pool, lab=judge or pool.lab)
        sheet = answer_all(pool, self.histories, self.arms)
        checks = {
            arm: [
                check(case, answer.text) if isinstance(answer, Answer) else None
                for case, answer in zip(sheet.cases, answers, strict=True)
            ]
            for arm, answers in sheet.answers.items()
        }
        summary = Summary(pool.lab, sheet)
        summary.notices += [f"{h.id}: {h.note}" for h in self.histories if h.note]
        summary.data["judge"] = trial.model_dump(mode="json") | {"passed": trial.passed}
        summary.data["decided_by"] = "judge" if trial.passed else "checks"
        if trial.passed:
            margins = _by_the_judge(summary, _judged(bench, sheet, summary), pool.lab.seed)
        else:
            margins = _by_the_checks(summary, checks)
        coverage = {
            arm: [one.coverage if one else None for one in row] for arm, row in checks.items()
        }
        summary.score(METRIC, coverage, "The share of a question's facts that the reply holds.")
        _faults(summary, checks)
        summary.sections.append(trial.section())
        remarks = {
            arm: [f"{one}{_outcome(margins, arm, place)}" for place, one in enumerate(row)]
            for arm, row in checks.items()
        }
        return summary.report("NCA against context stuffing", METRIC, coverage, remarks)


def _judged(bench: Pool, sheet: Sheet, summary: Summary) -> Judgments:
    pairs = {
        (arm, place): Pair(case, ours.text, theirs.text)
        for place, case in enumerate(sheet.cases)
        for arm, answers in sheet.answers.items()
        if arm != NCA
        and isinstance(ours := sheet.answers[NCA][place], Answer)
        and isinstance(theirs := answers[place], Answer)
    }
    same = {key for key in pairs if sheet.has_same_prompt(*key)}
    pairs = {key: pair for key, pair in pairs.items() if key not in same}
    results = bench.map(judging.judge, list(pairs.values()), "Judging")
    summary.count_failures("judgments", results)
    made: dict[tuple[str, int], Judgment | Literal["same"]] = dict.fromkeys(same, "same")
    made |= {key: one for key, one in zip(pairs, results, strict=True) if isinstance(one, Judgment)}
    places = range(len(sheet.cases))
    return {arm: [made.get((arm, at)) for at in places] for arm in sheet.answers if arm != NCA}


def _by_the_judge(
    summary: Summary, judgments: Judgments, seed: int
) -> dict[str, list[float | None]]:
    margins: dict[str, list[float | None]] = {
        arm: [0 if one == "same" else one and one.margin for one in row]
        for arm, row in judgments.items()
    }
    summary.compare(
        margins, "By a blind judge that saw each pair in both orders. A split is a tie."
    )
    rows, figures = [], []
    for arm, row in judgments.items():
        for dimension in DIMENSIONS:
            marks = [one.marks(dimension) for one in row if isinstance(one, Judgment)]
            ours, theirs = mean(a for a, _ in marks), mean(b for _, b in marks)
            lead = Interval.of((a - b for a, b in marks), seed)
            rows.append((f"{arm}: {dimension.replace('_', ' ')}", ours, theirs, lead.shown("+", 1)))
            figure = {"baseline": arm, "dimension": dimension, "nca": ours, "other": theirs}
            figures.append(figure | {"lead": lead.model_dump()})
    summary.data["marks"] = figures
    table = Table(columns=("against", "NCA", "the other", "lead"), rows=tuple(rows), decimals=1)
    method = "From 1 to 10, over both orders, with a paired 95% bootstrap interval."
    summary.sections.append(Section(title="The judge's marks", tables=(table,), method=method))
    return margins


def _by_the_checks(
    summary: Summary, checks: Mapping[str, list[Check | None]]
) -> dict[str, list[float | None]]:
    points = {arm: [one.points if one else None for one in row] for arm, row in checks.items()}
    margins = {arm: differences(points[NCA], points[arm]) for arm in points if arm != NCA}
    summary.notices.append(
        "The judge failed its test, so it was not used. Wins and losses rest on the checks that "
        "need no judge, and naturalness was not measured. Name a better one with --judge-url."
    )
    summary.compare(margins, "By facts covered, less stale facts and invented ones.")
    return margins


def _faults(summary: Summary, checks: Mapping[str, list[Check | None]]) -> None:
    counts = {
        arm: {"needed": sum(one.needed for one in row if one)}
        | {
            kind: sum(len(getattr(one, kind)) for one in row if one)
            for kind in ("covered", "stale", "invented")
        }
        for arm, row in checks.items()
    }
    summary.data["facts"] = counts
    table = Table(
        columns=("arm", *counts[NCA]), rows=tuple((a, *row.values()) for a, row in counts.items())
    )
    method = (
        "A stale fact is an outdated one in a sentence that does not mark it as past. An invented "
        "one is a name or a number that nobody said."
    )
    summary.sections.append(Section(title="Facts", tables=(table,), method=method))


def _outcome(margins: Mapping[str, list[float | None]], arm: str, place: int) -> str:
    if arm == NCA or (margin := margins[arm][place]) is None:
        return ""
    return " · " + ("lost to NCA" if margin > 0 else "beat NCA" if margin < 0 else "tied with NCA")
