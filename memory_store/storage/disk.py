"""File operations that survive a crash, and that say what went wrong."""

import fcntl
import glob
import os
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from tempfile import mkstemp
from typing import IO

from nca.memory_store.errors import DamagedError, StorageError
from nca.memory_store.settings import DiskSettings

HOW_TO_RECOVER = (
    "Bring it back with `nca restore FILE --user NAME --replace`, or erase it with "
    "`nca forget --user NAME --all` (outside a data folder, delete it)."
)


@contextmanager
def explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise StorageError(f"Cannot use {path}: {error.strerror or error}.") from error
    except sqlite3.DatabaseError as error:
        raise StorageError(f"Cannot use {path}: {error}.") from error


def free_mb(file: Path) -> float:
    try:
        return shutil.disk_usage(file.parent).free / 1e6
    except OSError as error:
        raise StorageError(f"Cannot use {file}: {error.strerror}.") from error


def check_room(file: Path, settings: DiskSettings) -> None:
    """Refuses a new message before the disk is full, so that nothing fails halfway."""
    if (free := free_mb(file)) < settings.refuse_mb:
        raise StorageError(
            f"The disk is nearly full ({free:,.0f} MB free), so the message was not stored. Free "
            "some space and send it again. Recall and forgetting still work."
        )


def existing_database(path: Path, busy_seconds: float = 30) -> closing[sqlite3.Connection]:
    """Neither creates nor migrates it."""
    uri = f"{path.absolute().as_uri()}?mode=rw"
    return closing(sqlite3.connect(uri, busy_seconds, isolation_level=None, uri=True))


def refuse_emptied(database: Path) -> None:
    """SQLite takes a file of a byte or none for a new database, and deletes its WAL."""
    if database.stat().st_size <= 1:
        raise DamagedError(f"Cannot use {database}: it is damaged (it is empty). {HOW_TO_RECOVER}")


def remove_logs(database: Path) -> None:
    """Before another file takes its place, to which SQLite would apply them."""
    for log in ("wal", "shm"):
        Path(f"{database}-{log}").unlink(missing_ok=True)


def make_folder(folder: Path) -> Path:
    """Only its owner may enter it, or any parent that had to be made."""
    if not folder.is_dir():
        make_folder(folder.parent)
        folder.mkdir(mode=0o700, exist_ok=True)
        sync_folder(folder.parent)
    return folder


def sync_folder(folder: Path) -> None:
    with _opened(folder) as handle:
        os.fsync(handle)


def rename(old: Path, new: Path) -> None:
    old.replace(new)
    for folder in {new.parent, old.parent}:
        sync_folder(folder)


@contextmanager
def whole_file(path: Path) -> Iterator[IO[bytes]]:
    """It appears complete or not at all, and only its owner can read it."""
    _remove_abandoned_drafts(path)
    handle, name = mkstemp(dir=path.parent, prefix=f".{path.name}.nca-", suffix=".partial")
    try:
        with os.fdopen(handle, "wb") as stream:
            fcntl.flock(handle, fcntl.LOCK_EX)
            yield stream
            stream.flush()
            os.fsync(handle)
            rename(Path(name), path)
    finally:
        Path(name).unlink(missing_ok=True)


def _remove_abandoned_drafts(path: Path) -> None:
    """What a killed writer left in the folder would outlive a later forget."""
    for pattern in (".*.nca-*.partial", f".{glob.escape(path.name)}.????????.partial"):
        for draft in path.parent.glob(pattern):
            # A living writer holds the lock from before its first byte.
            with suppress(OSError):
                if draft.lstat().st_size and draft.is_file():
                    with locked(draft, wait=False):
                        draft.unlink()


def copy_whole(source: IO[bytes], path: Path) -> None:
    make_folder(path.parent)
    with whole_file(path) as stream:
        shutil.copyfileobj(source, stream)


@contextmanager
def locked(folder: Path, *, shared: bool = False, wait: bool = True) -> Iterator[None]:
    with _opened(folder) as handle:
        how = fcntl.LOCK_SH if shared else fcntl.LOCK_EX
        fcntl.flock(handle, how if wait else how | fcntl.LOCK_NB)
        yield


@contextmanager
def files_kept_in_place(data_dir: Path) -> Iterator[None]:
    """No user's file leaves its place meanwhile, so one that is found can then be opened."""
    with ExitStack() as held:
        with explained(data_dir), suppress(FileNotFoundError, NotADirectoryError):
            held.enter_context(locked(data_dir, shared=True))
        yield


@contextmanager
def _opened(folder: Path) -> Iterator[int]:
    handle = os.open(folder, os.O_RDONLY)
    try:
        yield handle
    finally:
        os.close(handle)
