"""The manual's examples run, its links lead somewhere, and the names that it uses exist."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path
from typing import get_args

import pytest
import typer

from nca.memory_store.knowledge.context.records import Why
from nca.runtime.cli.app import build_app
from nca.runtime.configuration import SHORT_NAMES, load_settings
from support.docs import PAGES, ROOT, anchors, examples, inline

REFERENCE = ROOT / "docs/reference"
GATEWAY, OLLAMA = "http://127.0.0.1:8000", "http://localhost:11434/v1"
# The changelog also names what is gone.
CURRENT = [page for page in PAGES if page.name != "CHANGELOG.md"]
# These pages' examples need the runtime. The others get an empty data folder.
SERVED = ["docs/start.md", "docs/clients.md", "docs/agents.md"]
UNSERVED = ["README.md", "docs/your-data.md", "docs/operations.md"]


def each(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: str(page.relative_to(ROOT)))


def run_examples(page, folder, variables, urls=None):
    """A page's Python blocks as one program, then its shell blocks as one script."""
    for example in examples(page):
        if example.file:
            (folder / example.file).write_text(example.code)
    path = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    output = ""
    for language, program in (("python", [sys.executable]), ("sh", ["bash", "-euo", "pipefail"])):
        if not (code := "\n".join(one.code for one in examples(page, language) if one.runs)):
            continue
        assert set(re.findall(r"https?://[\w.:]+", code)) <= {
            url.removesuffix("/v1") for url in urls or ()
        }, "an example may reach only the tests' own servers"
        for documented, actual in (urls or {}).items():
            code = code.replace(documented, actual)
        done = subprocess.run(
            [*program, "-c", code],
            cwd=folder,
            env=os.environ | path | {"no_proxy": "*"} | variables,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr
        rest = done.stdout
        for promised in re.findall(r"# => (.+)", code):
            assert promised in rest
            rest = rest.partition(promised)[2]
        output += done.stdout
    return output


@pytest.mark.parametrize("page", UNSERVED)
def test_the_examples_that_need_no_runtime_run(page, tmp_path):
    assert run_examples(page, tmp_path, {"NCA_DATA_DIR": str(tmp_path / "data")})


@pytest.mark.parametrize(("page", "replies"), list(zip(SERVED, (1, 1, 2), strict=True)))
def test_the_examples_that_talk_run(page, replies, gateway, model, runtime_variables, tmp_path):
    urls = {GATEWAY: gateway.url, OLLAMA: model.url}
    output = run_examples(page, tmp_path, runtime_variables, urls)
    assert sum(line.startswith("Noted, thank you.") for line in output.splitlines()) == replies


def test_no_page_with_examples_is_left_out():
    runnable = {page for page in PAGES if any(example.runs for example in examples(page))}
    assert runnable == {ROOT / page for page in (*SERVED, *UNSERVED)}


@each(PAGES)
def test_the_settings_files_and_json_load(page, tmp_path):
    for example in examples(page, "toml"):
        (file := tmp_path / "nca.toml").write_text(example.code)
        assert load_settings(file) != load_settings()
    for example in examples(page, "json"):
        assert json.loads(example.code)


def test_the_first_settings_file_gives_a_light_model(tmp_path):
    (file := tmp_path / "nca.toml").write_text(examples("docs/start.md", "toml")[0].code)
    assert load_settings(file).light.name == "qwen3:1.7b"


@each(PAGES)
def test_every_link_leads_to_a_file_and_a_heading(page):
    links = [one.attrs["href"] for one in inline(page, "link_open")]
    for link in [*links, *(one.attrs["src"] for one in inline(page, "image"))]:
        if not link.startswith("http"):
            path, _, anchor = link.partition("#")
            target = page.parent / path if path else page
            assert target.exists(), link
            assert not anchor or anchor in anchors(target), link


def test_the_generated_reference_is_current(tmp_path):
    subprocess.run([sys.executable, REFERENCE / "generate.py", tmp_path], check=True)
    written = {page.name: page.read_text() for page in tmp_path.iterdir()}
    assert len(written) == 4
    stale = [name for name, text in written.items() if (REFERENCE / name).read_text() != text]
    assert not stale, "run `python docs/reference/generate.py`"


def code_in(page):
    """Each inline piece of code, and each line of a shell block."""
    blocks = (one.code.replace("\\\n", " ") for one in examples(page, "sh"))
    lines = (line.partition(" # ")[0] for block in blocks for line in block.splitlines())
    return [*(one.content for one in inline(page, "code_inline")), *lines]


@pytest.fixture(scope="module")
def nca():
    return typer.main.get_command(build_app())


@each(PAGES)
def test_every_command_and_option_exists(page, nca):
    for line in re.findall(r"(?:^|[ (])nca ([^|&)\n]+)", "\n".join(code_in(page)), re.M):
        command, words = nca, line.split()
        while words and getattr(command, "commands", None) and words[0].isalpha():
            command = command.commands[words.pop(0)]
        known = {name for one in command.params for name in (*one.opts, *one.secondary_opts)}
        assert {word for word in words if re.match(r"--?\w", word)} <= known, line


@each(CURRENT)
def test_every_setting_variable_and_route_exists(page):
    section, settings = "", set()
    reference = (REFERENCE / "settings.md").read_text()
    for heading, name in re.findall(r"^## (.+)|^\| `([a-z_]+)`", reference, re.M):
        section = heading or section
        settings.add(f"{section}.{name}".strip(".").removeprefix("Top level."))
    routes = (REFERENCE / "routes.md").read_text()
    for code in code_in(page):
        if re.fullmatch(r"[a-z_.]+", code) and code.partition(".")[0] in settings:
            assert code in settings or code.endswith(".pyi"), code
        for variable in re.findall(r"NCA_[A-Z_]+", code):
            name = SHORT_NAMES.get(variable, variable)[4:].lower().replace("__", ".")
            assert name in settings | {"config", "judge_api_key", "judge_window"}, variable
        if route := re.match(r"(GET|POST|PATCH|DELETE) /[^?]*", code):
            assert f"`{route[0]}`" in routes


def test_every_reason_for_a_line_of_a_prompt_is_explained():
    explained = {*code_in("docs/how-it-works.md"), *code_in("docs/reference/gateway.md")}
    assert set(get_args(Why)) <= explained


def test_the_code_points_only_at_pages_that_exist():
    folders = ("configs", "deploy", "eval", "examples", "memory_store", "runtime", "subminds")
    files = (file for name in folders for file in (ROOT / name).rglob("*"))
    texts = (file.read_text() for file in files if file.suffix in (".py", ".toml", ".yaml"))
    named = {page for text in texts for page in re.findall(r"\bdocs/[\w/-]+\.md", text)}
    assert named
    assert [page for page in named if not (ROOT / page).exists()] == []
