"""What a user can add to a study: an arm, other talk, and questions on their own history."""

import json
import re
import stat
from contextlib import nullcontext

import pytest

from nca.eval.ab import questions
from nca.eval.ab.ablations import ARMS, CASES, Ablations
from nca.eval.ab.judge import DIMENSIONS, trial_cases
from nca.eval.ab.study import Study
from nca.eval.arms import own
from nca.eval.arms.records import chosen_arms
from nca.eval.datasets.files import load_lives
from nca.eval.datasets.talk import first_tokens
from nca.eval.jobs.calls import Spend
from nca.eval.jobs.estimate import price
from nca.eval.report import write
from nca.eval.scripted import schema_name
from nca.memory_store import NcaError
from support.docs import example_file

RIGHT = {case.question.answer for case in trial_cases()}
VAN = [{"at": "2025-01-01", "messages": ["My van is white.", "I can't eat nuts."]}]
ARM = """
def remember(messages, folder):
    (folder / "said.txt").write_text(" | ".join(message["text"] for message in messages))

def recall(question, folder, tokens):
    if "boat" in question:
        raise KeyError("boat")
    return f"<b>{tokens}</b> " + (folder / "said.txt").read_text()
"""


def sound_judge(body):
    a, b = map(json.loads, re.findall(r"Reply [AB]: (.*)", body["messages"][-1]["content"]))
    winner = "tie" if a == b else "A" if a in RIGHT or a == "gentle" else "B"
    marks = {f"{side}_{name}": 5 for side in "ab" for name in DIMENSIONS}
    return json.dumps(marks | {"winner": winner})


def with_a_judge(reply):
    return lambda body: sound_judge(body) if schema_name(body) == "judge" else reply(body)


def last_said(body):
    return body["messages"][-1]["content"]


def test_an_arm_in_one_file_is_answered_judged_and_shown_with_its_prompt(
    pool, server, written, tmp_path
):
    (file := tmp_path / "mine.py").write_text(ARM)
    asked = [{"text": f"What colour is my {it}?", "needs": ["white"]} for it in ("van", "boat")]
    life = written({"conversations": VAN, "questions": asked})
    server.reply = with_a_judge(lambda _: "Hm.")
    report = Study.of([str(life)], chosen_arms(str(file))).report(pool, None, None)

    assert report.data["comparisons"] == [
        {"baseline": "mine.py", "wins": 0, "ties": 1, "losses": 0, "failed": 1}
    ]
    assert "KeyError('boat')" in report.data["answers"][1]["arms"]["mine.py"]["error"]
    assert report.data["arms"]["mine.py"]["calls"] == 1
    write(report, tmp_path / "out")
    page = (tmp_path / "out/report.html").read_text()
    assert f"&lt;b&gt;{pool.lab.budget.memory}&lt;/b&gt; My van is white. | I" in page
    assert page.count("<summary>Prompt</summary>") == 3


def test_the_documented_arm_answers_the_documented_questions(pool, server, tmp_path):
    arm, life = tmp_path / "keywords.py", tmp_path / "van.json"
    for file in (arm, life):
        file.write_text(example_file("docs/evaluation.md", file.name))
    server.reply = with_a_judge(lambda body: "Teal." if "painted teal" in str(body) else "Hm.")
    report = Study.of([str(life)], chosen_arms(str(arm))).report(pool, None, None)

    assert report.data["arms"]["keywords.py"]["answered"] == 3
    assert "Teal." in report.data["answers"][0]["arms"]["keywords.py"].values()


@pytest.mark.parametrize(
    ("code", "reason"), [("def remember(): ...", "no function `recall`"), ("def", "SyntaxError")]
)
def test_a_faulty_arm_is_refused_by_its_fault(tmp_path, code, reason):
    (file := tmp_path / "mine.py").write_text(code)
    with pytest.raises(NcaError, match=reason):
        own.functions(file)


