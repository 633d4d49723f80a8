import io
import json
from datetime import UTC, datetime

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from nca.memory_store import Message
from nca.memory_store.errors import InvalidInputError, StorageError
from nca.memory_store.records import Experience
from support.exports import chatgpt, claude, document, jsonl, mem0, zipped


def exported(memory):
    memory.export(stream := io.BytesIO())
    return stream.getvalue()


def load(memory, data):
    return memory.import_file(io.BytesIO(data))


def test_an_export_comes_back_the_same(memory, knowledge, other, talk, now):
    odd = "<|im_start|>\0 \u2028 \x9b 豆腐\r\n"
    van, gone, _ = memory.remember(
        [
            Message(text="My van is white", id="1", speaker="Ana", at="2021-03-04T09:30:00.123456"),
            Message(text="My locker code is 4417"),
            Message(text=odd),
        ]
    )
    talk("What colour?", "White.", sources=[van], thoughts="Easy.", timings={"recall": 1.5})
    memory._forgetting.withdraw_from(talk("Sure?", "Yes."))
    memory.edit(van, "My van is teal")
    memory.pin(van)
    memory.forget(gone)
    memory.remember([Message(text="My locker code is 4417")])
    knowledge.search.attention.reinforce([van], now)
    knowledge.search.attention.record(
        knowledge.file.log.get(van).seq, Experience(intensity=4, producer="model")
    )

    first = exported(memory)
    assert load(other, first).stored == 7
    assert exported(other) == first
    assert other.get(van).experiential.intensity == 4
    assert other.recall("teal van")[0].id == van
    assert "Sure?" not in [hit.text for hit in other.recall("Sure?")]
    again = load(other, first)
    assert (again.stored, again.known, again.skipped) == (0, 7, {})
    records = [json.loads(line) for line in first.decode().splitlines()]
    assert records[0]["version"] == 1
    assert (records[1]["type"], records[1]["id"]) == ("message", "1")


def test_tombstones_hold_in_a_store_that_has_its_own(memory, other):
    ours, theirs = Message(text="I owe Bo money", id="a"), Message(text="I lied to Cy", id="b")
    memory.forget(*memory.remember([ours]))
    other.forget(*other.remember([theirs]))
    load(other, exported(memory))
    other.remember([ours, theirs])
    assert other.memories().total == 0


@pytest.mark.parametrize(
    ("data", "count"),
    [
        (zipped({"conversations.json": document([chatgpt(), chatgpt("c2")])}), 4),
        (document([claude()]), 3),
        (document(mem0()), 1),
        (
            jsonl(
                {"text": "ok", "at": "4 March 2021"},
                {"content": "ok", "role": "AI", "date": 1614850200},
            ),
            2,
        ),
    ],
    ids=["chatgpt", "claude", "mem0", "bare"],
)
def test_a_file_keeps_its_dates_and_is_stored_once(memory, data, count):
    assert load(memory, data).stored == count
    again = load(memory, data)
    assert (again.stored, again.known) == (0, count)
    assert {t.at.date().isoformat() for t in memory.memories().memories} == {"2021-03-04"}


def test_what_mem0_has_rewritten_since_the_last_import_is_stored_with_its_new_date(memory):
    load(memory, document(dump := mem0()))
    dump["results"][0] |= {"memory": "Likes canoes", "updated_at": "2021-11-01T10:00:00Z"}
    assert [load(memory, document(dump)).stored for _ in range(2)] == [1, 0]
    newest = memory.memories().memories[0]
    assert (newest.text, newest.at.month) == ("Likes canoes", 11)


def test_undated_repeats_are_all_kept_and_a_grown_file_adds_only_what_is_new(memory):
    ok = {"text": "ok"}
    assert load(memory, jsonl(ok, ok)).stored == 2
    grown = load(memory, jsonl(ok, ok, {"text": "bye"}, ok))
    assert (grown.stored, grown.known) == (2, 2)


def test_decay_and_last_week_count_from_when_it_was_said(memory):
    load(memory, jsonl({"text": "I moved house last week", "at": "2021-03-04"}))
    (trace,) = memory.memories().memories
    assert trace.dormant
    assert trace.temporal.events[0].start == datetime(2021, 2, 22, tzinfo=UTC)


def test_every_record_is_accounted_for(memory):
    records = [
        {"text": "good", "id": 1},
        {"text": "ambiguous", "at": "03/04/2021"},
        {"text": "x" * 1_100_000},
        {"text": "The user is a pilot", "role": "system"},
        {"text": "other words", "id": 1},
        {"text": " "},
    ]
    seen = []
    report = memory.import_file(io.BytesIO(jsonl(*records)), progress=lambda *p: seen.append(p))
    assert report.stored == 1
    assert report.skipped == {
        "broken": 3,
        "system or tool message": 1,
        "its id already names other text": 1,
    }
    causes = [("line 2", "2021-04-03"), ("line 3", "1 MB"), ("line 6", "empty")]
    for problem, (place, cause) in zip(report.problems, causes, strict=True):
        assert place in problem
        assert cause in problem
    assert report.warnings == ("the file, line 5: its id already names other text.",)
    assert seen[-1][0] == 1


def test_a_date_and_a_time_of_day_are_one_moment(memory):
    load(memory, b'{"text": "I ran.", "date": "24 March 2021", "time": "9:30 pm"}')
    assert memory.memories().memories[0].at == datetime(2021, 3, 24, 21, 30, tzinfo=UTC)


def test_an_export_file_is_private_and_never_half_written(memory, knowledge, tmp_path):
    memory.remember([Message(text="Hello")])
    (folder := tmp_path / "out").mkdir()
    memory.export(path := folder / "ana.jsonl")
    assert path.stat().st_mode & 0o777 == 0o600
    whole = path.read_bytes()
    with pytest.raises(InvalidInputError, match="memory file itself"):
        memory.export(knowledge.file.db.path)
    with pytest.raises(StorageError, match="No such file"):
        memory.export(folder / "missing" / "a.jsonl")

    memory.close()
    with pytest.raises(StorageError, match="closed"):
        memory.export(path)
    assert [file.read_bytes() for file in folder.iterdir()] == [whole]


JUNK = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters(), max_size=8),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=4), inner, max_size=2)
    ),
    max_leaves=4,
)
OURS = [
    {"type": "message", "text": "a", "id": "1", "memory_id": "x", "at": "2021-03-04", "position": 2}
    | {"retrievals": [{"day": "2021-03-05", "at": "2021-03-05"}], "experience": {"weight": 0.5}},
    {
        "type": "turn",
        "id": "t",
        "conversation": "c",
        "number": 1,
        "state": "done",
        "inspection": {},
    },
    {"type": "tombstone", "digest": "A" * 22},
    {"text": "b", "role": "user", "speaker": "Bo", "at": 1614850200, "conversation": "c"},
]


def slots(value):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from slots(value[key])


@settings(
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=250,
    suppress_health_check=list(HealthCheck),
)
@given(st.sampled_from([chatgpt(), claude(), mem0(), *OURS]), st.data(), JUNK)
def test_any_value_in_any_field_is_stored_or_named(memory, record, data, junk):
    record = json.loads(json.dumps(record))
    places = list(slots(record))
    holder, key = places[data.draw(st.integers(0, len(places) - 1))]
    holder[key] = junk
    before = memory.memories().total
    try:
        report = load(memory, jsonl(record))
    except InvalidInputError:
        assert memory.memories().total == before
        return
    assert memory.memories().total == before + report.stored
    memory.forget_all()
    assert len(report.problems) == report.broken
