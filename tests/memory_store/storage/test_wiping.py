"""A large file is wiped in place, by raw writes. They must remove all that went, and no more."""

import random
import re
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest
from structlog.testing import capture_logs

from nca.memory_store import MemoryStore, Message
from nca.memory_store.storage import scrub, wiping
from nca.memory_store.storage.database import Database

ROWS = 1200
# The scrub, but it stops itself before its tenth write.
PAUSING = """
import os, runpy, signal, sys
write, calls = os.pwrite, []
def pwrite(*arguments):
    calls.append(1)
    if len(calls) == 10:
        print("paused", flush=True)
        os.kill(os.getpid(), signal.SIGSTOP)
    return write(*arguments)
os.pwrite = pwrite
runpy.run_path(sys.argv.pop(1), run_name="__main__")
"""


@pytest.fixture(autouse=True)
def every_file_is_large(monkeypatch):
    monkeypatch.setattr(wiping, "FEWEST_PAGES_TO_SCRUB", 0)
    monkeypatch.setattr(wiping, "MOST_FREE_SHARE", 1)


@pytest.fixture
def db(tmp_path):
    with closing(Database(tmp_path / "m.db")) as db:
        db.read("CREATE TABLE things (n INTEGER PRIMARY KEY, key TEXT UNIQUE, text, vector)")
        db.read("CREATE TABLE names (name TEXT PRIMARY KEY, n) WITHOUT ROWID")
        yield db


def churn(db, seed):
    """Rows of all sizes come and go in no order, so that SQLite moves them between pages."""
    chance = random.Random(seed)
    numbers = chance.sample(range(seed * ROWS, (seed + 1) * ROWS), ROWS)
    with db.write() as sql:
        for n in numbers:
            text = f"<text {n}>" * chance.choice([1, 3, 10, 30, 30, 700])
            vector = chance.randbytes(40) + f"<vector {n}>".encode()
            sql.execute("INSERT INTO things VALUES (?, ?, ?, ?)", (n, f"<key {n}>", text, vector))
            sql.execute("INSERT INTO names VALUES (?, ?)", (f"<name {n}>" * 3, n))
        for table in ("things", "names"):
            sql.execute(f"DELETE FROM {table} WHERE n IN {tuple(numbers[::2])}")
        wiping.schedule_wipe(db)


def on_disk(path):
    """Read by another process: closing a file drops our locks."""
    return subprocess.check_output(["cat", path, f"{path}-wal"])


def left_behind(db):
    """The kinds of value of which a deleted row's is still on the disk."""
    live = {n for (n,) in db.read("SELECT n FROM things")}
    found = re.findall(rb"<(text|vector|key|name) (\d+)>", on_disk(db.path))
    return {kind.decode() for kind, n in found if int(n) not in live}


def contents(db):
    with closing(sqlite3.connect(db.path)) as sql:
        assert sql.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
        return [sql.execute(f"SELECT * FROM {table}").fetchall() for table in ("things", "names")]


def wipe_in_place(db):
    with capture_logs() as fallbacks:
        wiping.wipe(db)
    assert (fallbacks, db.get_meta("wipe_owed")) == ([], None)


def run_scrub(db):
    return subprocess.run([sys.executable, scrub.__file__, db.path], capture_output=True, text=True)


def test_a_wipe_removes_what_secure_delete_leaves_and_changes_no_row(db):
    missed = set()
    for seed in range(4):
        churn(db, seed)
        db.read("PRAGMA wal_checkpoint(TRUNCATE)")
        missed |= left_behind(db)
        before = contents(db)
        wipe_in_place(db)
        assert left_behind(db) == set()
        assert contents(db) == before
    assert missed == {"text", "vector", "key", "name"}


@pytest.mark.parametrize("page_size", [512, 65536])
def test_a_file_with_another_page_size_is_wiped_too(db, page_size):
    db.close()
    with closing(sqlite3.connect(db.path)) as sql:
        sql.execute("PRAGMA secure_delete = 1")
        sql.executescript(f"PRAGMA journal_mode = DELETE; PRAGMA page_size = {page_size}; VACUUM")
    with closing(Database(db.path)) as db:
        churn(db, 0)
        before = contents(db)
        wipe_in_place(db)
        assert (left_behind(db), contents(db)) == (set(), before)


