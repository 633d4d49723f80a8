import json
import sqlite3
import threading
import zipfile
from contextlib import closing
from pathlib import Path

import pytest

from nca.memory_store import Message
from nca.memory_store.storage.keys import Keys
from nca.memory_store.storage.paths import memory_file, user_key
from support.commands import call_nca, open_memory, run_nca

TWO_SHARDS = {"NCA_CLUSTER__SHARDS": "2"}


def tell(folder, user, text):
    with open_memory(user, folder) as memory:
        memory.remember([Message(text=text)])


def texts(folder, user):
    with open_memory(user, folder, create=False) as memory:
        return [trace.text for trace in reversed(memory.memories(limit=1000).memories)]


def nca(folder, *arguments, **variables):
    return call_nca(*arguments, NCA_DATA_DIR=str(folder), **variables)


@pytest.fixture
def folder(tmp_path):
    tell(tmp_path / "data", "ana", "I keep bees.")
    tell(tmp_path / "data", "ben", "I row.")
    return tmp_path / "data"


def test_a_backup_brings_back_users_keys_and_shards_and_overwrites_nobody(folder, tmp_path):
    file, new = tmp_path / "backup.zip", tmp_path / "new"
    key, secret = Keys(folder).create("ana")
    assert nca(folder, "move", "--user", "ben", "--to", 1, **TWO_SHARDS).returncode == 0
    assert "Saved 2 users" in nca(folder, "backup", file).stdout
    assert file.stat().st_mode & 0o077 == 0

    assert "Restored 2 users and the keys" in nca(new, "restore", file, **TWO_SHARDS).stdout
    assert (texts(new, "ana"), texts(new, "ben")) == (["I keep bees."], ["I row."])
    assert memory_file(new / "shards" / "1", user_key("ben")).exists()
    assert Keys(new).find(secret) == key

    tell(new, "ana", "I sold the bees.")
    Keys(new).revoke(key.id)
    assert "2 users have a memory already" in nca(new, "restore", file).stdout
    assert len(texts(new, "ana")) == 2
    assert Keys(new).find(secret) is None


def test_a_damaged_file_is_named_and_the_others_are_saved(folder, tmp_path):
    damaged = memory_file(folder, user_key("ana"))
    damaged.write_bytes(damaged.read_bytes()[:6000])
    result = nca(folder, "backup", tmp_path / "backup.zip")
    assert (result.returncode, "Saved 1 user" in result.stdout) == (1, True)
    assert str(damaged) in result.stderr


@pytest.mark.parametrize("mishap", [Path.unlink, lambda path: path.write_text("Garbage.")])
def test_a_nightly_backup_never_replaces_the_last_good_copy_of_a_user(folder, tmp_path, mishap):
    file = tmp_path / "nightly.zip"
    assert [nca(folder, "backup", file).returncode for _ in range(2)] == [0, 0]
    mishap(memory_file(folder, user_key("ana")))
    tell(folder, "ben", "I won a race.")

    result = nca(folder, "backup", file)
    assert (result.returncode, user_key("ana") in result.stderr) == (1, True)
    nca(folder, "restore", file, "--user", "ana", "--replace")
    assert texts(folder, "ana") == ["I keep bees."]
    nca(new := tmp_path / "new", "restore", tmp_path / "nightly.incomplete.zip")
    assert texts(new, "ben") == ["I row.", "I won a race."]


def test_what_cannot_be_restored_is_refused_and_replaces_nothing(folder, tmp_path):
    newer = memory_file(folder, user_key("ana"))
    with closing(sqlite3.connect(newer)) as sql:
        sql.execute("PRAGMA user_version = 999")
    file = tmp_path / "backup.zip"
    assert nca(folder, "backup", file).returncode == 0
    tell(other := tmp_path / "other", "ana", "I am another Ana.")
    result = nca(other, "restore", file, "--replace")
    assert (result.returncode, "newer NCA" in result.stderr) == (1, True)
    assert (texts(other, "ana"), texts(other, "ben")) == (["I am another Ana."], ["I row."])

    manifest = {"format": 1, "nca": "0", "created_at": "2026-01-01", "users": {"../../x": 0}}
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("manifest.json", json.dumps(manifest))
    for command, complaint in (("restore", "is not a backup"), ("backup", "Name another file")):
        result = nca(other, command, file)
        assert (result.returncode, complaint in result.stderr) == (1, True)


def test_a_backup_taken_in_mid_conversation_is_whole_and_mends_a_served_user(
    mind, user, runtime_variables, tmp_path
):
    said, done = [], threading.Event()

    def talk():
        while not done.wait(0.2):
            mind.say(text := f"Crate {len(said)} is packed.", user=user)
            said.append(text)

    mind.say("I am moving house.", user=user)
    (talker := threading.Thread(target=talk)).start()
    try:
        saved = run_nca("backup", file := tmp_path / "backup.zip", **runtime_variables)
    finally:
        done.set()
        talker.join()
    assert saved.returncode == 0, saved.stderr
    mind.say("This comes after the backup.", user=user)

    result = run_nca("restore", file, "--user", user, "--replace", **runtime_variables)
    assert "Restored 1 user." in result.stdout, result.stderr
    kept = texts(Path(runtime_variables["NCA_DATA_DIR"]), user)[::2]
    assert kept == ["I am moving house.", *said[: len(kept) - 1]]
    assert mind.say("Where was I?", user=user, conversation="later").speech
    assert not [hit for hit in mind.recall("after the backup", user=user) if "after" in hit.text]
