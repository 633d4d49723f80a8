"""What a turn costs inside the store, counted."""

from collections import Counter

import pytest

from nca.memory_store import MemoryStore, Message
from nca.memory_store.agent import turns
from nca.memory_store.search.recall import Recall


def statements_of(store):
    seen = []
    with store._file.db.snapshot() as sql:
        sql.set_trace_callback(seen.append)
    return seen


def waits_for_the_disk(statements):
    waits, is_durable, is_writing = 0, True, False
    for statement in statements:
        if statement.startswith("PRAGMA synchronous"):
            is_durable = statement.endswith("FULL")
        elif statement.startswith("BEGIN"):
            is_writing = statement == "BEGIN IMMEDIATE"
        elif statement == "COMMIT":
            waits += is_writing and is_durable
    return waits


@pytest.fixture
def recalls(monkeypatch):
    asked, recall = Counter(), Recall.candidates

    def counted(self, query):
        asked[query.text] += 1
        return recall(self, query)

    monkeypatch.setattr(Recall, "candidates", counted)
    return asked


def test_a_turn_waits_for_the_disk_once_for_its_message_and_once_for_its_reply(rigs):
    rig = rigs()
    seen = statements_of(rig.store)
    rig.say("I live in Porto.")
    rig.say("Where do I live?")
    assert waits_for_the_disk(seen) == 2 * 2


def test_a_write_is_durable_again_after_a_lesser_one_has_failed(tmp_path):
    with MemoryStore.open(tmp_path / "m.db") as memory:
        db = memory._file.db
        with pytest.raises(KeyError), db.write(durable=False):
            raise KeyError
        assert db.value("PRAGMA synchronous") == 2


def test_a_question_that_opens_a_conversation_is_searched_once(rigs, recalls):
    rig = rigs(window=128_000)
    too_long_to_quote = "My sister lives in Porto. " + "Words " * 10_000
    rig.store.remember([Message(text=too_long_to_quote, conversation="earlier")])
    rig.say("Where does my sister live?")
    assert recalls["Where does my sister live?"] == 1


def test_an_opening_is_not_read_from_the_file_at_every_turn(rigs):
    rig = rigs()
    rig.store.remember([Message(text="I keep newts.", conversation="earlier")])
    rig.say("Hello.")
    rig.say("Fine weather.")
    seen = statements_of(rig.store)
    rig.say("Indeed.")
    assert not [statement for statement in seen if "AS quoted" in statement]


def test_a_full_history_is_cut_in_steps_so_that_its_start_holds(rigs, model, monkeypatch):
    monkeypatch.setattr(turns, "MOST_HISTORY", 8)
    monkeypatch.setattr(turns, "KEPT_OF_FULL_HISTORY", 3)
    rig = rigs()
    for number in range(8):
        rig.say(f"Remark {number}.")
    firsts = [turn["messages"][1]["content"] for turn in model.turns[1:]]
    assert firsts == 3 * ["Remark 0."] + 3 * ["Remark 3."] + ["Remark 6."]


def test_subminds_share_a_read_until_something_is_forgotten(rigs, recalls):
    rig = rigs()
    (newts,) = rig.store.remember([Message(text="I keep newts.", conversation="earlier")])
    rig.say("Hello.")
    remarks, key = rig.store.remarks, rig.bus.finished
    (turn,), _ = remarks.turns_up_to(key, 1)
    for _ in range(6):
        assert [one.id for one in remarks.like(turn.message, "my newts")] == [newts]
    assert recalls["my newts"] == 1
    rig.store.forget(newts)
    assert remarks.like(turn.message, "my newts") == []
    rig.store.forget(turn.message.id)
    assert not [row.message for row in remarks.turns_up_to(key, 1)[0] if row.message]


def test_a_submind_that_lags_still_sees_the_turns_before_its_own(rigs):
    rig = rigs()
    for number in range(4):
        rig.say(f"Remark {number}.")
    rows, _ = rig.store.remarks.turns_up_to(2, 2)
    assert [row.message.text for row in rows] == ["Remark 0.", "Remark 1."]


def test_each_new_file_has_its_own_key_for_tombstones(tmp_path):
    keys = set()
    for name in ("ana.db", "ben.db"):
        with MemoryStore.open(tmp_path / name) as memory:
            keys.add(memory._file.db.get_meta("tombstone_key"))
    assert len(keys) == 2


def test_a_turn_packs_the_index_only_after_its_reply(rigs, monkeypatch):
    rig, newest = rigs(), []
    log = rig.store._file.log

    def pack(*_):
        newest.append(log.by_seq([log.newest_seq()])[0].role)

    monkeypatch.setattr(rig.store._knowledge.search.index, "pack", pack)
    rig.say("I keep newts.")
    assert newest == ["assistant"]
