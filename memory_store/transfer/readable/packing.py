"""Puts the files into a folder, whole or not at all, or into a ZIP."""

import glob
import json
import os
import shutil
import stat
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from hashlib import sha256
from pathlib import Path
from tempfile import mkdtemp
from typing import IO
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from nca.memory_store.errors import InvalidInputError
from nca.memory_store.storage import disk
from nca.memory_store.storage.disk import locked
from nca.memory_store.transfer.readable.contents import FOLDERS

Files = Iterable[tuple[str, bytes]]

ROOT = "memory"
# Each file's hash, by which a later export knows that it replaces nothing but its own work.
MANIFEST = ".nca-export.json"
# macOS leaves one in any folder that was looked at.
_FINDER_FILE = ".DS_Store"


def write_folder(path: Path, files: Files) -> None:
    """`path` is resolved. Only the owner can read the result."""
    _check_replaceable(path)
    with _scratch(path) as scratch:
        draft, old = scratch / "new", scratch / "old"
        folders = [disk.make_folder(draft / name) for name in FOLDERS]
        for name, content in _with_manifest(files):
            with open(draft / name, "xb", opener=_for_owner) as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
        for folder in (*folders, draft):
            disk.sync_folder(folder)
        _check_replaceable(path)  # again, since a large memory takes a while
        try:
            if path.exists():
                path.rename(old)
            draft.rename(path)
        finally:
            if old.exists() and not path.exists():
                old.rename(path)
        disk.sync_folder(path.parent)


def write_zip(stream: IO[bytes], files: Files) -> None:
    """It unpacks into one folder, which a later export may replace."""
    now = time.localtime()[:6]

    def entry(name: str, mode: int) -> ZipInfo:
        info = ZipInfo(f"{ROOT}/{name}", now)
        info.external_attr = mode << 16
        return info

    with ZipFile(stream, "w") as archive:
        for folder in ("", *(f"{name}/" for name in FOLDERS)):
            archive.writestr(entry(folder, stat.S_IFDIR | 0o700), b"")
        for name, content in _with_manifest(files):
            archive.writestr(entry(name, stat.S_IFREG | 0o600), content, ZIP_DEFLATED)


def _with_manifest(files: Files) -> Iterator[tuple[str, bytes]]:
    hashes = {}
    for name, content in files:
        hashes[name] = sha256(content).hexdigest()
        yield name, content
    yield MANIFEST, json.dumps(hashes, indent=0).encode()


def _check_replaceable(path: Path) -> None:
    if not path.exists():
        return
    if not path.is_dir():
        raise InvalidInputError(f"{path} is a file, and this format is a folder. Name another.")
    if foreign := next(_foreign_files(path, _manifest(path)), None):
        raise InvalidInputError(
            f"{path} holds {foreign!r}, which no export wrote or which has changed since. "
            "Move that away, or name a new folder."
        )
    if Path.cwd().is_relative_to(path) or path.is_mount():
        raise InvalidInputError(
            f"{path} is in use as the working folder or a mount point, and cannot be replaced. "
            "Name a new folder."
        )


def _manifest(folder: Path) -> dict[str, object]:
    """Empty, if it is missing or is not one."""
    with suppress(ValueError, RecursionError):
        file = folder / MANIFEST
        if file.is_file() and isinstance(hashes := json.loads(file.read_bytes()), dict):
            return hashes
    return {}


def _foreign_files(folder: Path, hashes: dict[str, object], inside: str = "") -> Iterator[str]:
    for entry in sorted(folder.iterdir()):
        name, mode = inside + entry.name, entry.lstat().st_mode
        if stat.S_ISDIR(mode) and hashes and name in FOLDERS:
            yield from _foreign_files(entry, hashes, f"{name}/")
        elif not stat.S_ISREG(mode) or not (
            entry.name == _FINDER_FILE
            or (name == MANIFEST and hashes)
            or (name in hashes and hashes[name] == sha256(entry.read_bytes()).hexdigest())
        ):
            yield name


@contextmanager
def _scratch(path: Path) -> Iterator[Path]:
    """A folder next to it. What a killed export left there would outlive a later forget."""
    prefix = f".{path.name}.nca-export-"
    for left in path.parent.glob(f"{glob.escape(prefix)}*"):
        # One that is locked is still in use, and one that is closed to us is not ours.
        with (
            suppress(BlockingIOError, FileNotFoundError, PermissionError),
            locked(left, wait=False),
        ):
            shutil.rmtree(left)
    scratch = Path(mkdtemp(prefix=prefix, dir=path.parent))
    with locked(scratch):
        try:
            yield scratch
        finally:
            shutil.rmtree(scratch)


def _for_owner(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)
