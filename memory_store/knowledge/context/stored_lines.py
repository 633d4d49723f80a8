"""Keeps each line of a prompt once, for as long as the messages that it rests on stay as said."""

import json
from collections.abc import Collection, Iterable, Iterator
from hashlib import blake2b

from nca.memory_store.knowledge.context.records import Line
from nca.memory_store.storage.database import EACH, Database, each

PAGE = 500


def keep_lines(db: Database, lines: Iterable[Line], *, only_known: bool = False) -> dict[Line, int]:
    """Their keys. Use `only_known` if anything was forgotten since the lines were written."""
    digests = {_digest(line): line for line in lines}
    with db.write():
        keys = {digests[digest]: key for digest, key in keys_of(db, digests).items()}
        for digest, line in () if only_known else digests.items():
            if line not in keys:
                keys[line] = _insert(db, digest, line)
    return keys


def kept_lines(db: Database, keys: Collection[int], *, current: bool = False) -> dict[int, Line]:
    """Those that are left. With `current`, less those that rest on a superseded message."""
    sources = "FROM prompt_line_sources JOIN messages USING (seq) WHERE line = key"
    rows = db.read(
        f"""SELECT key, why, fact, untraced, (SELECT json_group_array(id) {sources}) AS sources,
                   coalesce(text, (SELECT messages.text {sources})) AS text
            FROM prompt_lines
            WHERE key IN {EACH} AND NOT (? AND EXISTS (SELECT 1 {sources} AND superseded))""",
        (each(keys), current),
    )
    return {
        key: Line(text, why, tuple(json.loads(ids)), fact, bool(untraced))
        for key, why, fact, untraced, ids, text in rows
    }


def all_lines(db: Database) -> Iterator[tuple[int, Line]]:
    """Each with its digest, which is the same in any file."""
    find, last = "SELECT key, digest FROM prompt_lines WHERE key > ? ORDER BY key LIMIT ?", 0
    while digests := {row["key"]: row["digest"] for row in db.read(find, (last, PAGE))}:
        yield from ((digests[key], line) for key, line in sorted(kept_lines(db, digests).items()))
        last = max(digests)


def digests_of(db: Database, keys: Iterable[int]) -> dict[int, int]:
    rows = db.read(f"SELECT key, digest FROM prompt_lines WHERE key IN {EACH}", (each(keys),))
    return {row["key"]: row["digest"] for row in rows}


def keys_of(db: Database, digests: Iterable[int]) -> dict[int, int]:
    rows = db.read(f"SELECT key, digest FROM prompt_lines WHERE digest IN {EACH}", (each(digests),))
    return {row["digest"]: row["key"] for row in rows}


def _insert(db: Database, digest: int, line: Line) -> int:
    sources = each(line.sources)
    is_a_message = len(line.sources) == 1 and db.value(
        "SELECT text = ? FROM messages WHERE id = ?", (line.text, *line.sources)
    )
    key: int = db.value(
        """INSERT INTO prompt_lines (digest, text, why, fact, untraced) VALUES (?, ?, ?, ?, ?)
           RETURNING key""",
        (digest, None if is_a_message else line.text, line.why, line.fact, line.untraced),
    )
    db.read(
        f"INSERT INTO prompt_line_sources SELECT ?, seq FROM messages WHERE id IN {EACH}",
        (key, sources),
    )
    return key


def _digest(line: Line) -> int:
    """Small enough to be exact in any reader of JSON."""
    identity = json.dumps(line._replace(sources=tuple(sorted(line.sources))))
    return int.from_bytes(blake2b(identity.encode(), digest_size=6).digest())
