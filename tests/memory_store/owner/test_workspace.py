"""The export that is for reading."""

import io
import json
import sqlite3
import stat
from contextlib import closing
from zipfile import ZipFile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from typer.testing import CliRunner

from nca.memory_store import Message
from nca.memory_store.errors import InvalidInputError, StorageError
from nca.memory_store.transfer.readable import contents
from nca.memory_store.transfer.readable.markdown import sectioned
from nca.memory_store.workspace.items import ScratchpadLine
from nca.runtime.cli.app import build_app
from support.lives import RUNNING, Life, errands
from support.rigs import call, in_turn

MARKDOWN = MarkdownIt("commonmark").enable(["table", "strikethrough"])
FORGERY = "Pim\n# Forged\n```\n<img src=x> ![a](b) [c](d) **e** `f\r## Again\x1b[2J\u2028# More"
PIECES = [*"#*_`~|<>[]()!\\&;-+=1.a: \n\t", "amp", "](", "1. ", "<!--", "---", "http://a"]


def read(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {str(file.relative_to(folder)): file.read_text(errors="replace") for file in files}


def structure(text):
    tokens = MARKDOWN.parse(text)
    return [one.tag or one.type for token in tokens for one in (token, *(token.children or ()))]


def test_the_folder_holds_what_the_loop_has_done(rigs, model, tmp_path):
    (rigs.files / "van.txt").write_text("The plate is KX71 ZPD.")
    rig = rigs(depot=True, tools={"memory": True})
    rig.store.remember([*RUNNING, Message(text="My sister Ines lives in Porto. Never send email.")])
    rig.say("Let's focus on the wedding.", "../plans")
    rig.store.workspace.scratchpads.add_line(
        "../plans", "scratchpad", ScratchpadLine(text="The hall holds 80.")
    )
    rig.store.workspace.scratchpads.set_summary(
        "../plans", (ScratchpadLine(text="They chose June."),)
    )
    model.answers["task_plan"] = json.dumps({"tool_calls": 2, "subtasks": []})
    reads = [call("depot_read_file", name=name) for name in ("car.txt", "van.txt")]
    model.reply = in_turn(*reads, "It is KX71.")
    rig.task("Find the van's plate.")
    rig.store.export(folder := tmp_path / "memory", format="workspace")

    files = read(folder)
    for name, words in {
        "README.md": "jsonl",
        "scratchpad.md": "## ../plans\n\n- The hall holds 80.",
        "active-focus.md": "focus on the wedding",
        "rolling_summary.md": "They chose June.",
        "task_pad.md": "It is KX71.",
        "2026-03-03.md": "five-mile run",
        "semantic/people.md": "Porto",
        "intel/portrait.md": "Ines",
        "procedural/rules.md": "Never send email.",
        "procedural/lessons.md": "car.txt",
        "metrics/outcomes.md": "depot_read_file",
    }.items():
        assert words in files[name], name
    assert any("KX71 ZPD" in text for name, text in files.items() if name.startswith("sleep/"))
    assert not any(word in name for name in files for word in ("plans", "van", "depot"))
    with closing(sqlite3.connect(folder / "knowledge_graph.db")) as sql:
        linked = "SELECT relation, name FROM relations JOIN entities ON key = object"
        assert ("lives in", "Porto") in sql.execute(linked).fetchall()
    modes = {stat.S_IMODE(path.stat().st_mode) for path in (folder, *folder.rglob("*"))}
    assert modes == {0o600, 0o700}

    rig.store.workspace.tool_results.stage()
    rig.store.workspace.tool_results.flush()
    rig.store.export(folder, format="workspace")
    assert not list((folder / "sleep").iterdir())


def test_sleep_fills_intel_and_days_are_the_users_own(tmp_path):
    with Life(tmp_path / "ana", timezone="Pacific/Auckland") as life:
        life.remember([*RUNNING, *errands()])
        life.say("The ferry was late.", "2025-07-01T20:00:00Z")
        life.sleep()
        life.export(tmp_path / "memory", format="workspace")
    files = read(tmp_path / "memory")
    assert "ferry" in files["2025-07-02.md"]
    assert "\n- " in files["intel/themes.md"] and "\n- " in files["intel/story.md"]


def test_a_later_export_drops_what_was_forgotten(memory, life, tmp_path):
    secret = life.say("My sister Quillon lives in Porto.", "2026-02-02")
    life.say("I keep bees.", "2026-03-03")
    (out := tmp_path / "out").mkdir()
    life.export(stream := io.BytesIO(), format="workspace")
    ZipFile(stream).extractall(out)
    (left := out / ".memory.nca-export-killed" / "new").mkdir(parents=True)
    (left / "2026-02-02.md").write_text("Quillon")
    assert "Quillon" in read(out)["memory/knowledge_graph.db"]

    life.forget(secret)
    life.export(out / "memory", format="workspace")
    assert "quillon" not in str(read(out)).lower()
    assert [path.name for path in out.rglob("2026-*")] == ["2026-03-03.md"]


@pytest.mark.parametrize("own", ["mine.md", "semantic/mine.md", "scratchpad.md"])
def test_a_file_of_the_users_own_is_never_replaced(life, tmp_path, own):
    life.export(folder := tmp_path / "memory", format="workspace")
    (folder / own).write_text("Mine.")
    before = read(folder)
    for target in (folder, folder / own, tmp_path):
        with pytest.raises(InvalidInputError):
            life.export(target, format="workspace")
    assert read(folder) == before


def test_a_failed_export_leaves_the_earlier_one(memory, life, tmp_path, monkeypatch):
    def full(knowledge):
        raise OSError(28, "No space left on device")

    (out := tmp_path / "out").mkdir()
    life.export(out / "memory", format="workspace")
    before = read(out)
    life.say("I keep bees.")
    monkeypatch.setattr(contents, "graph_file", full)
    for name in ("memory", "other", "memory.zip"):
        with pytest.raises(StorageError, match="No space"):
            life.export(out / name, format="workspace")
    assert read(out) == before and len(list(out.iterdir())) == 1


def test_no_text_becomes_markup_and_a_day_stays_small(life, tmp_path):
    fields = {"text": f"Never feed {FORGERY}", "speaker": FORGERY, "conversation": FORGERY}
    life.remember([Message(**fields), Message(text=f"I have a dog called {FORGERY}")])
    for number in range(20):
        life.knowledge.file.log.append(
            Message(text=f"Tags {number} " + "<b> " * 150, at="2026-01-01")
        )
    life.workspace.tool_results.keep([Message(**fields, role="tool")])
    life.workspace.scratchpads.add_line(FORGERY, "scratchpad", ScratchpadLine(text=FORGERY))
    life.export(tmp_path / "memory", format="workspace")

    files = {n: text for n, text in read(tmp_path / "memory").items() if n.endswith(".md")}
    del files["README.md"]
    for name, text in files.items():
        found = structure(text)
        assert set(found) <= {"h1", "h2", "ul", "li", "p", "inline", "text", "code"}, name
        assert found.count("h1") == 2 and "\x1b" not in text
        assert ("code" in found) == name.startswith("sleep/")
    assert len(files["2026-01-01.md"].encode()) <= 15_000
    assert files["2026-01-01.md"].count("Tags") == 20


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join).filter(str.strip))
def test_any_text_is_shown_as_it_was_written(text):
    page = sectioned("Title", [(text, [text])])
    assert structure(page) == structure(sectioned("Title", [("a", ["a"])]))
    shown = [token.children[0].content for token in MARKDOWN.parse(page) if token.children]
    assert shown[1:] == [" ".join(text.split())] * 2


def test_the_command_writes_a_folder_named_memory_and_marks_a_tools_words(tmp_path, monkeypatch):
    def nca(*arguments):
        arguments = [*arguments, "--data-dir", str(tmp_path / "data")]
        return CliRunner().invoke(build_app(), arguments, catch_exceptions=False)

    with Life(tmp_path / "ana") as life:
        life.say("The plate is KX71.", role="tool", speaker="Ana")
        life.export(tmp_path / "ana.jsonl")
    monkeypatch.chdir(tmp_path)
    nca("import", "ana.jsonl")
    assert "lossless" in nca("export", "--format", "workspace").stderr
    assert "KX71" in read(tmp_path / "memory")["2026-06-01.md"]
    for command in (("memory", "list"), ("recall", "plate")):
        assert "[tool] Ana: The plate" in nca(*command).stdout
    monkeypatch.chdir("memory")
    with pytest.raises(InvalidInputError, match="working folder"):
        nca("export", "--format", "workspace", "-o", ".")
