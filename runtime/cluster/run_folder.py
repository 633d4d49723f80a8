"""The files through which a data folder's commands find its one runtime.

The keeper holds `keeper.lock` while it lives. Every command holds `clients.lock`, shared. The
kernel drops a lock however its holder ends, so the keeper knows when the last command has gone.
"""

import fcntl
import io
import os
from contextlib import closing
from pathlib import Path

from pydantic import ConfigDict

from nca.memory_store.errors import StorageError
from nca.memory_store.records import Record
from nca.memory_store.shards import disk


class Contact(Record):
    """How to reach a runtime, or why it did not start."""

    # Another release may have written it, and is told apart only once it has been reached.
    model_config = ConfigDict(extra="ignore")

    keeper: int
    address: str = ""
    redis_url: str = ""
    scratch: str = ""
    error: str | None = None


class Lock:
    def __init__(self, path: Path) -> None:
        self.handle = os.open(path, os.O_CREAT | os.O_RDWR, 0o600)

    def take(self, *, shared: bool = False, wait: bool = True) -> bool:
        how = (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | (0 if wait else fcntl.LOCK_NB)
        try:
            fcntl.flock(self.handle, how)
        except BlockingIOError:
            return False
        return True

    def close(self) -> None:
        os.close(self.handle)


class RunFolder:
    def __init__(self, data_dir: Path) -> None:
        self.path = data_dir / "run"
        self._contact = self.path / "contact.json"
        self._redis = self.path / "redis.url"

    def create(self) -> None:
        try:
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.path.mkdir(mode=0o700, exist_ok=True)
        except OSError as error:
            raise StorageError(f"Cannot use {self.path.parent}: {error.strerror}.") from None

    def lock(self, name: str) -> Lock:
        return Lock(self.path / f"{name}.lock")

    def is_running(self) -> bool:
        if not self.path.is_dir():
            return False
        # Under `start.lock`, or a command that is starting would take this probe for a keeper.
        with closing(self.lock("start")) as starting, closing(self.lock("keeper")) as keeper:
            starting.take()
            return not keeper.take(wait=False)

    def contact(self) -> Contact | None:
        try:
            return Contact.model_validate_json(self._contact.read_bytes())
        except FileNotFoundError:
            return None

    def publish(self, contact: Contact) -> None:
        partial = self._contact.with_suffix(".partial")
        partial.write_text(contact.model_dump_json())
        partial.replace(self._contact)

    def withdraw(self) -> None:
        self._contact.unlink(missing_ok=True)

    def note_redis(self, url: str | None) -> None:
        """A cluster's, for a command on this node that does not join it."""
        with disk.explained(self._redis):
            if url is None:
                self._redis.unlink(missing_ok=True)
            else:
                disk.copy_whole(io.BytesIO(url.encode()), self._redis)

    def noted_redis(self) -> str | None:
        return self._redis.read_text() if self._redis.exists() else None
