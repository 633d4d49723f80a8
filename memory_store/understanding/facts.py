"""What holds, what used to, and who said so."""

import json
from collections.abc import Collection, Iterable, Sequence
from datetime import datetime

from nca.memory_store.database import EACH, Database, each
from nca.memory_store.language.predicates import ANY
from nca.memory_store.language.statements import Statement, statements
from nca.memory_store.records import LoggedMessage
from nca.memory_store.settings import MemorySettings
from nca.memory_store.understanding.claims import IS_NAMING, Claim, claim
from nca.memory_store.understanding.records import Fact
from nca.memory_store.understanding.timeline import Span, replay

# How many of the newest claims on a point are weighed while a turn waits.
RECENT_CLAIMS = 24
CLAIMS_PER_ENTITY = 200
# A fact retired this lately was retired by the message in hand, which is already stored.
JUST_NOW_SECONDS = 120

_COLUMNS = ", ".join(Claim._fields)
_NEWEST = "ORDER BY said_at DESC, seq DESC, id DESC LIMIT"
_UNSTORED = 2**62


class Facts:
    def __init__(self, db: Database, settings: MemorySettings) -> None:
        self._db = db
        self._margin = settings.understanding.confidence_margin

    def add(
        self,
        statement: Statement,
        sources: Sequence[LoggedMessage],
        confidence: float,
        producer: str,
    ) -> None:
        """Record a statement, dated by its latest source. It lasts only while all its sources do.

        Only what a person said is evidence, so with no such source nothing is recorded.
        """
        evidence = sorted((m for m in sources if m.role == "user"), key=lambda m: (m.at, m.seq))
        if not evidence:
            return
        ids, latest = json.dumps([m.id for m in evidence]), evidence[-1]
        new = claim(statement, latest.seq, latest.at.timestamp(), ids)._replace(
            confidence=confidence
        )
        with self._db.write() as sql:
            added = sql.execute(
                f"""INSERT OR IGNORE INTO claims ({_COLUMNS}, producer)
                    VALUES ({"?, " * len(new)} ?)""",
                (*new, producer),
            )
            if added.rowcount and len(sources) > 1:
                sql.executemany(
                    "INSERT OR IGNORE INTO claim_sources VALUES (?, ?)",
                    [(m.seq, added.lastrowid) for m in sources if m.seq != latest.seq],
                )

    def withdraw(self, seqs: Iterable[int], producer: str | None = None) -> None:
        """Drop what rests on these messages: all of it, or what one producer made of them."""
        wanted = each(seqs)
        with self._db.write() as sql:
            sql.execute(
                f"""DELETE FROM claims WHERE producer = coalesce(?, producer) AND id IN (
                        SELECT id FROM claims WHERE seq IN {EACH}
                        UNION SELECT claim FROM claim_sources WHERE seq IN {EACH})""",
                (producer, wanted, wanted),
            )

    def valid_at(self, moment: datetime) -> list[Fact]:
        """Oldest first."""
        return [span.fact() for span in self._spans() if span.held_at(moment.timestamp())]

    def history(self) -> list[Fact]:
        """Every fact that ever held, oldest first."""
        return [span.fact() for span in self._spans()]

    def about(self, keys: Collection[str]) -> list[Fact]:
        """What holds of these entities, of their things, or points at them. Newest first."""
        found: dict[int, Claim] = {}
        for key in keys:
            found |= self._select(
                f"subject_key = ? OR subject_key BETWEEN ? AND ? {_NEWEST} ?",
                *(key, f"{key}'s ", f"{key}'s!", CLAIMS_PER_ENTITY),
            )
            pointing = self._select(f"object_key = ? {_NEWEST} ?", key, RECENT_CLAIMS)
            found |= pointing
            for one in pointing.values():
                found |= self._rivals(one, [one.subject_key], float("inf"))
        names = self._names({one.subject_key for one in found.values()})
        return [
            span.fact()
            for span in reversed(self._replay(found, names))
            if not span.ended_by
            and (span.first.object_key in keys or _is_about(span.first.subject_key, keys))
        ]

    def conflicts(self, text: str, speaker: str | None, at: datetime) -> list[Fact]:
        """Stored facts that a text said at `at` contradicts, whether or not it is stored yet."""
        moment = at.timestamp()
        said = [claim(one, _UNSTORED, moment) for one in statements(text, speaker)]
        names = self._names({one.subject_key for one in said})
        conflicting: dict[str, Fact] = {}
        for new in said:
            stored = self._rivals(new, _subjects(new, names), moment)
            as_stored = {span.id: span for span in self._replay(stored, names)}
            for span in self._replay({**stored, _UNSTORED: new._replace(confidence=1)}, names):
                end = span.ended_by
                if (
                    end
                    and moment - end.said_at < JUST_NOW_SECONDS
                    and (end.slot, end.thing) == (new.slot, new.thing)
                ):
                    conflicting[span.id] = as_stored[span.id].fact()
        return list(conflicting.values())

    def superseded(self, seqs: Iterable[int], at: datetime) -> dict[int, set[int]]:
        """For each message that says something untrue by `at`, those that say what is true."""
        claims = self._select(f"seq IN {EACH} AND change != 'ended'", each(seqs))
        names = self._names({one.subject_key for one in claims.values()})
        points: dict[tuple[str, str, str], dict[int, Claim]] = {}
        for id, one in claims.items():
            points.setdefault((one.subject_key, one.slot, one.thing), {})[id] = one
        newer: dict[int, set[int]] = {}
        for alike in points.values():
            oldest = min(alike.values(), key=lambda one: one.said_at)
            later = self._rivals(oldest, _subjects(oldest, names), at.timestamp(), oldest.said_at)
            if later.keys() <= alike.keys() and len(alike) == 1:
                continue
            asked = {one.seq for one in alike.values()}
            for span in self._replay(later | alike, names):
                if (last := _last_word(span)) and last.said_at <= at.timestamp():
                    for seq in asked.intersection(c.seq for c in span.claims) - {last.seq}:
                        newer.setdefault(seq, set()).add(last.seq)
        return newer

    def _spans(self) -> list[Span]:
        with self._db.snapshot():
            claims = self._select("1")
            names = self._names({one.subject_key for one in claims.values()})
        return self._replay(claims, names)

    def _replay(self, claims: dict[int, Claim], names: dict[str, str]) -> list[Span]:
        order = sorted(claims, key=lambda id: (claims[id].said_at, claims[id].seq, id))
        return replay((claims[id] for id in order), names, self._margin)

    def _rivals(
        self, one: Claim, subjects: Iterable[str], until: float, since: float = float("-inf")
    ) -> dict[int, Claim]:
        """The newest claims that could bear on this one."""
        newest = f"""SELECT * FROM (SELECT id FROM claims WHERE subject_key = ?1 AND {{}}
                     AND said_at BETWEEN ?2 AND ?3 ORDER BY said_at DESC LIMIT {RECENT_CLAIMS})"""
        tests = ("slot = ?4", "thing = ?5", f"thing = '' AND relation = '{ANY}'")
        where = f"id IN ({' UNION ALL '.join(map(newest.format, tests))})"
        found: dict[int, Claim] = {}
        for subject in subjects:
            found |= self._select(where, subject, since, until, one.slot, one.thing)
        return found

    def _names(self, subjects: Collection[str]) -> dict[str, str]:
        """Roles and their names, where a role such as "user's sister" has only ever had one."""
        wanted = each(subjects)
        rows = self._db.read(
            f"""SELECT subject_key, min(object_key) FROM claims
                WHERE {IS_NAMING} AND relation = 'is named' AND subject_key IN (
                    SELECT value FROM json_each(?) UNION
                    SELECT subject_key FROM claims WHERE {IS_NAMING} AND object_key IN {EACH})
                GROUP BY subject_key HAVING min(object_key) = max(object_key)""",
            (wanted, wanted),
        )
        return {row[0]: row[1] for row in rows}

    def _select(self, where: str, *parameters: object) -> dict[int, Claim]:
        rows = self._db.read(f"SELECT id, {_COLUMNS} FROM claims WHERE {where}", parameters)
        return {row[0]: Claim._make(row[1:]) for row in rows}


def _subjects(one: Claim, names: dict[str, str]) -> set[str]:
    name = names.get(one.subject_key, one.subject_key)
    return {name, *(role for role, named in names.items() if named == name)}


def _is_about(subject: str, keys: Collection[str]) -> bool:
    return subject in keys or subject.partition("'s ")[0] in keys


def _last_word(span: Span) -> Claim | None:
    """The claim at the end of a chain of changes, unless the chain came back to the same value."""
    if not span.ended_by:
        return None
    last = span
    while last.successor:
        last = last.successor
    if last.ended_by:
        return last.ended_by
    is_restored = (last.first.relation, last.first.value_key) == (
        span.first.relation,
        span.first.value_key,
    )
    return None if is_restored else last.first
