"""The files through which a data folder's commands find its one runtime.

The keeper holds `keeper.lock` while it lives. Every command holds `clients.lock`, shared. The
kernel drops a lock however its holder ends, so the keeper knows when the last command has gone.
A shard on a cluster holds `cluster.lock`, shared.
"""

import fcntl
import io
import os
from contextlib import closing
from pathlib import Path

from pydantic import ConfigDict

from nca.memory_store.records import Record
from nca.memory_store.storage import disk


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
        self._path = path
        self.handle = os.open(path, os.O_CREAT | os.O_RDWR, 0o600)

    def is_in_place(self) -> bool:
        return self._path.exists() and os.path.samestat(os.fstat(self.handle), self._path.stat())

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
        with disk.explained(self.path.parent):
            disk.make_folder(self.path)

    def lock(self, name: str) -> Lock:
        return Lock(self.path / f"{name}.lock")

    def is_running(self) -> bool:
        """Whether the folder has a private runtime."""
        return self._is_held("keeper")

    def is_on_cluster(self) -> bool:
        return self._is_held("cluster")

    def contact(self) -> Contact | None:
        try:
            return Contact.model_validate_json(self._contact.read_bytes())
        except FileNotFoundError:
            return None

    def publish(self, contact: Contact) -> None:
        with disk.whole_file(self._contact) as file:
            file.write(contact.model_dump_json().encode())

    def withdraw(self) -> None:
        self._contact.unlink(missing_ok=True)

    def note_cluster(self, redis_url: str) -> None:
        """For a command on this node that does not join it. It holds until this process ends."""
        with disk.explained(self._redis):
            disk.copy_whole(io.BytesIO(redis_url.encode()), self._redis)
            self.lock("cluster").take(shared=True)

    def forget_cluster(self) -> None:
        with disk.explained(self._redis):
            self._redis.unlink(missing_ok=True)

    def redis_url(self) -> str | None:
        """Of the runtime that is serving the folder, whether private or on a cluster."""
        if self.is_running() and (contact := self.contact()) and contact.redis_url:
            return contact.redis_url
        return self._redis.read_text() if self._redis.exists() else None

    def _is_held(self, name: str) -> bool:
        if not self.path.is_dir():
            return False
        # Under `start.lock`, or another command would take this probe for the holder.
        with closing(self.lock("start")) as starting, closing(self.lock(name)) as wanted:
            starting.take()
            return not wanted.take(wait=False)
