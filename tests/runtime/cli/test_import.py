import json

import pytest
from typer.testing import CliRunner

from nca.memory_store.errors import InvalidInputError
from nca.runtime.cli.app import build_app
from support.exports import chatgpt, document


@pytest.fixture
def nca(tmp_path):
    def run(*arguments, stdin=None):
        arguments = [*arguments, "--data-dir", str(tmp_path / "data")]
        return CliRunner().invoke(build_app(), arguments, input=stdin)

    return run


def test_an_import_is_reported_listed_and_undone(nca):
    said = nca("import", "-", stdin=document([chatgpt()])).stdout
    assert "4 messages read, format chatgpt." in said
    assert nca("memory", "conversations").stdout.endswith("chatgpt:c1  Oslo\n")
    id = nca("memory", "imports").stdout.split()[0]
    assert f"nca forget --import {id}" in said
    assert nca("forget", "--import", id).stdout == "Forgot 2 memories.\n"
    assert nca("memory", "conversations").stdout == ""


def test_a_cut_off_export_fails_and_still_reports(nca):
    result = nca("import", "-", "--json", stdin=document([chatgpt(), chatgpt("c2")])[:-99])
    assert isinstance(result.exception, InvalidInputError)
    report = json.loads(result.stdout)
    assert (report["stored"], report["complete"]) == (2, False)


def test_each_mem0_user_goes_to_a_memory_of_their_own(nca):
    dump = document([{"memory": f"{name} has a cat", "user_id": name} for name in ("ana", "bo")])
    assert "--mem0-user" in str(nca("import", "-", stdin=dump).exception)
    nca("import", "-", "--mem0-user", "bo", "--user", "bo", stdin=dump)
    found = json.loads(nca("memory", "list", "--json", "--user", "bo").stdout)["memories"]
    assert [one["text"] for one in found] == ["bo has a cat"]
