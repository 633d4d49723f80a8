"""Profiles and prompts, kept as files."""

import tomllib
from functools import cache
from importlib.resources import files
from string import Template
from typing import Any


def profile_names() -> list[str]:
    return sorted(f.name.removesuffix(".toml") for f in (files(__name__) / "profiles").iterdir())


def profile(name: str) -> dict[str, Any]:
    return _read("profiles", name)


def wording(prompt: str, part: str, /, **values: object) -> str:
    """One part of a prompt file with its `$names` filled in. The values are never expanded."""
    return Template(_prompt(prompt)[part]).substitute(values).strip()


@cache
def _prompt(name: str) -> dict[str, Any]:
    return _read("prompts", name)


def _read(folder: str, name: str) -> dict[str, Any]:
    return tomllib.loads((files(__name__) / folder / f"{name}.toml").read_text("utf-8"))


@cache
def release() -> str:
    from importlib.metadata import version

    return version("neuro-cognitive-agent")
