"""Which entities a message names, and what else they are called."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

from nca.memory_store.knowledge.facts.records import USER
from nca.memory_store.knowledge.graph.rulings import Rulings
from nca.memory_store.records import LoggedMessage
from nca.memory_store.storage.database import EACH, Database, each
from nca.memory_store.text import kinds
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


def is_role(key: str) -> bool:
    return "'s " in key


class Names:
    def __init__(self, db: Database) -> None:
        self._db = db
        self._rulings = Rulings(db)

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
            for table in ("mentions", "aliases"):
                sql.execute(f"DELETE FROM {table} WHERE seq IN {EACH}", wanted)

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
            apart = self._rulings.on(key, is_same=False)
            found |= self._rulings.on(key, is_same=True)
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

    def _meant(self, key: str, name: str, message: LoggedMessage) -> tuple[str, str]:
        meant = self._rulings.meant(name, message)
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
            speaker = self._db.value(
                f"""SELECT speaker FROM messages WHERE role = 'user' AND speaker IS NOT NULL
                    AND seq > (SELECT max(seq) FROM messages) - {MESSAGES_SEARCHED_FOR_SPEAKER}
                    ORDER BY seq DESC LIMIT 1"""
            )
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
