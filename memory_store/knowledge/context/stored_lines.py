"""Keeps each line of a prompt once, for as long as the messages that it rests on stay as said."""

from collections.abc import Collection, Iterable, Iterator
from hashlib import blake2b

import orjson

from nca.memory_store.knowledge.context.records import Line
from nca.memory_store.storage.database import EACH, Database, each
from nca.memory_store.storage.file import MemoryFile

PAGE = 500


def keep_lines(
    file: MemoryFile, lines: Iterable[Line], *, only_known: bool = False
) -> dict[Line, int]:
    """Their keys. Use `only_known` if anything was forgotten since the lines were written."""
    db, digests = file.db, {_digest(line): line for line in lines}
    with db.write():
        keys = {digests[digest]: key for digest, key in keys_of(db, digests).items()}
        for digest, line in () if only_known else digests.items():
            if line not in keys:
                keys[line] = _insert(file, digest, line)
    return keys


def kept_lines(
    file: MemoryFile, keys: Collection[int], *, current: bool = False
) -> dict[int, Line]:
    """Those that are left. With `current`, less those that rest on a superseded message."""
    sources = "FROM prompt_line_sources JOIN message_headers USING (seq) WHERE line = key"
    with file.db.snapshot():
        rows = file.db.read(
            f"""SELECT key, why, fact, untraced, text, (SELECT json_group_array(id) {sources}),
                       iif(text IS NULL, (SELECT seq {sources}), NULL) AS quoted
                FROM prompt_lines
                WHERE key IN {EACH} AND NOT (? AND EXISTS (SELECT 1 {sources} AND superseded))""",
            (each(keys), current),
        )
        said = file.log.texts(row["quoted"] for row in rows if row["quoted"])
    return {
        key: Line(said.get(quoted, text), why, tuple(orjson.loads(ids)), fact, bool(untraced))
        for key, why, fact, untraced, text, ids, quoted in rows
    }


def all_lines(file: MemoryFile) -> Iterator[tuple[int, Line]]:
    """Each with its digest, which is the same in any file."""
    find, last = "SELECT key, digest FROM prompt_lines WHERE key > ? ORDER BY key LIMIT ?", 0
    while digests := {row["key"]: row["digest"] for row in file.db.read(find, (last, PAGE))}:
        yield from ((digests[key], line) for key, line in sorted(kept_lines(file, digests).items()))
        last = max(digests)


def digests_of(db: Database, keys: Iterable[int]) -> dict[int, int]:
    rows = db.read(f"SELECT key, digest FROM prompt_lines WHERE key IN {EACH}", (each(keys),))
    return {row["key"]: row["digest"] for row in rows}


def keys_of(db: Database, digests: Iterable[int]) -> dict[int, int]:
    rows = db.read(f"SELECT key, digest FROM prompt_lines WHERE digest IN {EACH}", (each(digests),))
    return {row["digest"]: row["key"] for row in rows}


def _insert(file: MemoryFile, digest: int, line: Line) -> int:
    """A line that is the whole of one message is stored without its text."""
    only_source = file.log.by_id(line.sources) if len(line.sources) == 1 else []
    text = None if only_source and only_source[0].text == line.text else line.text
    with file.db.write() as sql:
        key: int = file.db.value(
            """INSERT INTO prompt_lines (digest, text, why, fact, untraced) VALUES (?, ?, ?, ?, ?)
               RETURNING key""",
            (digest, text, line.why, line.fact, line.untraced),
        )
        sql.execute(
            f"""INSERT INTO prompt_line_sources
                SELECT ?, seq FROM message_headers WHERE id IN {EACH}""",
            (key, each(line.sources)),
        )
    return key


def _digest(line: Line) -> int:
    """Small enough to be exact in any reader of JSON."""
    text, why, sources, fact, untraced = line
    identity = f"{why} {fact} {untraced} {' '.join(sorted(sources))}\n{text}"
    return int.from_bytes(blake2b(identity.encode(errors="surrogatepass"), digest_size=6).digest())
