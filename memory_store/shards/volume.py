"""One shard's folder. A user's file in it is either live, or set aside while it moves."""

import secrets
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import IO

from nca.memory_store import disk
from nca.memory_store.database import Database
from nca.memory_store.errors import ConflictError, StorageError
from nca.memory_store.folder import has_content, memory_file, shard_folder, users_folder


class Volume:
    def __init__(self, data_dir: Path, shard: int) -> None:
        self.path = shard_folder(data_dir, shard)
        self._data_dir = data_dir
        self._label = self.path / "label"
        self._aside = self.path / "moving"

    def label(self) -> str | None:
        """What tells this folder from an empty one at the same path."""
        with disk.explained(self._label):
            return self._label.read_text() if self._label.exists() else None

    def write_label(self, label: str) -> None:
        with disk.explained(self._label):
            disk.make_folder(self.path)
            with disk.whole_file(self._label) as file:
                file.write(label.encode())

    def file(self, user: str) -> Path:
        return memory_file(self.path, user)

    def holds(self, user: str) -> bool:
        with disk.explained(self.file(user)):
            return has_content(self.file(user))

    def hold_place(self, user: str) -> None:
        """So that a user who is on record always has a file, and a missing one means a loss."""
        with disk.explained(path := self.file(user)), disk.locked(disk.make_folder(path.parent)):
            if not path.exists():
                path.touch(mode=0o600)
                disk.sync_folder(path.parent)

    def aside(self, user: str, copy_id: str) -> Path:
        return self._aside / f"{user}.{copy_id}"

    def copies_aside(self, user: str) -> list[str]:
        return [path.suffix[1:] for path in self._aside.glob(f"{user}.*")]

    def left_aside(self, seconds: float) -> set[str]:
        """The users with a copy that has lain aside so long. Drafts as old are removed."""
        with disk.explained(self._aside):
            paths = self._aside.glob("*")
            old = [path for path in paths if time.time() - path.stat().st_ctime >= seconds]
            for draft in (path for path in old if path.name.startswith(".")):
                draft.unlink(missing_ok=True)
        return {path.stem for path in old if not path.name.startswith(".")}

    def set_aside(self, user: str, copy_id: str) -> Path:
        with self._alone_with(user, sound=True) as path:
            disk.make_folder(self._aside)
            disk.rename(path, self.aside(user, copy_id))
        return self.aside(user, copy_id)

    def receive(self, user: str, copy_id: str, source: IO[bytes]) -> None:
        with disk.explained(self._aside):
            disk.copy_whole(source, self.aside(user, copy_id))

    def resolve(self, user: str, copies: list[str], current: str | None) -> None:
        """The current copy goes live, unless it is so already, and the others are removed."""
        with disk.explained(self._aside), disk.locked(self._data_dir):
            for copy_id in copies:
                path = self.aside(user, copy_id)
                if copy_id == current and path.exists() and not self.holds(user):
                    disk.make_folder(users_folder(self.path))
                    disk.rename(path, self.file(user))
                path.unlink(missing_ok=True)

    def replace(self, user: str, source: IO[bytes]) -> None:
        """Only by a file that this release can open."""
        draft = self._aside / f".restored-{secrets.token_hex(8)}"
        try:
            with disk.explained(self._aside):
                disk.copy_whole(source, draft)
            Database(draft).close()
            self.hold_place(user)
            with self._alone_with(user, sound=False) as path:
                # SQLite would apply the old file's log to the new one.
                for log in ("wal", "shm"):
                    Path(f"{path}-{log}").unlink(missing_ok=True)
                disk.rename(draft, path)
        finally:
            draft.unlink(missing_ok=True)

    def snapshot(self, user: str) -> IO[bytes]:
        """The file as it stands at one moment, in a file with no name. Writers are not held up."""
        with (
            disk.explained(path := self.file(user)),
            NamedTemporaryFile(dir=disk.make_folder(self._aside), prefix=".snapshot-") as draft,
        ):
            with disk.existing_database(path) as live, closing(sqlite3.connect(draft.name)) as copy:
                copy.execute("PRAGMA journal_mode = OFF")
                copy.execute("PRAGMA synchronous = OFF")
                live.backup(copy)
                if copy.execute("PRAGMA quick_check(1)").fetchone() != ("ok",):
                    raise StorageError(f"Cannot use {path}: it is damaged.")
            return Path(draft.name).open("rb")

    @contextmanager
    def _alone_with(self, user: str, *, sound: bool) -> Iterator[Path]:
        """No process has the file open, none can open it, and its log is folded in."""
        path = self.file(user)
        with disk.explained(path), disk.locked(self._data_dir), disk.locked(path.parent):
            try:
                with disk.existing_database(path, busy_seconds=0) as sql:
                    sql.execute("PRAGMA locking_mode = EXCLUSIVE")
                    sql.executescript("BEGIN EXCLUSIVE; COMMIT; PRAGMA wal_checkpoint(TRUNCATE);")
            except sqlite3.DatabaseError as error:
                if error.sqlite_errorcode & 0xFF == sqlite3.SQLITE_BUSY:
                    raise ConflictError(
                        f"Another program has {path} open, such as `nca mcp`. Close it first."
                    ) from None
                if sound:
                    raise
            yield path
