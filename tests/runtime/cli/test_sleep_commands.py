import json
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from typer.testing import CliRunner

from nca.memory_store import MemoryStore, Message
from nca.memory_store.storage.paths import memory_file, user_key
from nca.runtime.cli.app import build_app
from support.commands import eventually, free_port, run_nca
from support.lives import RUNNING
from support.reading import note, over_http

BEES = "The user keeps bees on the roof."
SAID = [
    *RUNNING,
    Message(text="I keep bees on the roof."),
    Message(text="My van is white.", at="2026-01-10"),
    Message(text="I had the van painted teal.", at="2026-05-02"),
]


@pytest.fixture
def nca(tmp_path, model):
    def run(*arguments, stdin=None, url=model.url):
        arguments = [*map(str, arguments), "--data-dir", str(tmp_path / "data")]
        result = CliRunner().invoke(
            build_app(), arguments, stdin, {"NCA_MODEL_URL": url}, catch_exceptions=False
        )
        assert result.exit_code == 0, result.output
        return result

    run("import", "-", stdin="\n".join(message.model_dump_json() for message in SAID))
    return run


def test_sleep_says_what_it_learned(nca, model):
    model.answers["reading"] = over_http(note("bees on the roof", BEES))
    nca("sleep", "--no-model")
    (theme,) = json.loads(nca("memory", "themes", "--json").stdout)["themes"]
    assert len(theme["sources"]) == 3
    result = nca("sleep", "--all")
    assert f"New facts:\n  {BEES}" in result.stdout
    assert "6 unread messages: about 1 call to read them all" in result.stderr
    assert BEES in nca("memory", "portrait").stdout
    assert "five-mile" in nca("memory", "story").stdout
    assert BEES in nca("export", "--format", "memory-md").stdout


def test_sleep_gets_by_with_no_model_a_dead_one_or_one_that_speaks_nonsense(nca, model):
    assert "1 theme" in nca("sleep", "--no-model", "--depth", "deep").stdout
    assert model.calls == []
    model.answers = dict.fromkeys(("reading", "reflection", "story"), "Lovely weather!")
    for url in (model.url, f"http://127.0.0.1:{free_port()}/v1"):
        result = nca("sleep", url=url)
        assert "1 theme" in result.stdout
        assert "to the model failed" in result.stderr


def test_facts_can_be_read_as_they_stood(nca):
    assert "white" not in nca("memory", "facts").stdout
    assert "teal" not in nca("memory", "facts", "--valid-at", "2026-03-01").stdout
    history = nca("memory", "facts", "--history").stdout
    assert "2026-01-10  2026-05-02  0.80  The user's van is white." in history


def test_a_fact_can_be_edited_and_removed(nca):
    id = nca("memory", "facts", "--kind", "fact").stdout.split()[0]
    assert "is red." in nca("memory", "facts", "edit", id, "The user's van is red.").stdout
    nca("memory", "facts", "remove", id)
    assert nca("memory", "facts").stdout == ""


def test_the_index_calls_the_model_only_for_a_fuzzy_query(nca, model):
    assert "teal" in nca("memory", "index", "context", "van colour").stdout
    assert "teal" in nca("memory", "index", "budget", "1").stdout
    assert json.loads(nca("memory", "index", "stats", "--json").stdout)["entries"] == 1
    assert model.calls == []
    model.answers["search_phrases"] = json.dumps({"phrases": ["van"]})
    assert nca("memory", "index", "route", "my wheels").stdout == "1.00  Knowledge\n"


def test_sleep_uses_the_model_of_a_running_runtime(mind, model, user, runtime_variables):
    model.answers["reading"] = over_http(note("bees on the roof", BEES))
    mind.remember(SAID, user=user)
    # Its own setting names no live model, so only the runtime's can have answered.
    variables = runtime_variables | {"NCA_MODEL_URL": f"http://127.0.0.1:{free_port()}/v1"}
    result = run_nca("sleep", "--user", user, "--json", **variables)
    assert json.loads(result.stdout)["new_facts"] == [BEES], result.stderr


def test_a_running_runtime_sleeps_unasked_on_a_quiet_memory(mind, model, user, runtime_variables):
    model.answers["reading"] = over_http(note("bees on the roof", BEES))
    path = memory_file(Path(runtime_variables["NCA_DATA_DIR"]), user_key(user))
    with MemoryStore.open(path, clock=lambda: datetime.now(UTC) - timedelta(hours=1)) as memory:
        memory.remember(SAID)
        mind.recall("bees", user=user)
        eventually(lambda: BEES in memory.portrait())
        eventually(memory.story)
