"""What holds, what used to, and who said so."""

import heapq
import sqlite3
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from datetime import datetime
from operator import attrgetter
from pathlib import Path
from typing import NamedTuple, Self

from pydantic import ValidationError

from nca.memory_store.errors import NotFoundError
from nca.memory_store.knowledge.facts.records import (
    USER,
    WORDS_TO_STAND_ALONE,
    Change,
    Fact,
    Producer,
)
from nca.memory_store.knowledge.facts.timeline import Version, replay
from nca.memory_store.knowledge.facts.vectors import FactVectors, facts_stamp
from nca.memory_store.search.encoder import Vectors
from nca.memory_store.search.search import Search
from nca.memory_store.storage.database import EACH, each, salvage
from nca.memory_store.storage.tally import Tally, capped_count, tally
from nca.memory_store.text.entities import entity_key
from nca.memory_store.text.words import content_words

CHANGES_PER_ENTITY = 200
LEAST_RELATED = 0.25
# A new reading is of a fact that the user overruled if it has this share of that fact's words.
SAME_WORDS = 0.6

_OF_SOURCE = "seq = (SELECT seq FROM message_headers WHERE id = ?) AND op = ?"


class _Replayed(NamedTuple):
    version: Version
    fact: Fact
    change_ids: list[str]
    # In Unix seconds, which compare far faster than aware times.
    first_said: float
    last_said: float
    # The stored JSON of its first change, which places it among the others.
    first: str

    @classmethod
    def of(cls, version: Version, first: str) -> Self:
        fact, ids = version.fact(), [change.id for change in version.changes]
        return cls(
            version, fact, ids, version.first.said_at.timestamp(), fact.said_at.timestamp(), first
        )


class _Matter(NamedTuple):
    """The stored JSON of its changes in the order said, and the versions that they give."""

    bodies: list[str]
    versions: list[_Replayed]


def salvage_users_changes(path: Path) -> list[Change]:
    """The user's own edits and removals, oldest first, from a file that may be damaged."""
    changes = []
    for (body,) in salvage(path, "SELECT body FROM changes WHERE producer = 'user' ORDER BY key"):
        with suppress(ValidationError):
            changes.append(Change.model_validate_json(body))
    return changes


