"""Each table of a memory file is named in the SQL of one module. Others join to its views."""

import ast
import re
from collections import defaultdict
from contextlib import closing
from functools import cache
from pathlib import Path

import pytest

from nca.memory_store.storage.database import Database

ROOT = Path(__file__).parents[2]
SOURCES = ("memory_store", "runtime", "subminds", "eval")
# A table after a keyword, or at the start of a fragment that is meant to follow one.
NAMED = re.compile(
    r"\b(?:FROM|JOIN|INTO|UPDATE(?: OR \w+)?|TABLE(?: IF EXISTS)?)\s+\"?(\w+)"
    r"|\A\s*(\w+)\s+(?:WHERE|JOIN|AS|ORDER BY)\b"
)
WRITTEN_BY_VARIABLE = re.compile(r"\b(?:DELETE FROM|INTO|UPDATE)\s+\"?\{\}")


def strings_in(source):
    """An f-string has `{}` for each of its values."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.JoinedStr):
            yield "".join(p.value if isinstance(p, ast.Constant) else "{}" for p in node.values)
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            yield node.value


def tables_in(strings):
    return {name for text in strings for names in NAMED.findall(text) for name in names if name}


@cache
def strings_by_module():
    return {
        str(path.relative_to(ROOT)): list(strings_in(path.read_text("utf-8")))
        for folder in SOURCES
        for path in (ROOT / folder).rglob("*.py")
    }


@pytest.fixture
def tables(tmp_path):
    with closing(Database(tmp_path / "m.db")) as db:
        find = "SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT GLOB 'sqlite_*'"
        return {name for (name,) in db.read(find)}


def test_no_two_modules_name_one_table(tables):
    named_by = defaultdict(list)
    for module, strings in strings_by_module().items():
        for table in tables & tables_in(strings):
            named_by[table].append(module)
    assert named_by["tags"] == ["memory_store/storage/scope.py"]
    assert {table: modules for table, modules in named_by.items() if len(modules) > 1} == {}


def test_only_clearing_the_file_writes_to_a_table_chosen_at_run_time():
    writers = {
        module
        for module, strings in strings_by_module().items()
        if any(map(WRITTEN_BY_VARIABLE.search, strings))
    }
    assert writers == {"memory_store/storage/database.py"}


def test_a_table_is_seen_wherever_it_stands():
    source = """
db.read(f"SELECT {columns} FROM one JOIN two USING (seq)")
db.read("UPDATE OR IGNORE three SET x = 1; REPLACE INTO four VALUES (1)")
count("five WHERE kind = 'rule'", "Words from six.")
"""
    assert tables_in(strings_in(source)) == {"one", "two", "three", "four", "five"}
