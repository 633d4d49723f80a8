"""An index over all that is known: `route`, `context`, `budget` and `stats`. It needs no model."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import date
from math import log
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from nca.memory_store.errors import InvalidInputError
from nca.memory_store.knowledge.facts.records import USER, Section
from nca.memory_store.knowledge.portrait.gathering import Known, gather
from nca.memory_store.knowledge.portrait.sections import SECTIONS, sections_named
from nca.memory_store.records import Record, checked_text
from nca.memory_store.storage.database import Version
from nca.memory_store.text.kinds import SAME_ROLE
from nca.memory_store.text.sizes import tokens
from nca.memory_store.text.words import content_words

if TYPE_CHECKING:
    from nca.memory_store.parts import Parts

MAX_ENTRIES = 1000
QUERY_CHARACTERS = 2000
LONGEST_KEY = 60
# Of the weight of a query's words, the share that an entry must hold.
LEAST_SHARE = 0.34
# What an entry scores when the query names only its section.
SECTION_SCORE = 0.2
ROUTED_BY = 10

_ASKING = frozenset(content_words(f"{USER} tell know remember show list say said thing"))
_SAME = {stem: content_words(same)[0] for w, same in SAME_ROLE.items() for stem in content_words(w)}


class IndexEntry(Record):
    """`key` is None for a line that is not of the form "key: value". `sources` are message ids."""

    section: Section
    key: str | None
    value: str
    text: str
    weight: float
    score: float = 0.0
    sources: tuple[str, ...]


class Context(Record):
    """`phrases` are what a model rewrote the query into, if the index could not resolve it."""

    entries: tuple[IndexEntry, ...]
    phrases: tuple[str, ...] = ()


class Route(Record):
    """`section` is None if nothing bears on the query. `scores` add up to 1."""

    section: Section | None
    scores: dict[Section, float]
    phrases: tuple[str, ...] = ()


class Stats(Record):
    entries: int
    keyed: int
    tokens: int
    bytes: int
    sections: dict[Section, int]


def context(parts: "Parts", query: str, limit: int = 10, phrases: Sequence[str] = ()) -> Context:
    """The entries that bear on the query, or on any of the phrases. Best first."""
    _check(limit)
    index, best = _index(parts), dict[int, float]()
    for text in (checked_text(query, "query"), *phrases):
        for row, score in index.scores(text[:QUERY_CHARACTERS]).items():
            best[row] = max(score, best.get(row, 0))
    rows = sorted(best, key=lambda row: (-best[row], row))[:limit]
    found = (index.entries[row].model_copy(update={"score": round(best[row], 4)}) for row in rows)
    return Context(entries=tuple(found), phrases=tuple(phrases))


def route(parts: "Parts", query: str, phrases: Sequence[str] = ()) -> Route:
    """The section that the query is about."""
    votes: defaultdict[Section, float] = defaultdict(float)
    for place, entry in enumerate(context(parts, query, ROUTED_BY, phrases).entries, start=1):
        votes[entry.section] += entry.score / place
    for section in () if votes else sections_named(query[:QUERY_CHARACTERS]):
        votes[section] = 1
    order = sorted(votes, key=votes.__getitem__, reverse=True)
    scores = {section: round(votes[section] / sum(votes.values()), 4) for section in order}
    return Route(section=next(iter(order), None), scores=scores, phrases=tuple(phrases))


def budget(parts: "Parts", count: int) -> Context:
    """The weightiest entries of all sections."""
    _check(count)
    return Context(entries=tuple(_index(parts).entries[:count]))


def stats(parts: "Parts") -> Stats:
    entries = _index(parts).entries
    counts, text = Counter(e.section for e in entries), "\n".join(e.text for e in entries)
    return Stats(
        entries=len(entries),
        keyed=sum(entry.key is not None for entry in entries),
        tokens=tokens(text),
        bytes=len(text.encode()),
        sections={section: counts[section] for section in SECTIONS},
    )


class _Index:
    def __init__(self, known: Sequence[Known]) -> None:
        held = (_entry(one) for one in known if not one.entry.until)
        self.entries = sorted(held, key=lambda entry: (-entry.weight, entry.text))
        self._rows: defaultdict[str, list[int]] = defaultdict(list)
        for row, entry in enumerate(self.entries):
            for word in _words(f"{entry.key or ''} {entry.text}"):
                self._rows[word].append(row)

    def scores(self, query: str) -> dict[int, float]:
        """Relevance, scaled by weight."""
        postings = [self._rows.get(word, []) for word in _words(query)]
        # A word that no entry holds counts as the rarest that any could.
        rarities = [log(1 + len(self.entries) / max(1, len(rows))) for rows in postings]
        shares: defaultdict[int, float] = defaultdict(float)
        for rows, rarity in zip(postings, rarities, strict=True):
            for row in rows:
                shares[row] += rarity / sum(rarities)
        found = {row: share for row, share in shares.items() if share >= LEAST_SHARE}
        if not found and (named := sections_named(query)):
            found = {r: SECTION_SCORE for r, e in enumerate(self.entries) if e.section in named}
        return {row: share * (3 + self.entries[row].weight) / 4 for row, share in found.items()}


_indexes: WeakKeyDictionary["Parts", tuple[tuple[Version, date], _Index]] = WeakKeyDictionary()


def _index(parts: "Parts") -> _Index:
    """Built again after any write, and each day, since weights fade."""
    now = parts.clock()
    stamp, cached = (parts.db.version(), now.date()), _indexes.get(parts)
    if cached is None or cached[0] != stamp:
        cached = _indexes[parts] = stamp, _Index(gather(parts, now))
    return cached[1]


def _entry(known: Known) -> IndexEntry:
    entry = known.entry
    key, colon, value = entry.text.partition(": ")
    if (fact := known.fact) and fact.relation and fact.value:
        key, value = f"{fact.subject} {fact.relation}", fact.value
    elif known.insight:
        key, value = known.insight.title, entry.text.removeprefix(f"{known.insight.title}: ")
    elif not colon or len(key) > LONGEST_KEY:
        key, value = "", entry.text
    return IndexEntry(
        **entry.model_dump(include={"section", "text", "weight", "sources"}),
        key=key or None,
        value=value,
    )


def _words(text: str) -> set[str]:
    return {_SAME.get(word, word) for word in content_words(text)} - _ASKING


def _check(count: int) -> None:
    if not 1 <= count <= MAX_ENTRIES:
        raise InvalidInputError(f"The number of entries must be between 1 and {MAX_ENTRIES:,}.")
