import json

from nca.eval.bench import haystack, store
from nca.memory_store import MemorySettings, MemoryStore

SAID = ["I adopted a beagle called Biscuit.", "How lovely for you!", "My canoe is green."]
QUESTION = {"question": "What colour is Ana's canoe?", "answer": "green", "evidence": ["D1:3"]}


def locomo(path):
    turns = [
        {"speaker": ("Ana", "Ben")[n % 2], "dia_id": f"D1:{n + 1}", "text": text}
        for n, text in enumerate(SAID)
    ]
    talk = {"speaker_a": "Ana", "speaker_b": "Ben", "session_1": turns}
    talk["session_1_date_time"] = "1:56 pm on 8 May, 2023"
    sample = {"sample_id": "one", "conversation": talk, "qa": [QUESTION | {"category": 4}]}
    path.write_text(json.dumps([sample]))
    return path


def test_the_benchmark_measures_each_size_against_its_floor(tmp_path, monkeypatch):
    monkeypatch.setattr(haystack, "BEFORE_NEEDLES", 10)
    settings = MemorySettings(search={"exact_up_to": 10})
    needles = locomo(tmp_path / "locomo.json")
    (section,) = store.run([50], settings=settings, needles=needles, samples=3)
    recall, loss, agent, write, forget, opened, bulk = section.tables
    ((size, floor, typical, slow, ratio, _),) = recall.rows
    assert (size, ratio) == (50, typical / floor)
    assert 0 < typical <= slow
    assert loss.rows[0][:5] == (50, 1, 1.0, 1.0, 0.0)
    assert write.rows[0][0] == opened.rows[0][0] == 50
    assert all(ratio > 0 for ratio in agent.rows[0])
    assert forget.rows[0][-1] is True
    assert bulk.rows[0][0] == 18


def test_a_kept_store_is_the_start_of_a_larger_one(tmp_path):
    kept = haystack.Haystack(tmp_path, MemorySettings(), None, None)
    small = kept.file(3).read_bytes()
    with MemoryStore.open(kept.file(7), encoder=kept.filler) as memory:
        stored = [one.text for one in reversed(memory.memories().memories)]
    assert stored == [message.text for message, _ in zip(kept.messages(), range(7), strict=False)]
    assert kept.file(3).read_bytes() == small
    kept.close()
