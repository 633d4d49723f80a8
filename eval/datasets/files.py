"""Telling the benchmarks apart by what a file holds."""

import codecs
import gzip
import zlib
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from types import ModuleType
from typing import Any

import ijson
from pydantic import ValidationError

from nca.eval.datasets import locomo, longmemeval, own
from nca.eval.datasets.records import Dataset, History
from nca.memory_store.errors import InvalidInputError, explain

_GZIP = b"\x1f\x8b"
_FORMATS = (locomo, longmemeval, own)
_UNKNOWN = (
    "{} is neither a LoCoMo nor a LongMemEval file, nor a JSON list of histories that each have "
    "`conversations` and `questions`."
)
_LIVES = Path(__file__).parent / "lives"


def load(path: Path, limit: int | None = None) -> Dataset:
    """The first `limit` histories of a JSON file, gzipped or not."""
    found = list(islice(histories(path), limit))
    if not found:
        raise InvalidInputError(_UNKNOWN.format(path))
    benchmark = found[0][0]
    return Dataset(
        name=benchmark.NAME, credit=benchmark.CREDIT, histories=tuple(one for _, one in found)
    )


def histories(path: Path) -> Iterator[tuple[ModuleType, History]]:
    """Each with the module of its benchmark. There are none in a file of no known format."""
    benchmark = None
    for number, sample in enumerate(_samples(path), start=1):
        keys = sample if isinstance(sample, dict) else ()
        benchmark = benchmark or next((b for b in _FORMATS if b.MARK in keys), None)
        if benchmark is None:
            return
        try:
            history = benchmark.history(sample, number)
        except (LookupError, TypeError, AttributeError, ValueError, OverflowError) as error:
            raise InvalidInputError(f"Sample {number} of {path} {_fault(error)}.") from error
        yield benchmark, history


def life_file(name: str) -> Path:
    """One of the model-written lives that ship with NCA, or else a file of the user's own."""
    lives = {path.stem: path for path in sorted(_LIVES.glob("*.json"))}
    if name not in lives and not Path(name).exists():
        raise InvalidInputError(f"{name!r} is neither a file nor a life ({', '.join(lives)}).")
    return lives.get(name, Path(name))


def json_files(paths: Iterable[Path]) -> list[Path]:
    """A folder stands for the JSON files in it."""
    files = []
    for path in paths:
        if not (found := sorted(path.glob("*.json")) if path.is_dir() else [path]):
            raise InvalidInputError(f"There is no .json file in {path}.")
        files += found
    return files


def load_lives(names: Iterable[str | Path]) -> list[History]:
    files = json_files(life_file(str(name)) for name in dict.fromkeys(names))
    return [history for file in files for history in load(file).histories]


def _samples(path: Path) -> Iterator[Any]:
    """A list of them, or just one. Streamed, since the largest published file is over 2 GB."""
    try:
        with path.open("rb") as raw:
            stream = gzip.GzipFile(fileobj=raw) if raw.peek(2).startswith(_GZIP) else raw
            if stream.peek(3).startswith(codecs.BOM_UTF8):
                stream.read(3)
            if stream.peek(1).lstrip().startswith(b"{"):
                yield from ({"id": path.stem} | one for one in ijson.items(stream, ""))
            else:
                yield from ijson.items(stream, "item", use_float=True)
    except (ijson.JSONError, UnicodeError) as error:
        raise InvalidInputError(f"{path} is not valid JSON in UTF-8, or is cut short.") from error
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InvalidInputError(f"{path} is a damaged gzip file.") from error
    except OSError as error:
        raise InvalidInputError(f"Cannot read {path}: {error.strerror}.") from error


def _fault(error: Exception) -> str:
    if isinstance(error, KeyError):
        return f"has no {error}"
    return f"is malformed: {explain(error) if isinstance(error, ValidationError) else error}"
