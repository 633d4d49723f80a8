"""Gives the messages of an earlier format their UTC offsets, and indexes their text again."""

from datetime import tzinfo

from nca.memory_store.clock import from_seconds, in_zone, offset_seconds
from nca.memory_store.search.index import SearchIndex
from nca.memory_store.storage.database import Database
from nca.memory_store.storage.log import Log

AT_ONCE = 500
_OWED = "SELECT value FROM meta WHERE key = 'reindex_up_to'"


def reindex(db: Database, log: Log, index: SearchIndex, zone: tzinfo) -> None:
    """Call on opening, before anything is cached. Interrupted, it resumes next time."""
    while db.value(_OWED):
        with db.write() as sql:
            rows = db.read(
                f"""SELECT seq, said_at FROM messages WHERE seq <= ({_OWED})
                    ORDER BY seq DESC LIMIT ?""",
                (AT_ONCE,),
            )
            sql.executemany(
                "UPDATE messages SET utc_offset = ? WHERE seq = ?",
                [(offset_seconds(in_zone(from_seconds(at), zone)), seq) for seq, at in rows],
            )
            index.replace_text(log.by_seq(seq for seq, _ in rows))
            left = rows[-1]["seq"] - 1 if rows else 0
            sql.execute("UPDATE meta SET value = ? WHERE key = 'reindex_up_to'", (left,))
