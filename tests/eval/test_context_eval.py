import json

import pytest

from nca.eval.context import rows
from nca.eval.context.study import evaluate
from nca.eval.scripted import ScriptedRefusalError
from nca.memory_store.errors import InvalidInputError, UnavailableError
from nca.runtime.settings import Settings
from support.reading import note, over_http

REMARK = "The blue folder is number nine."


@pytest.fixture
def hidden(tmp_path, monkeypatch):
    """Two rows over the same talk, each with a remark that only a reader would keep."""
    monkeypatch.setattr(rows, "TALK_MESSAGES", 24)
    session = [
        {"role": "user", "content": f"Convert {n} miles, and show the working."} for n in range(12)
    ]
    haystack = {
        "haystack_sessions": [
            [{"role": "user", "content": "The answer.", "has_answer": True}],
            session,
            session,
        ],
        "haystack_dates": ["2023/05/30 (Tue) 18:40"] * 3,
        "question": "What?",
        "answer": "",
        "question_type": "x",
        "question_date": "2023/06/01",
    }
    files = {
        "talk": [haystack],
        "remarks": {"remarks": [{"remark": REMARK, "message": "Suggest a film."}]},
        "preferences": {"filing": [{"preference": REMARK, "question": "Suggest a film."}]},
    }
    for name, content in files.items():
        (tmp_path / name).write_text(json.dumps(content))
    talk = rows.unrelated_talk(tmp_path / "talk")
    assert "The answer." not in [message.text for message in talk]
    return [
        rows.remarks(tmp_path / "remarks", talk),
        rows.preferences(tmp_path / "preferences", talk, 1),
    ]


def shares(chosen, folder, *budgets, url=None):
    settings = Settings(data_dir=folder, reasoner={"url": url})
    report = evaluate(chosen, settings, folder, budgets=budgets, read=bool(url), sample=None)
    return [(one["quoted"], one["reached"]) for one in report.data["outcomes"]]


def test_evidence_counts_only_where_it_is_in_the_prompt(hidden, tmp_path):
    assert shares(hidden[:1], tmp_path, 8000, 0) == [(1, 1), (0, 0)]


def test_a_model_reads_the_talk_once_and_a_failed_run_resumes(hidden, tmp_path, model):
    def refuse(body):
        raise ScriptedRefusalError(400, "out of order")

    model.answers["reading"] = refuse
    with pytest.raises(UnavailableError, match="again to resume"):
        shares(hidden, tmp_path, 200, url=model.url)
    model.reset()
    model.answers["reading"] = over_http(
        note("number nine", "The user's folder is the ninth.", kind="constraint")
    )
    assert shares(hidden, tmp_path, 200, url=model.url) == [(0, 1), (0, 1)]
    assert str(model.calls).count("Convert 7 miles") == 2
    model.reset()
    assert shares(hidden, tmp_path, 200, url=model.url) == [(0, 1), (0, 1)]
    assert not model.calls


@pytest.mark.parametrize(
    ("content", "fault"),
    [
        ("{", "not valid JSON"),
        ('{"conversations": []}', "conversations"),
        (
            '{"conversations": [{"at": "2026-01-01", "messages": ["Hi"]}],'
            ' "questions": [{"text": "Hello"}]}',
            "unasked",
        ),
        (
            '{"conversations": [{"at": "2026-01-01", "messages": ["Hi"]}],'
            ' "unasked": [{"text": "Hello", "evidence": ["9:9"]}]}',
            "9:9",
        ),
    ],
)
def test_a_bad_life_is_refused_by_name(tmp_path, content, fault):
    (tmp_path / "life.json").write_text(content)
    with pytest.raises(InvalidInputError, match=fault):
        rows.lives([tmp_path])
