"""Takes what is being forgotten out of the replies, tool results and records that repeat it."""

import json
import re
import sqlite3
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import Any

from nca.memory_store.database import EACH, each
from nca.memory_store.forgetting.echoes import Echoes, Link
from nca.memory_store.forgetting.tombstones import FORGOTTEN
from nca.memory_store.records import LoggedMessage, encodable

REMEMBERED_TEXTS = 10_000

# Keys of stored JSON that hold no prose, and that its typed records need as they are.
_STRUCTURAL = frozenset(
    {"id", "source_id", "sources", "conversation", "role", "at", "start", "end"}
    | {"submind", "mode", "kind", "depth", "emotion", "domain", "model", "recall", "arousal"}
    | {"message", "owner", "runner", "state", "tool", "tools", "output", "day"}
    | {"raised_by", "confirmed_by"}
)
_ESCAPES = re.compile(r"(?:\\{1,4}(?:u[0-9a-fA-F]{4}|[nrt]))+")
_TIMESTAMP = re.compile(r"\d{4}-\d\d-\d\dT[\d:.]+(?:Z|[+-][\d:]+)?")


class Redaction:
    """Use inside the transaction, while the forgotten messages' rows and links still exist."""

    def __init__(
        self, sql: sqlite3.Connection, forgotten: Sequence[LoggedMessage], kept: str = ""
    ) -> None:
        self._sql = sql
        self._seqs = {message.seq for message in forgotten}
        self._ids = {message.id for message in forgotten}
        said = sql.execute("SELECT seq, text FROM messages WHERE role = 'user' AND NOT superseded")
        self._echoes = Echoes(forgotten, (t for seq, t in said if seq not in self._seqs), kept)
        said.close()
        # A much-recalled message is copied into many turns.
        self._redact = lru_cache(REMEMBERED_TEXTS)(self._redact_within_json)
        # The turns that had it in their prompt, and how each reply is tied to it.
        self._exposed: set[int] = set()
        self._links: dict[int, Link] = {}

    def replies(self, after: int = 0) -> dict[int, str]:
        """The new text of each reply that changes, by `seq`.

        A superseded message counts as one, since its author can no longer find it to forget it.
        """
        self._follow(self._seqs)
        self._links |= dict.fromkeys(self._answers(), Link.ANSWERED_IT)
        redacted = {}
        # Oldest first: a reply that repeats it passes it on to the turns that saw that reply.
        for seq, role, text in self._sql.execute(
            """SELECT seq, role, text FROM messages
               WHERE (role != 'user' OR superseded) AND seq > ? ORDER BY seq""",
            (after,),
        ):
            if seq in self._seqs:
                continue
            if role == "tool":  # what a task's finding drew on is not recorded
                new = self._redact_within_json(text, Link.SAW_IT)
            else:
                new = self._echoes.redact(text, self._links.get(seq, Link.NONE))
            if new != text:
                redacted[seq] = new
                self._follow({seq})
        return redacted

    def scrub_turns(self) -> None:
        """Call after `replies`, which finds the turns that were exposed."""
        self._sql.execute(
            f"""UPDATE turns SET inspection = NULL, deliberation = NULL
                WHERE message IN {EACH} OR reply IN {EACH}""",
            [each(self._seqs)] * 2,
        )
        changes = []
        for key, *stored in self._sql.execute("SELECT key, inspection, deliberation FROM turns"):
            link = Link.SAW_IT if key in self._exposed else Link.NONE
            scrubbed = [text and self._scrub_json(text, link) for text in stored]
            if scrubbed != stored:
                changes.append((*scrubbed, key))
        self._sql.executemany(
            "UPDATE turns SET inspection = ?, deliberation = ? WHERE key = ?", changes
        )

    def scrub_workspace(self) -> None:
        for key, kind, body in self._sql.execute(
            "SELECT key, kind, body FROM workspace"
        ).fetchall():
            scrubbed = self._scrub_json(body, Link.SAW_IT)
            if kind == "step" and self._ids & set(
                (step := json.loads(scrubbed)).get("sources", ())
            ):
                scrubbed = json.dumps(step | {"remark": FORGOTTEN, "sources": []})
            if scrubbed == body:
                continue
            if kind == "halt":  # a call that is no longer the one the user saw must never run
                self._sql.execute("DELETE FROM workspace WHERE key = ?", (key,))
            else:
                self._sql.execute("UPDATE workspace SET body = ? WHERE key = ?", (scrubbed, key))

    def _redact_within_json(self, text: str, link: Link) -> str:
        """A call's arguments and results are often JSON, whose escapes would hide a word."""
        if (plain := _ESCAPES.sub(_unescaped, text)) != text and (
            redacted := self._echoes.redact(plain, link)
        ) != plain:
            text = redacted
        return self._echoes.redact(text, link)

    def _scrub_json(self, text: str, link: Link) -> str:
        value = json.loads(text)
        scrubbed = _scrubbed(value, self._ids, partial(self._redact, link=link))
        return text if scrubbed == value else json.dumps(scrubbed)

    def _follow(self, seqs: set[int]) -> None:
        for key, reply in self._sql.execute(
            f"""SELECT key, reply FROM turns
                WHERE key IN (SELECT turn FROM turn_sources WHERE seq IN {EACH})""",
            (each(seqs),),
        ):
            self._exposed.add(key)
            self._links.setdefault(reply, Link.SAW_IT)

    def _answers(self) -> list[int]:
        """The replies of their turns, and what came next in their conversations."""
        rows = self._sql.execute(
            f"""SELECT reply FROM turns WHERE message IN {EACH}
                UNION SELECT (SELECT seq FROM messages
                              WHERE conversation = said.conversation AND position > said.position
                              ORDER BY position LIMIT 1)
                FROM messages AS said WHERE seq IN {EACH} AND role = 'user'""",
            [each(self._seqs)] * 2,
        )
        return [seq for (seq,) in rows if seq is not None]


def _scrubbed(value: Any, ids: set[str], redact: Callable[[str], str]) -> Any:
    """The same shape, less the recalled copies of the messages with these ids."""
    if isinstance(value, dict):
        return {
            key: item if key in _STRUCTURAL else _scrubbed(item, ids, redact)
            for key, item in value.items()
        }
    if isinstance(value, list):
        return [_scrubbed(item, ids, redact) for item in value if not _is_copy(item, ids)]
    return redact(value) if isinstance(value, str) and not _TIMESTAMP.fullmatch(value) else value


def _unescaped(escapes: re.Match[str]) -> str:
    return encodable(json.loads('"' + re.sub(r"\\+", r"\\", escapes[0]) + '"'))


def _is_copy(item: Any, ids: set[str]) -> bool:
    return isinstance(item, dict) and str(item.get("id")) in ids