class Facts:
    """Under a filter it only reads, and a message outside neither states a fact nor ends one."""

    def __init__(self, search: Search, vectors: FactVectors) -> None:
        self.vectors = vectors
        self._scope = search.file.scope
        self._db = search.file.db
        self._log = search.file.log
        self._message_vectors = search.vectors
        self._margin = search.file.settings.understanding.confidence_margin
        self._replayed_at: int | None = None
        self._matters: dict[str, _Matter] = {}
        self._by_id: dict[str, _Replayed] = {}

    def add(self, change: Change) -> bool:
        """False if it is here already. It lasts only while every message that it uses does."""
        with self._db.write() as sql:
            key = self._db.value(
                """INSERT OR IGNORE INTO changes (id, seq, said_at, body, matter, op, producer,
                                                  subject_key, relation, object_key)
                   SELECT ?, seq, ?, ?, ?, ?, ?, ?, ?, ? FROM message_headers WHERE id = ?
                   RETURNING key""",
                (
                    *(change.id, change.said_at.timestamp(), change.model_dump_json()),
                    *(change.matter, change.op, change.producer),
                    *(entity_key(change.subject), change.relation, _object_key(change)),
                    change.source,
                ),
            )
            if key is None:
                return False
            sql.execute(
                f"""INSERT INTO change_sources
                    SELECT ?, seq FROM message_headers WHERE id IN {EACH}""",
                (key, each([change.source, *change.draws_on])),
            )
            self._keep_overruled(change.source)
            return True

    def revise(self, changes: Iterable[Change], **fields: object) -> None:
        """Moves changes to another matter or version, ranks their wording or dates their end."""
        revised = [change.model_copy(update=fields) for change in changes]
        with self._db.write() as sql:
            sql.executemany(
                "UPDATE changes SET body = ?, matter = ? WHERE id = ?",
                [(change.model_dump_json(), change.matter, change.id) for change in revised],
            )

    def withdraw(self, seqs: Iterable[int], producers: Collection[Producer]) -> None:
        with self._db.write() as sql:
            sql.execute(
                f"DELETE FROM changes WHERE seq IN {EACH} AND producer IN {EACH}",
                (each(seqs), each(producers)),
            )

    def stamp(self) -> int | None:
        """New after any change to the facts."""
        return facts_stamp(self._db)

    def valid_at(self, moment: datetime) -> list[Fact]:
        """Oldest first."""
        return [fact for fact in self.history() if fact.holds_at(moment)]

    def history(self, of: Fact | None = None) -> list[Fact]:
        """Every fact that ever held, or every version of the same matter as one. Oldest first."""
        with self._db.snapshot():
            found: Iterable[_Replayed] = (by_id := self._all()).values()
            if of:
                known = by_id.get(of.id)
                found = self._matters[known.version.first.matter].versions if known else ()
        return [one.fact for one in found]

    def said_by(self, moment: datetime) -> list[Fact]:
        """Ended or not, the last said first."""
        until = moment.timestamp()
        said = [one for one in self._all().values() if one.last_said <= until]
        said.sort(key=attrgetter("last_said"))
        return [one.fact for one in reversed(said)]

    def version(self, id: str) -> Version:
        if known := self._all().get(id):
            return known.version
        raise NotFoundError(f"No fact has the id {id!r}.")

    def resting_on(self, message_ids: Iterable[str]) -> list[Fact]:
        """Those that quote one of these messages, ended ones too."""
        ids = set(message_ids)
        versions = self._of_matters(
            f"seq IN (SELECT seq FROM message_headers WHERE id IN {EACH})", each(ids)
        )
        return [fact for one in versions if ids.intersection((fact := one.fact()).sources)]

    def related(
        self, text: str, at: datetime, limit: int, vectors: Vectors | None = None
    ) -> list[Fact]:
        """Nearest in meaning first, ended ones too. `vectors` spare encoding the text again."""
        if not (told := self._all()):
            return []
        vectors = self._message_vectors.embed([text]) if vectors is None else vectors
        near = self.vectors.nearness(vectors, LEAST_RELATED)
        found, until = set(near), at.timestamp()
        scored = [
            (max(near.get(id, 0.0) for id in one.change_ids), place, one.fact)
            for place, one in enumerate(told.values())
            if not found.isdisjoint(one.change_ids) and one.first_said <= until
        ]
        return [fact for *_, fact in heapq.nlargest(limit, scored)]

    def about(self, keys: Collection[str], at: datetime) -> list[Fact]:
        """What holds of these entities, of their things, or points at them. Newest first."""
        newest = f"ORDER BY said_at DESC LIMIT {CHANGES_PER_ENTITY}"
        found: dict[str, Fact] = {}
        for key in keys:
            for version in self._of_matters(
                f"subject_key = ?1 OR subject_key BETWEEN ?2 AND ?3 OR object_key = ?1 {newest}",
                *(key, f"{key}'s ", f"{key}'s!"),
            ):
                fact = version.fact()
                ends = (entity_key(fact.subject), entity_key(fact.value))
                if fact.holds_at(at) and key in (*ends, ends[0].partition("'s ")[0]):
                    found[fact.id] = fact
        return sorted(found.values(), key=lambda fact: fact.said_at, reverse=True)

    def linked(self, key: str, until: float, limit: int) -> list[str]:
        """Keys of the entities that a fact ever tied to this one, newest first.

        Everything is tied to the user, so a path through the user means nothing.
        """
        newest = """SELECT * FROM (SELECT {} FROM changes WHERE {} = ?1 AND object_key IS NOT NULL
                    AND said_at <= ?2 ORDER BY said_at DESC LIMIT ?3)"""
        rows = self._db.read(
            f"""{newest.format("object_key", "subject_key")} UNION ALL
                {newest.format("subject_key", "object_key")}""",
            (key, until, limit),
        )
        return [
            other for other in dict.fromkeys(row[0] for row in rows) if other not in (USER, key)
        ]

    def entity_keys(self) -> set[str]:
        """Of all that a fact was ever about, or pointed at."""
        find = "SELECT subject_key FROM changes UNION SELECT object_key FROM changes"
        return {key for (key,) in self._db.read(find) if key}

    def tally(self) -> Tally:
        return tally(self._db, "FROM changes")

    def count_relations(self) -> int:
        return capped_count(self._db, "FROM changes WHERE object_key IS NOT NULL")

    def superseded(self, seqs: Iterable[int], at: datetime) -> dict[int, set[int]]:
        """For each message that says something untrue by `at`, those that say what is true."""
        asked = set(seqs)
        outdated = [
            (change.source, last.source)
            for version in self._of_matters(f"seq IN {EACH}", each(asked))
            if (last := _last_word(version, at))
            for change in version.changes
        ]
        if not outdated:
            return {}
        seq_of = self._log.seqs_of(id for pair in outdated for id in pair)
        newer: defaultdict[int, set[int]] = defaultdict(set)
        for old, new in outdated:
            if old != new and seq_of[old] in asked:
                newer[seq_of[old]].add(seq_of[new])
        return dict(newer)

    def has_matter(self, matter: str) -> bool:
        return bool(self._db.value("SELECT 1 FROM changes WHERE matter = ? LIMIT 1", (matter,)))

    def changes_of(self, message_id: str) -> list[Change]:
        """What one message states."""
        return self._select(f"{_OF_SOURCE} ORDER BY key", message_id, "state")

    def last_said(self, subject: str, relation: str) -> Change | None:
        found = self._select(
            "subject_key = ? AND relation = ? AND op = 'state' ORDER BY said_at DESC LIMIT 1",
            *(entity_key(subject), relation),
        )
        return found[0] if found else None

    def changes(self) -> list[Change]:
        """All of them, in the order said."""
        return self._select("1 ORDER BY said_at, seq, key")

    def overruled_sources(self) -> set[int]:
        """The messages behind facts that the user has corrected or removed."""
        return {seq for (seq,) in self._db.read("SELECT seq FROM changes WHERE op = 'overruled'")}

    def versions(self, changes: Sequence[Change]) -> list[Version]:
        """Of changes in the order said, with those that the user removed."""
        matters = defaultdict(list)
        for change in changes:
            matters[change.matter].append(change)
        places = {id(change): place for place, change in enumerate(changes)}
        found = [one for said in matters.values() for one in replay(said, self._margin)]
        return sorted(found, key=lambda version: places[id(version.first)])

    def _all(self) -> dict[str, _Replayed]:
        """By id, oldest first."""
        with self._db.snapshot():
            if (stamp := self.stamp()) is None or stamp != self._replayed_at:
                self._replay_changed_matters()
                self._replayed_at = stamp
            return self._by_id

    def _replay_changed_matters(self) -> None:
        """Any process may have written, so what has changed is found by comparing the rows."""
        rows = self._rows("1 ORDER BY said_at, seq, key")
        stored: defaultdict[str, list[str]] = defaultdict(list)
        for matter, body in rows:
            stored[matter].append(body)
        matters = {m: old for m, old in self._matters.items() if stored.get(m) == old.bodies}
        changed = {m: _Matter(bodies, []) for m, bodies in stored.items() if m not in matters}
        changes = self._parsed(body for matter in changed.values() for body in matter.bodies)
        body_of = {id(change): body for body, change in changes.items()}
        for version in self.versions(list(changes.values())):
            if not version.is_removed:
                replayed = _Replayed.of(version, body_of[id(version.first)])
                changed[version.first.matter].versions.append(replayed)
        self._matters = matters | changed
        begun_by = {one.first: one for matter in self._matters.values() for one in matter.versions}
        self._by_id = {one.fact.id: one for _, body in rows if (one := begun_by.get(body))}

    def _of_matters(self, where: str, *parameters: object) -> list[Version]:
        changes = self._select(
            f"matter IN (SELECT matter FROM changes WHERE {where}) ORDER BY said_at, seq, key",
            *parameters,
        )
        return [version for version in self.versions(changes) if not version.is_removed]

    def _keep_overruled(self, source: str) -> None:
        """However a message is read again, what the user corrected stays under the correction."""
        for overruled in self._select(_OF_SOURCE, source, "overruled"):
            words = set(overruled.text.split())
            again = [
                change
                for change in self.changes_of(source)
                if change.version != overruled.version
                and change.producer != "user"
                and words
                and len(words.intersection(content_words(change.text))) >= SAME_WORDS * len(words)
            ]
            self.revise(again, matter=overruled.matter, version=overruled.version)

    def _select(self, where: str, *parameters: object) -> list[Change]:
        with self._db.snapshot():
            return list(self._parsed(body for _, body in self._rows(where, *parameters)).values())

    def _rows(self, where: str, *parameters: object) -> list[sqlite3.Row]:
        """The user's corrections count under any filter."""
        inside = f"(producer = 'user' OR {self._scope.holds('+seq')})"
        return self._db.read(
            f"SELECT matter, body FROM changes WHERE {inside} AND {where}", parameters
        )

    def _parsed(self, bodies: Iterable[str]) -> dict[str, Change]:
        changes = {body: Change.model_validate_json(body) for body in bodies}
        if not self._scope.where:
            return changes
        inside = self._scope.among(
            id for one in changes.values() for id in (one.source, *one.draws_on)
        )
        return {body: seen for body, one in changes.items() if (seen := _from_within(one, inside))}


