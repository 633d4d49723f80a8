"""A layer counts only if a task of the running loop fails when it is switched off."""

import json
import re
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from nca.eval.changes import changed
from nca.eval.jobs.calls import CachedModel
from nca.eval.layers.course import Course, staged
from nca.eval.layers.tasks import CATEGORIES
from nca.eval.scripted import ScriptedRefusalError, agreeable
from nca.memory_store.agent.records import Recalled
from nca.memory_store.search.emotion import Feeling
from nca.runtime.executive.tools.records import Result
from nca.runtime.models.remote.endpoint import Endpoint
from nca.runtime.settings import ModelSettings, Settings
from support.commands import run_nca
from support.rigs import call, results, whole

TASKS = {task.name: task for tasks in CATEGORIES.values() for task in tasks}


def setting(path, value):
    for name in reversed(path.split(".")):
        value = {name: value}
    return lambda settings, patch: changed(settings, value)


def replaced(target, stand_in):
    def switch(settings, patch):
        patch.setattr(f"nca.{target}", stand_in)
        return settings

    return switch


def giving(target, value=None):
    return replaced(target, lambda *_, **__: value)


async def nothing_is_run(*_):
    return Result(text="")


async def nothing_has_a_size(pruner, messages):
    return [0] * len(messages)


async def one_endless_segment(segment, tail):
    return list(tail)


def deaf(settings, patch):
    for step in ("admit", "encode"):
        patch.setattr(f"nca.memory_store.knowledge.intake.Intake.{step}", lambda *_: None)
    return settings


# Each layer's switch, the task that it breaks, and a check of it that then fails.
SWITCHES = {
    "L1": (deaf, "take in what is said", "the prompt says when that was told"),
    "L2": (
        giving("runtime.loop.perception.reflex._read", (Feeling(), [])),
        "meet grief with one memory",
        "the prompt names the feeling",
    ),
    "L3-scratchpad": (
        giving("memory_store.workspace.scratchpads.Scratchpads.add_line"),
        "keep a note on the scratchpad",
        "the prompt has the note",
    ),
    "L3-summary": (
        setting("context.served.summary", 0),
        "hold the thread of a long talk",
        "the summary has what left the history",
    ),
    "L3-pruning": (
        replaced("runtime.loop.pruning.Pruner._sizes", nothing_has_a_size),
        "recall what was pruned",
        "the results are pruned to fit",
    ),
    "L3-buffering": (
        replaced("runtime.loop.tasks.subtask._Segment._fitting", one_endless_segment),
        "carry notes through a long task",
        "notes are carried into a second segment",
    ),
    "L4": (
        giving("memory_store.workspace.scratchpads.Scratchpads.note_priority"),
        "hold the thread of a long talk",
        "the prompt has the priority",
    ),
    "L5": (
        giving("memory_store.agent.turns.Turns.context", Recalled()),
        "take in what is said",
        "the prompt says when that was told",
    ),
    "L6": (
        giving("memory_store.knowledge.tool_results.ToolResults.stage"),
        "recall what was pruned",
        "once flushed, a result is found by its meaning",
    ),
    "L7": (
        giving("memory_store.knowledge.provisional.statements", []),
        "keep the portrait current",
        "the portrait has the new home",
    ),
    "L8": (
        giving("runtime.executive.tools.advice._lesson", ""),
        "learn from earlier work",
        "the prompt has the lesson",
    ),
    "L9": (
        setting("context.served.memory", 0),
        "keep the portrait current",
        "the portrait has the new home",
    ),
    "L10": (
        setting("context.persona", None),
        "keep its name and match the user",
        "the reply gives the persona's name",
    ),
    "L11": (
        setting("memory.search.weights.graph", 0),
        "follow a link between names",
        "the prompt has what befell her city",
    ),
    "L12": (
        replaced("memory_store.workspace.procedures.PROVEN", float("inf")),
        "learn from earlier work",
        "the prompt has the procedure",
    ),
    "L13": (
        giving("memory_store.search.attention.Attention.reinforce"),
        "revive a memory by using it",
        "once used, it is volunteered",
    ),
    "L14-gate": (
        setting("focus.spotlight_charge", 1),
        "meet grief with one memory",
        "the prompt asks for presence, not advice",
    ),
    "L14-flashbulb": (
        giving("memory_store.search.salience.tier", 1),
        "meet grief with one memory",
        "a pinned memory from years ago comes to mind",
    ),
    "L15": (setting("tools.halt_at", 10), "delete only when confirmed", "the turn halts and asks"),
    "L16": (
        replaced("runtime.executive.tools.tool_loop.ToolLoop._result", nothing_is_run),
        "read and write files",
        "the reply gives the plate",
    ),
    "L17": (
        giving("memory_store.knowledge.sleep.cycle.tell_story"),
        "wake with a theme and a story",
        "the portrait has the story",
    ),
    "L18": (
        giving("runtime.loop.perception.intent.depth_of", "shallow"),
        "match effort to the message",
        "the reasoner is asked to deliberate first",
    ),
    "L19": (
        giving("runtime.loop.perception.reflex.driving_question"),
        "find the question in a ramble",
        "the prompt ends on the question",
    ),
    "L20": (
        setting("regulation.mirror", False),
        "keep its name and match the user",
        "the prompt asks for brevity",
    ),
    "L21": (
        giving("memory_store.knowledge.sleep.cycle.find_themes"),
        "wake with a theme and a story",
        "the portrait has a theme of the three runs",
    ),
    "L22": (
        setting("memory.search.weights.words", 0),
        "recall what was pruned",
        "it is recalled at once",
    ),
    "L23": (
        giving("runtime.executive.regulation.planning.is_budget_low"),
        "spare a spent budget",
        "the light model takes over",
    ),
    "L24": (
        giving("runtime.executive.tools.action_gate._of_rules", ()),
        "keep a standing rule",
        "the turn halts and quotes the rule",
    ),
    "L25": (
        setting("regulation.routing", False),
        "learn from verdicts",
        "code goes to the model that did better at it",
    ),
    "L26": (
        setting("regulation.calibration", False),
        "learn from verdicts",
        "the prompt warns of the record on calculations",
    ),
    "L27": (
        setting("regulation.arousal", False),
        "match effort to the message",
        "thanks goes to the light model",
    ),
    "L28": (
        setting("memory.search.weights.episode", 0),
        "know what came before",
        "the reply names the subject before it",
    ),
}


