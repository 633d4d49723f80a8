"""The formats of a memory file, and the scripts in `migrations/` that lead to the newest."""

import sqlite3
from contextlib import closing
from functools import cache
from importlib.resources import files
from pathlib import Path

from nca.memory_store.errors import StorageError

APPLICATION_ID = int.from_bytes(b"NCAm")
# The first makes a new file. Each later one upgrades the format before it.
_SCRIPTS = {6: "0006_schema.sql", 7: "0007_upgrade.sql"}
OLDEST_FORMAT, FORMAT = min(_SCRIPTS), max(_SCRIPTS)


def format_of(sql: sqlite3.Connection, path: Path) -> int:
    """0 for a new file. Raises for one that this version cannot open."""
    found: int = sql.execute("PRAGMA user_version").fetchone()[0]
    tables = sql.execute("SELECT count(*) FROM sqlite_schema").fetchone()[0]
    if tables and sql.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
        raise StorageError(f"{path} is another program's database. Choose another path.")
    if found > FORMAT:
        raise StorageError(
            f"{path} was written by a newer NCA (format {found}; this one reads up to "
            f"{FORMAT}). It is untouched. Upgrade NCA to open it."
        )
    if 0 < found < OLDEST_FORMAT:
        raise StorageError(
            f"{path} was written by an unreleased NCA (format {found}; this one reads "
            f"{OLDEST_FORMAT} to {FORMAT}). It is untouched. Export it with the version that "
            "wrote it, and import that here."
        )
    return found


def migrate(sql: sqlite3.Connection, from_format: int) -> None:
    """In one transaction, so that a file is never between formats."""
    folder = files("nca.memory_store.storage") / "migrations"
    scripts = (folder / name for number, name in _SCRIPTS.items() if number > from_format)
    sql.executescript(
        f"""BEGIN IMMEDIATE;
        {"".join(script.read_text("utf-8") for script in scripts)}
        PRAGMA application_id = {APPLICATION_ID};
        PRAGMA user_version = {FORMAT};
        COMMIT;"""
    )


@cache
def template() -> bytes:
    """An empty memory in the newest format."""
    with closing(sqlite3.connect(":memory:", isolation_level=None)) as sql:
        sql.execute("PRAGMA secure_delete = 1")  # or the first wipe would have to rebuild the file
        migrate(sql, 0)
        return sql.serialize()
