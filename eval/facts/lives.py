"""Lives whose facts are labelled: those that hold at the end, once did, and never did."""

from collections.abc import Sequence
from pathlib import Path

from pydantic import ConfigDict, ValidationError
from pydantic_core import from_json

from nca.eval.datasets import History, own
from nca.eval.datasets.files import json_files
from nca.memory_store.errors import InvalidInputError, explain
from nca.memory_store.records import Record


class Label(Record):
    """A `marker` is a word that a wording of the fact is likely to hold."""

    model_config = ConfigDict(extra="ignore")

    fact: str
    marker: tuple[str, ...] = ()


class Life(Record):
    name: str
    history: History
    facts: tuple[Label, ...]
    stale: tuple[Label, ...]
    untrue: tuple[Label, ...]


def load_lives(paths: Sequence[Path]) -> list[Life]:
    """From files, or folders of them."""
    return list(map(_checked_life, json_files(paths)))


def _checked_life(file: Path) -> Life:
    try:
        return _life(file)
    except OSError as error:
        raise InvalidInputError(f"Cannot read {file}: {error.strerror}.") from error
    except (ValueError, LookupError, TypeError) as error:
        reason = explain(error) if isinstance(error, ValidationError) else error
        raise InvalidInputError(
            f"{file} is not a life with `conversations` and `facts`: {reason}."
        ) from error


def _life(file: Path) -> Life:
    given = from_json(file.read_text("utf-8-sig"))
    # A history is dated by its questions, of which this study has no need.
    told = {"conversations": given["conversations"], "questions": [{"text": "?"}]}
    return Life(
        name=file.stem,
        history=own.history(told, 1),
        facts=given["facts"],
        stale=given.get("stale", ()),
        untrue=given.get("untrue", ()),
    )
