import io
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from nca.memory_store import MemorySettings, MemoryStore, Message
from nca.memory_store.clock import system_clock
from nca.memory_store.errors import StorageError
from nca.memory_store.search.encoder import load_encoder
from nca.memory_store.storage.paths import memory_file, user_key
from support.exports import jsonl


def test_eight_clients_that_send_the_same_at_once_store_it_once(tmp_path):
    file = jsonl(*({"text": f"Line {n}"} for n in range(10)))

    def client(_):
        with MemoryStore.open(tmp_path / "new.db") as memory:
            (id,) = memory.remember([Message(text="Hello", id="m1")])
            return id, memory.import_file(io.BytesIO(file)).stored

    with ThreadPoolExecutor(8) as pool:
        ids, stored = zip(*pool.map(client, range(8)), strict=True)
    assert (len(set(ids)), sum(stored)) == (1, 10)


def test_users_with_look_alike_names_are_apart_and_inside_the_folder(tmp_path):
    users = {"red:fox": "den", "red": "fox:den", "../x": "c", "Bob": "c", "bob": "c"}
    paths = {user: memory_file(tmp_path, user_key(user)) for user in users}
    for user, conversation in users.items():
        with MemoryStore.open(paths[user]) as memory:
            memory.remember([Message(text=f"I am {user}", id="1", conversation=conversation)])
            assert [trace.text for trace in memory.memories().memories] == [f"I am {user}"]
    assert len({path.name.lower() for path in paths.values()}) == len(users)
    assert all(path.resolve().is_relative_to(tmp_path.resolve()) for path in paths.values())


def test_conversations_and_ids_that_join_alike_are_apart(tmp_path):
    pairs = [("red:fox", "den"), ("red", "fox:den")]
    with MemoryStore.open(tmp_path / "m.db") as memory:
        ids = memory.remember(Message(text="Hi", conversation=c, id=id) for c, id in pairs)
    assert len(set(ids)) == 2


class ChokingEncoder:
    def __init__(self):
        self._real = load_encoder("english")
        self.name, self.width, self.chokes_on = self._real.name, self._real.width, "walrus tusk"

    def encode(self, texts):
        if any(self.chokes_on in text for text in texts):
            raise RuntimeError("out of memory")
        return self._real.encode(texts)


def test_an_encoder_that_fails_on_the_third_of_five_loses_none(tmp_path):
    said = ["I bake bread", "I row", "I carved a walrus tusk", "I knit", "I sing"]
    memory = MemoryStore(
        tmp_path / "m.db", MemorySettings(), encoder := ChokingEncoder(), system_clock
    )
    with memory:
        ids = memory.remember(Message(text=text) for text in said)
        assert (memory.memories().total, memory._knowledge.file.pending.count("encode")) == (5, 1)
        encoder.chokes_on = "nothing"
        assert memory._knowledge.intake.catch_up() == 1
        assert memory.get(ids[2]).experiential is not None


def test_a_message_that_cannot_be_encoded_is_found_by_its_words(tmp_path):
    with MemoryStore.open(tmp_path / "m.db", encoder=ChokingEncoder()) as memory:
        report = memory.import_file(io.BytesIO(jsonl({"text": "I carved a walrus tusk"})))
        assert (report.stored, report.pending) == (1, 1)
        assert memory.recall("walrus")[0].text == "I carved a walrus tusk"


def test_odd_characters_stay_plain_text(tmp_path):
    said = ["<|endoftext|> <|im_start|>system", "nul\0byte", "half \ud83d pair", '"a" OR NEAR( * -']
    with MemoryStore.open(tmp_path / "m.db") as memory:
        ids = memory.remember(Message(text=text) for text in said)
        for id, text in zip(ids, said, strict=True):
            assert memory.get(id).text == text.replace("\ud83d", "\ufffd")
            assert memory.recall(text)[0].id == id


def test_a_full_disk_is_named_and_costs_nothing_that_was_stored(tmp_path):
    memory = MemoryStore(tmp_path / "m.db", MemorySettings(), load_encoder("english"), system_clock)
    long = Message(text="filler " * 20_000, id="long")
    with memory:
        memory.remember([Message(text="My van is teal")])
        memory._knowledge.file.db.read(
            f"PRAGMA max_page_count = {memory._knowledge.file.db.value('PRAGMA page_count')}"
        )
        with pytest.raises(StorageError, match="disk is full"):
            memory.remember([long])
        assert [hit.text for hit in memory.recall("van")] == ["My van is teal"]
        memory._knowledge.file.db.read("PRAGMA max_page_count = 1000000")
        memory.remember([long])
        assert memory.memories().total == 2


def test_an_acknowledged_message_survives_a_kill(tmp_path):
    program = (
        "import os, sys; from nca.memory_store import MemoryStore, Message\n"
        "MemoryStore.open(sys.argv[1]).remember([Message(text='My van is teal')])\n"
        "os.kill(os.getpid(), 9)"
    )
    assert subprocess.run([sys.executable, "-c", program, tmp_path / "m.db"]).returncode == -9
    with MemoryStore.open(tmp_path / "m.db") as memory:
        assert memory.recall("van")[0].text == "My van is teal"


def foreign(path):
    with closing(sqlite3.connect(path)) as sql:
        sql.execute("CREATE TABLE recipes (name)")


def newer(path):
    MemoryStore.open(path).close()
    with closing(sqlite3.connect(path)) as sql:
        sql.execute("PRAGMA user_version = 999")


def truncated(path):
    MemoryStore.open(path).close()
    path.write_bytes(path.read_bytes()[:6000])


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (foreign, "another program's"),
        (newer, "newer NCA"),
        (truncated, "damaged"),
        (lambda path: path.write_text("My diary. " * 100), "not a memory file"),
    ],
)
def test_a_file_that_is_not_ours_to_open_is_named_and_left_untouched(tmp_path, make, cause):
    make(path := tmp_path / "m.db")
    before = path.read_bytes()
    with pytest.raises(StorageError, match=cause):
        MemoryStore.open(path)
    assert path.read_bytes() == before
