import re
import subprocess
import sys
from pathlib import Path

import pytest

from nca.runtime.configuration import load_settings

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_to_a_file(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_python_examples_run(mind, runtime_variables, tmp_path, monkeypatch):
    for name, value in runtime_variables.items():
        monkeypatch.setenv(name, value)
    code = "\n".join(examples("docs/python.md", "python"))
    printed = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True)
    assert printed.startswith("Sarah joined DeepMind.")
    assert printed.count("Noted, thank you.") == 2


def test_the_example_settings_file_loads(tmp_path):
    (file := tmp_path / "nca.toml").write_text(*examples("docs/configuration.md", "toml"))
    assert load_settings(file).light.name == "qwen3:1.7b"
