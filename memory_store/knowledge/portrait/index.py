"""An index over all that is known: `route`, `context`, `budget` and `stats`. It needs no model."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import date
from math import log

from nca.memory_store.errors import InvalidInputError
from nca.memory_store.knowledge.facts.records import USER, Section
from nca.memory_store.knowledge.layer import Knowledge
from nca.memory_store.knowledge.portrait.collect import gather
from nca.memory_store.knowledge.portrait.entries import SourcedEntry
from nca.memory_store.knowledge.portrait.sections import SECTIONS, sections_named
from nca.memory_store.operations import operation
from nca.memory_store.records import Record, checked_text
from nca.memory_store.storage.database import Version
from nca.memory_store.text.sizes import tokens
from nca.memory_store.text.word_classes import SAME_ROLE
from nca.memory_store.text.words import content_words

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


class PortraitIndex:
    def __init__(self, knowledge: Knowledge) -> None:
        self._knowledge = knowledge
        self._built: tuple[tuple[Version, date], _Index] | None = None

    @operation(repeatable=True)
    def context(self, query: str, limit: int = 10, phrases: Sequence[str] = ()) -> Context:
        """The entries that bear on the query, or on any of the phrases. Best first."""
        _check(limit)
        index, best = self._current(), dict[int, float]()
        for text in (checked_text(query, "query"), *phrases):
            for row, score in index.scores(text[:QUERY_CHARACTERS]).items():
                best[row] = max(score, best.get(row, 0))
        rows = sorted(best, key=lambda row: (-best[row], row))[:limit]
        found = (
            index.entries[row].model_copy(update={"score": round(best[row], 4)}) for row in rows
        )
        return Context(entries=tuple(found), phrases=tuple(phrases))

    @operation(repeatable=True)
    def route(self, query: str, phrases: Sequence[str] = ()) -> Route:
        """The section that the query is about."""
        votes: defaultdict[Section, float] = defaultdict(float)
        for place, entry in enumerate(self.context(query, ROUTED_BY, phrases).entries, start=1):
            votes[entry.section] += entry.score / place
        for section in () if votes else sections_named(query[:QUERY_CHARACTERS]):
            votes[section] = 1
        order = sorted(votes, key=votes.__getitem__, reverse=True)
        scores = {section: round(votes[section] / sum(votes.values()), 4) for section in order}
        return Route(section=next(iter(order), None), scores=scores, phrases=tuple(phrases))

    @operation(repeatable=True)
    def budget(self, count: int) -> Context:
        """The weightiest entries of all sections."""
        _check(count)
        return Context(entries=tuple(self._current().entries[:count]))

    @operation(repeatable=True)
    def stats(self) -> Stats:
        entries = self._current().entries
        counts, text = Counter(e.section for e in entries), "\n".join(e.text for e in entries)
        return Stats(
            entries=len(entries),
            keyed=sum(entry.key is not None for entry in entries),
            tokens=tokens(text),
            bytes=len(text.encode()),
            sections={section: counts[section] for section in SECTIONS},
        )

    def _current(self) -> "_Index":
        """Built again after any write, and each day, since weights fade."""
        now = self._knowledge.file.clock()
        stamp, built = (self._knowledge.file.db.version(), now.date()), self._built
        if built is None or built[0] != stamp:
            built = self._built = stamp, _Index(gather(self._knowledge, now))
        return built[1]


class _Index:
    def __init__(self, known: Sequence[SourcedEntry]) -> None:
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


def _entry(known: SourcedEntry) -> IndexEntry:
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
