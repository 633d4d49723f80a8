import json

import pytest

from nca.memory_store import MemoryFolder, MemoryStore, NcaError
from nca.memory_store.storage import scope

RECIPES, TRAVEL = {"app": "recipes"}, {"app": "travel"}


@pytest.fixture
def folder(tmp_path):
    with MemoryFolder.open(tmp_path / "data") as folder:
        yield folder


@pytest.fixture
def memory(folder):
    return folder.user("ana")


def texts(items):
    return [item.text for item in items]


def test_remember_takes_text_and_openai_messages(memory):
    parts = [{"type": "image_url", "image_url": {"url": "x"}}, {"type": "text", "text": "My cat."}]
    memory.remember("I keep bees.")
    memory.remember(
        [
            {"role": "system", "content": "Be brief."},
            {"role": "user", "content": parts, "name": "Ana", "metadata": {"n": 1}},
            {"role": "assistant", "content": None, "tool_calls": [{"id": "1"}]},
            {"role": "assistant", "content": "A fine cat.", "refusal": None},
        ],
        metadata={"app": "pets", "n": 2},
    )
    assert [(m.text, m.role, m.speaker, m.metadata) for m in memory.memories().memories] == [
        ("A fine cat.", "assistant", None, {"app": "pets", "n": 2}),
        ("My cat.", "user", "Ana", {"app": "pets", "n": 1}),
        ("I keep bees.", "user", None, {}),
    ]


@pytest.mark.parametrize(
    "bad",
    [
        7,
        [{"role": "user"}],
        [{"role": "king", "content": "Hi."}],
        [{"content": "Hi.", "metadata": {"deep": {"er": 1}}}],
        [{"content": "Hi.", "metadata": {"n": float("nan")}}],
    ],
)
def test_a_bad_message_is_refused(memory, bad):
    with pytest.raises(NcaError):
        memory.remember(bad)


def test_a_filter_matches_every_key_any_value_and_no_other_type(memory):
    values = [1, "1", True, "it's ?1 :x"]
    for value in values:
        memory.remember(f"Note {value!r}.", metadata={"v": value, "is_text": value == str(value)})

    def listed(**where):
        return [m.metadata["v"] for m in memory.memories(where=where).memories[::-1]]

    assert [repr(listed(v=value)) for value in values] == [repr([value]) for value in values]
    assert listed(v=1.0) == [1]
    assert listed(v=[1, "1"], is_text=True) == ["1"]
    assert listed(v=[]) == listed(other=1) == []
    with pytest.raises(NcaError, match="where"):
        listed(v={"gt": 1})


@pytest.mark.parametrize("few", [0, 500])
def test_a_narrow_filter_fills_its_limit_and_lets_nothing_else_through(memory, few, monkeypatch):
    monkeypatch.setattr(scope, "FEW", few)
    memory.remember(
        [f"I love the cake of Lisbon, number {n}." for n in range(150)], metadata=TRAVEL
    )
    (pinned,) = memory.remember("Always answer in the manner of Lisbon.", metadata=TRAVEL)
    memory.pin(pinned)
    assert memory.recall("cake", where=RECIPES) == []
    memory.remember([f"We baked a cake on day {n}." for n in range(5)], metadata=RECIPES)
    memory.remember("I live in Lisbon.")
    hits = memory.recall("Which cake do I love?", where=RECIPES, limit=5)
    assert [hit.metadata for hit in hits] == [RECIPES] * 5
    block = memory.context("Which cake do I love in Lisbon?", where=RECIPES)
    assert "baked" in block.text
    for seen in (block, memory.portrait(where=RECIPES), memory.memories(where=RECIPES)):
        assert "lisbon" not in str(seen).lower()
    with pytest.raises(LookupError):
        memory.get(pinned, where=RECIPES)


def test_after_before_and_conversation_narrow_recall_and_listing(memory):
    for day in (1, 2, 3):
        said = {"content": f"I ran on day {day}.", "at": f"2026-03-0{day}"}
        memory.remember(said, conversation=f"c{day}")
    span = {"after": "2026-03-02", "before": "2026-03-03"}
    assert texts(memory.recall("ran", **span)) == ["I ran on day 2."]
    assert texts(memory.memories(**span).memories) == ["I ran on day 2."]
    assert texts(memory.recall("ran", conversation="c3")) == ["I ran on day 3."]


def test_another_scope_cannot_end_a_fact_but_the_user_can(memory):
    memory.remember("I live in Oslo.", metadata=RECIPES)
    memory.remember("I moved to Berlin.", metadata=TRAVEL)
    assert [fact.value for fact in memory.facts()] == ["Berlin"]
    (fact,) = memory.fact_history(where=RECIPES)
    assert (fact.value, fact.valid_to, fact.superseded_by) == ("Oslo", None, None)
    memory.edit_fact(memory.facts(where=TRAVEL)[0].id, "I live in Bonn.")
    assert texts(memory.facts(where=TRAVEL)) == ["I live in Bonn."]
    assert "Bonn" not in str(memory.fact_history(where=RECIPES))


def test_metadata_survives_export_and_goes_when_forgotten(memory, tmp_path):
    metadata = {"app": "zanzibar", "n": 1, "share": 0.5, "ok": True}
    (id,) = memory.remember("I keep bees.", metadata=metadata)
    memory.export(tmp_path / "ana.jsonl")
    with MemoryStore.open(tmp_path / "copy.db") as copy:
        copy.import_file(tmp_path / "ana.jsonl")
        assert repr(copy.get(id, where={"n": 1}).metadata) == repr(metadata)
    memory.forget(id)
    assert not any(b"zanzibar" in file.read_bytes() for file in tmp_path.glob("data/users/*"))


def test_a_mem0_dump_brings_its_metadata(memory, tmp_path):
    record = {"id": "1", "memory": "Likes tea", "user_id": "ana", "agent_id": "chef"}
    record["metadata"] = {"topic": "drinks", "tags": ["hot"], "none": None}
    (tmp_path / "dump.json").write_text(json.dumps({"results": [record]}))
    memory.import_file(tmp_path / "dump.json")
    (trace,) = memory.memories(where={"agent_id": "chef"}).memories
    assert trace.metadata == {"agent_id": "chef", "topic": "drinks", "tags": '["hot"]'}


def test_a_shared_memory_is_read_beside_ones_own_and_named(folder, memory):
    memory.remember("I deploy from my laptop.")
    folder.user("team").remember("We deploy on Tuesdays.")
    folder.user("bob").remember("I deploy in secret.")
    hits = memory.recall("When do we deploy?", shared=["team", "nobody"])
    block = memory.context("When do we deploy?", tokens=600, shared=["team"])
    for found in (hits, block.memories):
        assert {(one.shared, one.text) for one in found} == {
            (None, "I deploy from my laptop."),
            ("team", "We deploy on Tuesdays."),
        }
    assert block.tokens <= 600
    assert "Tuesdays" in block.text.partition('shared memory "team"')[2]


def test_a_folder_lists_those_who_have_memories(folder, tmp_path):
    for name in ("bob", "../Ána"):
        with folder.user(name) as memory:
            memory.remember("Hello there.")
    folder.user("idle")
    assert folder.users() == ["../Ána", "bob"]
    folder.user("bob").forget_all()
    assert folder.users() == ["../Ána"]
    assert not any(b'"bob"' in file.read_bytes() for file in tmp_path.glob("data/users/*"))
