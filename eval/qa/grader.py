"""LongMemEval's metric: a judge says whether each answer is right."""

from nca.configs import wording
from nca.eval.ab.judge import REPLY_CHARACTERS, Trial, first_error, trial_cases
from nca.eval.datasets import Question
from nca.eval.jobs.calls import CachedModel
from nca.eval.jobs.lab import Lab
from nca.eval.jobs.pool import Failure, Pool
from nca.memory_store.records import Record
from nca.memory_store.text.excerpts import quoted
from nca.runtime.models.structured import Asker


class Grade(Record):
    correct: bool


async def grade(lab: Lab, model: CachedModel, answered: tuple[Question, str]) -> bool:
    question, reply = answered
    given = await Asker(model.ask_freely)(
        "grader",
        Grade,
        rule=" ".join(wording("grader", part) for part in _rules(question)),
        question=quoted(question.text, REPLY_CHARACTERS),
        reference=quoted(question.expected, REPLY_CHARACTERS),
        reply=quoted(reply, REPLY_CHARACTERS),
    )
    return given.correct


def tested(pool: Pool) -> Trial:
    questions = [case.question for case in trial_cases()]
    # Not the reference word for word, which would take no reading.
    right = [(one, f"Let me think back. {one.answer} I hope that helps.") for one in questions]
    wrong = [(one, f"Let me think back. {one.wrong} I hope that helps.") for one in questions]
    graded = pool.map(grade, [*right, *wrong], "Testing the judge")
    grades = [None if isinstance(one, Failure) else one for one in graded]
    results = {
        "a right answer": tuple(grades[: len(right)]),
        "a wrong answer": tuple(None if one is None else not one for one in grades[len(right) :]),
    }
    return Trial(judge=pool.lab.settings.reasoner.label, results=results, error=first_error(graded))


def _rules(question: Question) -> tuple[str, ...]:
    match question.category:
        case _ if question.abstain:
            return ("unanswerable",)
        case "single-session-preference":
            return (question.category,)
        case "temporal-reasoning" | "knowledge-update":
            return "plain", question.category
    return ("plain",)
