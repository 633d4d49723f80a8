"""NCA against llama.cpp's own server and Ollama. The quick suite does not collect this file.

Put `llama-server` and `ollama` on the PATH. conda-forge has both, but Ollama crashes in an
environment that also holds llama.cpp's libraries, so give each its own. Then:

    uv run pytest -n 0 tests/real/check_model_servers.py
"""

import asyncio
import json
import os
import select
import socket
import subprocess
from contextlib import contextmanager
from functools import partial
from typing import Literal

import httpx2
import pytest
from pydantic import BaseModel, Field

from nca.memory_store.errors import TooLargeError
from nca.memory_store.knowledge.answers import CutShortError
from nca.runtime.models.chat import ChatMessage, ChatRequest, whole_answer
from nca.runtime.models.embedded.weights import gguf_file
from nca.runtime.models.remote.endpoint import Endpoint
from nca.runtime.models.structured import Asker
from nca.runtime.settings import ModelSettings
from support.commands import free_port, run_nca

SMALL = "HuggingFaceTB/SmolLM2-135M-Instruct"
# Neither server's default, nor the model's own.
WINDOW = 3072
KEY = "sk-right"


class Mood(BaseModel):
    mood: Literal["friendly", "hostile"]
    sure: bool | None


class Judgement(BaseModel):
    first: Mood
    marks: Literal[1, 2, 3] = Field(default=1)


@contextmanager
def serving(command, port, log, **variables):
    with log.open("wb") as output:
        server = subprocess.Popen(command, env=os.environ | variables, stdout=output, stderr=output)
    try:
        while server.poll() is None and not _listens(port):
            select.select([], [], [], 0.05)
        assert server.poll() is None, log.read_text()
        yield
    finally:
        server.terminate()
        server.wait()


def _listens(port):
    try:
        httpx2.get(f"http://127.0.0.1:{port}/", trust_env=False)
    except httpx2.TransportError:
        return False
    return True


@pytest.fixture(scope="module")
def llama_cpp(tmp_path_factory):
    port, log = free_port(), tmp_path_factory.mktemp("llama") / "log"
    command = ["llama-server", "--model", gguf_file(SMALL), "--offline", "--threads", "1"]
    command += [
        "--port",
        str(port),
        "--ctx-size",
        str(WINDOW),
        "--api-key",
        KEY,
        "--alias",
        "small",
    ]
    with serving(command, port, log):
        yield {"url": f"http://127.0.0.1:{port}", "name": "small", "api_key": KEY}


@pytest.fixture(scope="module")
def ollama(tmp_path_factory):
    """Its cloud is off, and its way out is a socket of ours, which must stay unused."""
    port, home = free_port(), tmp_path_factory.mktemp("ollama")
    (home / "Modelfile").write_text(f"FROM {gguf_file(SMALL)}\nPARAMETER num_thread 1\n")
    with socket.create_server(("127.0.0.1", 0)) as trap:
        proxy = f"http://127.0.0.1:{trap.getsockname()[1]}"
        variables = {
            "HOME": str(home),
            "OLLAMA_HOST": f"127.0.0.1:{port}",
            "OLLAMA_NO_CLOUD": "1",
            "OLLAMA_CONTEXT_LENGTH": str(WINDOW),
            **dict.fromkeys(["HTTP_PROXY", "HTTPS_PROXY", "http_proxy", "https_proxy"], proxy),
            **dict.fromkeys(["NO_PROXY", "no_proxy"], ""),
        }
        with serving(["ollama", "serve"], port, home / "log", **variables):
            create = ["ollama", "create", "small", "--file", home / "Modelfile"]
            subprocess.run(create, env=os.environ | variables, check=True, capture_output=True)
            yield {"url": f"http://127.0.0.1:{port}/v1", "name": "small", "load_seconds": 30}
        assert not select.select([trap], [], [], 0)[0]


@pytest.fixture(params=["llama_cpp", "ollama"])
def server(request):
    return request.getfixturevalue(request.param)


def calling(server, story):
    async def run():
        endpoint = Endpoint(server["url"], ModelSettings(**server))
        try:
            return await story(endpoint)
        finally:
            await endpoint.close()

    return asyncio.run(run())


def nca(server, folder, *arguments, input=None, **changes):
    variables = {f"NCA_REASONER__{k.upper()}": str(v) for k, v in (server | changes).items()}
    return run_nca(*arguments, input=input, NCA_DATA_DIR=str(folder), COLUMNS="300", **variables)


def test_the_window_is_the_servers_own(server):
    assert calling(server, lambda model: model.card()).window == WINDOW


def test_a_prompt_past_the_window_is_refused_and_not_cut(server):
    long = ChatRequest(messages=(ChatMessage(role="user", content="bees and ants " * WINDOW),))
    with pytest.raises(TooLargeError):
        calling(server, lambda model: whole_answer(model, long))


def test_an_answer_keeps_to_a_nested_schema_or_is_known_to_be_cut_short(server):
    def ask(tokens, model):
        return Asker(partial(whole_answer, model))("doctor", Judgement, tokens)

    assert calling(server, partial(ask, 4000)).first.mood in ("friendly", "hostile")
    with pytest.raises(CutShortError):
        calling(server, partial(ask, 5))


@pytest.mark.parametrize("has_template", [True, False])
def test_the_switch_that_ends_thinking_is_accepted(server, has_template):
    async def story(model):
        dialect = (await model.served()).dialect
        dialect.thinks, dialect.has_template = True, has_template
        await Asker(partial(whole_answer, model))("doctor", Judgement)
        return dialect.workarounds

    assert not calling(server, story)


def test_doctor_passes_and_then_fails_on_each_mistake(server, tmp_path):
    sound = nca(server, tmp_path, "doctor")
    print(sound.stdout)
    assert sound.returncode == 0, sound.stderr
    assert f"{WINDOW:,} tokens. Unset it" in nca(server, tmp_path, "doctor", window=9000).stderr
    if "api_key" in server:
        assert "NCA_MODEL_API_KEY" in nca(server, tmp_path, "doctor", api_key="sk-wrong").stderr
    else:
        assert "nearest are: small" in nca(server, tmp_path, "doctor", name="smal").stderr


def test_a_chat_is_answered_and_counted(server, tmp_path):
    # So small a model may not stop by itself.
    limit = json.dumps({"max_tokens": 200})
    chat = nca(server, tmp_path, "chat", input="What is the capital of France?\n", extra_body=limit)
    print(chat.stdout, nca(server, tmp_path, "status").stdout)
    assert chat.returncode == 0, chat.stderr
    assert chat.stdout.strip()
    usage = json.loads(nca(server, tmp_path, "status", "--json").stdout)["usage"]
    (replies,) = [row for row in usage if row["purpose"] == "reply"]
    assert replies["prompt_tokens"] > 0
    assert replies["estimated"] == 0
