"""People, places and things: to look up, and to merge or split."""

import re
from collections.abc import Sequence
from itertools import product

from nca.memory_store.errors import ConflictError, InvalidInputError
from nca.memory_store.knowledge.facts.records import USER, Fact
from nca.memory_store.knowledge.graph.directory import Directory, Entry
from nca.memory_store.knowledge.graph.records import GraphView, Node
from nca.memory_store.knowledge.graph.rulings import Ruling, naming
from nca.memory_store.knowledge.layer import Knowledge
from nca.memory_store.operations import operation
from nca.memory_store.records import Record
from nca.memory_store.text.entities import entity_key
from nca.memory_store.text.words import fold, word_start


class Entities(Record):
    entities: list[Node]
    total: int


class Profile(Node):
    """`mentions` counts every message that speaks of it, and `facts` are those that hold now."""

    facts: list[Fact]


class People:
    def __init__(self, knowledge: Knowledge) -> None:
        self._knowledge = knowledge
        self._file = knowledge.file

    @operation(repeatable=True)
    def find(self, typed: str, limit: int) -> Entities:
        """Those with a name in which each typed word begins a word. Most mentioned first."""
        words = [re.compile(word_start(word)) for word in fold(typed).split()]
        with self._file.db.snapshot():
            directory = self._knowledge.graph.directory()
            found = [
                entry
                for entry in directory.real()
                if all(word.search(fold(" ".join(entry.names.values()))) for word in words)
            ]
        # What was taken for a stray capital is found by its whole name.
        if (exact := directory.find(typed)) and exact.seqs and not exact.is_real:
            found.append(exact)
        return Entities(entities=[entry.node() for entry in found[:limit]], total=len(found))

    @operation(repeatable=True)
    def profile(self, name: str) -> Profile:
        with self._file.db.snapshot():
            directory = self._knowledge.graph.directory()
            entry = directory.get(name)
            seqs = directory.messages(entry).keys()
            own = {message.id for message in self._file.log.by_seq(seqs)}
            # A fact keeps its wording after a split, so its messages tell whose it is.
            splits = [one for one in directory.rulings if not one.is_same]
            former = [one.name for one in splits if entity_key(one.other) in entry.names]
            gone = {m.id for m in self._file.log.by_seq(directory.split_from(entry) - seqs)}
            named, once_named = (
                naming(entry.names.values()),
                naming([*former, *entry.names.values()]),
            )

            def is_theirs(fact: Fact) -> bool:
                if entity_key(fact.subject) in entry.names or entity_key(fact.value) in entry.names:
                    return not gone.issuperset(fact.sources)
                is_said_of_them = once_named if own.issuperset(fact.sources) else named
                return bool(is_said_of_them.search(fact.text)) and not own.isdisjoint(fact.sources)

            facts = list(filter(is_theirs, self._knowledge.facts.valid_at(self._file.clock())))
        return Profile(**entry.node().model_dump() | {"mentions": len(seqs)}, facts=facts)

    @operation(repeatable=True)
    def merge(self, name: str, into: str) -> Profile:
        with self._file.db.write():
            directory = self._knowledge.graph.directory()
            kept, joined = directory.get(into), directory.get(name)
            if kept is not joined:
                behind = _behind(directory, kept) | _behind(directory, joined)
                for one, other in product(kept.names.values(), joined.names.values()):
                    self._knowledge.names.apply(
                        Ruling(one, other, True, behind[one], behind[other])
                    )
        return self.profile(into)

    @operation
    def split(self, name: str, into: str, ids: Sequence[str] | None) -> Profile:
        """Moves messages to another name: those given, or else those that use that name alone."""
        into, names = " ".join(into.split()), self._knowledge.names
        with self._file.db.write():
            directory = self._knowledge.graph.directory()
            entry, key = directory.get(name), entity_key(into)
            staying = [one for its_key, one in entry.names.items() if its_key != key]
            if not staying or key in ("", USER):
                raise InvalidInputError(
                    f"Give the other one a name of its own, as in '{name} (work)'."
                )
            # More can be moved to a name that was split off earlier.
            earlier = (
                taken.seqs if (taken := directory.find(into)) and taken is not entry else set()
            )
            if earlier and entry.names.keys().isdisjoint(names.rulings.on(key, is_same=False)):
                raise ConflictError(f"{into!r} is somebody else here. Split, then merge the two.")
            into, texts = entry.names.get(key, into), directory.messages(entry)
            if ids is None:
                leaves, stays = naming([into]), naming(staying)
                moved = {
                    s for s, text in texts.items() if leaves.search(text) and not stays.search(text)
                }
            else:
                moved = {self._file.log.get(id).seq for id in ids}
            if not moved or not moved < texts.keys():
                raise InvalidInputError(
                    f"Choose some of the messages that mention {name!r}, and leave it at least one."
                )
            left = {seq: text for seq, text in texts.items() if seq not in moved}
            moved |= earlier - left.keys()
            for one in staying:
                names.apply(Ruling(one, into, False, _saying(one, left), tuple(moved)))
        return self.profile(into)

    @operation(repeatable=True)
    def graph(self, limit: int, around: str | None) -> GraphView:
        """The most mentioned entities, or those nearest to one, with the edges among them."""
        return self._knowledge.graph.overview(limit, around)


def _behind(directory: Directory, entry: Entry) -> dict[str, tuple[int, ...]]:
    texts = directory.messages(entry)
    return {name: _saying(name, texts) for name in entry.names.values()}


def _saying(name: str, texts: dict[int, str]) -> tuple[int, ...]:
    """Once these are forgotten, so must the name be."""
    said = naming([name])
    return tuple(seq for seq, text in texts.items() if said.search(text)) or tuple(texts)
