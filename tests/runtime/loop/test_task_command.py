"""`nca task` on real Ray, with a real MCP server."""

import json
import os
import re
import shlex
import subprocess
import threading

import pytest

from nca.eval.rig import file_server_settings
from support.commands import NCA, eventually, run_nca
from support.rigs import call, results


@pytest.fixture
def files(tmp_path):
    (folder := tmp_path / "files").mkdir()
    return folder


@pytest.fixture
def options(tmp_path, files, user):
    server = file_server_settings(files)
    (config := tmp_path / "nca.toml").write_text(
        f"[tools.servers.depot]\ncommand = {json.dumps(server.command)}\n"
        f"args = {json.dumps(server.args)}\n"
        "[tasks]\nsegments_before_agents = 2\nagents_at_once = 2\n"
    )
    return ["--config", str(config), "--user", user]


def test_a_task_with_no_tools_says_how_to_give_it_some(tmp_path):
    refused = run_nca("task", "Tidy up.", "--data-dir", tmp_path)
    assert refused.returncode == 1
    assert "[tools.servers]" in refused.stderr


def test_a_killed_task_carries_on_and_asks_before_it_deletes(
    mind, model, runtime_variables, options, files
):
    (files / "old").write_text("x")
    killed = threading.Event()

    def work(body):
        done = len(results(body))
        if done == 1:
            killed.wait(60)
        steps = [
            call("depot_append_line", name="log", text="once"),
            call("depot_delete_file", name="old"),
        ]
        return steps[done] if done < 2 else "All tidy."

    model.reply = work
    with subprocess.Popen(
        [NCA, "task", "Tidy up.", *options], env=os.environ | runtime_variables
    ) as first:
        eventually(lambda: any(map(results, model.turns)))
        first.kill()
    killed.set()

    halted = run_nca("task", "Tidy up.", "--confirm", *options, **runtime_variables)
    assert (halted.returncode, halted.stdout) == (3, "")
    assert (files / "old").exists()
    id = re.search(r"--resume (\w+)", halted.stderr)[1]
    listed = run_nca("task", "--list", *options, **runtime_variables).stdout
    assert listed.split()[:3] == [id, "halted", "1"]

    done = run_nca(*shlex.split(re.search("`nca (.+?)`", halted.stderr)[1]), **runtime_variables)
    assert (done.returncode, done.stdout) == (0, "All tidy.\n")
    assert [(file.name, file.read_text()) for file in files.iterdir()] == [("log", "once\n")]


def test_sub_agents_share_a_large_task_and_their_findings_are_remembered(
    mind, model, runtime_variables, options, files, user
):
    crops = {"north": "barley", "south": "flax", "east": "beets"}
    for field, crop in crops.items():
        (files / field).write_text(crop)
    parts = [{"text": f"Survey {field}", "needs_earlier": False} for field in crops]
    model.answers["task_plan"] = json.dumps({"tool_calls": 30, "subtasks": parts})
    pair, working, most = threading.Barrier(2), set(), []

    def work(body):
        if not (part := re.search(r"Your part of it: Survey (\w+)", str(body["messages"]))):
            return "Three fields surveyed."
        if found := results(body):
            working.remove(part[1])
            return f"The {part[1]} field grows {found[0]}."
        working.add(part[1])
        most.append(len(working))
        if len(most) <= 2:
            pair.wait(120)
        return call("depot_read_file", name=part[1])

    model.reply = work
    done = run_nca("task", "Survey the farm.", *options, **runtime_variables)
    assert done.stdout == "Three fields surveyed.\n", done.stderr
    assert (done.stderr.count("sub-agent"), max(most)) == (3, 2)
    assert all(crop in model.last_prompt for crop in crops.values())
    assert "flax" in mind.recall("What grows in the south field?", user=user)[0].text
