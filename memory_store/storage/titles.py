"""A conversation's title: the one that its user gave it, or else its opening words."""

import re
from collections.abc import Iterable

from nca.memory_store.errors import NotFoundError
from nca.memory_store.operations import operation
from nca.memory_store.records import encodable
from nca.memory_store.storage.database import EACH, Database, each
from nca.memory_store.storage.log import Log
from nca.memory_store.text.words import content_words

TITLE_CHARACTERS = 60
OPENING_MESSAGES = 3
# With fewer, such as a greeting, a message does not tell what a conversation is about.
TELLING_WORDS = 2

# An id or a timestamp. Any other name was chosen by somebody, and serves as a title.
_GENERATED = re.compile(r"chat-[0-9a-z]{8,}\Z|(?:\D*\d){5}")


class Titles:
    def __init__(self, db: Database, log: Log) -> None:
        self._db = db
        self._log = log

    def given(self) -> dict[str, str]:
        """By conversation."""
        return {row["conversation"]: row["title"] for row in self._db.read("SELECT * FROM titles")}

    @operation(repeatable=True)
    def rename(self, name: str, title: str) -> None:
        """A blank title takes the user's own away."""
        name, title = encodable(name), encodable(" ".join(title.split()))
        with self._db.write() as sql:
            if not self._log.has_conversation(name):
                raise NotFoundError(f"No conversation is named {name!r}.")
            sql.execute("DELETE FROM titles WHERE conversation = ?", (name,))
            if title:
                sql.execute("INSERT INTO titles VALUES (NULL, ?, ?)", (name, title))

    def restore(self, name: str, title: str) -> bool:
        """Whether it was taken. One that was given here stands."""
        add = "INSERT OR IGNORE INTO titles VALUES (NULL, ?, ?) RETURNING key"
        with self._db.write():
            return self._log.has_conversation(name) and bool(self._db.read(add, (name, title)))

    def drop_quoting(self, seqs: Iterable[int]) -> None:
        """A given title goes when a message of its conversation that has a word of it does."""
        rows = self._db.read(
            f"""SELECT key, title, seq FROM message_headers JOIN titles USING (conversation)
                WHERE seq IN {EACH}""",
            (each(seqs),),
        )
        texts = self._log.texts(row["seq"] for row in rows)
        for key, title, seq in rows:
            if title in texts[seq] or set(content_words(title)) & set(content_words(texts[seq])):
                self._db.read("DELETE FROM titles WHERE key = ?", (key,))

    def from_opening(self, name: str) -> str | None:
        """Never stored, so it cannot outlive the message that it quotes."""
        if not _GENERATED.match(name):
            return None
        texts = self._log.opening_words(name, OPENING_MESSAGES, 4 * TITLE_CHARACTERS)
        openings = list(map(_shortened, texts))
        telling = (one for one in openings if len(content_words(one)) >= TELLING_WORDS)
        return next(telling, openings[0] if openings else None)


def _shortened(text: str) -> str:
    line = " ".join(text.split())
    if len(line) <= TITLE_CHARACTERS:
        return line.removesuffix(".") or line
    start = line[:TITLE_CHARACTERS]
    whole_words = start.rpartition(" ")[0]
    return f"{whole_words if len(whole_words) > len(start) / 2 else start}…"
