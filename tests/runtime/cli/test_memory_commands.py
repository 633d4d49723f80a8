import json
import os
import pty
import subprocess
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

from nca.memory_store.errors import InvalidInputError
from nca.runtime.cli.app import build_app
from support.exports import chatgpt, document, jsonl

NCA = Path(sys.executable).with_name("nca")


@pytest.fixture
def nca(tmp_path):
    def run(*arguments, stdin=None):
        arguments = [*map(str, arguments), "--data-dir", str(tmp_path / "data")]
        return CliRunner().invoke(build_app(), arguments, input=stdin, catch_exceptions=False)

    return run


def listed(nca, *options):
    return json.loads(nca("memory", "list", "--json", *options).stdout)["memories"]


def test_a_memory_is_imported_found_corrected_moved_and_forgotten(nca, tmp_path):
    (file := tmp_path / "download.bin").write_bytes(document([chatgpt()]))
    assert nca("import", file).stdout.startswith("2 stored, 0 already known, 2 skipped.")
    hit = json.loads(nca("recall", "Oslo", "--json", "--limit", 1).stdout)["memories"][0]
    assert (hit["source_id"], hit["at"]) == ("u1", "2021-03-04T09:30:00Z")
    assert nca("recall", "Oslo", "--as-of", "1 March 2021").stdout == ""

    nca("memory", "edit", hit["id"], "How do I get to Bergen?")
    nca("memory", "pin", hit["id"])
    nca("export", "--format", "jsonl", "-o", backup := tmp_path / "ana.jsonl")
    assert nca("export").stdout == backup.read_text()
    nca("import", backup, "--user", "copy")
    shown = nca("memory", "show", hit["id"], "--user", "copy").stdout
    assert "pinned" in shown
    assert "Bergen" in shown

    assert nca("forget", hit["id"]).stdout == "Forgot 1 memory.\n"
    assert listed(nca) == []
    assert "chatgpt:c1" in nca("memory", "conversations", "--user", "copy").stdout
    nca("forget", "--conversation", "chatgpt:c1", "--user", "copy")
    assert listed(nca, "--user", "copy") == []


def test_a_broken_line_is_named_and_shows_in_the_exit_code(nca):
    result = nca("import", "-", stdin=jsonl({"text": "one"}) + b"{oops\n" + jsonl({"text": "two"}))
    assert result.exit_code == 1
    assert result.stdout.startswith("2 stored")
    assert "line 2" in result.stderr


def test_stored_text_cannot_drive_the_terminal(nca):
    text = "[bold]kayak[/] \x1b]0;title\x07 \x9b2J"
    nca("import", "-", stdin=jsonl({"text": text, "speaker": "\x1b[31m", "conversation": "\x07"}))
    id = listed(nca)[0]["id"]
    for command in (["recall", "kayak"], ["memory", "list"], ["memory", "show", id], ["export"]):
        shown = nca(*command).stdout
        assert "[bold]kayak[/]" in shown
        assert not set(shown) & set("\x1b\x07\x9b")


def test_looking_at_an_unknown_user_creates_nothing(nca, tmp_path):
    assert json.loads(nca("recall", "van", "--json").stdout) == {"memories": []}
    assert listed(nca) == []
    assert len(nca("export").stdout.splitlines()) == 2
    assert not (tmp_path / "data").exists()


@pytest.mark.parametrize("arguments", [[], ["some-id", "--all"]])
def test_forget_needs_exactly_one_target(nca, arguments):
    with pytest.raises(InvalidInputError, match="Say what to forget"):
        nca("forget", *arguments)


@pytest.mark.parametrize(("answer", "left"), [(b"n\n", 1), (b"y\n", 0)])
def test_forgetting_everything_asks_on_a_terminal(nca, tmp_path, answer, left):
    nca("import", "-", stdin=jsonl({"text": "one"}))
    keyboard, terminal = pty.openpty()
    os.write(keyboard, answer)
    command = [NCA, "forget", "--all", "--data-dir", tmp_path / "data"]
    result = subprocess.run(command, stdin=terminal, capture_output=True, text=True)
    os.close(keyboard)
    os.close(terminal)
    assert "Forget 1 memory" in result.stderr
    assert len(listed(nca)) == left
