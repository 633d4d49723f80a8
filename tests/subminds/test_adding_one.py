"""A seventh submind takes one new file, and one line in `subminds.NAMES`."""

import sys

import pytest

from nca import subminds
from nca.runtime.cluster import names
from nca.runtime.models.structured import Asker
from nca.runtime.settings import Settings
from support.docs import example_file

THRIFT = example_file("CONTRIBUTING.md", "subminds/thrift.py")


@pytest.fixture
def thrift(tmp_path, monkeypatch):
    (tmp_path / "thrift.py").write_text(THRIFT)
    monkeypatch.setattr(subminds, "__path__", [*subminds.__path__, str(tmp_path)])
    monkeypatch.setattr(subminds, "NAMES", (*subminds.NAMES, "thrift"))
    yield "thrift"
    sys.modules.pop("nca.subminds.thrift", None)


def test_it_gets_a_process_of_its_own(thrift):
    assert "submind:thrift" in names.submind_replicas(Settings().cluster)


def test_its_cue_reaches_the_next_prompt_and_a_model_can_check_it(thrift, listening, model):
    talk, asked = listening(thrift), []
    talk.long_ago("I will not buy a bike this year.")
    assert talk("I am going to buy a bike.").text == "The user is spending money."

    async def confirm(request):
        asked.append(request.messages[-1].content)
        return '{"note": "They ruled out a bike.", "evidence": [1], "verdict": "yes"}'

    talk.checked(Asker(confirm))
    assert "about to buy something" in asked[0] and "this year" in asked[0]
    talk("Which colour?")
    assert "They ruled out a bike." in model.last_prompt
    assert "Ask whether they still mean to save." in model.last_prompt
