import re
import shutil
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
FOLDERS = ("configs", "eval", "memory_store", "runtime", "subminds")


def test_the_wheel_has_every_file_under_one_name(tmp_path):
    if not (uv := shutil.which("uv")):
        pytest.skip("uv is not on PATH")
    source = tmp_path / "source"
    shutil.copytree(ROOT, source, ignore=shutil.ignore_patterns(".*", "__pycache__", "*.egg-info"))
    subprocess.run([uv, "build", "--quiet", "--out-dir", tmp_path, source], check=True)
    packed = set(zipfile.ZipFile(next(tmp_path.glob("*.whl"))).namelist())
    files = [path for folder in FOLDERS for path in (source / folder).rglob("*") if path.is_file()]
    assert {f"nca/{path.relative_to(source)}" for path in files} | {"nca/py.typed"} <= packed
    assert all(name.startswith(("nca/", "neuro_cognitive_agent-")) for name in packed)


def imported_by(code):
    listing = f"{code}; import sys; print(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", listing], text=True).split())


def test_help_and_the_store_load_nothing_heavy():
    assert not imported_by("import nca.runtime.cli.app as a; a.build_app()") & {"ray", "numpy"}
    assert not imported_by("from nca.memory_store import MemoryStore") & {"ray", "redis"}


def test_the_library_needs_only_what_its_own_distribution_lists():
    whole, library = (
        tomllib.loads((folder / "pyproject.toml").read_text())["project"]
        for folder in (ROOT, ROOT / "deploy" / "library")
    )
    assert library["version"] == whole["version"]
    assert set(library["dependencies"]) < set(whole["dependencies"])
    left_out = set(whole["dependencies"]) - set(library["dependencies"])
    names = {re.match(r"[\w-]+", one)[0].replace("-", "_") for one in left_out}
    code = "from nca.memory_store import *; from nca.runtime import chat_model"
    assert not imported_by(code) & {*names, "nca.subminds", "nca.eval"}
