"""A memory as a file or a folder to take away."""

import json
import os
import re
from collections.abc import Callable, Iterator
from io import TextIOBase
from pathlib import Path
from typing import IO

from nca.memory_store.errors import InvalidInputError, StorageError
from nca.memory_store.parts import Parts
from nca.memory_store.storage.disk import whole_file
from nca.memory_store.transfer.formats.nca import END, HEADER
from nca.memory_store.transfer.kinds import KINDS
from nca.memory_store.transfer.memory_md_export import memory_md
from nca.memory_store.transfer.readable.contents import contents
from nca.memory_store.transfer.readable.packing import write_folder, write_zip

Destination = str | os.PathLike[str] | IO[bytes]
Writer = Callable[[Parts, IO[bytes]], None]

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
    yield json_line(END)


def _memory_md(parts: Parts) -> Iterator[str]:
    yield memory_md(parts.knowledge)


def _as_text(pieces: Callable[[Parts], Iterator[str]]) -> Writer:
    """No lock is held between the pieces."""
    return lambda parts, stream: stream.writelines(piece.encode() for piece in pieces(parts))


def _zipped_workspace(parts: Parts, stream: IO[bytes]) -> None:
    write_zip(stream, contents(parts))


# A new format is one more row here.
FORMATS: dict[str, Writer] = {
    "jsonl": _as_text(_jsonl),
    "memory-md": _as_text(_memory_md),
    "workspace": _zipped_workspace,
}


def export(parts: Parts, to: Destination, format: str = "jsonl") -> None:
    if not (write := FORMATS.get(format)):
        raise InvalidInputError(f"There is no format {format!r}. Choose {' or '.join(FORMATS)}.")
    if isinstance(to, TextIOBase):
        raise InvalidInputError("Open the file in binary mode, or give its path.")
    if not isinstance(to, str | os.PathLike):
        write(parts, to)
        return
    path = Path(to).expanduser()
    try:
        if format == "workspace" and path.suffix.lower() != ".zip":
            write_folder(path.resolve(), contents(parts))
        elif path.exists() and not path.is_file():  # a pipe or a device cannot be replaced
            with path.open("wb") as stream:
                write(parts, stream)
        elif path.exists() and path.samefile(parts.db.path):
            raise InvalidInputError(f"{path} is the memory file itself. Choose another path.")
        else:
            with whole_file(path.resolve()) as draft:
                write(parts, draft)
    except OSError as error:
        raise StorageError(f"Cannot write {path}: {error.strerror}.") from error