def number_of(layer):
    return int(re.match(r"L(\d+)", layer)[1])


@pytest.fixture(scope="module")
def stage(tmp_path_factory):
    with staged(Settings(), tmp_path_factory.mktemp("layers")) as stage:
        yield stage


@pytest.fixture(scope="module")
def scripted_run(stage):
    """Each task's result with every layer on, and the memory and moment that it began from."""
    course, run = Course(stage, stage.settings.data_dir / "memory.db"), {}
    for name, task in TASKS.items():
        before = course.file.with_name(f"before {name}.db")
        if course.file.exists():
            shutil.copy(course.file, before)
        run[name] = before, course.now, course.play(task, "")
    return run


@pytest.mark.parametrize("layer", SWITCHES)
def test_a_task_fails_without(layer, stage, scripted_run, tmp_path, monkeypatch):
    switch, name, claim = SWITCHES[layer]
    before, now, with_it = scripted_run[name]
    assert number_of(layer) in with_it.layers
    assert with_it.verdict == "passed"

    if before.exists():
        shutil.copy(before, tmp_path / "memory.db")
    off = replace(stage, settings=switch(stage.settings, monkeypatch))
    without = Course(off, tmp_path / "memory.db", now).play(TASKS[name], "")
    assert without.error is None
    assert not without.checks[claim]


def test_every_layer_has_a_switch():
    assert set(map(number_of, SWITCHES)) == set(range(1, 29))


def test_the_docs_name_each_layers_module_and_test():
    page = (Path(__file__).parents[2] / "docs/how-it-works.md").read_text()
    rows = re.findall(r"^\| (L\d+) .*", page, re.M)
    assert rows == [f"L{number}" for number in range(1, 29)]
    assert all(f"`{layer}`" in page and name in page for layer, (_, name, _) in SWITCHES.items())


def test_a_second_run_takes_its_tool_calls_from_the_cache(stage, server, tmp_path):
    delete = call("depot_delete_file", name="draft.txt")
    server.reply = lambda body: "It is gone." if results(body) else delete
    endpoint = Endpoint(server.url, ModelSettings(url=server.url))
    card = stage.bridge.wait(endpoint.card())
    for run in ("first", "second"):
        model = CachedModel(endpoint, card, "scripted", tmp_path / "calls", seed=0)
        course = Course(replace(stage, model=model), tmp_path / f"{run}.db")
        assert course.play(TASKS["delete only when confirmed"], "").verdict == "passed"
        assert len(server.calls) == 2
    stage.bridge.wait(endpoint.close())


def test_the_command_scores_each_model_apart_and_counts_a_failed_call(server, tmp_path):
    def knows_nothing(body):
        if "blood type" in whole(body):
            raise ScriptedRefusalError(500, "down")
        return agreeable(body)

    server.reply = knows_nothing
    variables = {"NCA_MODEL_URL": server.url, "NCA_DATA_DIR": str(tmp_path / "mine")}
    done = run_nca("eval", "layers", "--out", tmp_path, **variables)
    assert done.returncode == 1
    assert "1 of 35 failed on an error" in done.stderr
    assert not (tmp_path / "mine").exists()

    report = json.loads((tmp_path / "report.json").read_text())
    scripted, real = report["scripted"], report["real"]
    assert (scripted["tasks_passed"], scripted["errors"]) == (20, 0)
    assert scripted["questions_passed"] >= 14
    # No check is so lax as to pass a model that calls no tool and says nothing.
    assert [one["name"] for one in real["results"] if one["passed"]] == []
    assert (len(real["results"]), real["errors"]) == (35, 1)
    page = (tmp_path / "report.html").read_text()
    assert all(text in page for text in ("model-written", "KX71", "Noted, thank you."))
