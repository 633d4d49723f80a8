"""A memory as text to take away."""

import json
import os
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from tempfile import mkstemp
from typing import IO

from nca.memory_store.errors import InvalidInputError, StorageError
from nca.memory_store.formats.native import HEADER
from nca.memory_store.neocortex.knowledge import memory_md
from nca.memory_store.ownership.kinds import KINDS
from nca.memory_store.parts import Parts

Destination = str | os.PathLike[str] | IO[bytes]

# JSON allows these bare, but some readers end a line at them and terminals obey others.
_UNSAFE = re.compile("[\x7f-\x9f\u2028\u2029\ud800-\udfff]")


def json_line(value: object) -> str:
    text = json.dumps(value, ensure_ascii=False)
    return _UNSAFE.sub(lambda match: f"\\u{ord(match[0]):04x}", text) + "\n"


def _jsonl(parts: Parts) -> Iterator[str]:
    yield json_line(HEADER)
    for name, kind in KINDS.items():
        for line in kind.dump(parts):
            yield json_line({"type": name} | line.model_dump(mode="json"))


def _memory_md(parts: Parts) -> Iterator[str]:
    yield memory_md(parts)


# A new format is one more row here.
FORMATS: dict[str, Callable[[Parts], Iterator[str]]] = {"jsonl": _jsonl, "memory-md": _memory_md}


def export_text(parts: Parts, format: str = "jsonl") -> Iterator[str]:
    """The export in pieces. No lock is held between them, and any thread may ask for the next."""
    if format not in FORMATS:
        raise InvalidInputError(f"There is no format {format!r}. Choose {' or '.join(FORMATS)}.")
    return FORMATS[format](parts)


def export(parts: Parts, to: Destination, format: str = "jsonl") -> None:
    pieces = (piece.encode() for piece in export_text(parts, format))
    if not isinstance(to, str | os.PathLike):
        to.writelines(pieces)
        return
    path = Path(to).expanduser()
    try:
        if path.exists() and not path.is_file():  # a pipe or a device cannot be replaced
            with path.open("wb") as stream:
                stream.writelines(pieces)
        elif path.exists() and path.samefile(parts.db.path):
            raise InvalidInputError(f"{path} is the memory file itself. Choose another path.")
        else:
            _write_whole(path.resolve(), pieces)
    except OSError as error:
        raise StorageError(f"Cannot write {path}: {error.strerror}.") from error


def _write_whole(path: Path, pieces: Iterable[bytes]) -> None:
    """The file appears complete or not at all, and only its owner can read it."""
    handle, name = mkstemp(dir=path.parent, prefix=".nca-export-")
    draft = Path(name)
    try:
        with os.fdopen(handle, "wb") as stream:
            stream.writelines(pieces)
            stream.flush()
            os.fsync(handle)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
