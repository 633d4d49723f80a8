"""Every user of a data folder, for a program that keeps its own loop."""

import atexit
import os
import threading
import weakref
from collections import OrderedDict
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self

from nca.memory_store.clock import Clock, system_clock
from nca.memory_store.errors import UnavailableError
from nca.memory_store.search.encoder import Encoder, load_encoder
from nca.memory_store.settings import MemorySettings
from nca.memory_store.storage.keys import Keys
from nca.memory_store.storage.paths import shards_folder, user_key
from nca.memory_store.storage.shards.local import local_file
from nca.memory_store.storage.users import named, users_in
from nca.memory_store.store import MemoryStore

# A memory that the program no longer holds stays open while it is among so many last used.
KEPT_OPEN = 64


class MemoryFolder:
    """The folder that `--data-dir` names. A runtime may be serving it at the same time."""

    def __init__(
        self, path: Path, settings: MemorySettings, encoder: Encoder, clock: Clock
    ) -> None:
        self._path = path
        self._settings = settings
        self._encoder = encoder
        self._clock = clock
        self._lock = threading.Lock()
        self._open: weakref.WeakValueDictionary[str, MemoryStore] = weakref.WeakValueDictionary()
        self._recent: OrderedDict[str, MemoryStore] = OrderedDict()
        self._is_closed = False

    @classmethod
    def open(
        cls,
        path: str | os.PathLike[str],
        *,
        settings: MemorySettings | None = None,
        encoder: Encoder | None = None,
        clock: Clock = system_clock,
    ) -> Self:
        """Open a data folder. It is created with its first user."""
        settings = settings or MemorySettings()
        encoder = encoder or load_encoder(settings.encoder)
        return cls(Path(path).expanduser().absolute(), settings, encoder, clock)

    def close(self) -> None:
        """Close every memory that it has opened."""
        with self._lock:
            self._is_closed = True
            for memory in list(self._open.values()):
                memory.close()
            self._recent.clear()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def user(self, name: str) -> MemoryStore:
        """That user's memory, new if they have none. It is cheap to ask for on every request."""
        memory = self._memory(name, create=True)
        assert memory is not None
        return memory

    def users(self) -> list[str]:
        """The names of those who have memories, in order."""
        folders = (self._path, *shards_folder(self._path).glob("*"))
        found = (user for folder in folders for user in users_in(folder))
        holders = (key.user for key in Keys(self._path).all())
        return [one.user for one in named(found, holders) if one.user]

    def _memory(self, name: str, *, create: bool = False) -> MemoryStore | None:
        key = user_key(name)
        with self._lock:
            if self._is_closed:
                raise UnavailableError("This folder is closed. Open it with MemoryFolder.open().")
            if (memory := self._open.get(key)) is None or memory.closed:
                with local_file(self._path, key, create=create, spread=False) as path:
                    if path is None:
                        return None
                    memory = MemoryStore(
                        path,
                        self._settings,
                        self._encoder,
                        self._clock,
                        user=name,
                        others=self._memory,
                    )
                memory.upkeep.note_name(name)
                self._open[key] = memory
                weakref.finalize(memory, memory._file.db.close)
            self._recent[key] = memory
            self._recent.move_to_end(key)
            if len(self._recent) > KEPT_OPEN:
                self._recent.popitem(last=False)
            return memory


def open_user(
    data_dir: Path, name: str, settings: MemorySettings, *, create: bool, spread: bool
) -> MemoryStore:
    """For a command. Without `create`, a new user gets an empty memory that leaves no file.

    `spread` says that there may be shards on other nodes. A user who may be there is refused.
    """
    with local_file(data_dir, user_key(name), create=create, spread=spread) as found:
        path = found or _scratch_file()
        store = MemoryStore(path, settings, load_encoder(settings.encoder), user=name)
    store.upkeep.note_name(name)
    return store


def _scratch_file() -> Path:
    scratch = TemporaryDirectory()
    atexit.register(scratch.cleanup)
    return Path(scratch.name) / "empty.db"
