import gzip
import json

import pytest

from nca.eval.datasets import load
from nca.memory_store import NcaError
from support.commands import run_nca


def locomo_sample(name):
    lines = ["I adopted a greyhound.", "Lovely! I took up pottery.", "Look at this."]
    turns = [
        {"speaker": ("Ana", "Ben")[n % 2], "dia_id": f"D1:{n + 1}", "text": text}
        for n, text in enumerate(lines)
    ]
    turns[2] |= {"blip_caption": "a photo of a kite", "query": "leaked"}
    filler = [{"speaker": "Ben", "dia_id": f"D2:{n}", "text": "Nice day."} for n in range(1, 31)]
    return {
        "sample_id": name,
        "conversation": {
            "session_2_date_time": "9:00 am on 1 June, 2023",
            "session_2": filler,
            "session_1_date_time": "1:56 pm on 8 May, 2023",
            "session_1": turns,
        },
        "qa": [
            {"question": "What dog has Ana?", "answer": 1, "evidence": ["D1:1"], "category": 4},
            {
                "question": "Who has a kite, and who does pottery?",
                "answer": "Ana, Ben",
                "evidence": ["D1:02; D:1:3", "D", "D9:9"],
                "category": 1,
            },
            {
                "question": "Ben's dog?",
                "adversarial_answer": "x",
                "evidence": ["D1:1"],
                "category": 5,
            },
        ],
    }


LONGMEMEVAL = {
    "question_id": "q1_abs",
    "question_type": "multi-session",
    "question": "What is my cat called?",
    "question_date": "2023/05/30 (Tue) 18:40",
    "answer": "You never said.",
    "haystack_session_ids": ["answer_1", "answer_1"],
    "haystack_dates": ["2023/06/02 (Fri) 09:00", "2023/05/20 (Sat) 02:02"],
    "haystack_sessions": [
        [{"role": "user", "content": "My dog is Rex.", "has_answer": True}],
        [{"role": "user", "content": "Hello."}, {"role": "assistant", "content": " "}],
    ],
}


@pytest.fixture
def locomo(tmp_path):
    path = tmp_path / "locomo.json"
    path.write_text(json.dumps([locomo_sample("a"), locomo_sample("b")]), "utf-8-sig")
    return path


def test_locomo_loads_in_order_with_captions_and_mended_citations(locomo):
    (history,) = load(locomo, limit=1).histories
    assert history.messages[2].text == "Look at this. [shares a photo of a kite]"
    single, multi, unanswerable = history.questions
    assert (single.answer, single.at.isoformat()) == ("1", "2023-06-02T09:00:00+00:00")
    assert (multi.category, multi.evidence) == ("multi-hop", {"D1:2", "D1:3"})
    assert unanswerable.abstain


def test_longmemeval_loads_in_order_without_giving_the_answer_away(tmp_path):
    path = tmp_path / "any name"
    path.write_bytes(gzip.compress(json.dumps([LONGMEMEVAL]).encode()))
    (history,) = load(path).histories
    assert [message.text for message in history.messages] == ["Hello.", "My dog is Rex."]
    assert "answer" not in repr(history.messages)
    assert history.questions[0].evidence == {history.messages[1].id}
    assert history.questions[0].abstain


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (b"", "not valid JSON"),
        (b'[{"qa": [', "not valid JSON"),
        (b'{"a": 1}', "neither"),
        (b"[1]", "neither"),
        (b'[{"qa": []}]', "Sample 1 .* has no 'conversation'"),
        (gzip.compress(b"[" + b" " * 99, mtime=0)[:15], "damaged gzip"),
    ],
)
def test_a_bad_file_is_refused_with_the_reason(tmp_path, content, reason):
    (tmp_path / "bad").write_bytes(content)
    with pytest.raises(NcaError, match=reason):
        load(tmp_path / "bad")


def test_the_command_compares_ablates_and_cross_validates(locomo, tmp_path):
    out = tmp_path / "out"
    result = run_nca("eval", "retrieval", locomo, "--out", out, "--cross-validate")
    assert result.returncode == 0, result.stderr
    report = json.loads((out / "report.json").read_text())
    assert report["questions"] == 4
    assert report["recall"]["NCA"]["multi-hop"] == {"at_10": 1, "at_25": 1}
    assert report["recall"]["recent only"]["all"] == {"at_10": 0, "at_25": 0}
    assert report["unmentioned_returning_nothing"]["general"] == 1
    for expected in ("plain hybrid", "without speaker", "held-out"):
        assert expected in result.stdout
        assert expected in (out / "report.html").read_text()


def test_a_missing_file_is_one_clear_line(tmp_path):
    result = run_nca("eval", "retrieval", tmp_path / "absent.json")
    assert result.returncode == 1
    assert result.stderr.splitlines() == [
        f"nca: Cannot read {tmp_path / 'absent.json'}: No such file or directory."
    ]