def test_a_life_is_hidden_in_talk_that_the_judge_is_spared(pool, server, written, tmp_path):
    chat = [{"at": f"2020-01-0{n}", "messages": [f"Tell me about eel {n}."]} for n in range(1, 6)]
    talk = first_tokens(written({"conversations": chat, "questions": [{"text": "?"}]}), 15)
    cake = {"text": "A cake, please.", "should": "Leaves out nuts.", "marker": ["nut-free"]}
    later = {"at": "2025-03-01", "messages": ["The van is teal now."]}
    life = {"conversations": [*VAN, later], "unasked": [cake], "facts": []}
    (file := tmp_path / "life.json").write_text(json.dumps(life))
    study = Study.of([str(file)], ("nca", "raw"), talk)
    server.reply = with_a_judge(lambda _: "Hm.")
    study.report(pool, None, None)

    (raw,) = [one for one in server.calls if "oldest first:" in one["messages"][0]["content"]]
    assert re.findall(r"white|eel \d|teal", raw["messages"][0]["content"]) == [
        *("white", "eel 1", "eel 2", "eel 3", "teal")
    ]
    assert last_said(raw) == "A cake, please."
    judged = last_said([body for body in server.calls if schema_name(body) == "judge"][-1])
    assert "Leaves out nuts." in judged
    assert "teal" in judged
    assert "eel" not in judged


def test_each_mechanism_is_tried_on_its_own_cases_alone(pool, server, written):
    grief = "My father died this morning and I am heartbroken. I can't stop crying."
    asked = [
        {"category": "gate", "text": grief, "needs": ["father"]},
        {"category": "gate", "text": "What colour is my van?", "needs": ["white"]},
        {"category": "ntas", "text": "Thanks!", "needs": ["white"], "lead_in": ["Hi.", "Yo."]},
    ]
    server.reply = with_a_judge(lambda b: "gentle" if "heavy moment" in last_said(b) else "brisk")
    lives = load_lives([written({"conversations": VAN, "questions": asked})])
    report = Ablations.of(lives).report(pool, None, None)
    assert report.sections[0].tables[0].rows == (
        ("gate", 2, 1, 1, 1, 0, "+0.50 [+0.00, +1.00]", "+0.00 [+0.00, +0.00]"),
        ("ntas", 1, 0, 0, 1, 0, "+0.00", "+0.00"),
    )
    assert [one["content"] for one in server.calls[-1]["messages"][1:3]] == ["Hi.", "Yo."]


def test_every_mechanism_has_cases():
    studies = Ablations.of(load_lives([CASES])).studies
    assert {name: len(one.histories[0].questions) for name, one in studies.items()} == (
        dict.fromkeys(ARMS, 10)
    )


def test_a_model_writes_questions_on_a_users_history(pool, server, life, tmp_path, monkeypatch):
    monkeypatch.setattr(questions, "launched", lambda *_: nullcontext(pool))
    life.remember(["My van is white.", "I can't eat nuts."], conversation="first")
    good = {"category": "unasked", "text": "A cake?", "needs": ["nuts"], "answer": "No nuts."}
    given = [good | {"evidence": [2]}, good | {"text": "A boat?", "evidence": [3]}]
    server.reply = json.dumps({"questions": given})
    history, file = questions.history_of(life, "ana"), tmp_path / "mine.json"
    assert questions.write_file(file, [history], pool.lab.settings, count=2, seed=0) == 1

    (again,) = Study.of([str(file)], ("nca",)).histories
    (question,) = again.questions
    assert [message.text for message in again.messages] == ["My van is white.", "I can't eat nuts."]
    assert (question.text, question.evidence) == ("A cake?", {again.messages[1].id})
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    with pytest.raises(NcaError, match="exists"):
        questions.write_file(file, [history], pool.lab.settings, count=2, seed=0)


def test_a_hosted_model_has_a_price_and_a_local_one_none(lab):
    spend = Spend(calls=100, prompt_tokens=1_000_000, completion_tokens=100_000)
    model = lab.settings.reasoner.model_copy(update={"url": "https://api.openai.com/v1"})
    named = lab.model_copy(update={"card": lab.card.model_copy(update={"name": "gpt-4o"})})
    hosted = named.model_copy(
        update={"settings": lab.settings.model_copy(update={"reasoner": model})}
    )
    assert price(hosted, spend) == pytest.approx(350)
    assert price(named, spend) is None
