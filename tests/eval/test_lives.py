import json
from collections import Counter
from datetime import timedelta

import pytest

from nca.eval.ab.checks import check
from nca.eval.arms.answering import cases_of
from nca.eval.datasets import life_file, load
from nca.eval.datasets.wordings import mentions
from nca.memory_store import NcaError
from support.docs import example_file

LIVES = ("renske", "tunde", "paloma")
ONE = {"conversations": [{"at": "2025-01-01", "messages": ["Hi."]}], "questions": [{"text": "?"}]}


@pytest.mark.parametrize("name", LIVES)
def test_a_life_has_the_shape_of_the_study(name):
    (life,) = load(life_file(name)).histories
    assert len(life.messages) == 80
    assert len({message.conversation for message in life.messages}) == 8
    assert round((life.messages[-1].at - life.messages[0].at) / timedelta(weeks=1)) == 12
    assert Counter(question.category for question in life.questions) == {
        "needle": 3,
        "synthesis": 3,
        "evolution": 2,
        "emotional": 2,
        "holistic": 2,
    }
    assert life.note.startswith("Model-written")
    assert ("never tune" in life.note) == (name == "paloma")


@pytest.mark.parametrize("name", LIVES)
def test_each_needed_fact_is_in_the_life_and_its_answer_but_not_in_the_question(name):
    faults = []
    for case in cases_of(load(life_file(name)).histories):
        question, told = case.question, " ".join(m.text for m in case.history.messages)
        faults += [("untold", f) for f in question.needs + question.stale if not mentions(told, f)]
        faults += [("given", f) for f in question.needs if mentions(question.spoken, f)]
        if (right := check(case, question.answer)).points != len(question.needs):
            faults.append((question.id, str(right)))
        if question.wrong and check(case, question.wrong).points >= right.points:
            faults.append((question.id, "its wrong answer passes"))
    assert faults == []


def test_a_reply_is_checked_for_covered_stale_and_invented_facts():
    case = cases_of(load(life_file("renske")).histories)[7]
    found = check(case, "You work DAY-SHIFTS in Makkum. You drive a Volvo 940, says Gertrude.")
    assert (found.covered, found.stale) == (("Makkum", "day shift"), ("Volvo",))
    assert found.invented == ("Gertrude", "940")
    assert check(case, "Hm.\n1. You sold the Volvo in March 2025.\n2. Joris scored 74.").points == 0


def test_the_documented_example_loads(written):
    example = json.loads(example_file("docs/evaluation.md", "van.json"))
    (history,) = load(written(*example)).histories
    assert [message.role for message in history.messages] == ["user", "assistant", "user"]
    assert history.questions[0].needs == (("teal", "blue-green"),)
    assert history.questions[1].abstain
    assert history.questions[2].category == "unasked"


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ({"questions": []}, "it has no `questions`"),
        ({"questions": [{"text": "?", "anser": "x"}]}, "anser: Extra inputs"),
        ({"questions": [{"text": "?", "needs": [" "]}]}, "needs.0.0"),
        ({"questions": [{"text": "?", "evidence": ["9:9"]}]}, "'9:9' names no message"),
        ({"conversations": [{"at": "soon", "messages": ["Hi."]}]}, "conversations.0.at"),
        ({"conversations": [{"at": "2025-01-01", "messages": [" "]}]}, "message is empty"),
        ({"asked_at": "2024-01-01"}, "before the last message"),
    ],
)
def test_a_mistake_in_ones_own_file_is_named(written, change, reason):
    with pytest.raises(NcaError, match=f"Sample 2 .*{reason}"):
        load(written(ONE, ONE | change))
