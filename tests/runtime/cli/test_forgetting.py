"""`nca forget --about`, and restoring after forgetting."""

import pytest
from typer.testing import CliRunner

from nca.memory_store import Message
from nca.runtime.cli.app import build_app
from support.commands import open_memory

ILL = "My sister Ana has cancer."
KEPT = "I keep bees."


@pytest.fixture
def nca(tmp_path):
    with open_memory("default", tmp_path / "data") as memory:
        memory.remember([Message(text=ILL), Message(text=KEPT)])

    def run(*arguments):
        arguments = [*map(str, arguments), "--data-dir", str(tmp_path / "data")]
        return CliRunner().invoke(build_app(), arguments, catch_exceptions=False)

    return run


def test_a_subject_is_shown_and_erased_only_with_a_yes(nca):
    shown = nca("forget", "--about", "Ana")
    assert ILL in shown.stdout
    assert KEPT not in shown.stdout
    assert "Nothing was erased" in shown.stderr
    assert "Forgot 1 memory." in nca("forget", "--about", "Ana", "--yes").stdout
    assert "No memory is about that" in nca("forget", "--about", "Ana", "--yes").stderr
    assert KEPT in nca("memory", "list").stdout


def test_a_restore_does_not_bring_it_back(nca, tmp_path):
    nca("backup", backup := tmp_path / "backup.zip")
    nca("forget", "--about", "Ana", "--yes")
    assert "Restored 1 user" in nca("restore", backup, "--replace").stdout
    listed = nca("memory", "list").stdout
    assert (ILL in listed, KEPT in listed) == (False, True)
    files = [file for file in (tmp_path / "data").rglob("*") if file.is_file()]
    assert not [file for file in files if b"cancer" in file.read_bytes()]

    nca("forget", "--all")
    nca("restore", backup, "--replace")
    assert KEPT not in nca("memory", "list").stdout
