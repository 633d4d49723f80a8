"""Which entities a message names, and what else they are called."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import orjson

from nca.memory_store.knowledge.facts.records import USER
from nca.memory_store.knowledge.graph.rulings import Ruling, Rulings
from nca.memory_store.records import LoggedMessage
from nca.memory_store.storage.database import EACH, each
from nca.memory_store.storage.file import MemoryFile
from nca.memory_store.storage.tally import Tally, tally
from nca.memory_store.text import word_classes as kinds
from nca.memory_store.text.entities import (
    MOST_NAMES,
    NAME,
    entity_key,
    entity_names,
    is_ordinary,
    lower_case_candidates,
    name_key,
    phrases,
)
from nca.memory_store.text.prose import prose

MOST_ALIASES = 6
MESSAGES_SEARCHED_FOR_SPEAKER = 200

_ANY_ROLE = re.compile(f" {kinds.any_of(kinds.ROLES)}")
_ROLE = re.compile(
    rf"\b(?:[Mm]y|[Oo]ur|(?:the )?user's|(?P<owner>{NAME})'s) "
    rf"(?P<role>(?:best )?{kinds.any_of(kinds.ROLES)})"
)


class Mentioned(NamedTuple):
    """All that is filed under one key."""

    key: str
    name: str
    seqs: set[int]
    by_a_model: bool
    # The user's messages that give it a capital, each with its spelling there.
    capitalised: dict[int, str]


def is_role(key: str) -> bool:
    return "'s " in key


class Names:
    def __init__(self, file: MemoryFile) -> None:
        self._db = file.db
        self._log = file.log
        self.rulings = Rulings(file.db)

    def record(self, message: LoggedMessage) -> list[str]:
        """Store a message's mentions, and return their keys."""
        names = {name_key(name): name for name in entity_names(message.text)}
        if message.role == "user":
            # People type names in lower case; assistants do not, and write far more.
            unusual = lower_case_candidates(message.text)
            names = self._known(unusual) | _roles(message.text, message.speaker or USER) | names
        kept = [self._meant(*named, message) for named in list(names.items())[:MOST_NAMES]]
        with self._db.write() as sql:
            sql.executemany(
                "INSERT OR IGNORE INTO mentions VALUES (?, ?, ?, ?, NULL)",
                [(key, message.at.timestamp(), message.seq, name) for key, name in kept],
            )
        return [key for key, _ in kept]

    def record_entity(
        self, name: str, aliases: Sequence[str], about: Sequence[LoggedMessage], stretch: int
    ) -> None:
        """What a model found in a stretch. It goes when that reading does."""
        with self._db.write() as sql:
            for message in about:
                key, meant = self._meant(entity_key(name), name, message)
                sql.execute(
                    "INSERT OR IGNORE INTO mentions VALUES (?, ?, ?, ?, ?)",
                    (key, message.at.timestamp(), message.seq, meant, stretch),
                )
            for alias in aliases if about else ():
                self.record_alias(name, alias, about[0], stretch)

    def record_alias(
        self, name: str, other: str, message: LoggedMessage, stretch: int | None = None
    ) -> None:
        pairs = [(entity_key(a), entity_key(b), b) for a, b in ((name, other), (other, name))]
        with self._db.write() as sql:
            sql.executemany(
                "INSERT OR IGNORE INTO aliases VALUES (?, ?, ?, ?, ?, ?)",
                [
                    (*pair, message.at.timestamp(), message.seq, stretch)
                    for pair in pairs
                    if pair[0] != pair[1] and USER not in pair
                ],
            )

    def remove(self, seqs: Iterable[int]) -> None:
        wanted = (each(seqs),)
        with self._db.write() as sql:
            sql.execute(f"DELETE FROM mentions WHERE seq IN {EACH}", wanted)
            sql.execute(f"DELETE FROM aliases WHERE seq IN {EACH}", wanted)

    def apply(self, ruling: Ruling) -> None:
        """Stores the user's word on two names and, for a split, files the moved messages anew."""
        with self._db.write() as sql:
            self.rulings.insert(ruling)
            if not ruling.is_same:
                sql.execute(
                    f"""UPDATE OR REPLACE mentions SET key = ?, name = ?
                        WHERE key = ? AND seq IN {EACH}""",
                    (
                        *(entity_key(ruling.other), ruling.other),
                        *(entity_key(ruling.name), each(ruling.other_sources)),
                    ),
                )

    def in_question(self, text: str) -> list[str]:
        """Keys of the entities that a text names, in whatever case it was typed."""
        names = entity_names(text)
        # Someone who uses no capitals may mean Mark by "mark".
        careless = not names and text.islower()
        typed = [p for p in phrases(text) if careless or " " in p or not is_ordinary(p)]
        known = self._known(typed)
        whole = [
            key for key in known if not any(f" {key} " in f" {k} " for k in known.keys() - {key})
        ]
        return list(dict.fromkeys([*map(name_key, names), *whole, *self._roles_meant(text)]))

    def aliases(self, keys: Iterable[str], until: float = float("inf")) -> dict[str, str]:
        """Other names of these entities, by key."""
        found: dict[str, str] = {}
        for key in (wanted := list(keys)):
            guessed = self._stated(key, until) | self._by_first_name(key)
            apart = self.rulings.on(key, is_same=False)
            found |= self.rulings.on(key, is_same=True)
            found |= {other: name for other, name in guessed.items() if other not in apart}
        return {key: name for key, name in found.items() if key not in wanted}

    def of(self, seqs: Iterable[int]) -> dict[int, list[str]]:
        names = defaultdict(list)
        rows = self._db.read(
            f"SELECT seq, key, name FROM mentions WHERE seq IN {EACH}", (each(seqs),)
        )
        for seq, key, name in rows:
            if not is_role(key):
                names[seq].append(name)
        return dict(names)

    def mentioning(self, key: str, until: float, limit: int) -> list[int]:
        """Messages, the last said first."""
        rows = self._db.read(
            "SELECT seq FROM mentions WHERE key = ? AND said_at <= ? ORDER BY said_at DESC LIMIT ?",
            (key, until, limit),
        )
        return [seq for (seq,) in rows]

    def mentioned_with(self, key: str, until: float, among: int) -> Counter[str]:
        """The other entities in so many of the latest messages about this one."""
        rows = self._db.read(
            """SELECT key FROM mentions WHERE key != ?1 AND seq IN (
                   SELECT seq FROM mentions WHERE key = ?1 AND said_at <= ?2
                   ORDER BY said_at DESC LIMIT ?3)""",
            (key, until, among),
        )
        return Counter(other for (other,) in rows if not is_role(other))

    def sharing_a_name(self, seq: int, limit: int) -> list[str]:
        """Ids of the latest other messages that name any entity that this one does."""
        rows = self._db.read(
            """SELECT id FROM message_headers WHERE seq IN (
                   SELECT latest.value FROM mentions AS own, json_each((
                       SELECT json_group_array(seq) FROM (
                           SELECT seq FROM mentions WHERE key = own.key AND seq != own.seq
                           ORDER BY said_at DESC LIMIT :most))) AS latest
                   WHERE own.seq = :seq)
               ORDER BY said_at DESC LIMIT :most""",
            {"seq": seq, "most": limit},
        )
        return [id for (id,) in rows]

    def all(self) -> list[Mentioned]:
        # A word that the assistant has capitalised is filed in lower case too, which shows nothing.
        rows = self._db.read(
            """SELECT key, min(name), json_group_array(seq), count(stretch),
                      json_group_array(json_array(seq, name))
                          FILTER (WHERE role = 'user' AND name GLOB '*[^a-z -]*')
               FROM mentions JOIN message_headers USING (seq) WHERE key != ? GROUP BY key""",
            (USER,),
        )
        return [
            Mentioned(key, name, set(orjson.loads(seqs)), bool(read), dict(orjson.loads(typed)))
            for key, name, seqs, read, typed in rows
        ]

    def all_aliases(self) -> list[tuple[str, str]]:
        """An entity's key and another name of it, where the message that gave it names it."""
        rows = self._db.read(
            """SELECT DISTINCT key, other FROM aliases WHERE EXISTS (
                   SELECT 1 FROM mentions WHERE mentions.key = aliases.key
                   AND mentions.seq = aliases.seq AND mentions.stretch IS aliases.stretch)"""
        )
        return [(key, other) for key, other in rows]

    def tally(self) -> Tally:
        return tally(self._db, "FROM mentions")

    def _meant(self, key: str, name: str, message: LoggedMessage) -> tuple[str, str]:
        meant = self.rulings.meant(name, message)
        return (key, name) if meant == name else (entity_key(meant), meant)

    def _known(self, candidates: Iterable[str]) -> dict[str, str]:
        typed = {name_key(phrase): phrase for phrase in candidates}
        if not typed:
            return {}
        # One word also matches as the first of a longer name.
        rows = self._db.read(
            """SELECT value FROM json_each(?) AS typed WHERE EXISTS (
                   SELECT 1 FROM mentions WHERE mentions.key
                   BETWEEN typed.value AND typed.value || iif(instr(typed.value, ' '), '', '!'))
               OR EXISTS (SELECT 1 FROM aliases WHERE aliases.key = typed.value)""",
            (each(typed),),
        )
        return {key: typed[key] for (key,) in rows}

    def _roles_meant(self, text: str) -> list[str]:
        """A question does not say who asks, so "my sister" is the sister of whoever speaks here."""
        keys = list(_roles(text, USER))
        if any(key.startswith(f"{USER}'s ") for key in keys):
            speaker = self._log.latest_speaker(MESSAGES_SEARCHED_FOR_SPEAKER)
            keys += _roles(text, speaker) if speaker else ()
        return keys

    def _stated(self, key: str, until: float) -> dict[str, str]:
        rows = self._db.read(
            "SELECT DISTINCT other_key, other FROM aliases WHERE key = ? AND said_at <= ? LIMIT ?",
            (key, until, MOST_ALIASES),
        )
        return {row[0]: row[1] for row in rows}

    def _by_first_name(self, key: str) -> dict[str, str]:
        """Takes "Sarah" for "Sarah Chen" as long as no other Sarah has a surname."""
        first = key.partition(" ")[0]
        if is_role(key) or is_ordinary(first):
            return {}
        longer = "SELECT key, name FROM mentions WHERE key > ?1 AND key < ?2 ORDER BY key"
        ends = self._db.read(
            f"SELECT * FROM ({longer} LIMIT 1) UNION ALL SELECT * FROM ({longer} DESC LIMIT 1)",
            (f"{first} ", f"{first}!"),
        )
        if not ends or ends[0]["key"] != ends[1]["key"]:
            return {}
        full_key, full = ends[0]
        if key not in (first, full_key):
            return {}
        return {full_key: full, first: full.partition(" ")[0]}


def _roles(text: str, speaker: str) -> dict[str, str]:
    """People known by what they are to somebody, such as "Ana's brother"."""
    roles = (
        f"{match['owner'] or speaker}'s {match['role']}"
        for sentence in prose(text)
        if _ANY_ROLE.search(sentence)
        for match in _ROLE.finditer(sentence)
    )
    return {entity_key(role): role for role in roles}
