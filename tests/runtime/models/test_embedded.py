"""The one place where a real chat model runs."""

import asyncio

import psutil
import pytest

from nca.memory_store.errors import InvalidInputError, UnavailableError
from nca.runtime.models.chat import ChatMessage, ChatRequest
from nca.runtime.models.embedded.model import EmbeddedModel
from nca.runtime.models.embedded.weights import gguf_file
from nca.runtime.settings import ModelSettings
from support.commands import eventually, run_nca

SMALL = "HuggingFaceTB/SmolLM2-135M-Instruct"
QUESTION = "What is the capital of France?"


def test_a_real_model_chats_and_is_remembered(tmp_path):
    variables = {
        "NCA_MODEL": SMALL,
        "NCA_DATA_DIR": str(tmp_path),
        "NCA_CONTEXT__EMBEDDED__REPLY": "24",
    }
    chat = run_nca("chat", input=f"{QUESTION}\nMy dog is called Biscuit.\n", **variables)
    assert chat.returncode == 0, chat.stderr
    first, second = chat.stdout.splitlines()
    assert "Paris" in first
    assert second
    assert "Biscuit" in run_nca("recall", "my dog's name", **variables).stdout


def test_a_gguf_file_serves_counts_and_survives_its_servers_death():
    async def story():
        model = EmbeddedModel(ModelSettings(name=str(gguf_file(SMALL))))
        asked = (ChatMessage(role="user", content=QUESTION),)
        request = ChatRequest(messages=asked, preferences={"max_tokens": 12})
        try:
            assert await model.count([QUESTION]) == [7]
            server = model._running[0]
            listening = psutil.Process(server.pid).net_connections()
            assert {connection.laddr.ip for connection in listening} == {"127.0.0.1"}
            with model.paused():
                eventually(lambda: psutil.Process(server.pid).status() == psutil.STATUS_STOPPED)
            assert await model.count([QUESTION]) == [7]
            server.kill()
            await server.wait()
            assert "Paris" in "".join([delta.text async for delta in model.stream(request)])
        finally:
            await model.close()

    asyncio.run(story())


def test_a_file_that_is_no_model_is_named(tmp_path):
    (broken := tmp_path / "broken.gguf").write_bytes(b"GGUF but no more")
    with pytest.raises(UnavailableError, match=r"could not load .*broken\.gguf"):
        asyncio.run(EmbeddedModel(ModelSettings(name=str(broken))).card())


@pytest.mark.parametrize("name", ["llama3.2", "./missing.gguf", "/no/such/model.gguf"])
def test_a_name_that_is_no_model_is_refused_without_a_download(name):
    with pytest.raises(InvalidInputError, match="neither a file nor a hub name"):
        gguf_file(name)
