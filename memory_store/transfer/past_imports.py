"""Keeps track of what each import adds and replaces, and takes that back."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime

from nca.memory_store.clock import from_seconds
from nca.memory_store.errors import ConflictError, NotFoundError
from nca.memory_store.forgetting.erasure import Forgetting, Forgotten
from nca.memory_store.knowledge.layer import Knowledge
from nca.memory_store.operations import operation
from nca.memory_store.records import LoggedMessage, Record, encodable
from nca.memory_store.storage.file import MemoryFile
from nca.memory_store.storage.ids import new_id

_ADDED_MESSAGES = """import_rows JOIN message_headers
                     ON name = 'messages' AND seq BETWEEN first AND last"""


class PastImport(Record):
    """`messages` counts those that it added and that are still stored."""

    id: str
    format: str
    at: datetime
    messages: int


class ImportRecorder:
    """One for each import."""

    def __init__(self, file: MemoryFile) -> None:
        self.id = new_id()
        self._file = file
        self._key: int | None = None

    @contextmanager
    def recording(self, format: str) -> Iterator[None]:
        """There is one writer at a time, so every key taken meanwhile is this import's."""
        db = self._file.db
        with db.write() as sql:
            key = self._key
            if key is None:
                key = db.value(
                    "INSERT INTO imports (id, format, at) VALUES (?, ?, ?) RETURNING key",
                    (self.id, format, self._file.clock().timestamp()),
                )
            elif self.was_undone:
                raise ConflictError("The import was stopped, because it was undone.")
            before = db.last_keys()
            db.set_meta("importing", key)  # for the triggers that record what it changes
            yield
            db.delete_meta("importing")
            # Every such table, so that a kind of record added later cannot be missed.
            sql.executemany(
                "INSERT INTO import_rows VALUES (?, ?, ?, ?)",
                [
                    (key, table, before.get(table, 0) + 1, last)
                    for table, last in db.last_keys().items()
                    if last > before.get(table, 0)
                ],
            )
        self._key = key

    def advance(self, share: float, met: int) -> None:
        update = "UPDATE imports SET share = ?, met = ? WHERE key = ?"
        self._file.db.read(update, (share, met, self._key))

    @property
    def was_undone(self) -> bool:
        """Whether it was undone, or everything was forgotten, while it ran."""
        find = "SELECT 1 FROM imports WHERE key = ?"
        return self._key is not None and not self._file.db.value(find, (self._key,))


class PastImports:
    def __init__(self, knowledge: Knowledge, forgetting: Forgetting) -> None:
        self._knowledge = knowledge
        self._db = knowledge.file.db
        self._forgetting = forgetting

    def all(self) -> list[PastImport]:
        """Those that can be undone, newest first."""
        rows = self._db.read(
            f"""SELECT id, format, at,
                       (SELECT count(*) FROM {_ADDED_MESSAGES} WHERE import = imports.key)
                FROM imports WHERE key IN (SELECT import FROM import_rows) ORDER BY key DESC"""
        )
        return [
            PastImport(id=id, format=format, at=from_seconds(at), messages=messages)
            for id, format, at, messages in rows
        ]

    @operation(repeatable=True)
    def progress(self, since: datetime) -> tuple[float, int]:
        """The share of its file that the newest import has read, and the messages met in it."""
        find = "SELECT share, met FROM imports WHERE at >= ? ORDER BY key DESC LIMIT 1"
        rows = self._db.read(find, (since.timestamp(),))
        return (rows[0]["share"], rows[0]["met"]) if rows else (0.0, 0)

    def undo(self, id: str) -> Forgotten:
        """Unlike forgetting, it leaves no tombstone and redacts nothing."""
        db = self._db
        with self._forgetting.wiping():
            if (key := db.value("SELECT key FROM imports WHERE id = ?", (encodable(id),))) is None:
                raise NotFoundError(
                    f"No import has the id {id!r}. `nca memory imports` lists them."
                )
            added = db.read(f"SELECT seq FROM {_ADDED_MESSAGES} WHERE import = ?", (key,))
            self._forgetting.withdraw([seq for (seq,) in added])
            taken = db.read("SELECT name, first, last FROM import_rows WHERE import = ?", (key,))
            db.delete_keys((table, first, last) for table, first, last in taken)
            digests = db.read("SELECT digest FROM import_tombstones WHERE import = ?", (key,))
            self._knowledge.file.tombstones.remove(digest for (digest,) in digests)
            self._hand_on_changes(key)
            restored = self._restore_changed(key)
            db.read("DELETE FROM imports WHERE key = ?", (key,))
        self._knowledge.intake.encode(restored)
        return Forgotten(memories=len(added))

    def _hand_on_changes(self, key: int) -> None:
        """Where a later import has brought a conversation further, what was replaced stays so."""
        for seq, later in self._db.read(
            """SELECT seq, min(later.import)
               FROM import_changes AS changed JOIN message_headers USING (seq)
               JOIN conversation_version_keys AS version ON version.name = conversation
               JOIN import_rows AS later ON later.name = 'conversation_versions'
                    AND version.key BETWEEN later.first AND later.last
               WHERE changed.import = ?1 AND later.import > ?1 GROUP BY seq""",
            (key,),
        ):
            self._db.read(
                "UPDATE OR REPLACE import_changes SET import = ? WHERE import = ? AND seq = ?",
                (later, key, seq),
            )

    def _restore_changed(self, key: int) -> list[LoggedMessage]:
        """Gives the messages that are back in recall."""
        log = self._knowledge.file.log
        rows = self._db.read(
            """SELECT seq, was.superseded, now.superseded, was.source_id, was.position
               FROM import_changes AS was JOIN message_headers AS now USING (seq)
               WHERE import = ?""",
            (key,),
        )
        self._forgetting.withdraw([seq for seq, was, now, *_ in rows if was and not now])
        for seq, was, _, source_id, position in rows:
            log.put_back(seq, superseded=was, source_id=source_id, position=position)
        back = log.unchanged(log.by_seq(seq for seq, was, now, *_ in rows if now and not was))
        self._knowledge.notes.unstrike(message.seq for message in back)
        self._knowledge.intake.admit(back)
        return back
