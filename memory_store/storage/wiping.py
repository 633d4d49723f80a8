"""Leaves no byte of what was deleted in a file or its WAL. Other processes may keep it open."""

import os
import subprocess
import sys
import time

import structlog

from nca.memory_store.errors import StorageError
from nca.memory_store.storage import scrub
from nca.memory_store.storage.database import BUSY_SECONDS, Database

CHECKPOINT_RETRY_SECONDS = 0.02
# A smaller file is rebuilt in the time that a process takes to start.
FEWEST_PAGES_TO_SCRUB = 1000
# With more of it free, a file is rebuilt, which gives the space back.
MOST_FREE_SHARE = 0.25
_OWED = "wipe_owed"

logger = structlog.get_logger()


def schedule_wipe(db: Database) -> None:
    """Call in the transaction that deletes, so that a crash before `wipe` only delays it."""
    db.set_meta(_OWED, 1)


def wipe(db: Database) -> None:
    """Does nothing unless one is scheduled."""
    if db.get_meta(_OWED) is None:
        return
    with db.sole_writer():
        if not (_is_worth_scrubbing(db) and _scrub(db)):
            db.read("VACUUM")
            _empty_wal(db)
            db.delete_meta(_OWED)


def finish_interrupted_wipe(db: Database) -> None:
    db.read("PRAGMA busy_timeout = 0")  # opening must not wait on whoever is in the way
    try:
        wipe(db)
    except StorageError as error:
        logger.warning("wipe_still_pending", reason=str(error))
    db.read(f"PRAGMA busy_timeout = {BUSY_SECONDS * 1000}")


def _is_worth_scrubbing(db: Database) -> bool:
    pages, free = db.value("PRAGMA page_count"), db.value("PRAGMA freelist_count")
    return bool(pages >= FEWEST_PAGES_TO_SCRUB and free <= MOST_FREE_SHARE * pages)


def _scrub(db: Database) -> bool:
    """Zeroes in place what `secure_delete` has missed. False if the wipe is still owed."""
    _empty_wal(db)
    version = db.value("PRAGMA data_version")
    # Not `db.path`, which names another file if the working folder or a link has changed.
    path = db.value("SELECT CAST(file AS BLOB) FROM pragma_database_list WHERE name = 'main'")
    if failure := _run_scrub(os.fsdecode(path)):
        logger.warning("wiping_by_rebuilding", reason=failure)
        return False
    # A page that was cached before the scrub would bring its old bytes back when next written.
    # This empties our cache, and the commit below empties that of every other connection.
    db.read("PRAGMA shrink_memory")
    with db.write():
        if db.value("PRAGMA data_version") != version:
            logger.warning("wiping_by_rebuilding", reason="another program wrote meanwhile")
            return False
        db.delete_meta(_OWED)
    return True


def _run_scrub(path: str) -> str | None:
    """Gives the reason if it failed."""
    command = [sys.executable or "", "-I", "-S", scrub.__file__, path]
    try:
        ended = subprocess.run(
            command, stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace"
        )
    except OSError as error:
        return str(error)
    if ended.stdout.strip() == scrub.DONE:
        return None
    return ended.stderr.strip().rpartition("\n")[2] or f"exit status {ended.returncode}"


def _empty_wal(db: Database) -> None:
    deadline = time.monotonic() + db.value("PRAGMA busy_timeout") / 1000
    # The busy timeout does not wait for another program's checkpoint.
    while db.value("PRAGMA wal_checkpoint(TRUNCATE)"):
        if time.monotonic() >= deadline:
            raise StorageError(f"Cannot use {db.path}: another program is reading it.")
        time.sleep(CHECKPOINT_RETRY_SECONDS)
