"""Who and what a memory knows of, each once under all its names. The user can merge and split."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product

from nca.memory_store.errors import NotFoundError
from nca.memory_store.knowledge.graph.names import Mentioned, Names, is_role
from nca.memory_store.knowledge.graph.records import Node
from nca.memory_store.knowledge.graph.rulings import naming
from nca.memory_store.storage.log import Log
from nca.memory_store.text.entities import entity_key, is_ordinary

_AFTER_A_WORD = "[^.!?:*#>0-9 -] "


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
    """As the file stands. `in_facts` are the keys of the entities that facts speak of."""

    def __init__(self, log: Log, names: Names, in_facts: Collection[str]) -> None:
        self._log = log
        self.rulings = names.rulings.all()
        self._apart = {
            frozenset(map(entity_key, one[:2])) for one in self.rulings if not one.is_same
        }
        self._entries = self._mentioned(names.all(), in_facts)
        self._join_aliases(names.all_aliases())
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
        return {
            seq: text
            for seq, text in sorted(self._log.newest_texts().items())
            if seq in entry.seqs or (seq not in namesakes and said.search(text))
        }

    def split_from(self, entry: Entry) -> set[int]:
        """The messages of those who were once taken for it."""
        keys = set(entry.names)
        for ruling in self.rulings:
            if not ruling.is_same and entity_key(ruling.name) in keys:
                keys.add(entity_key(ruling.other))
        return {seq for key in keys - entry.names.keys() for seq in self._entries[key].seqs}

    def _mentioned(
        self, mentioned: Sequence[Mentioned], in_facts: Collection[str]
    ) -> dict[str, Entry]:
        sure = {one.key for one in mentioned if _is_surely_a_name(one) or one.key in in_facts}
        doubtful = (one for one in mentioned if one.key not in sure)
        texts = self._log.texts({seq for one in doubtful for seq in one.capitalised})
        return {
            one.key: Entry({one.key: one.name}, one.seqs, one.key in sure or _is_a_name(one, texts))
            for one in mentioned
        }

    def _join_aliases(self, aliases: Iterable[tuple[str, str]]) -> None:
        """An alias that two entities share, as "my friend" may be, joins neither."""
        owners: defaultdict[str, list[str]] = defaultdict(list)
        for key, other in aliases:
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


def _is_surely_a_name(one: Mentioned) -> bool:
    if " " in one.name:
        return one.by_a_model or bool(one.capitalised)
    return one.by_a_model or (len(one.capitalised) > 1 and not is_ordinary(one.name))


def _is_a_name(one: Mentioned, texts: Mapping[int, str]) -> bool:
    """Any word has a capital when it comes first, so only one inside a sentence counts."""
    inside = sum(
        bool(re.search(_AFTER_A_WORD + re.escape(name), texts[seq]))
        for seq, name in one.capitalised.items()
    )
    return inside > (1 if is_ordinary(one.name) else 0)
