import asyncio
import os
import signal
import subprocess
import sys

import httpx2
import psutil
import pytest

from nca.memory_store.errors import UnavailableError
from nca.runtime.configuration import load_settings
from nca.runtime.doctor.trial import model_trial
from nca.runtime.models.chat import ChatMessage, ChatRequest
from nca.runtime.models.gpu import vllm_server
from nca.runtime.models.roles import Models
from support.commands import eventually

pytestmark = pytest.mark.usefixtures("local_models")

QUESTION = ChatRequest(messages=(ChatMessage(role="user", content="The capital of France?"),))
OWNER = """
import asyncio
from nca.runtime.configuration import load_settings
from nca.runtime.models.roles import Models

async def main():
    await Models(load_settings()).card()
    await asyncio.Event().wait()

asyncio.run(main())
"""


@pytest.fixture
def one_server(monkeypatch, local_models):
    monkeypatch.setenv("NCA_LIGHT__NAME", os.environ["NCA_MODEL"])


def with_models(story, config=None):
    async def run():
        models = Models(load_settings(config))
        try:
            await story(models)
        finally:
            await models.close()

    asyncio.run(run())


async def said(models):
    return "".join([delta.text async for delta in models.speak(QUESTION)])


async def until(check):
    return await asyncio.to_thread(eventually, check)


def test_each_model_is_served_privately_from_its_own_card(machine):
    async def story(models):
        assert not (await models.card()).embedded
        assert (await models.card(role="light")).window == 8192
        placed = {server["model"].rpartition("/")[2]: server["gpu"] for server in machine.servers}
        assert placed == {"small": "GPU-aaaaaaaa", "large": "GPU-bbbbbbbb"}
        for server in machine.servers:
            process = psutil.Process(server["pid"])
            assert {link.laddr.ip for link in process.net_connections()} == {"127.0.0.1"}
            assert process.environ()["VLLM_NO_USAGE_STATS"] == "1"
            assert process.environ()["VLLM_API_KEY"] not in " ".join(process.cmdline())
            keyless = httpx2.get(f"http://127.0.0.1:{server['port']}/v1/models", trust_env=False)
            assert keyless.status_code == 401

    with_models(story)
    eventually(lambda: all(map(machine.is_gone, machine.servers)))


def test_on_one_server_background_calls_queue_behind_turns(machine, one_server):
    async def story(models):
        assert await said(models) == "Paris."
        await models.ask(QUESTION, for_turn=True)
        await models.ask(QUESTION)

    with_models(story)
    (server,) = machine.servers
    assert [call.get("priority", 0) for call in machine.calls_to(server)] == [0, 0, 1]


def test_two_models_on_one_card_load_in_turn_whoever_stops_waiting(machine):
    machine.plug_in(24)
    (machine.folder / "slow").touch()

    async def story(models):
        impatient = asyncio.create_task(models.card())
        await until(lambda: machine.servers)
        impatient.cancel()
        await asyncio.sleep(0.3)
        assert len(machine.servers) == 1
        (machine.folder / "slow").unlink()
        assert await models.ask(QUESTION) == await said(models) == "Paris."

    with_models(story)
    assert len(machine.servers) == 2
    assert sum(server["share"] for server in machine.servers) < 1


@pytest.mark.parametrize("fate", ["killed", "hung"])
def test_a_lost_server_is_replaced_unasked_and_its_engine_ended(
    machine, one_server, monkeypatch, fate
):
    monkeypatch.setattr(vllm_server, "HEALTH_SECONDS", 0.2)

    async def story(models):
        await models.card()
        first = machine.servers[0]
        if fate == "killed":
            os.kill(first["pid"], signal.SIGKILL)
        else:
            (machine.folder / f"hang-{first['pid']}").touch()
        await until(lambda: len(machine.servers) > 1 and machine.is_gone(first))
        assert await said(models) == "Paris."
        assert machine.servers[1]["share"] == first["share"]

    with_models(story)


def test_a_failed_start_names_its_cause_and_is_tried_again(machine, one_server, monkeypatch):
    monkeypatch.setattr(vllm_server, "RESTART_DELAYS", (0.1,))
    (machine.folder / "crash").touch()

    async def story(models):
        with pytest.raises(UnavailableError, match=r"CUDA out of memory.*vllm-reasoner\.log"):
            await models.card()
        (machine.folder / "crash").unlink()
        while isinstance(
            (await asyncio.gather(said(models), return_exceptions=True))[0], Exception
        ):
            await asyncio.sleep(0.05)
        assert len(machine.servers) == 1

    with_models(story)


@pytest.mark.parametrize(
    ("setting", "named"),
    [
        ('arguments = ["--guided-json"]', "unrecognized arguments: --guided-json"),
        ("start_seconds = 0.3", r"raise reasoner\.vllm\.start_seconds"),
    ],
)
def test_a_bad_flag_or_an_endless_start_is_reported(machine, one_server, setting, named):
    (file := machine.folder / "nca.toml").write_text(
        f'profile="dual-gpu"\n[reasoner.vllm]\n{setting}'
    )
    (machine.folder / "slow").touch()

    async def story(models):
        with pytest.raises(UnavailableError, match=named):
            await models.card()
        await until(lambda: all(map(machine.is_gone, machine.servers)))

    with_models(story, file)


def test_doctor_catches_a_server_that_thinks_rereads_and_keeps_turns_waiting(machine, one_server):
    flags = ["--no-enable-prefix-caching", "--scheduling-policy", "fcfs"]
    flags += ["--default-chat-template-kwargs", "{}"]
    (file := machine.folder / "nca.toml").write_text(
        f'profile="dual-gpu"\n[reasoner.vllm]\narguments = {flags}'
    )

    async def story(models):
        findings = [finding async for finding in model_trial("chat model", models, on_gpu=True)]
        thinks, rereads, waits = [f.detail for f in findings if f.level == "problem"]
        assert "<think>" in thinks
        assert "read again" in rereads
        assert "Turns do not come first" in waits

    with_models(story, file)


def test_servers_and_engines_die_with_an_owner_that_is_killed_outright(machine):
    with subprocess.Popen([sys.executable, "-c", OWNER]) as owner:
        try:
            eventually(lambda: len(machine.servers) == 2)
            # As Ray does to an actor's children. The other server loses only its owner.
            psutil.Process(owner.pid).children()[0].kill()
        finally:
            owner.kill()
    eventually(lambda: all(map(machine.is_gone, machine.servers)))