def _from_within(change: Change, inside: set[str]) -> Change | None:
    """The change as it would be if only the messages inside a filter had been said."""
    if inside.issuperset((change.source, *change.draws_on)):
        return change
    unworded = {"text": "", "subject": USER, "relation": "", "value": "", "draws_on": ()}
    if change.source not in inside:
        # What the user has put right must not come back under a filter.
        op = "end" if change.op == "state" else change.op
        return change.model_copy(update=unworded | {"op": op, "quote": ""})
    if change.op != "state":
        return change.model_copy(update=unworded)
    # Its wording borrows from outside, so the message's own words stand in for it.
    if len(content_words(change.quote)) < WORDS_TO_STAND_ALONE:
        return None
    return change.model_copy(update=unworded | {"text": " ".join(change.quote.split())})


def _object_key(change: Change) -> str | None:
    """A value is taken for a name unless it begins as an ordinary word or a number does."""
    name = change.value.removeprefix("the ")
    is_name = name[:1].isalpha() and not name[:2].islower()
    return entity_key(name) if is_name and change.op == "state" else None


def _last_word(version: Version, at: datetime) -> Change | None:
    """What had ended a chain of changes by `at`, unless the chain came back to the same value."""
    last, word = version, None
    while True:
        if last.closed_by and last.closed_by.said_at <= at:
            word = last.closed_by
        if not (last.successor and last.successor.first.said_at <= at):
            break
        last = last.successor
        word = None if last.first.version == version.first.version else last.first
    return word
