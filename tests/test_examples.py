import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from nca.memory_store import MemoryFolder
from support.reading import note, read

EXAMPLES = sorted((Path(__file__).parent.parent / "examples").glob("*.py"))
# Their libraries report to their makers only when a variable tells them to.
REPORTING = ("LANGCHAIN_", "LANGSMITH_", "LOGFIRE_", "OTEL_", "OPENAI_")


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.stem)
def test_an_example_knows_the_past_and_learns_from_the_present(example, model, tmp_path):
    def reply(body):
        prompt = body["messages"][-1]["content"]
        if "# Conversations" not in prompt:
            return "A lemon cake."
        return json.dumps(read(prompt, [note("No nuts, ever", "The user never eats nuts.")]))

    model.reply = model.answers["reading"] = reply
    with MemoryFolder.open(tmp_path / "data") as folder:
        folder.user("ana").remember("No nuts, ever.", conversation="earlier")
        variables = {k: v for k, v in os.environ.items() if not k.startswith(REPORTING)}
        variables |= {"OPENAI_BASE_URL": model.url, "OPENAI_API_KEY": "unused", "MODEL": "scripted"}
        variables |= {"LANGSMITH_TRACING": "false", "OTEL_SDK_DISABLED": "true"}
        printed = subprocess.check_output(
            [sys.executable, example], input=b"A cake?\nAnother?\n", cwd=tmp_path, env=variables
        )
        assert printed.count(b"A lemon cake.") == 2
        assert "No nuts, ever." in str(model.calls[0]["messages"])
        assert folder.user("ana").memories().total == 5
        assert "The user never eats nuts." in [fact.text for fact in folder.user("ana").facts()]
