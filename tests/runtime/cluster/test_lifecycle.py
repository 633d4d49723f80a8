import os
import re
import shutil
import signal
import subprocess
from contextlib import suppress

import psutil
import pytest

from nca.memory_store.search.encoder import download_encoder
from nca.runtime.cluster.run_folder import RunFolder
from support.commands import NCA, eventually, run_nca
from support.gateway import served
from support.model import RecordingModel

LOOPBACK = re.compile(r"(::ffff:)?127\.\d+\.\d+\.\d+|::1")


@pytest.fixture
def variables(tmp_path, monkeypatch):
    # The command must set these switches itself, not inherit them from the tests' own runtime.
    for name in [name for name in os.environ if name.startswith(("RAY_", "ORT_"))]:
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


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_however_chat_ends_nothing_is_left_and_nothing_is_lost(chat, variables, tmp_path, ending):
    process = chat()
    assert say(process, "My bike is green.")
    ours = processes_of(tmp_path)
    assert len(ours) > 10
    process.send_signal(ending)
    assert "Traceback" not in process.communicate()[1]
    eventually(lambda: not any(map(alive, ours)), seconds=15)
    assert "green" in run_nca("recall", "my bike", **variables).stdout


def test_a_second_chat_shares_the_runtime_and_outlives_the_first(chat, variables, tmp_path):
    first, second = chat(), chat()
    assert say(first, "Hello there.") and say(second, "Hello again.")
    ours = processes_of(tmp_path)
    listening = [c for process in ours for c in process.net_connections() if c.status == "LISTEN"]
    assert listening
    assert all(LOOPBACK.fullmatch(connection.laddr.ip) for connection in listening)
    refused = run_nca("status", "--address", "auto", **variables)
    assert (refused.returncode, "private runtime" in refused.stderr) == (1, True)
    first.communicate()
    assert say(second, "Still here?")
    assert processes_of(tmp_path)[0] == ours[0]
    second.communicate()
    assert (first.returncode, second.returncode) == (0, 0)
    eventually(lambda: not any(map(alive, ours)), seconds=15)


def test_when_the_keeper_is_killed_its_commands_start_another_with_the_same_layout(
    variables, tmp_path
):
    with served(tmp_path / "serve.log", NCA_CLUSTER__SHARDS="2", **variables) as http:

        def say(user):
            return http.post("/v1/turns", json={"user": user, "text": "My father died last night."})

        assert say("zq1002x").is_success
        first = processes_of(tmp_path)
        first[0].kill()
        assert eventually(lambda: (reply := say("zq1002x")).is_success and reply).json()["turn"] > 1
        eventually(lambda: not any(map(alive, first)), seconds=15)
        eventually(lambda: say("zq1000x").json().get("cues"))
        second = processes_of(tmp_path)
    eventually(lambda: not any(map(alive, second)), seconds=15)


def test_nothing_phones_home(chat, tmp_path):
    if not shutil.which("strace"):
        pytest.skip("strace is not on PATH")
    download_encoder("english")  # the one download allowed
    trace = tmp_path / "trace"
    process = chat("strace", "-f", "--seccomp-bpf", "-e", "connect,sendto,sendmmsg", "-o", trace)
    assert say(process, "Hello there.")
    process.communicate()
    calls = re.findall(r'sin6?_port=htons\((\d+)\).*?"([\da-f.:]+)"', trace.read_text())
    assert calls
    assert [call for call in calls if not LOOPBACK.fullmatch(call[1]) or call[0] == "53"] == []


def test_a_server_whose_folder_is_moved_says_so(variables, tmp_path):
    data, body = tmp_path / "data", {"user": "ana", "messages": [{"text": "I keep bees."}]}
    with served(tmp_path / "serve.log", **variables | {"NCA_DATA_DIR": str(data)}) as http:
        assert http.post("/v1/memories", json=body).is_success
        data.rename(moved := tmp_path / "moved")
        for user in ("ana", "ben"):
            reply = http.post("/v1/memories", json=body | {"user": user})
            assert (reply.status_code, "moved or removed" in reply.text) == (503, True)
        assert (http.get("/health").status_code, data.exists()) == (503, False)
        moved.rename(data)
        assert http.get("/health").is_success
        assert http.get("/v1/memories", params={"user": "ana"}).json()["total"] == 1
