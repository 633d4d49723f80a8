"""The memories of a data folder, of which only the recently used are held open."""

import threading
from collections import Counter, OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from nca.memory_store.clock import system_clock
from nca.memory_store.folder import memory_file, users_folder
from nca.memory_store.parts import Parts
from nca.memory_store.search.encoder import load_encoder
from nca.memory_store.settings import MemorySettings


class Shelf:
    def __init__(self, data_dir: Path, settings: MemorySettings, most_open: int) -> None:
        self.encoder = load_encoder(settings.encoder)
        self._data_dir = data_dir
        self._settings = settings
        self._most_open = most_open
        self._lock = threading.Lock()
        self._open: OrderedDict[str, Parts] = OrderedDict()
        self._borrowers: Counter[str] = Counter()
        self._seen: dict[str, tuple[int, ...]] = {}

    @contextmanager
    def borrow(self, user_key: str, *, keep_open: bool = True) -> Iterator[Parts]:
        """Without `keep_open`, a memory that had to be opened is the first to be closed again."""
        parts = self._take(user_key, keep_open)
        try:
            yield parts
        finally:
            with self._lock:
                self._borrowers -= Counter([user_key])
                self._close_spare(self._most_open)

    def open_users(self) -> list[str]:
        with self._lock:
            return list(self._open)

    def changed_users(self) -> list[str]:
        """Those whose file has been written since the last call. At first, all of them."""
        now = {path.stem: _stamp(path) for path in users_folder(self._data_dir).glob("*.db")}
        changed = [user for user, stamp in now.items() if self._seen.get(user) != stamp]
        self._seen = now
        return changed

    def close(self) -> None:
        with self._lock:
            self._close_spare(0)

    def _take(self, user_key: str, keep_open: bool) -> Parts:
        with self._lock:
            if user_key in self._open:
                if keep_open:
                    self._open.move_to_end(user_key)
                self._borrowers[user_key] += 1
                return self._open[user_key]
        # Opened outside the lock, so that one slow file holds up nobody else.
        path = memory_file(self._data_dir, user_key)
        opened = Parts(path, self._settings, self.encoder, system_clock)
        with self._lock:
            parts = self._open.setdefault(user_key, opened)
            self._open.move_to_end(user_key, last=keep_open)
            self._borrowers[user_key] += 1
        if parts is not opened:
            opened.db.close()
        return parts

    def _close_spare(self, keep: int) -> None:
        if (spare := len(self._open) - keep) > 0:
            for user_key in [key for key in self._open if not self._borrowers[key]][:spare]:
                self._open.pop(user_key).db.close()


def _stamp(path: Path) -> tuple[int, ...]:
    """Merely opening a file makes an empty write-ahead log, which is no change."""
    stamps = []
    for file in (path, path.with_name(f"{path.name}-wal")):
        with suppress(FileNotFoundError):
            if (status := file.stat()).st_size:
                stamps.append(status.st_mtime_ns)
    return tuple(stamps)
