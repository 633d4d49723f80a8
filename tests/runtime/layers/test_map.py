"""The map follows what the loop really does."""

import asyncio
import json
from datetime import timedelta
from types import SimpleNamespace

from typer.testing import CliRunner

from nca.memory_store import Message
from nca.memory_store.clock import system_clock
from nca.memory_store.errors import UnavailableError
from nca.memory_store.knowledge.sleep.cycle import consolidate
from nca.memory_store.storage.paths import memory_file, user_key
from nca.runtime.cli.app import build_app
from nca.runtime.layers.layer_map import draw_map
from nca.runtime.loop.feedback import give_feedback
from nca.runtime.models.gpu import nvml
from nca.runtime.service import Service
from support.lives import RUNNING, errands
from support.rigs import call, in_turn

HOT = nvml.Gpu(index=0, uuid="u", name="T4", total_bytes=16e9, free_bytes=8e9, celsius=91)


def layers(rig, gpus=(), user="evaluation"):
    drawn = asyncio.run(draw_map(rig.memory, rig.settings, user, gpus))
    return {layer.number: layer for layer in drawn.layers}


def numbers(found, state):
    return {number for number, layer in found.items() if layer.state == state}


def nca(*arguments, **options):
    return CliRunner().invoke(build_app(), list(map(str, arguments)), **options)


def test_layers_wake_with_a_conversation_and_rest_after_it(rigs):
    rig = rigs()
    assert sorted(layers(rig)) == list(range(1, 29))
    assert not numbers(layers(rig), "active")

    rig.say("My sister Ines lives in Porto. Let's focus on her wedding.", "first")
    rig.say("Where does Ines live? My priority is the visit.", "second")
    before = rig.store._knowledge.file.db.version()
    now = layers(rig)
    assert rig.store._knowledge.file.db.version() == before
    assert numbers(now, "active") >= {1, 2, 3, 4, 5, 7, 9, 10, 11, 13, 18, 19, 22, 27, 28}
    assert numbers(now, "absent") >= {6, 8, 12, 15, 24, 25, 26}
    assert now[1].reading == "4 messages stored"
    assert "Ines" not in str(now)

    rig.now = system_clock() + timedelta(hours=1)
    assert not numbers(layers(rig), "active")
    assert numbers(layers(rig), "idle") >= numbers(now, "active")


def test_grief_a_wish_and_a_sleep_each_show(rigs):
    rig = rigs()
    rig.store.remember([*RUNNING, *errands()])
    assert layers(rig)[17].reading == "a full sleep is due"
    assert not numbers(layers(rig), "active") & {14, 17, 20, 21}
    rig.say("Keep your answers short.")
    rig.say("My father died last night and I can't stop crying.")
    consolidate(rig.store._knowledge, "full", system_clock())
    assert numbers(now := layers(rig), "active") >= {14, 17, 20, 21}
    assert now[20].reading == "asking for brief replies"
    assert not now[21].reading.startswith("no themes")


def test_what_is_switched_off_says_so(rigs):
    off = dict.fromkeys(("arousal", "routing", "calibration", "mirror"), False)
    rig = rigs(regulation=off, background={"enabled": False})
    assert numbers(layers(rig), "off") == {16, 17, 20, 21, 25, 26, 27}
    rig = rigs(tools={"servers": {"mail": {"command": "mail", "users": ["ana"]}}})
    assert (layers(rig, user="ana")[16].state, layers(rig, user="ben")[16].state) == ("idle", "off")


def test_tool_work_shows_and_a_halt_strains_until_it_is_answered(rigs, model):
    rig = rigs(depot=True)
    for number in range(3):
        model.reply = in_turn(call("depot_append_line", name="log", text=f"{number}"), "Done.")
        rig.say(f"Add {number} to the log file.")
    assert numbers(now := layers(rig), "active") >= {6, 8, 12, 15, 16, 24, 25}
    assert (now[12].reading, now[16].reading) == ("1 proven procedure", "3 tool calls made")

    model.reply = in_turn(call("depot_delete_file", name="log"), "I won't.")
    rig.say("Delete the log file.")
    assert (layers(rig)[24].state, layers(rig)[24].reading) == (
        "strained",
        "1 call to confirm, at 7 of 10",
    )
    rig.say("cancel")
    assert layers(rig)[24].state == "active"
    assert layers(rig)[8].reading.startswith("1 lesson")


def test_bad_answers_a_hot_gpu_and_a_full_disk_are_strains(rigs):
    rig = rigs()
    for question in ("What is 6 * 7?", "What is 8 * 9?"):
        rig.wait(give_feedback(rig.memory, rig.say(question).id, None, good=False))
    assert numbers(layers(rig), "strained") - {23} == {26}
    assert "numbers" in layers(rig)[26].reading
    assert numbers(layers(rig, [HOT]), "strained") == {21, 23, 26}
    assert layers(rigs(memory={"disk": {"warn_mb": 2e9, "refuse_mb": 1e9}}))[1].state == "strained"


def test_a_dead_reasoner_costs_the_map_only_its_gpus(rigs):
    async def gpus():
        raise UnavailableError("The reasoner is not answering.")

    rig = rigs()
    rig.store.remember([Message(text="I keep bees.")])
    service = SimpleNamespace(
        settings=rig.settings, reasoner=SimpleNamespace(gpus=gpus), memory=lambda _: rig.memory
    )
    drawn = asyncio.run(Service.layers(service, "ana"))
    assert drawn.layers[0].reading == "1 message stored"
    assert (drawn.drives[1].level, drawn.drives[1].reading[:7]) == (None, "unknown")


def test_status_needs_no_runtime_and_leaves_a_stranger_no_file(tmp_path, monkeypatch):
    monkeypatch.setattr(nvml, "gpus", lambda: ())
    place = ("--data-dir", tmp_path / "data")
    shown = nca("status", *place).stdout
    assert "not running" in shown and "gpu absent no GPU" in " ".join(shown.split())
    assert not (tmp_path / "data").exists()

    nca("import", "-", "--user", "ana", *place, input='{"text": "I keep bees."}')
    monkeypatch.setattr(nvml, "gpus", lambda: (HOT,))
    status = json.loads(nca("status", "--json", "--user", "ana", *place).stdout)
    assert (status["actors"], status["layers"][0]["reading"]) == ([], "1 message stored")
    assert status["drives"][1]["level"] > 8
    assert "no messages stored" in nca("status", "--user", "ben", *place).stdout
    assert len(list((tmp_path / "data").rglob("*.db"))) == 1


def test_status_names_a_damaged_file(tmp_path):
    (file := memory_file(tmp_path, user_key("default"))).parent.mkdir()
    file.write_text("not a database" * 100)
    result = nca("status", "--json", "--data-dir", tmp_path)
    assert json.loads(result.stdout) == {"actors": [], "usage": []}
    assert "damaged" in result.stderr
