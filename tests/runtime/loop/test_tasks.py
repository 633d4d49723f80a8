import io
import json
import random
import re

import pytest

from nca.eval.scripted import ScriptedRefusalError
from nca.memory_store import MemoryStore, Message
from nca.memory_store.errors import ConflictError, UnavailableError
from nca.memory_store.workspace import journal
from nca.runtime.models.tokens import TokenCounter
from support.rigs import call, in_turn, results, whole

WORDS = [
    "gauge",
    "pump",
    "steady",
    "valve",
    "shift",
    "meter",
    "flow",
    "normal",
    "checked",
    "inlet",
    "pressure",
    "level",
]


def plan(model, *subtasks, calls=1, in_order=False):
    parts = [{"text": text, "needs_earlier": in_order} for text in subtasks]
    model.answers["task_plan"] = json.dumps({"tool_calls": calls, "subtasks": parts})


@pytest.mark.parametrize("window", [4000, 128_000])
def test_two_hundred_calls_stay_in_the_window_and_an_early_detail_is_recalled(rigs, model, window):
    rng = random.Random(window)
    for number in range(200):
        size = 60_000 if number == 120 else rng.choice([5, 5, 20, 60, 300, 1500])
        text = " ".join(rng.choice(WORDS) + "." * (not n % 9) for n in range(size))
        (rigs.files / str(number)).write_text(text)
    (rigs.files / "2").write_text(
        "Flow normal. " * 400 + "The boiler's serial is ZK-48213. " + "Flow normal. " * 400
    )
    reads = [call("depot_read_file", name=str(number)) for number in range(200)]
    remaining = [*reads, call("recall", query="boiler serial")]

    def work(body):
        if body.get("tool_choice") == "none":
            return "Still reading."
        return remaining.pop(0) if remaining else re.findall(r"ZK-\d+", results(body)[-1])[0]

    model.reply = work
    done = rigs(depot=True, window=window, tools={"memory": True}).task("Read every file.")
    assert (done.report, done.task.state) == ("ZK-48213", "done")
    assert "ZK-48213" not in whole(model.turns[-2])
    count = TokenCounter(None).count
    for body in model.turns:
        said = [
            (m["content"] or "") + json.dumps(m.get("tool_calls", "")) for m in body["messages"]
        ]
        assert sum(count([*said, json.dumps(body["tools"])])) + 4 * len(said) <= 0.77 * window
        assert sum(count(results(body))) <= 20_000
        roles = "".join(message["role"][0] for message in body["messages"])
        assert re.fullmatch("su(at)*u?", roles)
    assert done.checkpoints[0].segment > 6


def test_small_work_is_one_piece_and_large_work_hands_its_findings_on(rigs, model):
    rig = rigs(tools={"memory": True})
    plan(model, "Look.", "Tell.", calls=3)
    assert len(rig.task("A small job.").checkpoints) == 1

    plan(model, "Find the price.", "Add the tax.", calls=30, in_order=True)
    model.reply = in_turn("The kiln costs 840 euros.", "With tax, 1008.", "It comes to 1008 euros.")
    assert rig.task("Price a kiln.").report == "It comes to 1008 euros."
    assert "840 euros" in whole(model.turns[-2])
    assert "840" in str(rig.store.recall("What does the kiln cost?", limit=2))


def test_a_checkpoint_is_saved_every_eight_calls_and_the_task_resumes(rigs, model):
    def nine_then_down(body):
        if len(results(body)) == 9:
            raise ScriptedRefusalError(500, "down")
        return call("depot_append_line", name="log", text=str(len(results(body))))

    model.reply = nine_then_down
    with pytest.raises(UnavailableError):
        rigs(depot=True).task("Count to ten.")

    rig = rigs(depot=True)
    (checkpoint,) = rig.wait(rig.runner.take_up(goal="Count to ten.")).checkpoints
    assert (checkpoint.calls, len(checkpoint.progress)) == (8, 8)
    model.reply = in_turn(call("depot_append_line", name="log", text="9"), "Counted.")
    assert rig.task("Count to ten.").report == "Counted."
    assert (rigs.files / "log").read_text().split() == list("0123456789")


def test_a_call_that_a_crash_cut_off_is_not_repeated_unasked(rigs, model, monkeypatch):
    def crash(*_):
        raise UnavailableError("killed")

    pay = call("depot_append_line", name="log", text="pay")
    model.reply = in_turn(pay, pay, "I left it.")
    with monkeypatch.context() as patch, pytest.raises(UnavailableError):
        patch.setattr(journal.Journal, "finish", crash)
        rigs(depot=True).task("Pay the bill.")

    rig = rigs(depot=True)
    assert "may already have run" in rig.task("Pay the bill.").halts[0].reasons[0]
    assert "may or may not have taken effect" in results(model.turns[-1])[0]
    assert rig.task("Pay the bill.", answers=[False]).report == "I left it."
    assert (rigs.files / "log").read_text() == "pay\n"


def test_the_run_that_took_a_task_up_last_is_the_only_one(rigs, model):
    rig = rigs(tools={"memory": True})
    first = rig.wait(rig.runner.take_up(goal="Tidy up."))
    rig.wait(rig.runner.take_up(id=first.task.id))
    with pytest.raises(ConflictError, match="taken up elsewhere"):
        rig.wait(rig.runner.carry_on(first))


def test_what_keeps_working_is_a_procedure_and_a_failure_is_a_lesson(rigs, model):
    (rigs.files / "sales").write_text("40 loaves")
    rig = rigs(depot=True)
    for month in ("March", "April", "May"):
        model.reply = in_turn(
            call("depot_list_files"), call("depot_read_file", name="sales"), "40."
        )
        rig.task(f"Make the sales report for {month}.")
        assert "has worked" not in whole(model.turns[-1])
    model.reply = in_turn(call("depot_read_file", name="june.csv"), *["No luck."] * 3)
    assert rig.task("Make the sales report for June.").task.state == "failed"

    rig.task("Make the sales report for July.")
    assert "worked 3 times: depot_list_files, then depot_read_file" in model.last_prompt
    assert "There is no file named 'june.csv'" in model.last_prompt.partition("<notes>")[2]
    rig.task("Book a table for my birthday.")
    assert "like goal" not in model.last_prompt

    rig.store.export(exported := io.BytesIO())
    with MemoryStore.open(rigs.file.with_name("copy.db")) as copy:
        copy.import_file(io.BytesIO(exported.getvalue()))
        assert copy.workspace.procedures.all() == rig.store.workspace.procedures.all()
        copy.export(again := io.BytesIO())
    worked = [
        [x for x in f.getvalue().splitlines() if json.loads(x)["type"] != "message"]
        for f in (exported, again)
    ]
    assert worked[0] == worked[1]


def test_what_is_forgotten_during_a_task_does_not_come_back(rigs, model):
    rig = rigs(tools={"memory": True})
    (secret,) = rig.store.remember([Message(text="My locker code is 4417.")])

    def work(body):
        if "4417" not in whole(body):
            return "I do not know it."
        rig.store.forget(secret)
        return "It is 4417."

    model.reply = work
    assert rig.task("Find my locker code.").report == "I do not know it."


def test_a_call_may_be_made_again_in_a_later_segment(rigs, model):
    add = call("depot_append_line", name="log", text="tick")
    steps = in_turn(add, call("depot_list_files"), add, "Ticked twice.")
    model.reply = lambda body: "Notes." if "tool_choice" in body else steps(body)
    done = rigs(depot=True, tasks={"segment_tokens": 5}).task("Tick twice.")
    assert (done.report, done.checkpoints[0].segment > 1) == ("Ticked twice.", True)
