"""`nca eval qa`, from a file to a report."""

import json
import random
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from nca.configs import wording
from nca.eval.ab.judge import trial_cases
from nca.eval.arms.answering import Sheet, answer_all, cases_of
from nca.eval.arms.costs import answer_tokens, arm_costs
from nca.eval.arms.records import NCA, Answer
from nca.eval.arms.statistics import differences
from nca.eval.arms.summary import Summary
from nca.eval.datasets import Dataset, History, Question, load, locomo, longmemeval
from nca.eval.jobs.estimate import Cost
from nca.eval.jobs.lab import Lab
from nca.eval.jobs.pool import Pool
from nca.eval.qa import grader
from nca.eval.qa.metrics import f1
from nca.eval.report import Report
from nca.memory_store.errors import InvalidInputError

F1, ACCURACY = "F1", "accuracy"
METHODS = {
    F1: "Overlap of words with the reference. An unanswerable question scores 1 for abstaining.",
    ACCURACY: "The share of answers that the judge found right.",
}
GRADING = Cost(calls=1, read=170, written=10)


@dataclass(frozen=True)
class Study:
    dataset: Dataset
    arms: Sequence[str]

    @classmethod
    def of(
        cls,
        file: Path,
        arms: Sequence[str],
        *,
        limit: int | None,
        sample: int | None,
        seed: int,
        answerable: bool = False,
        audit: Path | None = None,
    ) -> Self:
        dataset, wrong = load(file, limit), locomo.wrongly_answered(audit) if audit else set()

        def is_wanted(question: Question) -> bool:
            return question.text not in wrong and not (answerable and question.abstain)

        wanted = [
            one.model_copy(update={"questions": tuple(filter(is_wanted, one.questions))})
            for one in dataset.histories
        ]
        histories = stratified(wanted, sample, seed)
        if not histories:
            raise InvalidInputError(f"{file} has no question with a history to answer it from.")
        for _, question in cases_of(histories):
            if not (question.answer.strip() or question.abstain):
                raise InvalidInputError(f"The question {question.id} has no `answer` to score by.")
        return cls(dataset.model_copy(update={"histories": histories}), arms)

    @property
    def _is_longmemeval(self) -> bool:
        return self.dataset.name == longmemeval.NAME

    def costs(self, lab: Lab, judge: Lab | None) -> list[tuple[str, Lab, Cost]]:
        histories = self.dataset.histories
        stages = arm_costs(lab, histories, self.arms)
        if judge or self._is_longmemeval:
            calls = 2 * len(trial_cases()) + len(self.arms) * len(cases_of(histories))
            one = GRADING._replace(read=GRADING.read + answer_tokens(lab))
            stages.append(("judging", judge or lab, Cost.of([one] * calls)))
        return stages

    def report(self, pool: Pool, judge: Lab | None, out: Path) -> Report:
        bench = replace(pool, lab=judge or pool.lab)
        trial = grader.tested(bench) if judge or self._is_longmemeval else None
        is_by_words = not (self._is_longmemeval or (trial and trial.passed))
        answering = replace(pool, lab=_brief(pool.lab)) if is_by_words else pool
        sheet = answer_all(answering, self.dataset.histories, self.arms)
        if self._is_longmemeval:
            _write_hypotheses(sheet, out)
        summary = Summary(pool.lab, sheet)
        overlaps = {
            arm: [
                f1(case.question, answer.text) if isinstance(answer, Answer) else None
                for case, answer in zip(sheet.cases, answers, strict=True)
            ]
            for arm, answers in sheet.answers.items()
        }
        scores = {F1: overlaps}
        if trial and trial.passed:
            scores[ACCURACY] = _graded(bench, sheet, summary)
        elif trial:
            summary.notices.append(
                "The judge failed its test, so accuracy was not measured and the report rests on "
                "F1. Name a better one with --judge-url."
            )
        metric = ACCURACY if ACCURACY in scores else F1
        others = {arm: row for arm, row in scores[metric].items() if arm != NCA}
        margins = {arm: differences(scores[metric][NCA], row) for arm, row in others.items()}
        summary.compare(margins, f"By each question's {metric}.")
        for name in dict.fromkeys([metric, *scores]):
            summary.score(name, scores[name], METHODS[name])
        if trial:
            summary.data["judge"] = trial.model_dump(mode="json") | {"passed": trial.passed}
            summary.sections.append(trial.section())
        if self.dataset.credit:
            summary.notices.append(f"Data: {self.dataset.credit}.")
        remarks = {
            arm: ["not graded" if score is None else f"{metric} {score:.2f}" for score in row]
            for arm, row in scores[metric].items()
        }
        return summary.report(f"Answers: {self.dataset.name}", metric, scores[metric], remarks)


def stratified(histories: Sequence[History], count: int | None, seed: int) -> tuple[History, ...]:
    """Each category keeps its share. A larger sample holds a smaller one, and reuses its calls."""
    histories = [history for history in histories if history.messages]
    strata = defaultdict(list)
    for _, question in cases_of(histories):
        strata[question.category, question.abstain].append(id(question))
    shuffle = random.Random(seed).shuffle
    turns: dict[int, float] = {}
    for stratum in strata.values():
        shuffle(stratum)
        turns |= {key: (place + 0.5) / len(stratum) for place, key in enumerate(stratum)}
    chosen = set(sorted(turns, key=turns.__getitem__)[:count])
    kept = ((h, tuple(q for q in h.questions if id(q) in chosen)) for h in histories)
    return tuple(h.model_copy(update={"questions": asked}) for h, asked in kept if asked)


def _brief(lab: Lab) -> Lab:
    """F1 counts every spare word against a reply, so all arms are asked for few."""
    context = lab.settings.context
    persona = context.persona or wording("evaluation", "brief_persona")
    context = context.model_copy(update={"persona": persona})
    return lab.model_copy(update={"settings": lab.settings.model_copy(update={"context": context})})


def _graded(bench: Pool, sheet: Sheet, summary: Summary) -> dict[str, list[float | None]]:
    answered = {
        (arm, place): (case.question, answer.text)
        for place, case in enumerate(sheet.cases)
        for arm, answers in sheet.answers.items()
        if isinstance(answer := answers[place], Answer)
    }
    results = bench.map(grader.grade, list(answered.values()), "Judging")
    summary.count_failures("judgments", results)
    grades = {
        k: float(one) for k, one in zip(answered, results, strict=True) if isinstance(one, bool)
    }
    return {arm: [grades.get((arm, at)) for at in range(len(sheet.cases))] for arm in sheet.answers}


def _write_hypotheses(sheet: Sheet, out: Path) -> None:
    """For LongMemEval's own `evaluate_qa.py`."""
    for arm, answers in sheet.answers.items():
        lines = [
            json.dumps({"question_id": case.question.id, "hypothesis": answer.text}) + "\n"
            for case, answer in zip(sheet.cases, answers, strict=True)
            if isinstance(answer, Answer)
        ]
        name = "hypotheses.jsonl" if arm == NCA else f"hypotheses-{arm}.jsonl"
        (out / name).write_text("".join(lines), "utf-8")
