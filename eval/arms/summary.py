"""The parts of a report that every study has."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from statistics import median
from typing import Any

from nca.eval.arms.answering import Sheet
from nca.eval.arms.records import ABLATIONS, NCA, Answer, Case
from nca.eval.arms.statistics import Comparison, Interval, Scores, differences, mean, signs
from nca.eval.jobs.calls import Spend
from nca.eval.jobs.estimate import price
from nca.eval.jobs.lab import Lab
from nca.eval.jobs.pool import Failure
from nca.eval.report import Column, Exhibit, Plot, Report, Section, Table

LENGTH_BINS = 4


class Summary:
    """Gathers sections, and their figures for programs, in the order that they are added."""

    def __init__(self, lab: Lab, sheet: Sheet) -> None:
        self.notices: list[str] = []
        self.sections: list[Section] = []
        self.data: dict[str, Any] = {}
        self.groups = _groups(sheet.cases)
        self._lab = lab
        self._sheet = sheet
        self.count_failures("answers", (a for arm in sheet.answers.values() for a in arm))

    def count_failures(self, what: str, results: Iterable[object]) -> None:
        reasons = Counter(result.reason for result in results if isinstance(result, Failure))
        self.data.setdefault("failed", {})[what] = reasons.total()
        if reasons:
            self.notices.append(
                f"Failed {what}: {reasons.total()}. They have no score, and the same command asks "
                f"for them again. The commonest cause: {reasons.most_common(1)[0][0]}"
            )

    def compare(self, margins: Mapping[str, Scores], method: str) -> None:
        """`margins` is above 0 where NCA did better than an arm."""
        totals = [Comparison.of(arm, margin) for arm, margin in margins.items()]
        self.data["comparisons"] = [total.model_dump() for total in totals]
        net = {arm: Interval.of(signs(row), self._lab.seed) for arm, row in margins.items()}
        self.data["margins"] = {arm: interval.model_dump() for arm, interval in net.items()}
        overall = Table(
            columns=("NCA against", "wins", "ties", "losses", "failed", "margin"),
            rows=tuple((*dict(one).values(), net[one.baseline].shown("+", 2)) for one in totals),
        )
        method += " The margin is wins less losses, per question, with a 95% bootstrap interval."

        def tally(arm: str, places: list[int]) -> str:
            counts = Comparison.of(arm, [margins[arm][place] for place in places])
            return f"{counts.wins}-{counts.ties}-{counts.losses}"

        groups = {name: places for name, places in self.groups.items() if name != "all"}
        by_category = Table(
            title="By category: wins-ties-losses",
            columns=("NCA against", *groups),
            rows=tuple((arm, *(tally(arm, at) for at in groups.values())) for arm in margins),
        )
        if margins:
            tables = (overall, by_category)
            self.sections.append(Section(title="Wins and losses", tables=tables, method=method))

    def score(self, metric: str, scores: Mapping[str, Scores], method: str) -> None:
        def intervals(values: Scores) -> dict[str, Interval]:
            return {
                group: Interval.of((values[place] for place in places), self._lab.seed)
                for group, places in self.groups.items()
            }

        def table(title: str, arms: Mapping[str, Mapping[str, Interval]], sign: str) -> Table:
            rows = (
                (group, len(places), *(arms[arm][group].shown(sign) for arm in arms))
                for group, places in self.groups.items()
            )
            return Table(title=title, columns=("category", "questions", *arms), rows=tuple(rows))

        own = {arm: intervals(values) for arm, values in scores.items()}
        leads = {a: intervals(differences(scores[NCA], scores[a])) for a in scores if a != NCA}
        tables = [table("Mean", own, ""), *([table("NCA's lead", leads, "+")] if leads else [])]
        method += (
            " Brackets hold 95% bootstrap intervals over questions. A lead is paired, over the "
            "questions that both arms answered."
        )
        title = metric[0].upper() + metric[1:]
        self.sections.append(Section(title=title, tables=tuple(tables), method=method))
        for key, arms in (("scores", own), ("leads", leads)):
            self.data.setdefault(key, {})[metric] = {
                arm: {group: one.model_dump() for group, one in groups.items()}
                for arm, groups in arms.items()
            }

    def report(
        self,
        title: str,
        metric: str,
        scores: Mapping[str, Scores],
        remarks: Mapping[str, list[str]],
    ) -> Report:
        """Ends with the costs, the plots of `metric`, and every answer with its remark."""
        lab, cases = self._lab, self._sheet.cases
        costs = {arm: self._costs(arm) for arm in self._sheet.answers}
        table = Table(
            columns=("arm", *(name.replace("_", " ") for name in costs[NCA])),
            rows=tuple((arm, *row.values()) for arm, row in costs.items()),
            decimals=1,
        )
        method = (
            "Prompt and completion tokens are the mean for an answer, and latency the median, to "
            "the end of the reply. Calls and US cents are totals, at the list price with no prefix "
            "cache, for a hosted model whose price is known. A cached call counts as it did when "
            "first made. Background is all that was spent before the questions. An ablation says "
            "nothing about a question whose prompt is the same as NCA's."
        )
        sections = (
            *self.sections,
            Section(title="Cost", tables=(table,), method=method),
            Section(title="Plots", plots=self._plots(metric, scores, costs)),
            Section(title="Answers", exhibits=self._exhibits(remarks)),
        )
        model, histories = lab.settings.reasoner.label, {id(case.history) for case in cases}
        setting = (
            f"Model: {model}, with a window of {lab.card.window:,} tokens. "
            f"Questions: {len(cases)}. Histories: {len(histories)}. Seed: {lab.seed}. "
            "Figures published with other models are not comparable."
        )
        if lab.card.embedded:
            setting += " The vetting of hits and the grounding guard belong to the NCA arms alone."
        data = self.data | {
            **lab.model_dump(include={"seed", "upkeep_calls"}),
            "model": model,
            "questions": len(cases),
            "answered": sum(row["answered"] for row in costs.values()),
            "metric": metric,
            "arms": costs,
            "answers": [self._answers(place, scores) for place in range(len(cases))],
        }
        return Report(title=title, notices=(*self.notices, setting), sections=sections, data=data)

    def _costs(self, arm: str) -> dict[str, Any]:
        given = self._sheet.answers[arm]
        answers = [answer for answer in given if isinstance(answer, Answer)]
        background = Spend.of([self._sheet.preparation[arm], *(a.background for a in answers)])
        tokens = mean(answer.spend.prompt_tokens for answer in answers)
        same = sum(self._sheet.has_same_prompt(arm, place) for place in range(len(given)))
        spend = Spend.of(answer.spend for answer in answers)
        prices = [price(self._lab, one) for one in (spend, background)]
        return {
            "answered": len(answers),
            "failed": len(given) - len(answers),
            "calls": spend.calls,
            "prompt_tokens": tokens and round(tokens),
            "completion_tokens": round(spend.completion_tokens / len(answers)) if answers else None,
            "latency_seconds": median(a.spend.seconds for a in answers) if answers else None,
            "cents": prices[0],
            "background_calls": background.calls,
            "background_cents": prices[1],
            "background_tokens": background.prompt_tokens + background.completion_tokens,
            "same_prompt_as_nca": same if arm in ABLATIONS else None,
        }

    def _plots(
        self, metric: str, scores: Mapping[str, Scores], costs: Mapping[str, Mapping[str, Any]]
    ) -> tuple[Plot, ...]:
        cases = self._sheet.cases
        several = any(case.history is not cases[0].history for case in cases)
        lengths = [case.history.tokens if several else case.reach for case in cases]
        distinct = sorted(set(lengths))
        bins = defaultdict(list)
        for place, length in enumerate(lengths):
            bins[distinct.index(length) * LENGTH_BINS // len(distinct)].append(place)

        def along(values: Scores) -> tuple[tuple[float, float], ...]:
            points = (
                (median(lengths[p] for p in b), mean(values[p] for p in b)) for b in bins.values()
            )
            return tuple(sorted((x, y) for x, y in points if y is not None))

        by_tokens = {
            arm: ((costs[arm]["prompt_tokens"], quality),)
            for arm, values in scores.items()
            if (quality := mean(values)) is not None
        }
        return (
            Plot(title="Against prompt tokens", x="mean prompt tokens", y=metric, series=by_tokens),
            Plot(
                title="Against history length",
                x="tokens of history" + ("" if several else " since the oldest evidence"),
                y=metric,
                series={arm: along(scores[arm]) for arm in scores if arm not in ABLATIONS},
            ),
        )

    def _exhibits(self, remarks: Mapping[str, list[str]]) -> tuple[Exhibit, ...]:
        def column(arm: str, place: int) -> Column:
            answer = self._sheet.answers[arm][place]
            if isinstance(answer, Failure):
                return Column(text="", remark=f"Failed: {answer.reason}")
            spend, cents = answer.spend, price(self._lab, answer.spend)
            remark = (
                f"{remarks[arm][place]} · calls: {spend.calls} · "
                f"tokens: {spend.prompt_tokens:,} in, {spend.completion_tokens:,} out"
                + ("" if cents is None else f" · {cents:.2f}¢")
            )
            prompt = "\n\n".join(f"[{one.role}]\n{one.content}" for one in answer.prompt)
            return Column(text=answer.text, remark=remark, prompt=prompt)

        return tuple(
            Exhibit(
                title=question.spoken,
                caption=f"{question.id} · {question.category} · Expected: {question.expected}",
                columns={arm: column(arm, place) for arm in self._sheet.answers},
            )
            for place, (_, question) in enumerate(self._sheet.cases)
        )

    def _answers(self, place: int, scores: Mapping[str, Scores]) -> dict[str, Any]:
        question = self._sheet.cases[place].question
        arms = {
            arm: {"error": answer.reason}
            if isinstance(answer := answers[place], Failure)
            else {"text": answer.text, "score": scores[arm][place], **answer.spend.model_dump()}
            for arm, answers in self._sheet.answers.items()
        }
        return question.model_dump(include={"id", "category", "text", "answer"}) | {"arms": arms}


def _groups(cases: Sequence[Case]) -> dict[str, list[int]]:
    """The places of each category's questions. They overlap."""
    groups: dict[str, set[int]] = defaultdict(set, all=set(range(len(cases))))
    if any(case.question.abstain for case in cases):
        for place, case in enumerate(cases):
            groups["unanswerable" if case.question.abstain else "answerable"].add(place)
    for place, case in enumerate(cases):
        groups[case.question.category].add(place)
    return {name: sorted(places) for name, places in groups.items()}
