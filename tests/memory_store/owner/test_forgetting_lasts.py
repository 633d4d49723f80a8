"""Neither a backup nor an import that is under way brings back what was forgotten."""

import io
import sqlite3
import subprocess
import sys
from contextlib import closing, suppress

import pytest

from nca.memory_store import MemoryStore, Message
from nca.memory_store.errors import ConflictError, NotFoundError, StorageError
from support.exports import jsonl

KEPT = ["Plant tulips in autumn", "Will do."]


def texts(memory):
    return [trace.text for trace in reversed(memory.memories().memories)]


@pytest.fixture
def told(talk):
    talk(*KEPT, conversation="garden")
    told = talk("I work at Deloitte", "A big firm.", conversation="career")
    talk("A bio?", "You are at Deloitte. You garden.", conversation="career")
    return told.message.id


@pytest.fixture
def back_up(knowledge, tmp_path):
    """Gives a function that restores the backup over a file, and gives the memory and its bytes."""
    opened = []

    def back_up():
        (folder := tmp_path / f"backup-{len(opened)}").mkdir()
        knowledge.file.db.read("VACUUM INTO ?", (str(folder / "m.db"),))
        restored = MemoryStore.open(folder / "m.db")
        opened.append(restored)

        def restore(live=knowledge.file.db.path):
            restored.upkeep.replay(live)
            return restored, subprocess.check_output(["cat", *folder.iterdir()])

        restore.path = folder / "m.db"
        return restore

    yield back_up
    for restored in opened:
        restored.close()


def test_a_forgotten_message_stays_so_through_two_restores(memory, told, back_up):
    first, second = back_up(), back_up()
    memory.forget(told)
    for restored, on_disk in (first(), second(first.path)):
        assert texts(restored) == [*KEPT, "A bio?", "[forgotten] You garden."] == texts(memory)
        assert b"eloitte" not in on_disk


def test_an_edit_stands(memory, told, back_up):
    restore = back_up()
    memory.edit(told, "I work at Siemens")
    restored, on_disk = restore()
    assert texts(restored) == texts(memory)
    assert restored.get(told).text == "I work at Siemens"
    assert b"eloitte" not in on_disk


def held(memory):
    return [fact.text for fact in memory.facts()]


def test_facts_that_were_edited_or_removed_stay_so_through_two_restores(memory, back_up):
    memory.remember(["I live in Porto.", "I play chess.", "My van is white."])
    first, second = back_up(), back_up()
    home, chess, _ = memory.facts()
    memory.remove_fact(chess.id)
    memory.edit_fact(memory.edit_fact(home.id, "The user lives in Braga.").id, "Faro is home.")
    for restored, _ in (first(), second(first.path)):
        assert held(restored) == ["The user's van is white.", "Faro is home."]
        assert restored.fact_history() == memory.fact_history()
        assert texts(restored) == texts(memory)
        assert restored.recall("Faro")[0].text == "Faro is home."
    assert held(first()[0]) == held(memory)


def test_lines_edited_or_deleted_in_a_memory_md_stay_so(memory, back_up):
    memory.import_file(io.BytesIO(b"- Tea at four\n- Jazz on Fridays\n- Bees in May\n"))
    restore, file = back_up(), io.BytesIO()
    memory.export(file, format="memory-md")
    lines = file.getvalue().replace(b"at four", b"at five").splitlines(keepends=True)
    memory.import_file(io.BytesIO(b"".join(line for line in lines if b"Jazz" not in line)))
    restored, _ = restore()
    assert held(restored) == ["Bees in May", "Tea at five"] == held(memory)
    assert "Jazz" not in str(restored.recall("Jazz on Fridays"))


def test_a_corrected_fact_that_the_backup_never_knew_is_not_added(memory, told, back_up):
    restore, before = back_up(), (texts(memory), held(memory))
    memory.remember("My van is white.")
    memory.edit_fact(memory.facts()[-1].id, "The user's van is teal.")
    restored, _ = restore()
    assert (texts(restored), held(restored)) == before


def test_a_conversation_stays_gone_with_its_name(memory, told, back_up):
    restore = back_up()
    memory.forget_conversation("career")
    restored, on_disk = restore()
    assert texts(restored) == KEPT
    assert b"career" not in on_disk


