import json
from collections import Counter

import pytest
from typer.testing import CliRunner

from nca import subminds
from nca.eval.cli import app
from nca.eval.subminds import evaluation
from nca.eval.subminds.cases import ORDINARY, written


@pytest.mark.parametrize("half", ["tuning", "held_out"])
def test_each_half_has_cases_for_every_submind(half):
    counts = Counter(case.group for case in written(half))
    assert counts.keys() == {*subminds.NAMES, ORDINARY}
    assert counts >= Counter(dict.fromkeys(subminds.NAMES, 15) | {ORDINARY: 20})


@pytest.mark.parametrize(("options", "said"), [([], 1), (["--check"], 0)])
def test_a_cue_counts_unless_the_model_strikes_it_down(model, monkeypatch, tmp_path, options, said):
    cases = list(written("tuning"))
    monkeypatch.setattr(evaluation, "written", lambda half: [cases[0], cases[-1]])
    monkeypatch.setenv("NCA_MODEL_URL", model.url)
    model.answers["submind"] = json.dumps({"note": "", "evidence": [], "verdict": "no"})
    result = CliRunner().invoke(app, ["subminds", "--out", str(tmp_path), *options])
    assert result.exit_code == 0, result.output
    report = json.loads((tmp_path / "report.json").read_text())
    assert report["sections"][0]["tables"][0]["rows"][0] == ["metacognition", 1, 1, said]
    assert len([cue for cue in report["cues"] if "Whiskers" in cue["cue"]]) == said
