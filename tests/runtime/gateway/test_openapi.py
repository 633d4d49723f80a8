import subprocess
import sys
from pathlib import Path

SCHEMATHESIS = Path(sys.executable).with_name("schemathesis")
# No schema can say what a file of another product is, which cursors we have given out, that a
# chat must end in something to answer, or how many tokens the shared memories' names take. Every
# other check holds for these too.
CONFIG = """
[[operations]]
include-operation-id = ["import_file", "list_memories", "complete_chat", "create_response"]
checks.positive_data_acceptance.enabled = false

[[operations]]
include-operation-id = ["search", "split_entity", "get_context"]
checks.positive_data_acceptance.enabled = false
"""


def test_schemathesis_finds_no_fault(gateway, model, tmp_path):
    model.reply = "Noted."
    (tmp_path / "schemathesis.toml").write_text(CONFIG)
    options = ["--phases", "fuzzing", "--seed", "1", "--max-examples", "4"]
    command = [SCHEMATHESIS, "run", f"{gateway.url}/openapi.json", "--suppress-health-check", "all"]
    run = subprocess.run([*command, *options], cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout


def test_the_reference_page_names_every_route_and_loads_nothing(gateway):
    page = gateway.get("/docs").text
    assert all(path in page for path in gateway.get("/openapi.json").json()["paths"])
    assert "<script" not in page and "://" not in page
