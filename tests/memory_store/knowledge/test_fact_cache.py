"""Facts are replayed once and kept, and follow every write from any process."""

import pytest

from nca.memory_store import MemoryStore, Message
from nca.memory_store.knowledge.facts import table

HOME = {"app": "home"}


def said(text, day, **metadata):
    return Message(text=text, at=f"2026-01-{day:02}", metadata=metadata or HOME)


@pytest.fixture
def path(tmp_path):
    with MemoryStore.open(tmp_path / "m.db") as memory:
        memory.remember(
            [said("I live in Leeds.", 2), said("I work at Acme.", 3), said("My van is white.", 4)]
        )
    return tmp_path / "m.db"


@pytest.mark.parametrize("where", [None, HOME])
def test_a_new_fact_replays_only_its_own_matter(path, where, monkeypatch):
    replayed, replay = [], table.replay

    def watched(changes, margin):
        replayed.append([change.value for change in changes])
        return replay(changes, margin)

    with MemoryStore.open(path) as memory:
        memory.facts(where=where)
        memory.remember(said("I live in Porto.", 9))
        monkeypatch.setattr(table, "replay", watched)
        assert [fact.value for fact in memory.facts(where=where)] == ["Acme", "white", "Porto"]
    assert replayed == [["Leeds", "Porto"]]


@pytest.mark.parametrize("where", [None, HOME])
def test_an_open_memory_shows_what_a_fresh_one_does_after_anothers_writes(path, where):
    with MemoryStore.open(path) as watcher, MemoryStore.open(path) as writer:
        seen = [watcher.fact_history(where=where)]
        for write in (
            lambda: writer.remember(said("I live in York.", 1)),
            lambda: writer.remember(said("I work at Globex.", 8, app="work")),
            lambda: writer.edit_fact(writer.facts()[0].id, "The user lives in Hull."),
            lambda: writer.remove_fact(writer.facts()[0].id),
            lambda: writer.forget(writer.fact_history()[0].sources[0]),
            writer.forget_all,
        ):
            write()
            with MemoryStore.open(path) as fresh:
                seen.append(watcher.fact_history(where=where))
                assert seen[-1] == fresh.fact_history(where=where)
    assert len({str(facts) for facts in seen}) == (6 if where else 7)


def test_a_fact_is_found_by_meaning_as_soon_as_it_is_stated(life):
    def nearest():
        related = life.knowledge.facts.related("Which city is home?", life.now, 1)
        return [fact.value for fact in related]

    life.say("My van is white.")
    assert nearest() == []
    id = life.say("I live in Porto.")
    assert nearest() == ["Porto"]
    life.forget(id)
    assert nearest() == []
