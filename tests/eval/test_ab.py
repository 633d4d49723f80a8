import json
import re

import pytest

from nca.eval.ab.judge import DIMENSIONS, trial_cases
from nca.eval.ab.study import Study
from nca.eval.arms.statistics import Interval, differences
from nca.eval.scripted import ScriptedRefusalError, schema_name
from nca.runtime.settings import ModelSettings
from support.commands import run_nca
from support.model import RecordingModel

RIGHT = {case.question.answer for case in trial_cases()}


def verdict(winner):
    marks = {f"{side}_{name}": 5 for side in "ab" for name in DIMENSIONS}
    better = {} if winner == "tie" else {f"{winner.lower()}_accuracy": 9}
    return json.dumps(marks | better | {"winner": winner})


def is_raw(body):
    return "Your earlier conversations" in body["messages"][0]["content"]


def test_with_no_arguments_a_biased_judge_is_found_out_and_the_checks_decide(
    server, tmp_path, monkeypatch
):
    def reply(body):
        if schema_name(body) == "judge":
            return verdict("A")
        asked = body["messages"][-1]["content"]
        if is_raw(body) and asked.endswith("for the lessons?"):
            raise ScriptedRefusalError(500, "out of order")
        if is_raw(body) and asked.endswith("spare key?"):
            return "<script>alert(1)</script>"
        return "Under the buoy." if asked.endswith("spare key?") else "Hm."

    server.reply = reply
    monkeypatch.chdir(tmp_path)
    result = run_nca("eval", "ab", NCA_MODEL_URL=server.url, NCA_DATA_DIR=str(tmp_path / "mine"))
    assert result.returncode == 0, result.stderr
    assert result.stdout.startswith("Estimate")
    assert not (tmp_path / "mine").exists()
    report = json.loads((tmp_path / "reports/ab/report.json").read_text())
    assert (report["judge"]["passed"], report["decided_by"]) == (False, "checks")
    assert report["model"].startswith("scripted at 127.0.0.1")
    assert report["judge"]["results"] == {"a known winner": [False] * 12, "identical": [False] * 6}
    assert report["comparisons"] == [
        {"baseline": "notes", "wins": 0, "ties": 12, "losses": 0, "failed": 0},
        {"baseline": "raw", "wins": 1, "ties": 10, "losses": 0, "failed": 1},
        {"baseline": "hybrid", "wins": 0, "ties": 12, "losses": 0, "failed": 0},
    ]
    assert report["scores"]["facts covered"]["raw"]["all"]["count"] == 11
    # A life this short is shown whole, so NCA's prompt is near the raw history's.
    assert 1 < report["arms"]["nca"]["prompt_tokens"] / report["arms"]["raw"]["prompt_tokens"] < 1.6
    page = (tmp_path / "reports/ab/report.html").read_text()
    assert "The judge failed its test" in page
    assert "out of order" in page
    assert (page.count("<svg"), page.count("<article"), page.count("<script")) == (2, 48, 0)


def test_a_sound_judge_elsewhere_decides_blind_and_a_split_is_a_tie(pool, server, written):
    def judging(body):
        a, b = map(json.loads, re.findall(r"Reply [AB]: (.*)", body["messages"][-1]["content"]))
        if "garbled" in a + b:
            return "I cannot say."
        if "close" in a + b:
            return verdict("A")
        return verdict("tie" if a == b else "A" if a in RIGHT or a == "good" else "B")

    def reply(body):
        theirs, ours = body["messages"][-1]["content"].split()[-2:]
        return theirs if is_raw(body) else ours

    replies = ("bad good", "poor good", "good bad", "close near", "garbled good")
    life = {
        "conversations": [{"at": "2025-01-01", "messages": ["My van is white."]}],
        "questions": [{"text": f"Say {words}", "needs": ["white"]} for words in replies],
    }
    server.reply = reply
    with RecordingModel() as elsewhere:
        elsewhere.reply = judging
        judge = pool.lab.with_model(ModelSettings(url=elsewhere.url))
        data = Study.of([str(written(life))], ("nca", "raw")).report(pool, judge, None).data
    assert data["decided_by"] == "judge"
    assert data["comparisons"] == [
        {"baseline": "raw", "wins": 2, "ties": 1, "losses": 1, "failed": 1}
    ]
    accuracy = data["marks"][-1]
    assert (accuracy["nca"], accuracy["other"], accuracy["lead"]["mean"]) == (7.5, 6.5, 1)
    assert not re.search(r"\b(nca|raw|baseline)\b", json.dumps(elsewhere.calls), re.IGNORECASE)


def test_the_estimate_calls_no_model_and_writes_nothing(server, tmp_path):
    out = tmp_path / "out"
    arguments = ("tunde", "--arms", "ablations", "--estimate", "--out", out)
    result = run_nca("eval", "ab", *arguments, NCA_MODEL_URL=server.url)
    assert re.search(r"strict-ntas +24 +[\d,]+ +[\d,]+ +\d", result.stdout)
    assert (server.calls, out.exists()) == ([], False)


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        (["nobody"], "neither a file nor a life (paloma, renske, tunde)"),
        (["--arms", "raw,magic"], "no arm 'magic'"),
        (["--judge-url", "localhost"], "Bad setting for the judge: url"),
    ],
)
def test_a_mistake_gets_one_line(server, arguments, reason):
    result = run_nca("eval", "ab", *arguments, NCA_MODEL_URL=server.url)
    assert (result.returncode, len(result.stderr.splitlines())) == (1, 1)
    assert reason in result.stderr


def test_a_paired_interval_sees_a_steady_lead_between_noisy_scores():
    theirs = [place / 40 for place in range(40)]
    ours = [None, *(score + 0.05 + place % 2 / 100 for place, score in enumerate(theirs[1:]))]
    lead = Interval.of(differences(ours, theirs), seed=0)
    assert lead.count == 39
    assert 0.05 < lead.low < lead.mean < lead.high < 0.06
    assert Interval.of(ours, seed=0).low < Interval.of(theirs, seed=0).high
    assert lead == Interval.of(differences(ours, theirs), seed=0)