def test_forgetting_everything_empties_the_backups_before_it_and_no_other(memory, told, back_up):
    first, second = back_up(), back_up()
    memory.forget_all()
    memory.remember([Message(text="I keep newts.")])
    later = back_up()
    assert texts(first()[0]) == texts(second(first.path)[0]) == []
    assert texts(later()[0]) == ["I keep newts."]


def test_what_was_said_anew_before_the_backup_is_kept(memory, told, back_up):
    memory.forget(told)
    again, other = memory.remember(
        Message(text=text, conversation="career") for text in ("I work at Deloitte", "Hm.")
    )
    restore = back_up()
    memory.forget(other)
    assert restore()[0].get(again).text == "I work at Deloitte"


def test_a_live_file_that_cannot_be_read_does_not_stop_it(told, back_up, tmp_path):
    (ruined := tmp_path / "ruined.db").write_bytes(b"rubble" * 1000)
    assert "I work at Deloitte" in texts(back_up()(ruined)[0])


def test_forgetting_everything_stops_an_import(memory, knowledge):
    file = jsonl(*({"text": f"Note {n}"} for n in range(300)))
    with (
        MemoryStore.open(knowledge.file.db.path) as elsewhere,
        pytest.raises(ConflictError) as stopped,
    ):
        memory.import_file(io.BytesIO(file), progress=lambda *_: elsewhere.forget_all())
    assert str(stopped.value) == "The import was stopped, because everything was forgotten."
    assert texts(memory) == []
    assert memory.import_file(io.BytesIO(jsonl({"text": "Note 1"}))).stored == 1


# Each stores a new reply that repeats the forgotten message, and dies just after that commit.
KILLED = """
import io, os, sys
from nca.memory_store import MemoryStore
from nca.memory_store.histories.records import History
from nca.memory_store.histories.sync import HistorySync
from nca.memory_store.knowledge.intake import Intake
from nca.memory_store.records import Exchange

memory = MemoryStore.open(sys.argv[1])
Intake.encode = HistorySync.finish = lambda *_: os._exit(9)
if sys.argv[2] == "import":
    memory.import_file(io.BytesIO(sys.stdin.buffer.read()))
else:
    said = [("I work at Deloitte", "Noted."), ("Where?", "At Deloitte. Fine."), ("Thanks", "")]
    exchanges = tuple(Exchange(said=one, reply=reply) for one, reply in said)
    memory.histories.sync(History(exchanges=exchanges, conversation="career"))
"""


@pytest.mark.parametrize("way", ["import", "history"])
def test_no_crash_leaves_a_new_reply_that_repeats_what_was_forgotten(tmp_path, way):
    with MemoryStore.open(path := tmp_path / "m.db") as memory:
        memory.forget(*memory.remember([Message(text="I work at Deloitte", conversation="career")]))
    file = jsonl(
        {"text": "I work at Deloitte", "conversation": "career"},
        {"text": "At Deloitte. Fine.", "conversation": "career", "role": "assistant"},
    )
    assert subprocess.run([sys.executable, "-c", KILLED, path, way], input=file).returncode == 9
    with MemoryStore.open(path) as memory:
        assert "[forgotten] Fine." in texts(memory)
        assert b"eloitte" not in subprocess.check_output(["cat", *tmp_path.iterdir()])


@pytest.mark.parametrize(
    "erase",
    [
        lambda memory, id: memory.forget(id),
        lambda memory, id: memory.forget_conversation("career"),
        lambda memory, id: memory.edit(id, "I work at Siemens"),
    ],
)
def test_repeating_an_erasure_finishes_the_wipe_that_was_blocked(memory, knowledge, told, erase):
    db = knowledge.file.db
    db.read("PRAGMA busy_timeout = 0")
    with closing(sqlite3.connect(db.path)) as reader:
        reader.executescript("BEGIN; SELECT count(*) FROM meta;")
        for _ in range(2):
            with pytest.raises(StorageError, match="not wiped yet"):
                erase(memory, told)
    with suppress(NotFoundError):
        erase(memory, told)
    assert b"eloitte" not in subprocess.check_output(["cat", db.path, f"{db.path}-wal"])
