from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from threading import Barrier

from nca.memory_store import MemorySettings, MemoryStore
from nca.memory_store.open_stores import OpenStores
from nca.memory_store.storage.database import Database
from nca.memory_store.storage.paths import memory_file, user_key
from nca.memory_store.storage.wiping import schedule_wipe

CALLERS = 8


def test_calls_that_waited_out_a_crash_open_the_file_once_and_find_it_wiped(tmp_path, monkeypatch):
    user, together, opened = user_key("ana"), Barrier(CALLERS), []
    MemoryStore.open(path := memory_file(tmp_path, user)).close()
    with closing(Database(path)) as db:
        schedule_wipe(db)
    open_file = Database.__init__
    monkeypatch.setattr(Database, "__init__", lambda *it: opened.append(it) or open_file(*it))

    def call(_):
        together.wait()
        with stores.borrow(user):
            return opened[0][0].get_meta("wipe_owed")

    stores = OpenStores(tmp_path, 0, MemorySettings(), 8)
    with closing(stores), ThreadPoolExecutor(CALLERS) as pool:
        assert list(pool.map(call, range(CALLERS))) == [None] * CALLERS
    assert len(opened) == 1


def test_only_the_last_few_users_keep_their_pages(tmp_path, monkeypatch):
    released, users = [], [user_key(name) for name in "abcdef"]
    release = Database.release_pages
    monkeypatch.setattr(Database, "release_pages", lambda db: released.append(db) or release(db))
    with closing(OpenStores(tmp_path, 0, MemorySettings(), 8)) as stores:
        for user in (*users[:4], users[0], *users[4:]):
            with stores.borrow(user, create=True):
                pass
    assert [db.path.stem for db in released] == users[1:3]
