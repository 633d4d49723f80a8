"""The memories of one shard, of which only the recently used are held open."""

import os
import secrets
import threading
from collections import Counter, OrderedDict
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from itertools import islice
from pathlib import Path
from weakref import WeakValueDictionary

from nca.memory_store.errors import ConflictError
from nca.memory_store.search.encoder import load_encoder
from nca.memory_store.settings import MemorySettings
from nca.memory_store.storage import disk
from nca.memory_store.storage.database import FrozenError
from nca.memory_store.storage.paths import has_content, memory_file, shard_folder, users_folder
from nca.memory_store.store import MemoryStore

WITHDRAW_SECONDS = 10
# Enough that a run of background jobs for one user does not load their index anew for each.
MOST_FOR_BACKGROUND = 4
MOST_WITH_PAGES = 4
# Subminds study a turn after those of many other users. A text's vector takes 2 KB.
RECENT_TEXTS = 1024


class AbsentError(Exception):
    """The user has no file here, or it is being taken away."""


class OpenStores:
    def __init__(
        self, data_dir: Path, shard: int, settings: MemorySettings, most_open: int
    ) -> None:
        self.encoder = load_encoder(settings.encoder)
        self.encoder.recent_texts = RECENT_TEXTS
        self._data_dir = data_dir
        self._folder = shard_folder(data_dir, shard)
        self._settings = settings
        self._most_open = most_open
        self._lock = threading.Condition()
        self._open: OrderedDict[str, MemoryStore] = OrderedDict()
        self._for_background: dict[str, None] = {}
        self._with_pages: OrderedDict[str, None] = OrderedDict()
        self._borrowers: Counter[str] = Counter()
        self._openings: WeakValueDictionary[str, threading.Lock] = WeakValueDictionary()
        self._withdrawn: set[str] = set()
        self._unswept: Iterator[str] = iter(())

    @contextmanager
    def borrow(
        self, user: str, *, name: str | None = None, keep_open: bool = True, create: bool = False
    ) -> Iterator[MemoryStore]:
        """Without `keep_open`, a memory that had to be opened is soon closed again.

        `user` is the user's key. If their `name` is given, the file records it.
        """
        with self._lock:
            if user in self._withdrawn:
                raise AbsentError
            self._borrowers[user] += 1
            store = self._open.get(user)
        try:
            if store:
                store.upkeep.check_in_place()
                self._keep(user, store, keep_open)
            else:
                store = self._open_once(user, create, keep_open)
            yield store
            if name:
                store.upkeep.note_name(name)
        finally:
            with self._lock:
                self._borrowers -= Counter([user])
                self._close_spare(self._for_background, MOST_FOR_BACKGROUND)
                self._close_spare(self._open, self._most_open)
                self._release_pages_before(user)
                self._lock.notify_all()

    @contextmanager
    def blank(self) -> Iterator[MemoryStore]:
        """An empty memory, to read. An attempt to write raises `AbsentError`."""
        blank = self._blank
        try:
            yield blank
        except FrozenError:
            raise AbsentError from None

    def withdraw(self, user: str) -> None:
        """Closes the file once it is not in use, and lends it to nobody until `put_back`."""
        with self._lock:
            self._withdrawn.add(user)
            if not self._lock.wait_for(lambda: not self._borrowers[user], WITHDRAW_SECONDS):
                raise ConflictError("That memory is busy with a long job. Try again later.")
            self._close(user)

    def put_back(self, user: str) -> None:
        with self._lock:
            self._withdrawn.discard(user)

    def prepare_restored(self, draft: Path, live: Path | None) -> None:
        """Checks that this release can open the draft, and applies the user's later edits."""
        with self._store_at(draft) as restored:
            if live:
                restored.upkeep.replay(live)

    def is_open(self, user: str) -> bool:
        return user in self._open

    def open_users(self) -> list[str]:
        with self._lock:
            return list(self._open)

    def left_open(self) -> list[str]:
        """Those whose file some process has open, or had when it died."""
        return [log.stem for log in users_folder(self._folder).glob("*.db-wal")]

    def next_stamps(self, count: int) -> dict[str, str]:
        """For the next so many files, in rotation, a text that changes when one is written."""
        if len(users := list(islice(self._unswept, count))) < count:
            self._unswept = self._users()
            users += islice(self._unswept, count - len(users))
        return {user: _stamp(memory_file(self._folder, user)) for user in set(users)}

    def close(self) -> None:
        with self._lock:
            self._close_spare(self._open, 0)

    @cached_property
    def _blank(self) -> MemoryStore:
        """SQLite reads on from a file that has been removed."""
        with disk.explained(scratch := self._folder / "run"):
            path = disk.make_folder(scratch) / f"blank-{secrets.token_hex(8)}"
            try:
                blank = self._store_at(path)
            finally:
                for file in scratch.glob(f"{path.name}*"):
                    file.unlink()
        blank.upkeep.freeze()
        return blank

    def _open_once(self, user: str, create: bool, keep_open: bool) -> MemoryStore:
        """Opening finishes a wipe that a crash cut short, which a second opening would block.

        It is outside the shared lock, so that one slow file holds up nobody else.
        """
        with self._lock:
            opening = self._openings.setdefault(user, threading.Lock())
        with opening:
            store = self._open.get(user) or self._opened(user, create)
            self._keep(user, store, keep_open)
        return store

    def _opened(self, user: str, create: bool) -> MemoryStore:
        with (
            disk.files_kept_in_place(self._data_dir),
            disk.explained(path := memory_file(self._folder, user)),
        ):
            if not (create or has_content(path)):
                raise AbsentError
            return self._store_at(path)

    def _store_at(self, path: Path) -> MemoryStore:
        return MemoryStore(path, self._settings, self.encoder)

    def _keep(self, user: str, store: MemoryStore, keep_open: bool) -> None:
        with self._lock:
            is_new = user not in self._open
            self._open[user] = store
            if keep_open:
                self._open.move_to_end(user)
                self._for_background.pop(user, None)
            elif is_new:
                self._open.move_to_end(user, last=False)
                self._for_background[user] = None

    def _release_pages_before(self, user: str) -> None:
        """Only the last few to be used keep their pages."""
        self._with_pages[user] = None
        self._with_pages.move_to_end(user)
        if len(self._with_pages) > MOST_WITH_PAGES and (
            store := self._open.get(self._with_pages.popitem(last=False)[0])
        ):
            store.upkeep.release_pages()

    def _close_spare(self, users: Collection[str], keep: int) -> None:
        if (spare := len(users) - keep) > 0:
            for user in [key for key in users if not self._borrowers[key]][:spare]:
                self._close(user)

    def _close(self, user: str) -> None:
        self._for_background.pop(user, None)
        if store := self._open.pop(user, None):
            store.close()

    def _users(self) -> Iterator[str]:
        with suppress(FileNotFoundError), os.scandir(users_folder(self._folder)) as entries:
            yield from (store.name[:-3] for store in entries if store.name.endswith(".db"))


def _stamp(path: Path) -> str:
    """Merely opening a file makes an empty write-ahead log, which is no change."""
    stamps = []
    for file in (path, path.with_name(f"{path.name}-wal")):
        with suppress(FileNotFoundError):
            if (status := file.stat()).st_size:
                stamps.append(str(status.st_mtime_ns))
    return " ".join(stamps)
