import json

import pytest
from typer.testing import CliRunner

from nca.runtime.cli.app import build_app
from support.reading import note, over_http

LIFE = {
    "conversations": [
        {"at": "2026-01-05T09:00", "messages": ["I live in Leeds.", "got bees on the roof"]}
    ],
    "facts": [{"fact": "Keeps bees.", "marker": ["bees"]}, {"fact": "Rows.", "marker": ["rows"]}],
    "stale": [{"fact": "Lives in Leeds.", "marker": ["leeds"]}],
    "untrue": [{"fact": "Is a pilot.", "marker": ["pilot"]}],
}


@pytest.fixture
def evaluate(tmp_path, model):
    def run(*options, life=LIFE):
        (file := tmp_path / "ana.json").write_text(json.dumps(life))
        arguments = ["eval", "facts", str(file), "--out", str(tmp_path), *options]
        result = CliRunner().invoke(
            build_app(), arguments, env={"NCA_MODEL_URL": model.url, "COLUMNS": "200"}
        )
        if result.exception:
            raise result.exception
        report = json.loads((tmp_path / "report.json").read_text())
        return report["sections"][0]["tables"][0]["rows"][-1][1:6]

    return run


def test_markers_score_what_rules_and_a_model_know(evaluate, model):
    assert evaluate("--no-model") == ["0 of 2", "1 of 1", "0 of 1", 1, None]
    assert model.calls == []
    model.answers["reading"] = over_http(note("bees", "The user keeps bees."))
    assert evaluate() == ["1 of 2", "0 of 1", "0 of 1", 1, None]


def test_a_judge_also_says_what_was_not_worth_keeping(evaluate, model):
    faults = [{"entry": 1, "why": "outdated"}, {"entry": 9, "why": "no such entry"}]
    verdict = {"known": [2], "stale": [1], "untrue": [], "faults": faults}
    model.answers["facts_judge"] = json.dumps(verdict)
    assert evaluate("--no-model", "--judge-url", model.url) == ["1 of 2", "1 of 1", "0 of 1", 1, 0]


def test_a_file_with_no_labels_is_refused(evaluate):
    with pytest.raises(ValueError, match="is not a life"):
        evaluate(life={"conversations": LIFE["conversations"]})
