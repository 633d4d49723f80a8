"""A conversation's title: the one that its user gave it, or else its opening words."""

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING

from nca.memory_store.errors import NotFoundError
from nca.memory_store.records import encodable
from nca.memory_store.storage.database import EACH, Database, each
from nca.memory_store.text.words import content_words

if TYPE_CHECKING:
    from nca.memory_store.parts import Parts

TITLE_CHARACTERS = 60
OPENING_MESSAGES = 3
# With fewer, such as a greeting, a message does not tell what a conversation is about.
TELLING_WORDS = 2

# An id or a timestamp. Any other name was chosen by somebody, and serves as a title.
_GENERATED = re.compile(r"chat-[0-9a-z]{8,}\Z|(?:\D*\d){5}")


def given(db: Database) -> dict[str, str]:
    return {row["conversation"]: row["title"] for row in db.read("SELECT * FROM titles")}


def rename(parts: "Parts", name: str, title: str) -> None:
    """A blank title takes the user's own away."""
    name, title = encodable(name), encodable(" ".join(title.split()))
    with parts.db.write() as sql:
        if not parts.db.value("SELECT 1 FROM messages WHERE conversation = ?", (name,)):
            raise NotFoundError(f"No conversation is named {name!r}.")
        sql.execute("DELETE FROM titles WHERE conversation = ?", (name,))
        if title:
            sql.execute("INSERT INTO titles VALUES (NULL, ?, ?)", (name, title))


def restore(db: Database, name: str, title: str) -> bool:
    """Whether it was taken. One that was given here stands."""
    add = """INSERT OR IGNORE INTO titles SELECT NULL, ?1, ?2
             WHERE EXISTS (SELECT 1 FROM messages WHERE conversation = ?1) RETURNING key"""
    return bool(db.read(add, (name, title)))


def drop_quoting(db: Database, seqs: Iterable[int]) -> None:
    """A given title goes when a message of its conversation that has a word of it does."""
    for key, title, text in db.read(
        f"""SELECT key, title, text FROM messages JOIN titles USING (conversation)
            WHERE seq IN {EACH}""",
        (each(seqs),),
    ):
        if title in text or set(content_words(title)).intersection(content_words(text)):
            db.read("DELETE FROM titles WHERE key = ?", (key,))


def from_opening(db: Database, name: str) -> str | None:
    """Never stored, so it cannot outlive the message that it quotes."""
    if not _GENERATED.match(name):
        return None
    rows = db.read(
        """SELECT substr(ltrim(text), 1, ?) FROM messages
           WHERE conversation = ? AND role = 'user' AND NOT superseded ORDER BY position LIMIT ?""",
        (4 * TITLE_CHARACTERS, name, OPENING_MESSAGES),
    )
    openings = [_shortened(text) for (text,) in rows]
    telling = (one for one in openings if len(content_words(one)) >= TELLING_WORDS)
    return next(telling, openings[0] if openings else None)


def _shortened(text: str) -> str:
    line = " ".join(text.split())
    if len(line) <= TITLE_CHARACTERS:
        return line.removesuffix(".") or line
    start = line[:TITLE_CHARACTERS]
    whole_words = start.rpartition(" ")[0]
    return f"{whole_words if len(whole_words) > len(start) / 2 else start}…"
