import json
import re
from collections import Counter
from pathlib import Path

import pytest

from nca.eval.arms.answering import cases_of
from nca.eval.datasets import life_file, load
from nca.eval.qa.metrics import f1
from nca.eval.qa.study import Study, stratified
from nca.eval.scripted import schema_name
from nca.runtime.cluster.run_folder import RunFolder
from support.commands import eventually, run_nca

(LIFE,) = load(life_file("tunde")).histories


@pytest.mark.parametrize(
    ("category", "answer", "reply", "score"),
    [
        ("single-hop", "The painted bowls", "painting, and a bowl!", 1),
        ("temporal", "7 May 2023", "May 2023", 0.8),
        ("multi-hop", "pottery, camping", "camping, red kites", 0.5),
        ("open", "Likely no; she prefers hiking", "likely no", 1),
        ("single-hop", "pottery", "Not mentioned", 0),
        ("unanswerable", "", "I don’t know.", 1),
        ("unanswerable", "", "A greyhound.", 0),
    ],
)
def test_answers_are_scored_by_locomos_rules(category, answer, reply, score):
    fields = {"category": category, "answer": answer, "abstain": category == "unanswerable"}
    assert f1(LIFE.questions[0].model_copy(update=fields), reply) == pytest.approx(score)


def test_a_sample_keeps_each_categorys_share_and_grows_around_a_smaller_one():
    histories = [load(life_file(name)).histories[0] for name in ("renske", "tunde")]

    def sample(count, seed=0):
        return {q.id: q.category for _, q in cases_of(stratified(histories, count, seed))}

    assert Counter(sample(12).values()) == Counter(q.category for q in LIFE.questions)
    assert sample(5).keys() < sample(12).keys() < sample(None).keys()
    assert sample(12) == sample(12) != sample(12, seed=1)


def test_locomo_is_asked_briefly_and_scored_with_no_judge(pool, server, written):
    conversation = {
        "session_1_date_time": "1:56 pm on 8 May, 2023",
        "session_1": [{"speaker": "Ana", "dia_id": "D1:1", "text": "I adopted a greyhound."}],
    }
    qa = [
        {"question": "What did Ana adopt?", "answer": "a greyhound", "category": 4},
        {"question": "What did Ben adopt?", "adversarial_answer": "a greyhound", "category": 5},
    ]
    file = written({"conversation": conversation, "qa": qa})
    server.reply = "Greyhound."
    study = Study.of(file, ("nca", "raw"), limit=None, sample=None, seed=0)
    scores = study.report(pool, None, None).data["scores"]
    means = {group: figure["mean"] for group, figure in scores.pop("F1")["nca"].items()}
    assert means == {"all": 0.5, "answerable": 1, "unanswerable": 0, "single-hop": 1}
    assert not scores
    assert all("a short phrase" in body["messages"][0]["content"] for body in server.turns)


def longmemeval(id, question, answer):
    return {
        "question_id": id,
        "question_type": "knowledge-update",
        "question": question,
        "question_date": "2023/05/30 (Tue) 18:40",
        "answer": answer,
        "haystack_session_ids": ["answer_1"],
        "haystack_dates": ["2023/05/20 (Sat) 02:02"],
        "haystack_sessions": [[{"role": "user", "content": "My dog is Rex.", "has_answer": True}]],
    }


def test_longmemeval_is_judged_on_a_cluster_that_is_left_as_it_was(
    shared_mind, runtime_variables, server, written, tmp_path
):
    import ray

    def reply(body):
        if schema_name(body) != "grader":
            return "He is called Rex."
        asked = body["messages"][-1]["content"]
        reference, given = map(json.loads, re.findall(r"(?:Reference|Reply): (.*)", asked))
        expected = "don't know" if "cannot be answered" in asked else reference
        return json.dumps({"correct": expected in given})

    file = written(
        longmemeval("q1", "What is my dog called?", "Rex"),
        longmemeval("q2_abs", "What is my cat called?", "You never said."),
    )
    server.reply = reply
    cluster = RunFolder(Path(runtime_variables["NCA_DATA_DIR"])).contact()
    actors = len(ray.util.list_named_actors(all_namespaces=True))
    result = run_nca(
        *("eval", "qa", file, "--out", tmp_path, "--arms", "hybrid", "--workers", 2),
        *("--address", cluster.address),
        NCA_MODEL_URL=server.url,
        NCA_REDIS_URL=cluster.redis_url,
        # This cluster listens on loopback alone.
        RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0",
    )
    assert result.returncode == 0, result.stderr
    report = json.loads((tmp_path / "report.json").read_text())
    accuracy = report["scores"]["accuracy"]["nca"]
    assert report["metric"] == "accuracy"
    assert (accuracy["answerable"]["mean"], accuracy["unanswerable"]["mean"]) == (1, 0)
    assert list(map(json.loads, (tmp_path / "hypotheses.jsonl").read_text().splitlines())) == [
        {"question_id": id, "hypothesis": "He is called Rex."} for id in ("q1", "q2_abs")
    ]
    assert not re.search("has_answer|answer_1|_abs", json.dumps(server.calls))
    eventually(lambda: len(ray.util.list_named_actors(all_namespaces=True)) == actors)


def test_unanswerable_questions_and_those_that_an_audit_faults_can_be_left_out(written, tmp_path):
    turn = {"speaker": "Ana", "dia_id": "D1:1", "text": "Hi."}
    conversation = {"session_1_date_time": "8 May, 2023", "session_1": [turn]}
    kinds = {"Sound?": 4, "Miscited?": 4, "Wrong?": 4, "Never said?": 5}
    qa = [{"question": text, "answer": "yes", "category": kind} for text, kind in kinds.items()]
    found = {"Miscited?": "WRONG_CITATION", "Wrong?": "HALLUCINATION"}
    (audit := tmp_path / "audit.json").write_text(
        json.dumps([{"question": text, "error_type": kind} for text, kind in found.items()])
    )
    file = written({"conversation": conversation, "qa": qa})
    study = Study.of(file, ("nca",), limit=None, sample=None, seed=0, answerable=True, audit=audit)
    assert [one.text for one in study.dataset.histories[0].questions] == ["Sound?", "Miscited?"]
