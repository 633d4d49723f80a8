"""Conversations from other products: each one's title and date, as of each export imported."""

from collections.abc import Sequence
from typing import NamedTuple

from nca.memory_store.storage.database import Database


class ImportedVersion(NamedTuple):
    title: str | None = None
    # When the other product last changed the conversation, in Unix seconds.
    updated_at: float | None = None


def latest_versions(db: Database) -> dict[str, ImportedVersion]:
    """By conversation."""
    rows = db.read(
        """SELECT name, title, updated_at FROM conversation_versions
           WHERE key IN (SELECT max(key) FROM conversation_versions GROUP BY name) ORDER BY key"""
    )
    return {name: ImportedVersion(title, updated_at) for name, title, updated_at in rows}


def latest_version(db: Database, name: str) -> ImportedVersion:
    find = "SELECT title, updated_at FROM conversation_versions WHERE name = ? ORDER BY key DESC"
    return next(map(ImportedVersion._make, db.read(f"{find} LIMIT 1", (name,))), ImportedVersion())


def add_version(db: Database, name: str, version: ImportedVersion, opening: Sequence[int]) -> None:
    """`opening` is the `seq` of its first messages. The title goes when one of them does."""
    db.read(
        "INSERT INTO conversation_versions VALUES (NULL, ?, ?, ?, ?, ?)",
        (name, *version, opening[0], opening[-1]),
    )
