"""SQLite's WAL-reset bug needs a checkpoint and a write at the same instant."""

import fcntl
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from nca.memory_store import MemoryStore, Message
from nca.memory_store.errors import StorageError
from nca.memory_store.storage.database import Database
from nca.memory_store.storage.due_times import DueTimes
from nca.memory_store.storage.shards.register import Register


def is_locked(path):
    with Path(f"{path}-wal").open("rb") as wal:
        try:
            fcntl.flock(wal, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


def test_whatever_changes_the_wal_does_so_under_the_lock(tmp_path):
    path, unlocked, seen = tmp_path / "m.db", [], set()

    def watch(statement):
        verb = statement.split()[0]
        if verb in {"INSERT", "UPDATE", "DELETE", "VACUUM"} or "wal_checkpoint" in statement:
            seen.add(verb)
            if not is_locked(path):
                unlocked.append(statement)

    with MemoryStore.open(path) as memory:
        with memory._knowledge.file.db.snapshot() as sql:
            sql.set_trace_callback(watch)
        ids = memory.remember([Message(text="I keep newts."), Message(text="I row.")])
        memory.edit(ids[0], "I keep frogs.")
        memory.forget(ids[1])
        assert not is_locked(path)
    assert (seen, unlocked) == ({"INSERT", "UPDATE", "DELETE", "VACUUM", "PRAGMA"}, [])


@pytest.mark.parametrize("begin", [Database.write, Database.snapshot])
def test_no_checkpoint_starts_until_a_write_has_committed(tmp_path, begin):
    path = tmp_path / "m.db"
    (link := tmp_path / "link.db").symlink_to(path)
    with closing(Database(path)) as writer, closing(Database(link)) as other:
        other.read("PRAGMA busy_timeout = 0")
        with begin(writer):
            writer.invalidate()
            with pytest.raises(StorageError, match="another process held it"):
                other.read("PRAGMA wal_checkpoint(PASSIVE)")
            assert other.version().epoch == 0
        assert other.value("PRAGMA wal_checkpoint(PASSIVE)") == 0
        assert other.version().epoch == 1


def test_processes_that_write_and_checkpoint_at_once_lose_nothing(tmp_path):
    program = """if True:
        import pathlib, sys
        from nca.memory_store.storage.database import Database
        db = Database(pathlib.Path(sys.argv[1]))
        db.read("PRAGMA synchronous = OFF")
        for _ in range(200):
            db.invalidate()
            db.read("PRAGMA wal_checkpoint(PASSIVE)")
    """
    path = tmp_path / "m.db"
    writers = [subprocess.Popen([sys.executable, "-c", program, path]) for _ in range(3)]
    assert [writer.wait() for writer in writers] == [0, 0, 0]
    with closing(Database(path)) as db:
        assert (db.version().epoch, db.value("PRAGMA integrity_check")) == (600, "ok")


def test_the_other_files_have_no_wal(tmp_path):
    (register := Register(tmp_path)).create()
    register.claim("ana", 0)
    with closing(sqlite3.connect(due_times := tmp_path / "timetable.db")) as sql:
        sql.execute("PRAGMA journal_mode = WAL")  # as an earlier release left it
    DueTimes(due_times).postpone("sleep", "ana", 1)
    for path in (register.path, due_times):
        with closing(sqlite3.connect(path)) as sql:
            assert sql.execute("PRAGMA journal_mode").fetchone() == ("delete",)


def test_a_write_to_a_file_that_was_moved_is_refused_until_it_is_back(tmp_path):
    with MemoryStore.open((data := tmp_path / "data") / "m.db") as memory:
        memory.remember([Message(text="I keep newts.")])
        data.rename(moved := tmp_path / "moved")
        with pytest.raises(StorageError, match="moved or removed"):
            memory.remember([Message(text="I row.")])
        moved.rename(data)
        memory.remember([Message(text="I row.")])
        assert memory.memories().total == 2
