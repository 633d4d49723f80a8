"""The keys of a data folder. Only their hashes are stored."""

import hashlib
import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

from filelock import FileLock
from pydantic import TypeAdapter, ValidationError

from nca.memory_store.clock import system_clock
from nca.memory_store.errors import InvalidInputError, NotFoundError, StorageError
from nca.memory_store.records import Record
from nca.memory_store.storage import disk
from nca.memory_store.storage.ids import as_letters
from nca.memory_store.storage.paths import is_secondary_node, user_key

PREFIX = "nca_"
SECRET_BYTES = 32
ID_BYTES = 4


class Key(Record):
    """`user` is None for an operator key. `id` is no secret: it names the key in lists and logs."""

    id: str
    user: str | None
    name: str
    created_at: datetime
    # Other memories that a user key may read as well as its own.
    reads: tuple[str, ...] = ()


_BY_DIGEST = TypeAdapter(dict[str, Key])


class Keys:
    """Every call sees what other processes have made or revoked."""

    def __init__(self, data_dir: Path) -> None:
        self._path = data_dir / "keys.json"
        self._read_from: bytes | None = None
        self._by_digest: dict[str, Key] = {}

    def all(self) -> list[Key]:
        return list(self._current().values())

    def find(self, secret: str) -> Key | None:
        return self._current().get(_digest(secret))

    def create(
        self, user: str | None, name: str = "", reads: Sequence[str] = ()
    ) -> tuple[Key, str]:
        """The key, and its secret, which cannot be had again."""
        for named in reads if user is None else (user, *reads):
            user_key(named)
        id = as_letters(secrets.token_bytes(ID_BYTES))
        key = Key(id=id, user=user, name=name, created_at=system_clock(), reads=tuple(reads))
        secret = f"{PREFIX}{id}_{secrets.token_hex(SECRET_BYTES)}"
        with self._changing() as keys:
            keys[_digest(secret)] = key
        return key, secret

    def revoke(self, id_or_secret: str) -> Key:
        with self._changing() as keys:
            for digest, key in keys.items():
                if key.id == id_or_secret or digest == _digest(id_or_secret):
                    return keys.pop(digest)
            raise NotFoundError("There is no such key. `nca keys list` shows their ids.")

    def stored(self) -> bytes | None:
        """As they are on disk, for a backup or a gateway on another node."""
        try:
            return self._path.read_bytes()
        except FileNotFoundError:
            return None
        except OSError as error:
            raise StorageError(f"Cannot read {self._path}: {error.strerror}.") from None

    def restore(self, stored: bytes) -> bool:
        """Not if the folder has had keys: one that was revoked since would work again."""
        with self._changing() as keys:
            if is_first := not self._path.exists():
                keys.update(self._parsed(stored))
        return is_first

    def _current(self) -> dict[str, Key]:
        # Compared by content: two quick changes can leave the same size and modification time.
        if (stored := self.stored()) is None:
            return {}
        if stored != self._read_from:
            self._by_digest, self._read_from = self._parsed(stored), stored
        return self._by_digest

    def _parsed(self, stored: bytes) -> dict[str, Key]:
        try:
            return _BY_DIGEST.validate_json(stored)
        except ValidationError:
            raise StorageError(f"{self._path} is damaged. Delete it and make new keys.") from None

    @contextmanager
    def _changing(self) -> Iterator[dict[str, Key]]:
        if is_secondary_node(self._path.parent):
            raise InvalidInputError("A cluster's keys are kept on shard 0's node. Run this there.")
        try:
            self._path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            with FileLock(self._path.with_suffix(".lock")):
                yield (keys := dict(self._current()))
                with disk.whole_file(self._path) as file:
                    file.write(_BY_DIGEST.dump_json(keys, indent=2))
        except OSError as error:
            raise StorageError(f"Cannot write {self._path}: {error.strerror}.") from None


class RelayedKeys(Keys):
    """Those of a data folder on another node, as last heard."""

    heard: bytes | None = None

    def stored(self) -> bytes | None:
        return self.heard


def _digest(secret: str) -> str:
    # A slow hash protects guessable passwords. These secrets are 256 random bits.
    return hashlib.sha256(secret.encode("utf-8", "surrogatepass")).hexdigest()
