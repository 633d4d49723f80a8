import os
import re
import shutil
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from nca.memory_store.search.encoder import download_encoder
from nca.runtime.cluster import private_ray
from nca.runtime.cluster.run_folder import RunFolder
from support.commands import NCA, eventually, run_nca
from support.gateway import served
from support.model import RecordingModel

LOOPBACK = re.compile(r"(::ffff:)?127\.\d+\.\d+\.\d+|::1")


@pytest.fixture
def variables(tmp_path, monkeypatch):
    # The command must set these switches itself, not inherit them from the tests' own runtime.
    for name in [name for name in os.environ if name.startswith(("RAY_", "ORT_DISABLE_"))]:
        monkeypatch.delenv(name)
    with RecordingModel() as model:
        yield {"NCA_DATA_DIR": str(tmp_path), "NCA_MODEL_URL": model.url}


@pytest.fixture
def chat(variables):
    started = []

    def chat(*wrapper):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        process = subprocess.Popen(
            [*wrapper, NCA, "chat"], env=os.environ | variables, text=True, **pipes
        )
        started.append(process)
        return process

    yield chat
    for process in started:
        process.kill()
        process.wait()


def say(chat, text):
    print(text, file=chat.stdin, flush=True)
    return chat.stdout.readline()


def processes_of(data_dir):
    keeper = psutil.Process(RunFolder(data_dir).contact().keeper)
    return [keeper, *keeper.children(recursive=True)]


def alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() != psutil.STATUS_ZOMBIE
    return False


def check_that_nothing_is_left_or_lost(chat, ending, variables):
    assert say(chat, "My bike is green.")
    ours = processes_of(Path(variables["NCA_DATA_DIR"]))
    assert len(ours) > 10
    chat.send_signal(ending)
    assert "Traceback" not in chat.communicate()[1]
    eventually(lambda: not any(map(alive, ours)), seconds=15)
    assert "green" in run_nca("recall", "my bike", **variables).stdout


def test_when_chat_is_killed_nothing_is_left_and_nothing_is_lost(chat, variables):
    check_that_nothing_is_left_or_lost(chat(), signal.SIGKILL, variables)


def test_a_second_chat_shares_the_runtime_until_it_too_is_interrupted(chat, variables, tmp_path):
    first, second = chat(), chat()
    assert say(first, "Hello there.") and say(second, "Hello again.")
    ours = processes_of(tmp_path)
    listening = [c for process in ours for c in process.net_connections() if c.status == "LISTEN"]
    assert listening
    assert all(LOOPBACK.fullmatch(connection.laddr.ip) for connection in listening)
    refused = run_nca("status", "--address", "auto", **variables)
    assert (refused.returncode, "private runtime" in refused.stderr) == (1, True)
    first.communicate()
    assert first.returncode == 0
    assert say(second, "Still here?")
    assert processes_of(tmp_path)[0] == ours[0]
    check_that_nothing_is_left_or_lost(second, signal.SIGINT, variables)


def test_nothing_phones_home(chat, tmp_path):
    if not shutil.which("strace"):
        pytest.skip("strace is not on PATH")
    download_encoder("english")  # the one download allowed
    trace = tmp_path / "trace"
    process = chat("strace", "-f", "--seccomp-bpf", "-e", "connect,sendto,sendmmsg", "-o", trace)
    assert say(process, "Hello there.")
    ours = processes_of(tmp_path)
    process.communicate()
    assert process.returncode == 0
    eventually(lambda: not any(map(alive, ours)), seconds=15)
    calls = re.findall(r'sin6?_port=htons\((\d+)\).*?"([\da-f.:]+)"', trace.read_text())
    assert calls
    assert [call for call in calls if not LOOPBACK.fullmatch(call[1]) or call[0] == "53"] == []


def test_a_server_survives_its_folder_being_moved_and_its_keeper_being_killed(variables, tmp_path):
    data = tmp_path / "data"
    settings = variables | {"NCA_DATA_DIR": str(data), "NCA_CLUSTER__SHARDS": "2"}
    with served(tmp_path / "serve.log", **settings) as http:
        check_that_a_moved_folder_is_reported(http, data)
        running = check_that_a_new_keeper_has_the_same_layout(http, data)
        if private_ray.can_fork():
            running = check_that_a_runtime_without_its_fork_server_is_replaced(http, data)
    eventually(lambda: not any(map(alive, running)), seconds=15)


def check_that_a_moved_folder_is_reported(http, data):
    body = {"user": "ana", "messages": [{"text": "I keep bees."}]}
    assert http.post("/v1/memories", json=body).is_success
    data.rename(moved := data.with_name("moved"))
    for user in ("ana", "ben"):
        reply = http.post("/v1/memories", json=body | {"user": user})
        assert (reply.status_code, "moved or removed" in reply.text) == (503, True)
    assert (http.get("/health").status_code, data.exists()) == (503, False)
    moved.rename(data)
    assert http.get("/health").is_success
    assert http.get("/v1/memories", params={"user": "ana"}).json()["total"] == 1


def check_that_a_new_keeper_has_the_same_layout(http, data):
    def say(user):
        return http.post("/v1/turns", json={"user": user, "text": "My father died last night."})

    assert say("zq1002x").is_success
    first = processes_of(data)
    first[0].kill()
    assert eventually(lambda: (reply := say("zq1002x")).is_success and reply).json()["turn"] > 1
    eventually(lambda: not any(map(alive, first)), seconds=15)
    eventually(lambda: say("zq1000x").json().get("cues"))
    return processes_of(data)


def check_that_a_runtime_without_its_fork_server_is_replaced(http, data):
    first = processes_of(data)
    (forks,) = [process for process in first if process.cmdline()[:1] == ["nca-fork-server"]]
    eventually(lambda: len(forks.children()) == 10)
    forks.kill()
    eventually(lambda: not any(map(alive, first)), seconds=15)
    eventually(lambda: http.post("/v1/turns", json={"user": "ana", "text": "Hello."}).is_success)
    return processes_of(data)
