"""Search as a person types it: the starts of words, a date, or a question."""

import re
from datetime import datetime, tzinfo

from nca.memory_store.clock import in_zone
from nca.memory_store.knowledge.layer import Knowledge
from nca.memory_store.operations import operation
from nca.memory_store.records import Hit, Query, Record, Role
from nca.memory_store.storage.cursors import cursor_at, place_of
from nca.memory_store.storage.log import Selection
from nca.memory_store.text.dates import TimeSpan, time_references
from nca.memory_store.text.words import content_words, fold, word_start

MOST_BY_MEANING = 500
MOST_WORDS = 12
# Characters of a long message that are shown before the first match, and in all.
LEAD, PASSAGE = 80, 400


class Criteria(Record):
    query: str = ""
    role: Role | None = None
    pinned: bool = False
    conversation: str | None = None
    entity: str | None = None
    after: datetime | None = None
    before: datetime | None = None


class Result(Hit):
    """One that recall did not find has no `why`, and a `score` of 0."""

    pinned: bool
    dormant: bool


class Results(Record):
    """`period` is the date that was read in the query. Unless ranked, the newest come first."""

    memories: list[Result]
    total: int
    next_cursor: str | None
    period: TimeSpan | None
    is_ranked: bool


class SearchBox:
    def __init__(self, knowledge: Knowledge) -> None:
        self._knowledge = knowledge
        self._file = knowledge.file

    @operation(repeatable=True)
    def find(
        self, wanted: Criteria, zone: tzinfo | None, limit: int, cursor: str | None
    ) -> Results:
        """What has every typed word comes first, and then what is only near in meaning."""
        start, zone = max(0, place_of(cursor)[1]), zone or self._file.settings.zone
        period, words = _date_in(wanted.query, self._file.clock().astimezone(zone))
        hits = self._recalled(wanted, words)
        with self._file.db.snapshot():
            texts = self._filtered(wanted)
            then = self._during(period) if period else texts.keys()
            # "May" and "2024" may be a name and a number, so a date counts as words too.
            spelled = _with_words(texts, wanted.query)
            if period:
                spelled |= _with_words({s: texts[s] for s in texts if s in then}, words)
            near = {m.seq: hits[m.id] for m in self._file.log.by_id(hits) if m.seq in then}
            found = sorted(
                (seq for seq in texts if seq in spelled or seq in near),
                key=lambda seq: (seq not in spelled, -near[seq].score if seq in near else 0),
            )
            shown = found[start : start + limit]
            return Results(
                memories=self._results(shown, near, spelled),
                total=len(found),
                next_cursor=cursor_at(0, start + limit) if start + limit < len(found) else None,
                period=period,
                is_ranked=bool(words),
            )

    def _recalled(self, wanted: Criteria, words: str) -> dict[str, Hit]:
        if not words:
            return {}
        self._knowledge.intake.catch_up()
        query = Query(
            text=wanted.query,
            at=in_zone(self._file.clock(), self._file.settings.zone),
            limit=MOST_BY_MEANING,
            since=wanted.after and in_zone(wanted.after, self._file.settings.zone),
            before=wanted.before and in_zone(wanted.before, self._file.settings.zone),
            conversation=wanted.conversation,
        )
        return {hit.id: hit for hit in self._knowledge.recall(query)}

    def _filtered(self, wanted: Criteria) -> dict[int, str]:
        """Texts by `seq`, newest first."""
        zone = self._file.settings.zone
        selection = Selection(
            conversation=wanted.conversation,
            role=wanted.role,
            since=wanted.after and in_zone(wanted.after, zone),
            before=wanted.before and in_zone(wanted.before, zone),
            pinned=wanted.pinned or None,
        )
        texts = self._file.log.newest_texts(selection)
        if wanted.entity is None:
            return texts
        directory = self._knowledge.graph.directory()
        about = directory.messages(directory.get(wanted.entity))
        return {seq: text for seq, text in texts.items() if seq in about}

    def _during(self, period: TimeSpan) -> set[int]:
        """Said then, or telling of a time within it."""
        said = self._file.log.seqs(Selection(since=period.start, before=period.end))
        return {*said, *self._knowledge.search.events.within(period)}

    def _results(
        self, seqs: list[int], near: dict[int, Hit], places: dict[int, int]
    ) -> list[Result]:
        saliences = self._knowledge.search.attention.saliences(seqs, self._file.clock())
        entries = {entry.message.seq: entry for entry in self._file.log.entries(seqs)}

        def result(seq: int) -> Result:
            message, salience = entries[seq].message, saliences[seq]
            fields = {name: value for name, value in message if name in Hit.model_fields}
            fields |= {"salience": salience, "score": 0, "why": {}}
            fields |= dict(near.get(seq, ()))
            if seq in places:
                start = places[seq] - LEAD if places[seq] > 2 * LEAD else 0
                fields["passage"] = ("…" if start else "") + message.text[start : start + PASSAGE]
            is_dormant = salience < self._file.settings.ntas.dormant_below
            return Result(**fields, pinned=entries[seq].pinned, dormant=is_dormant)

        return list(map(result, seqs))


def _date_in(query: str, now: datetime) -> tuple[TimeSpan | None, str]:
    """Two dates make a range. What is left of the query comes second."""
    # "2 March" is the one that has been, and a month or a year needs its "in" to be read as one.
    if not (spans := time_references(f"It was in {query}", now)):
        return None, query.strip()
    rest = f"in {query}"
    for span in spans:
        rest = rest.replace(span.phrase, " ", 1)
    start, end = min(span.start for span in spans), max(span.end for span in spans)
    words = rest.removeprefix("in ").strip() if content_words(rest) else ""
    return TimeSpan(phrase=query, start=start, end=end), words


def _with_words(texts: dict[int, str], typed: str) -> dict[int, int]:
    """For each text in which every typed word begins a word, about where the first does."""
    words = [word.strip("\"'“”‘’.,;:!?()") or word for word in fold(typed).split()]
    patterns = [re.compile(word_start(word)) for word in words[:MOST_WORDS]]
    found = {}
    for seq, text in texts.items():
        folded = fold(text) if patterns else ""
        if all(word in folded for word in words):
            places = [match.start() for one in patterns if (match := one.search(folded))]
            if len(places) == len(patterns):
                found[seq] = min(places, default=0)
    return found
