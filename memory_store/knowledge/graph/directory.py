"""Who and what a memory knows of, each once under all its names. The user can merge and split."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from itertools import product

from nca.memory_store.errors import NotFoundError
from nca.memory_store.knowledge.facts.records import USER
from nca.memory_store.knowledge.graph.names import is_role
from nca.memory_store.knowledge.graph.records import Node
from nca.memory_store.knowledge.graph.rulings import Rulings, naming
from nca.memory_store.storage.database import Database
from nca.memory_store.text.entities import entity_key, is_ordinary

# A word that the assistant has capitalised is filed in lower case too, which shows nothing.
_BY_USER = "role = 'user' AND (name GLOB '*[^a-z -]*')"
_MID_SENTENCE = "text GLOB '*[^.!?:*#>0-9 -] ' || name || '*'"


@dataclass(eq=False)
class Entry:
    """`names` are by key, the one to show first. `seqs` are the messages filed under them."""

    names: dict[str, str]
    seqs: set[int] = field(default_factory=set)
    # False for a word that may only have had a capital by chance.
    is_real: bool = False

    @property
    def key(self) -> str:
        return next(iter(self.names))

    def node(self) -> Node:
        name, *aliases = self.names.values()
        return Node(name=name, aliases=tuple(aliases), mentions=len(self.seqs))


class Directory:
    """As the file stands. Make and use it inside one snapshot or transaction."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self.rulings = Rulings(db).all()
        self._apart = {
            frozenset(map(entity_key, one[:2])) for one in self.rulings if not one.is_same
        }
        self._entries = dict(self._mentioned())
        self._join_aliases()
        self._join_first_names()
        for ruling in self.rulings:
            first, second = self._entry(ruling.name), self._entry(ruling.other)
            first.is_real = second.is_real = True
            first.seqs.update(ruling.sources)
            if not ruling.is_same:
                first.seqs.difference_update(ruling.other_sources)
            second.seqs.update(ruling.other_sources)

    def real(self) -> list[Entry]:
        """Most mentioned first."""
        entries = {one for one in self._entries.values() if one.is_real and one.seqs}
        return sorted(entries, key=lambda one: (-len(one.seqs), one.key))

    def find(self, name: str) -> Entry | None:
        return self._entries.get(entity_key(name))

    def get(self, name: str) -> Entry:
        if not ((entry := self.find(name)) and entry.seqs):
            raise NotFoundError(f"Nobody and nothing in this memory is called {name!r}.")
        return entry

    def messages(self, entry: Entry) -> dict[int, str]:
        """The text, by `seq`, of those filed under it and of any other that says one of its names.

        A reading lists only some. But "Sam" is not said of this Sam where another is filed.
        """
        said = naming(entry.names.values())
        namesakes = self.split_from(entry) | {
            seq
            for other in set(self._entries.values()) - {entry}
            if any(map(said.search, other.names.values()))
            for seq in other.seqs
        }
        rows = self._db.read("SELECT seq, text FROM messages WHERE NOT superseded ORDER BY seq")
        return {
            seq: text
            for seq, text in rows
            if seq in entry.seqs or (seq not in namesakes and said.search(text))
        }

    def split_from(self, entry: Entry) -> set[int]:
        """The messages of those who were once taken for it."""
        keys = set(entry.names)
        for ruling in self.rulings:
            if not ruling.is_same and entity_key(ruling.name) in keys:
                keys.add(entity_key(ruling.other))
        return {seq for key in keys - entry.names.keys() for seq in self._entries[key].seqs}

    def _mentioned(self) -> Iterator[tuple[str, Entry]]:
        for key, name, seqs, by_user, mid_sentence, is_read, is_in_fact in self._db.read(
            f"""SELECT key, min(name), json_group_array(seq), sum({_BY_USER}),
                      sum({_BY_USER} AND {_MID_SENTENCE}), count(stretch),
                      EXISTS (SELECT 1 FROM changes WHERE subject_key = mentions.key)
                      OR EXISTS (SELECT 1 FROM changes WHERE object_key = mentions.key)
               FROM mentions JOIN messages USING (seq) WHERE key != ? GROUP BY key""",
            (USER,),
        ):
            is_real = bool(is_read or is_in_fact) or _is_a_name(name, by_user, mid_sentence)
            yield key, Entry({key: name}, set(json.loads(seqs)), is_real)

    def _join_aliases(self) -> None:
        """An alias that two entities share, as "my friend" may be, joins neither."""
        owners: defaultdict[str, list[str]] = defaultdict(list)
        for key, other in self._db.read(
            """SELECT DISTINCT key, other FROM aliases WHERE EXISTS (
                   SELECT 1 FROM mentions WHERE mentions.key = aliases.key
                   AND mentions.seq = aliases.seq AND mentions.stretch IS aliases.stretch)"""
        ):
            if key in self._entries and (not is_role(key) or is_role(entity_key(other))):
                owners[other].append(key)
        for ruling in self.rulings:
            if ruling.is_same:
                self._join(self._entry(ruling.name), self._entry(ruling.other), is_ruled=True)
        for alias, keys in sorted(owners.items(), key=lambda pair: len(pair[1])):
            if len({self._entries[key] for key in keys}) == 1:
                self._join(self._entries[keys[0]], self._entry(alias))

    def _join_first_names(self) -> None:
        """Takes "Sarah" for "Sarah Chen" as long as no other Sarah has a surname."""
        longer = defaultdict(list)
        for key, entry in self._entries.items():
            first, _, rest = key.partition(" ")
            if rest and entry.is_real and not (is_role(key) or is_ordinary(first)):
                longer[first].append(key)
        for first, keys in longer.items():
            if first in self._entries and len(keys) == 1 and "(" not in keys[0]:
                self._join(self._entries[keys[0]], self._entries[first])

    def _entry(self, name: str) -> Entry:
        key = entity_key(name)
        return self._entries.setdefault(key, Entry({key: name}))

    def _join(self, first: Entry, second: Entry, *, is_ruled: bool = False) -> None:
        if first is second or self._are_apart(first.names, second.names):
            return
        if not is_ruled and any(
            entity_key(one.name) == second.key for one in self.rulings if one.is_same
        ):
            first, second = second, first
        first.names |= second.names
        first.seqs |= second.seqs
        first.is_real |= second.is_real
        self._entries.update(dict.fromkeys(second.names, first))

    def _are_apart(self, keys: Collection[str], others: Collection[str]) -> bool:
        return any(frozenset(pair) in self._apart for pair in product(keys, others))


def _is_a_name(name: str, by_user: int, mid_sentence: int) -> bool:
    """By how many of the user's messages have it. Any word has a capital when it comes first."""
    if " " in name:
        return by_user > 0
    if is_ordinary(name):
        return mid_sentence > 1
    return mid_sentence > 0 or by_user > 1
