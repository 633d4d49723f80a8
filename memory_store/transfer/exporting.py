"""A memory as a file or a folder to take away."""

import os
import re
from collections.abc import Callable
from io import TextIOBase
from pathlib import Path
from typing import IO

import orjson

from nca.memory_store.errors import InvalidInputError, StorageError
from nca.memory_store.knowledge.layer import Knowledge
from nca.memory_store.storage.disk import whole_file
from nca.memory_store.transfer.formats.nca import END, HEADER
from nca.memory_store.transfer.memory_md_export import memory_md
from nca.memory_store.transfer.readable.contents import FolderContents
from nca.memory_store.transfer.readable.packing import write_folder, write_zip
from nca.memory_store.transfer.records.registry import Records
from nca.memory_store.workspace.workspace import Workspace

Destination = str | os.PathLike[str] | IO[bytes]
Writer = Callable[[Knowledge, Workspace, IO[bytes]], None]

# JSON allows these bare, but some readers end a line at them and terminals obey others.
_UNSAFE = re.compile("[\x7f-\x9f\u2028\u2029]")


def _write_jsonl(knowledge: Knowledge, workspace: Workspace, stream: IO[bytes]) -> None:
    """No lock is held between the records."""
    stream.write(orjson.dumps(HEADER) + b"\n")
    for record in Records(knowledge, workspace).dump():
        line = _UNSAFE.sub(lambda match: f"\\u{ord(match[0]):04x}", record.model_dump_json())
        stream.write(f"{line}\n".encode())
    stream.write(orjson.dumps(END) + b"\n")


def _write_memory_md(knowledge: Knowledge, _: Workspace, stream: IO[bytes]) -> None:
    stream.write(memory_md(knowledge).encode())


def _write_zipped_folder(knowledge: Knowledge, workspace: Workspace, stream: IO[bytes]) -> None:
    write_zip(stream, FolderContents(knowledge, workspace))


WRITERS: dict[str, Writer] = {
    "jsonl": _write_jsonl,
    "memory-md": _write_memory_md,
    "workspace": _write_zipped_folder,
}


def export(knowledge: Knowledge, workspace: Workspace, to: Destination, format: str) -> None:
    if not (write := WRITERS.get(format)):
        raise InvalidInputError(f"There is no format {format!r}. Choose {' or '.join(WRITERS)}.")
    if isinstance(to, TextIOBase):
        raise InvalidInputError("Open the file in binary mode, or give its path.")
    if not isinstance(to, str | os.PathLike):
        write(knowledge, workspace, to)
        return
    path = Path(to).expanduser()
    try:
        if format == "workspace" and path.suffix.lower() != ".zip":
            write_folder(path.resolve(), FolderContents(knowledge, workspace))
        elif path.exists() and not path.is_file():  # a pipe or a device cannot be replaced
            with path.open("wb") as stream:
                write(knowledge, workspace, stream)
        elif path.exists() and path.samefile(knowledge.file.db.path):
            raise InvalidInputError(f"{path} is the memory file itself. Choose another path.")
        else:
            with whole_file(path.resolve()) as draft:
                write(knowledge, workspace, draft)
    except OSError as error:
        raise StorageError(f"Cannot write {path}: {error.strerror}.") from error
