import asyncio
import json
import sys
from contextlib import aclosing

import pytest

from nca.memory_store.errors import InvalidInputError, UnavailableError
from nca.runtime.doctor.diagnosis import diagnose
from nca.runtime.models.chat import ChatMessage, ChatRequest
from nca.runtime.models.downloads import download_models
from nca.runtime.models.roles import Models
from nca.runtime.models.structured import Asker
from nca.runtime.settings import Settings
from nca.runtime.upkeep.lookup import SearchPhrases
from support.commands import call_nca
from support.providers import KEY, Gemini, HttpError, Mistral, Ollama, OpenAi, Provider

HELLO = ChatRequest(messages=(ChatMessage(role="user", content="Hi"),))


def on(server, **changes):
    return {"url": server.url, "name": server.model, "api_key": KEY} | changes


def findings(folder, level, **models):
    found = diagnose(Settings(data_dir=folder, **models))
    return [(f.subject, f.detail) for f in found if f.level == level and "model" in f.subject]


def test_doctor_makes_a_real_call_in_each_role(tmp_path):
    with OpenAi("gpt-5") as server, Mistral() as light:
        assert findings(tmp_path, "problem", reasoner=on(server), light=on(light)) == []
        assert not any("response_format" in body for body in server.calls)
        assert "response_format" in light.calls[-1]
        assert findings(tmp_path, "problem", reasoner=on(server)) == []
        assert "response_format" in server.calls[-1]


@pytest.mark.parametrize(
    ("provider", "mistake", "fix"),
    [
        (OpenAi, {"api_key": "sk-wrong"}, "Check NCA_MODEL_API_KEY"),
        (Gemini, {"api_key": "sk-wrong"}, "Check NCA_MODEL_API_KEY"),
        (OpenAi, {"name": "gpt4.1"}, "The nearest are: gpt-4.1"),
        (Ollama, {"name": "qwen3:4b"}, "The nearest are: qwen3:14b"),
        (Ollama, {"window": 16_384}, "OLLAMA_CONTEXT_LENGTH"),
        (Mistral, {"window": 200_000}, "131,072 tokens. Unset it"),
    ],
)
def test_doctor_fails_on_a_mistake_and_gives_the_fix(tmp_path, provider, mistake, fix):
    with provider() as server:
        ((_, problem),) = findings(tmp_path, "problem", reasoner=on(server, **mistake))
    assert fix in problem


def test_doctor_names_the_light_models_own_variable(tmp_path):
    with OpenAi() as server:
        light = on(server, api_key="sk-wrong")
        ((subject, problem),) = findings(tmp_path, "problem", reasoner=on(server), light=light)
    assert subject == "light model"
    assert "NCA_LIGHT__API_KEY" in problem


def test_doctor_says_when_the_window_is_a_guess(tmp_path):
    with Provider("unheard-of") as server:
        ((_, note),) = findings(tmp_path, "note", reasoner=on(server))
    assert "NCA_MODEL_WINDOW" in note


def test_without_the_embedded_models_package_a_url_is_asked_for_and_works(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "xllamacpp", None)
    with pytest.raises(InvalidInputError, match="NCA_MODEL_URL"):
        download_models(Settings(data_dir=tmp_path))
    assert "NCA_MODEL_URL" in findings(tmp_path, "problem")[0][1]
    with OpenAi() as server:
        download_models(Settings(data_dir=tmp_path, reasoner=on(server)))
        assert findings(tmp_path, "problem", reasoner=on(server)) == []


def test_status_shows_calls_and_tokens_by_purpose_after_nca_has_stopped(tmp_path):
    async def use(server):
        models = Models(Settings(data_dir=tmp_path, reasoner=on(server)))
        await Asker(models.ask)("search_phrases", SearchPhrases, query="Hi")
        for _ in range(2):
            assert [delta async for delta in models.speak(HELLO)]
        async with aclosing(models.speak(HELLO)) as cancelled:
            await anext(cancelled)
        server.failures = [HttpError(402, "No credit")]
        with pytest.raises(UnavailableError):
            await anext(models.speak(HELLO))
        await models.close()

    with Gemini() as server:
        asyncio.run(use(server))
    counted = call_nca("status", "--json", "--data-dir", tmp_path).stdout
    spent = {row["purpose"]: row for row in json.loads(counted)["usage"]}
    assert (spent["reply"]["calls"], spent["reply"]["estimated"]) == (3, 1)
    # The first try, spent on thinking, is paid for too.
    assert spent["search_phrases"]["completion_tokens"] == 400 + 1505
    shown = call_nca("status", "--data-dir", tmp_path).stdout
    assert "Calls to gemini-3.1-pro-preview" in shown
    assert "1,905" in shown
