"""`nca eval ablations`: NCA with and without each mechanism, on the cases that it exists for."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from nca.eval.ab.judge import tested_judge
from nca.eval.ab.study import METRIC, Study
from nca.eval.arms.records import NCA
from nca.eval.arms.statistics import Interval
from nca.eval.datasets import History
from nca.eval.jobs.estimate import Cost
from nca.eval.jobs.lab import Lab
from nca.eval.jobs.pool import Pool
from nca.eval.report import Report, Section, Table
from nca.memory_store.errors import InvalidInputError

CASES = Path(__file__).with_name("mechanisms.json")
# A question's category names its mechanism.
ARMS = {
    "subminds": "no-subminds",
    "gate": "no-gate",
    "density": "no-density",
    "sleep": "no-consolidation",
    "graph": "no-graph",
    "episodes": "no-episodes",
    "ntas": "no-ntas",
}
METHOD = (
    "Wins and losses are NCA's, against NCA without the mechanism. The margin counts a win as 1 "
    "and a loss as -1, with a 95% bootstrap interval over cases. A case whose prompt is the same "
    "in both is a tie. Facts covered is NCA's lead in the share of needed facts in the reply."
)


@dataclass(frozen=True)
class Ablations:
    studies: dict[str, Study]

    @classmethod
    def of(cls, histories: Sequence[History]) -> Self:
        studies = {
            mechanism: Study(asked, (NCA, arm))
            for mechanism, arm in ARMS.items()
            if (asked := [one for h in histories if (one := _only(h, mechanism)).questions])
        }
        if not studies:
            raise InvalidInputError(f"No question has one of the categories {', '.join(ARMS)}.")
        return cls(studies)

    def costs(self, lab: Lab, judge: Lab | None) -> list[tuple[str, Lab, Cost]]:
        """The memory is prepared, and the judge tested, once."""
        stages: dict[str, tuple[Lab, Cost]] = {}
        for study in self.studies.values():
            for name, by, cost in study.costs(lab, judge):
                if name in stages and name not in ("preparing", "testing the judge"):
                    cost = Cost.of([stages[name][1], cost])
                stages[name] = by, cost
        return [(name, *stage) for name, stage in stages.items()]

    def report(self, pool: Pool, judge: Lab | None, out: Path) -> Report:
        trial = tested_judge(replace(pool, lab=judge or pool.lab))
        reports = {name: one.judged(pool, judge, trial) for name, one in self.studies.items()}
        columns = (
            "mechanism",
            "cases",
            "prompt changed",
            "wins",
            "ties",
            "losses",
            "margin",
            "facts covered",
        )
        table = Table(columns=columns, rows=tuple(map(_row, reports, reports.values())))
        answers = [
            section.model_copy(update={"title": f"Answers: {name}"})
            for name, report in reports.items()
            for section in report.sections
            if section.exhibits
        ]
        return Report(
            title="What each mechanism adds",
            notices=tuple(dict.fromkeys(n for one in reports.values() for n in one.notices[:-1])),
            sections=(Section(title="Ablations", tables=(table,), method=METHOD), *answers),
            data={
                "answered": sum(one.data["answered"] for one in reports.values()),
                "mechanisms": {name: one.data for name, one in reports.items()},
            },
        )


def _only(history: History, category: str) -> History:
    asked = tuple(question for question in history.questions if question.category == category)
    return history.model_copy(update={"questions": asked})


def _row(mechanism: str, report: Report) -> tuple[str | int, ...]:
    data, arm = report.data, ARMS[mechanism]
    (counts,), cost = data["comparisons"], data["arms"][arm]
    return (
        *(mechanism, data["questions"], cost["answered"] - cost["same_prompt_as_nca"]),
        *(counts["wins"], counts["ties"], counts["losses"]),
        Interval(**data["margins"][arm]).shown("+", 2),
        Interval(**data["leads"][METRIC][arm]["all"]).shown("+", 2),
    )