@pytest.mark.parametrize("is_own", [True, False])
def test_no_cached_page_brings_the_bytes_back(db, is_own):
    with closing(Database(db.path)) as other:
        writer = db if is_own else other
        writer.read("PRAGMA cache_size = -50000")
        churn(db, 0)
        db.read("PRAGMA wal_checkpoint(TRUNCATE)")
        writer.read("SELECT * FROM things")
        wipe_in_place(db)
        writer.read("UPDATE things SET vector = zeroblob(length(vector))")
        assert left_behind(db) == set()


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGCONT])
def test_midway_readers_go_on_writers_wait_and_a_kill_harms_nothing(db, ending):
    churn(db, 0)
    db.read("PRAGMA wal_checkpoint(TRUNCATE)")
    before = contents(db)
    command = [sys.executable, "-c", PAUSING, scrub.__file__, db.path]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as child:
        try:
            assert child.stdout.readline() == "paused\n"
            assert contents(db) == before
            # Its parent holds no lock here, as if it had died.
            with (
                closing(sqlite3.connect(db.path, timeout=0)) as sql,
                pytest.raises(sqlite3.OperationalError, match="locked"),
            ):
                sql.execute("BEGIN IMMEDIATE")
        finally:
            child.send_signal(ending)
    assert contents(db) == before
    assert bool(left_behind(db)) == (ending == signal.SIGKILL)
    MemoryStore.open(db.path).close()
    assert (left_behind(db), contents(db), db.get_meta("wipe_owed")) == (set(), before, None)


def test_the_open_file_is_wiped_though_its_link_now_leads_to_another(db):
    other, link = db.path.with_name("other.db"), db.path.with_name("link.db")
    Database(other).close()
    link.symlink_to(db.path)
    with closing(Database(link)) as linked:
        churn(linked, 0)
        link.unlink()
        link.symlink_to(other)
        wipe_in_place(linked)
    assert left_behind(db) == set()


def test_the_scrub_refuses_a_file_whose_wal_has_newer_pages(db):
    churn(db, 0)
    before = on_disk(db.path)
    assert "WAL is not empty" in run_scrub(db).stderr
    assert on_disk(db.path) == before


@pytest.mark.parametrize(
    ("offset", "damage", "reason"),
    [(5, b"\x10\x00", "overlap"), (8, b"\0\0\0\1", "used twice"), (8, b"\1\0\0\0", "outside")],
)
def test_the_scrub_writes_nothing_to_a_damaged_file(db, offset, damage, reason):
    churn(db, 0)
    root = db.value("SELECT rootpage FROM sqlite_schema WHERE name = 'things'")
    db.close()
    with db.path.open("r+b") as file:
        file.seek((root - 1) * 4096 + offset)
        file.write(damage)
    before = db.path.read_bytes()
    assert reason in run_scrub(db).stderr
    assert db.path.read_bytes() == before


def delete_insecurely(db, monkeypatch):
    with closing(sqlite3.connect(db.path)) as sql:
        sql.executescript(
            """PRAGMA secure_delete = 0;
               DELETE FROM things WHERE n % 3 = 0; DELETE FROM names WHERE n % 3 = 0"""
        )


def lose_python(db, monkeypatch):
    monkeypatch.setattr(sys, "executable", str(db.path.parent / "python"))


def write_from_an_old_cache(db, monkeypatch):
    run = subprocess.run

    def run_and_write(*arguments, **options):
        monkeypatch.setattr(subprocess, "run", run)
        with closing(sqlite3.connect(db.path, isolation_level=None)) as sql:
            sql.execute("SELECT * FROM names").fetchall()
            ended = run(*arguments, **options)
            sql.execute("UPDATE names SET n = n + 1")
        return ended

    monkeypatch.setattr(subprocess, "run", run_and_write)


@pytest.mark.parametrize("trouble", [delete_insecurely, lose_python, write_from_an_old_cache])
def test_a_file_that_cannot_be_scrubbed_is_rebuilt(db, trouble, monkeypatch):
    churn(db, 0)
    trouble(db, monkeypatch)
    with capture_logs() as logs:
        wiping.wipe(db)
    assert [log["event"] for log in logs] == ["wiping_by_rebuilding"]
    assert (left_behind(db), db.get_meta("wipe_owed")) == (set(), None)


def test_a_file_that_is_mostly_free_gives_its_space_back(db, monkeypatch):
    monkeypatch.undo()
    monkeypatch.setattr(wiping, "FEWEST_PAGES_TO_SCRUB", 0)
    churn(db, 0)
    db.read("DELETE FROM things")
    wiping.wipe(db)
    assert db.value("PRAGMA freelist_count") == 0


def test_a_memory_works_on_after_its_own_program_has_read_the_file(tmp_path):
    path = tmp_path / "m.db"
    with MemoryStore.open(path) as memory, capture_logs() as logs:
        said, _ = memory.remember([Message(text="My locker is 4417."), Message(text="I row.")])
        assert path.read_bytes()
        memory.forget(said)
        memory.remember([Message(text="I keep newts.")])
        assert b"locker" not in on_disk(path)
    assert "wiping_by_rebuilding" not in [log["event"] for log in logs]
