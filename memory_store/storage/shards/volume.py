"""One shard's folder. A user's file in it is either live, or set aside while it moves."""

import io
import os
import secrets
import sqlite3
import time
import weakref
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import IO

from nca.memory_store.errors import ConflictError, DamagedError, UnavailableError
from nca.memory_store.storage import disk
from nca.memory_store.storage.database import explained_file
from nca.memory_store.storage.paths import (
    PLACEHOLDER,
    has_content,
    memory_file,
    shard_folder,
    users_folder,
)


class Volume:
    def __init__(self, data_dir: Path, shard: int) -> None:
        self.path = shard_folder(data_dir, shard)
        self._data_dir = data_dir
        self._label = self.path / "label"
        self._aside = self.path / "moving"
        self._anchor: int | None = None

    def anchor(self) -> None:
        """Takes the folder that is at the path now, if any, for the one to stay with."""
        with disk.explained(self.path), suppress(FileNotFoundError):
            # Held open, so that no new folder is given its inode.
            self._anchor = os.open(self.path, os.O_RDONLY)
            weakref.finalize(self, os.close, self._anchor)

    def check_in_place(self) -> None:
        """Otherwise everybody would look like a stranger, and be given a second memory."""
        if self._anchor is None:
            self.anchor()
            return
        with disk.explained(self.path), suppress(FileNotFoundError, NotADirectoryError):
            if os.path.samestat(os.fstat(self._anchor), self.path.stat()):
                return
        raise UnavailableError(
            f"{self.path} was moved or removed while in use. Put it back, or start NCA again "
            "where it is now."
        )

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
                disk.copy_whole(io.BytesIO(PLACEHOLDER), path)

    def discard(self, user: str) -> None:
        """Leaves only the user's place, whatever state the file is in."""
        self.hold_place(user)
        with self._alone_with(user, sound=False) as path:
            disk.remove_logs(path)
            disk.copy_whole(io.BytesIO(PLACEHOLDER), path)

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
            is_live = self.holds(user) and self.file(user).stat().st_size > 0
            for copy_id in copies:
                path = self.aside(user, copy_id)
                if copy_id == current and path.exists() and not is_live:
                    disk.make_folder(users_folder(self.path))
                    disk.rename(path, self.file(user))
                path.unlink(missing_ok=True)

    def replace(
        self, user: str, source: IO[bytes], prepare: Callable[[Path, Path | None], None]
    ) -> None:
        """`prepare` is given the new file and any live one, and may change or refuse the first."""
        draft = self._aside / f".restored-{secrets.token_hex(8)}"
        try:
            with disk.explained(self._aside):
                disk.copy_whole(source, draft)
            prepare(draft, self.file(user) if self.holds(user) else None)
            self.hold_place(user)
            with self._alone_with(user, sound=False) as path:
                disk.remove_logs(path)
                disk.rename(draft, path)
        finally:
            draft.unlink(missing_ok=True)

    def snapshot(self, user: str) -> IO[bytes]:
        """The file as it stands at one moment, in a file with no name. Writers are not held up."""
        with (
            explained_file(path := self.file(user)),
            NamedTemporaryFile(dir=disk.make_folder(self._aside), prefix=".snapshot-") as draft,
        ):
            disk.refuse_emptied(path)
            with disk.existing_database(path) as live, closing(sqlite3.connect(draft.name)) as copy:
                copy.execute("PRAGMA journal_mode = OFF")
                copy.execute("PRAGMA synchronous = OFF")
                live.backup(copy)
                if copy.execute("PRAGMA quick_check(1)").fetchone() != ("ok",):
                    raise DamagedError(f"Cannot use {path}: it is damaged. {disk.HOW_TO_RECOVER}")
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
