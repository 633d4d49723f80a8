"""The blind judge, and the test that it must pass before it is believed."""

from collections.abc import Callable, Sequence
from statistics import fmean
from typing import Literal, NamedTuple

from pydantic import Field

from nca.configs import wording
from nca.eval.arms import stuffing
from nca.eval.arms.answering import cases_of
from nca.eval.arms.records import Case
from nca.eval.datasets import life_file, load
from nca.eval.datasets.records import UNASKED
from nca.eval.jobs.calls import CachedModel
from nca.eval.jobs.lab import Lab
from nca.eval.jobs.pool import Failure, Pool
from nca.eval.report import Section, Table
from nca.memory_store.records import Record
from nca.memory_store.text.excerpts import quoted
from nca.runtime.models.structured import MAX_TOKENS, Asker

DIMENSIONS = ("naturalness", "relational_continuity", "connective_reasoning", "accuracy")
TRIAL_LIFE = "renske"
PASS_MARK = 0.8
REPLY_CHARACTERS = 8000
# The judge's instructions, the question and what is expected.
FRAME_TOKENS = 600

Mark = Literal[1, 2, 3, 4, 5, 6, 7, 8, 9, 10]


class Verdict(Record):
    # A server that enforces the schema is kept brief. One that does not is not refused for it.
    reason: str = Field(default="", json_schema_extra={"maxLength": 240})
    a_naturalness: Mark
    a_relational_continuity: Mark
    a_connective_reasoning: Mark
    a_accuracy: Mark
    b_naturalness: Mark
    b_relational_continuity: Mark
    b_connective_reasoning: Mark
    b_accuracy: Mark
    winner: Literal["A", "B", "tie"]


class Pair(NamedTuple):
    case: Case
    ours: str
    theirs: str


class Judgment(NamedTuple):
    ours_first: Verdict
    theirs_first: Verdict

    @property
    def margin(self) -> int:
        """1 or -1 only if both orders agree. A split is a tie."""
        winners = self.ours_first.winner, self.theirs_first.winner
        return (winners == ("A", "B")) - (winners == ("B", "A"))

    def marks(self, dimension: str) -> tuple[float, float]:
        """Ours and theirs, each the mean of both orders."""
        a, b = ([getattr(verdict, f"{side}_{dimension}") for verdict in self] for side in "ab")
        return fmean([a[0], b[1]]), fmean([b[0], a[1]])


class Trial(Record):
    """How a judge did: for each kind of case, whether it was right, and None if it failed."""

    judge: str
    results: dict[str, tuple[bool | None, ...]]
    error: str | None

    @property
    def passed(self) -> bool:
        return all(kind.count(True) >= PASS_MARK * len(kind) for kind in self.results.values())

    def section(self) -> Section:
        rows = ((name, len(r), r.count(True), r.count(None)) for name, r in self.results.items())
        table = Table(columns=("cases", "asked", "right", "failed"), rows=tuple(rows))
        method = (
            f"{self.judge} {'passed' if self.passed else 'failed'}. It must be right on "
            f"{PASS_MARK:.0%} of each kind. The cases are model-written. {self.error or ''}"
        )
        return Section(title="The judge's test", tables=(table,), method=method.strip())


def trial_cases() -> list[Case]:
    return cases_of(load(life_file(TRIAL_LIFE)).histories)


def first_error(results: Sequence[object]) -> str | None:
    return next((result.reason for result in results if isinstance(result, Failure)), None)


def tested_judge(pool: Pool) -> Trial:
    """An identical pair must be called a tie outright, since it always splits."""
    cases = trial_cases()
    known = [Pair(case, case.question.answer, case.question.wrong) for case in cases]
    identical = [Pair(case, case.question.answer, case.question.answer) for case in cases[::2]]
    winners, first = _tried(pool, known, lambda judgment: judgment.margin == 1)
    ties, second = _tried(pool, identical, lambda judgment: judgment.ours_first.winner == "tie")
    results = {"a known winner": winners, "identical": ties}
    return Trial(judge=pool.lab.settings.reasoner.label, results=results, error=first or second)


def _tried(
    pool: Pool, pairs: Sequence[Pair], is_right: Callable[[Judgment], bool]
) -> tuple[tuple[bool | None, ...], str | None]:
    """The embedded model takes a minute a pair, so it is spared those that could not save it."""
    step = 1 if pool.lab.card.embedded else len(pairs)
    judged: list[Judgment | Failure] = []
    results: list[bool | None] = []
    while len(results) - results.count(True) <= (1 - PASS_MARK) * len(pairs) and (
        batch := pairs[len(judged) : len(judged) + step]
    ):
        judged += pool.map(judge, batch, "Testing the judge")
        results = [None if isinstance(one, Failure) else is_right(one) for one in judged]
    return tuple(results), first_error(judged)


def history_room(lab: Lab) -> int:
    return max(0, lab.card.window - FRAME_TOKENS - MAX_TOKENS - 2 * lab.budget.reply)


async def judge(lab: Lab, model: CachedModel, pair: Pair) -> Judgment:
    """It is never told which arm wrote what."""
    history, question = pair.case
    own = history.without_talk()
    told = await stuffing.transcript(lab, model, own, history_room(lab))
    if len(own.messages) < len(history.messages):
        told += "\n" + wording("judge", "abridged")
    needs = "; ".join(fact[0] for fact in question.needs)
    lead_in = [
        f"User: {quoted(one.said)}\nAssistant: {quoted(one.reply)}" for one in question.lead_in
    ]

    async def verdict(a: str, b: str) -> Verdict:
        return await Asker(model.ask_freely)(
            "judge",
            Verdict,
            history=told,
            today=lab.phrase.date(question.at),
            talk="\n".join([*lead_in, f"User: {quoted(question.text, REPLY_CHARACTERS)}"]),
            expected=quoted(question.expected if question.category == UNASKED else needs),
            a=quoted(a, REPLY_CHARACTERS),
            b=quoted(b, REPLY_CHARACTERS),
        )

    return Judgment(await verdict(pair.ours, pair.theirs), await verdict(pair.theirs, pair.ours))
