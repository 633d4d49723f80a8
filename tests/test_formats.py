"""What each released format holds opens whole. The fixtures are never made again.

A release that adds a migration adds `format-N.db.gz`, `.jsonl` and `.md` of the same small life.
"""

import gzip
import io
import json
import re
import sqlite3
from contextlib import closing

import pytest

from nca.memory_store import MemoryStore, Message
from nca.memory_store.errors import StorageError
from nca.memory_store.storage.schema import FORMAT, OLDEST_FORMAT
from nca.runtime.loop.records import Inspection
from support.fixtures import FIXTURES
from support.lives import Life
from support.reading import note, reader

VERSIONS = range(OLDEST_FORMAT, FORMAT + 1)
BEES = "The user keeps bees on the roof."


def records(lines):
    return [one for one in map(json.loads, lines) if one["type"] not in ("header", "end")]


def check_the_life(memory):
    assert "teal" in memory.recall("What colour is my van?")[0].text
    assert any("Oslo" in fact.text for fact in memory.facts())
    assert "4417" not in str([one.text for one in memory.memories().memories])
    assert Inspection.of(memory.turns.get("first")).cognition.speech == "Noted, thank you."
    assert "ferry" in memory.workspace.scratchpads.get("chat").focus[0].text
    assert [task.report for task in memory.tasks.every()] == ["The notes say: buy rope."]
    assert memory.workspace.procedures.all().lessons[0].failed_call.call.tool == "depot_read_file"
    memory.remember([Message(text="My locker code is 4417.", id="secret")])
    assert "4417" not in str([one.text for one in memory.memories().memories])


@pytest.mark.parametrize("version", VERSIONS)
def test_a_store_of_each_format_opens_whole(tmp_path, version):
    (path := tmp_path / "m.db").write_bytes(
        gzip.decompress((FIXTURES / f"format-{version}.db.gz").read_bytes())
    )
    with closing(sqlite3.connect(path)) as sql:
        assert sql.execute("PRAGMA user_version").fetchone() == (version,)
    with MemoryStore.open(path) as memory:
        memory.export(now := io.BytesIO())
        check_the_life(memory)
    then = (FIXTURES / f"format-{version}.jsonl").read_bytes().splitlines()
    for old, new in zip(records(then), records(now.getvalue().splitlines()), strict=True):
        assert old.items() <= new.items()


@pytest.mark.parametrize("version", VERSIONS)
def test_an_export_of_each_format_imports_whole(tmp_path, version):
    with MemoryStore.open(tmp_path / "m.db") as memory:
        assert memory.import_file(FIXTURES / f"format-{version}.jsonl").skipped == {}
        check_the_life(memory)
    with MemoryStore.open(tmp_path / "other.db") as memory:
        memory.import_file(FIXTURES / f"format-{version}.md")
        assert "Oslo" in memory.portrait()


@pytest.mark.parametrize("version", VERSIONS)
def test_an_upgraded_file_has_the_schema_of_a_new_one(tmp_path, version):
    def schema_of(path):
        MemoryStore.open(path).close()
        with closing(sqlite3.connect(path)) as sql:
            rows = sql.execute("SELECT name, sql FROM sqlite_schema WHERE sql IS NOT NULL")
            return {name: re.sub(r"--.*", "", made).split() for name, made in rows}

    (old := tmp_path / "old.db").write_bytes(
        gzip.decompress((FIXTURES / f"format-{version}.db.gz").read_bytes())
    )
    assert schema_of(old) == schema_of(tmp_path / "new.db")


@pytest.mark.parametrize("version", [1, 5])
def test_a_format_that_was_never_released_is_refused_and_left_alone(tmp_path, version):
    (path := tmp_path / "m.db").write_bytes(
        gzip.decompress((FIXTURES / "format-6.db.gz").read_bytes())
    )
    with closing(sqlite3.connect(path)) as sql:
        sql.execute(f"PRAGMA user_version = {version}")
    before = path.read_bytes()
    with pytest.raises(StorageError, match=rf"unreleased NCA \(format {version};"):
        MemoryStore.open(path)
    assert path.read_bytes() == before


@pytest.mark.parametrize("kept_as", ["db.gz", "jsonl"])
def test_the_corrections_of_format_6_stand_while_it_is_read_anew(tmp_path, kept_as):
    fixture = FIXTURES / f"format-6-corrected.{kept_as}"
    if kept_as == "db.gz":
        (tmp_path / "m.db").write_bytes(gzip.decompress(fixture.read_bytes()))
    with Life(tmp_path) as life:
        life.wait(days=2)
        if kept_as == "jsonl":
            assert life.import_file(fixture).skipped_records == {}
        written = {
            "The user lives in Braga.",
            "Tomas prefers letters.",
            "Current focus: the thesis",
        }
        assert set(life.held()) == {*written, "The user likes jazz.", BEES}

        home = note("I live in Porto", "The user lives in the city of Porto.")
        chess = note("I play chess", "The user plays chess.")
        life.sleep(reader(home, chess, note("bees", "The user has bees.")))
        assert set(life.held()) == {*written, "The user has bees."}


@pytest.mark.parametrize("kept_as", ["db.gz", "jsonl"])
def test_what_a_model_read_and_the_user_corrected_in_format_7_stands(tmp_path, kept_as):
    fixture = FIXTURES / f"format-7.{kept_as}"
    if kept_as == "db.gz":
        (tmp_path / "m.db").write_bytes(gzip.decompress(fixture.read_bytes()))
    with MemoryStore.open(tmp_path / "m.db") as memory:
        if kept_as == "jsonl":
            memory.import_file(fixture)
        (limit,) = memory.facts(kind="constraint", where={"app": "recipes"})
        assert (limit.text, limit.quote) == ("The user eats no nuts.", "No nuts")
        assert "The user's van is dark teal." in [fact.text for fact in memory.facts()]


def test_the_packed_index_of_format_7_reads_as_its_rows_do(tmp_path):
    (path := tmp_path / "m.db").write_bytes(
        gzip.decompress((FIXTURES / "format-7.db.gz").read_bytes())
    )

    def recalled():
        with MemoryStore.open(path) as memory:
            return memory.recall("What did I say of my van last June?", at="2026-07-01T00:00Z")

    packed = recalled()
    with closing(sqlite3.connect(path)) as sql, sql:
        assert sql.execute("DELETE FROM search_segments").rowcount == 1
    assert packed
    assert recalled() == packed
