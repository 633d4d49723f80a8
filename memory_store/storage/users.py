"""Who has a memory. A file is named by a hash, so it keeps its user's name inside."""

import json
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from pathlib import Path

import structlog

from nca.memory_store.clock import from_seconds
from nca.memory_store.errors import StorageError
from nca.memory_store.records import Record
from nca.memory_store.storage.database import Database, stored_meta
from nca.memory_store.storage.disk import existing_database
from nca.memory_store.storage.log import has_messages, stored_extent
from nca.memory_store.storage.paths import memory_file, user_key, user_keys

logger = structlog.get_logger()


class User(Record):
    """`key` names the file. `user` is None for an older one that has not been used since."""

    user: str | None
    memories: int
    last_active: datetime
    key: str


def note_name(db: Database, user: str) -> None:
    """Not in an empty memory: one that was erased must keep no trace of whose it was."""
    written = json.dumps(user)
    if db.get_meta("user") == written:
        return
    # The name is a convenience, so a full disk must not fail the call that brought it.
    with suppress(StorageError):
        if has_messages(db):
            with db.write():
                if has_messages(db):
                    db.set_meta("user", written)


def users_in(folder: Path) -> list[User]:
    """Those of one shard's folder who have memories. No file is upgraded or indexed for this."""
    return [user for key in user_keys(folder) for user in _summary(memory_file(folder, key))]


def named(users: Iterable[User], guesses: Iterable[str | None]) -> list[User]:
    """In order of name. A file that has none may be that of one of `guesses`."""
    names = {user_key(name): name for name in ("default", *guesses) if name}
    found = {
        one.key: one.model_copy(update={"user": one.user or names.get(one.key)}) for one in users
    }
    return sorted(found.values(), key=lambda one: (one.user is None, one.user, one.key))


def _summary(path: Path) -> Iterator[User]:
    try:
        with existing_database(path) as sql:
            written, (count, last) = stored_meta(sql, "user"), stored_extent(sql)
    except sqlite3.Error as error:  # one damaged file must not hide everybody else
        logger.warning("user_not_listed", file=path.name, reason=str(error))
        return
    if count:
        # A file that was copied to another user's place still has the old name.
        name = written and json.loads(written)
        user = name if name and user_key(name) == path.stem else None
        yield User(user=user, memories=count, last_active=from_seconds(last), key=path.stem)
