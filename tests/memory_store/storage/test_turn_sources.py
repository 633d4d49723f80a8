import random

from nca.memory_store import MemoryStore, Message
from nca.memory_store.storage import turn_sources


def test_each_turn_has_exactly_its_own_sources_through_retries_and_chains(tmp_path, monkeypatch):
    monkeypatch.setattr(turn_sources, "CHAIN_TURNS", 4)
    chance, seen = random.Random(0), {}
    with MemoryStore.open(tmp_path / "m.db") as memory, memory._file.db.write():
        log, turns = memory._file.log, memory._file.turns
        known = [log.append(Message(text=f"Note {n}."))[0] for n in range(6)]
        for _ in range(80):
            asked, _ = log.append(Message(text="Well?", conversation=chance.choice("ab")))
            seen[turns.insert(asked)] = set()
            # Some turns are left open, and some are closed late or twice.
            for key in chance.choices(list(seen)[-3:], k=chance.randrange(3)):
                sources = {one.id for one in chance.sample(known, chance.randrange(7))}
                turns.finish(key, "done", None, None, sources)
                seen[key] |= sources
        assert [set(turn.sources) for turn in turns.dump()] == list(seen.values())
        for one in known:
            saw = [turn.key for turn in turns.that_saw(one.seq)]
            assert sorted(saw) == [key for key, ids in seen.items() if one.id in ids]
        for conversation in "ab":
            turns.delete_conversation(conversation)
        assert not memory._file.db.read("SELECT * FROM source_runs")


def test_a_turn_writes_only_the_sources_that_the_one_before_lacked(tmp_path):
    with MemoryStore.open(tmp_path / "m.db") as memory, memory._file.db.write() as sql:
        log, turns = memory._file.log, memory._file.turns
        said = [log.append(Message(text=f"Note {n}."))[0] for n in range(300)]
        turns.finish(turns.insert(said[0]), "done", None, None, [one.id for one in said[:-1]])
        second, before = turns.insert(said[1]), sql.total_changes
        turns.finish(second, "done", None, None, [one.id for one in said[1:]])
        assert sql.total_changes - before < 10
