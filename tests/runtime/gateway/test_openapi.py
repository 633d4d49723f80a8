import subprocess
import sys
from pathlib import Path

SCHEMATHESIS = Path(sys.executable).with_name("schemathesis")


def test_schemathesis_finds_no_fault(gateway, model, tmp_path):
    # A blank text, an unknown model and a made-up cursor all fit the schema, and are refused.
    options = ["--exclude-checks", "positive_data_acceptance", "--phases", "examples,fuzzing"]
    options += ["--seed", "1", "--max-examples", "5", "--suppress-health-check", "all"]
    command = [SCHEMATHESIS, "run", f"{gateway.url}/openapi.json", *options]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 0, run.stdout


def test_the_reference_page_names_every_route_and_loads_nothing(gateway):
    page = gateway.get("/docs").text
    assert all(path in page for path in gateway.get("/openapi.json").json()["paths"])
    assert "<script" not in page and "//" not in page
