"""On a real Ray, in a process of its own, since this one may belong to the shared runtime."""

import json
import subprocess
import sys

import pytest

from nca.runtime.cluster.gpu_placement import actor_options, node_resources
from nca.runtime.configuration import load_settings
from support.commands import eventually

STORY = """
import json
from nca.memory_store.errors import UnavailableError
from nca.runtime.launch import bridged
from nca.runtime.cli.doctor import doctor
from nca.runtime.configuration import load_settings
from nca.runtime.cluster.gpu_placement import actor_options

with bridged(settings := load_settings()) as (service, bridge):
    import ray

    doctor(start=True, data_dir=None, config=None, address=None)
    actors = bridge.wait(service.status()).actors
    seen = {"gpus": {actor.name: actor.gpu for actor in actors}, "free": ray.available_resources()}
    try:
        actor_options("reasoner:1", settings)
    except UnavailableError as error:
        seen["refusal"] = str(error)
    print(json.dumps(seen))
"""


@pytest.mark.usefixtures("local_models")
def test_actors_and_models_sit_on_their_cards_and_doctor_proves_it(machine, monkeypatch):
    machine.plug_in(80, 16, 8)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "1,2")
    monkeypatch.setenv("COLUMNS", "500")
    run = subprocess.run([sys.executable, "-c", STORY], capture_output=True, text=True, timeout=300)
    assert run.returncode == 0, run.stdout + run.stderr
    report, _, last = run.stdout.strip().rpartition("\n")
    seen = json.loads(last)

    (reasoner,) = [name for name in seen["gpus"] if name.startswith("reasoner")]
    assert seen["gpus"].pop(reasoner) == "GPU-bbbbbbbb"
    assert set(seen["gpus"].values()) == {"GPU-cccccccc"}
    assert seen["free"].get("gpu1", 0) == 0
    assert seen["free"]["gpu0"] == pytest.approx(0.5 - 0.001 * len(seen["gpus"]))
    assert "ray start --resources" in seen["refusal"]

    for proof in ("answers", "held to a schema", "calls a tool", "from the cache", "overtook"):
        assert report.count(proof) == 2
    assert "for 9.0 of weights" in report
    assert len(machine.servers) == 2
    eventually(lambda: all(map(machine.is_gone, machine.servers)))


def test_other_profiles_and_other_actors_ask_ray_for_nothing():
    assert node_resources(load_settings("cpu")) == {}
    assert actor_options("reasoner", load_settings("cpu")) == {}
    assert actor_options("task:7", load_settings("dual-gpu")) == {}
