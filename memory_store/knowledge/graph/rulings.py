"""The user's word on who is who. Names are recorded through it, so it outlasts any reading."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from nca.memory_store.records import LoggedMessage
from nca.memory_store.storage.database import Database
from nca.memory_store.text.entities import entity_key, is_ordinary
from nca.memory_store.text.words import word_start


class Ruling(NamedTuple):
    """If they are the same, `name` is the one to show. If not, `other` was split from `name`."""

    name: str
    other: str
    is_same: bool
    # The messages behind each, by `seq`. After a split, the second are those that were moved.
    sources: tuple[int, ...]
    other_sources: tuple[int, ...]


class Rulings:
    def __init__(self, db: Database) -> None:
        self._db = db

    def insert(self, ruling: Ruling) -> None:
        """In place of any earlier one on the same two names. `Names.apply` calls this."""
        key, other_key = entity_key(ruling.name), entity_key(ruling.other)
        with self._db.write() as sql:
            sql.execute(
                "DELETE FROM rulings WHERE (key, other_key) IN (VALUES (?1, ?2), (?2, ?1))",
                (key, other_key),
            )
            id = sql.execute(
                "INSERT INTO rulings VALUES (NULL, ?, ?, ?, ?, ?)",
                (key, ruling.name, other_key, ruling.other, ruling.is_same),
            ).lastrowid
            for of_other, seqs in enumerate((ruling.sources, ruling.other_sources)):
                sql.executemany(
                    "INSERT OR IGNORE INTO ruling_sources VALUES (?, ?, ?)",
                    [(id, of_other, seq) for seq in seqs],
                )

    def all(self) -> list[Ruling]:
        """Oldest first."""

        def sources(id: int, of_other: bool) -> tuple[int, ...]:
            find = "SELECT seq FROM ruling_sources WHERE ruling = ? AND of_other = ?"
            return tuple(seq for (seq,) in self._db.read(find, (id, of_other)))

        with self._db.snapshot():
            rows = self._db.read("SELECT id, name, other, is_same FROM rulings ORDER BY id")
            return [
                Ruling(name, other, bool(is_same), sources(id, False), sources(id, True))
                for id, name, other, is_same in rows
            ]

    def on(self, key: str, *, is_same: bool) -> dict[str, str]:
        """The names that were ruled to be the same as this one, or not to be, by key."""
        rows = self._db.read(
            """SELECT other_key, other FROM rulings WHERE key = ?1 AND is_same = ?2
               UNION ALL SELECT key, name FROM rulings WHERE other_key = ?1 AND is_same = ?2""",
            (key, is_same),
        )
        return {row[0]: row[1] for row in rows}

    def meant(self, name: str, message: LoggedMessage) -> str:
        """Whom a message is about, where a rule or a model has filed it under `name`."""
        meant = name
        for key, other in self._db.read(
            """SELECT key, other FROM ruling_sources JOIN rulings ON ruling = id
               WHERE seq = ? AND of_other AND NOT is_same ORDER BY id""",
            (message.seq,),
        ):
            meant = other if key == entity_key(meant) else meant
        if meant != name:
            return meant
        apart = self.on(entity_key(name), is_same=False).values()
        said = [other for other in apart if naming([other]).search(message.text)]
        return said[0] if said and not naming([name]).search(message.text) else name


def naming(names: Iterable[str]) -> re.Pattern[str]:
    """Finds any of these names. One that is also an everyday word needs its capital."""
    # What stands in brackets tells two of one name apart, and need not have been said.
    said = [name.partition(" (")[0].replace("user's ", "my ") for name in names]
    patterns = [word_start(name, whole=True) for name in said]
    return re.compile(
        "|".join(
            pattern if " " not in name and is_ordinary(name) else f"(?i:{pattern})"
            for name, pattern in zip(said, patterns, strict=True)
        )
    )
