"""The lines of each MEMORY.md as last written or read, to tell what its owner has changed."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from nca.memory_store.knowledge.facts.records import Fact, digest
from nca.memory_store.knowledge.insights import Insight
from nca.memory_store.storage.database import EACH, each
from nca.memory_store.storage.file import MemoryFile
from nca.memory_store.text.words import content_words

FILES_KEPT = 32
# A file that bears no mark is one seen before if each has this share of the other's lines.
SAME_FILE = 0.5


class FileLine(NamedTuple):
    """`line` and `seen` are hashes, of its first words and its latest. `item` is what it shows.

    `words` are the stems that it shares with `seq`, by which its fact is found after a new reading.
    """

    line: str
    seen: str
    item: str
    seq: int
    words: str


class MemoryMdFiles:
    def __init__(self, file: MemoryFile) -> None:
        self._db = file.db
        self._log = file.log

    def line_for(self, line: str, seen: str, shown: Fact | Insight) -> FileLine:
        source = self._log.get(shown.sources[0])
        words = sorted(set(content_words(shown.text)) & set(content_words(source.text)))
        return FileLine(line, seen, shown.id, source.seq, " ".join(words))

    def add_lines(self, file: str, lines: Sequence[FileLine]) -> None:
        if lines:
            with self._db.write() as sql:
                sql.executemany(
                    """REPLACE INTO file_lines
                       SELECT ?, ?, ?, ?, seq, ? FROM message_headers WHERE seq = ?""",
                    [(file, one.line, one.seen, one.item, one.words, one.seq) for one in lines],
                )
                if len(lines) > 1:
                    self.drop_lines(file, ())

    def drop_lines(self, file: str, lines: Iterable[str]) -> None:
        """And those of all but the latest files."""
        with self._db.write() as sql:
            sql.execute(
                f"""DELETE FROM file_lines WHERE (file = ? AND line IN {EACH}) OR file IN (
                        SELECT file FROM file_lines GROUP BY file ORDER BY max(rowid) DESC
                        LIMIT -1 OFFSET {FILES_KEPT})""",
                (file, each(lines)),
            )

    def lines(self, file: str) -> dict[str, FileLine]:
        rows = self._db.read(
            "SELECT line, seen, item, seq, words FROM file_lines WHERE file = ?", (file,)
        )
        return {row["line"]: FileLine._make(row) for row in rows}

    def identify(self, lines: Sequence[str]) -> str:
        """The id of an earlier state of this file, or else a new one."""
        rows = self._db.read(
            f"""SELECT file, sum(line IN {EACH}) AS shared, count(*) AS lines FROM file_lines
                GROUP BY file ORDER BY shared DESC, max(rowid) DESC LIMIT 1""",
            (each(lines),),
        )
        for file, shared, had in rows:
            if shared and shared >= SAME_FILE * max(had, len(lines)):
                return str(file)
        return digest(*sorted(lines))
