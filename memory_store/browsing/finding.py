"""Search as a person types it: the starts of words, a date, or a question."""

import re
from datetime import datetime, tzinfo

from nca.memory_store.clock import in_zone, wall_seconds
from nca.memory_store.knowledge.graph.directory import Directory
from nca.memory_store.parts import Parts
from nca.memory_store.records import Hit, Query, Record, Role
from nca.memory_store.storage.cursors import cursor_at, place_of
from nca.memory_store.storage.database import EACH, each
from nca.memory_store.text.dates import TimeSpan, time_references
from nca.memory_store.text.words import content_words, fold, word_start

MOST_BY_MEANING = 500
MOST_WORDS = 12
# Characters of a long message that are shown before the first match, and in all.
LEAD, PASSAGE = 80, 400


class Search(Record):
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


def search(
    parts: Parts, wanted: Search, zone: tzinfo | None, limit: int, cursor: str | None
) -> Results:
    """What has every typed word comes first, and then what is only near in meaning."""
    start, zone = max(0, place_of(cursor)[1]), zone or parts.settings.zone
    period, words = _date_in(wanted.query, parts.clock().astimezone(zone))
    hits = _recalled(parts, wanted, words)
    with parts.db.snapshot():
        texts = _filtered(parts, wanted)
        then = _during(parts, period) if period else texts.keys()
        # "May" and "2024" may be a name and a number, so a date counts as words too.
        spelled = _with_words(texts, wanted.query)
        if period:
            spelled |= _with_words({s: texts[s] for s in texts if s in then}, words)
        near = {m.seq: hits[m.id] for m in parts.log.by_id(hits) if m.seq in then}
        found = sorted(
            (seq for seq in texts if seq in spelled or seq in near),
            key=lambda seq: (seq not in spelled, -near[seq].score if seq in near else 0),
        )
        shown = found[start : start + limit]
        return Results(
            memories=_results(parts, shown, near, spelled),
            total=len(found),
            next_cursor=cursor_at(0, start + limit) if start + limit < len(found) else None,
            period=period,
            is_ranked=bool(words),
        )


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


def _recalled(parts: Parts, wanted: Search, words: str) -> dict[str, Hit]:
    if not words:
        return {}
    parts.intake.catch_up()
    query = Query(
        text=wanted.query,
        at=in_zone(parts.clock(), parts.settings.zone),
        limit=MOST_BY_MEANING,
        since=wanted.after and in_zone(wanted.after, parts.settings.zone),
        before=wanted.before and in_zone(wanted.before, parts.settings.zone),
        conversation=wanted.conversation,
    )
    return {hit.id: hit for hit in parts.recall(query)}


def _filtered(parts: Parts, wanted: Search) -> dict[int, str]:
    """Texts by `seq`, newest first."""
    zone = parts.settings.zone
    tests = {
        "role = ?": wanted.role,
        "pinned = ?": wanted.pinned or None,
        "conversation = ?": wanted.conversation,
        "said_at >= ?": wanted.after and in_zone(wanted.after, zone).timestamp(),
        "said_at < ?": wanted.before and in_zone(wanted.before, zone).timestamp(),
    }
    given = {test: value for test, value in tests.items() if value is not None}
    rows = parts.db.read(
        f"""SELECT seq, text FROM messages WHERE {" AND ".join(["NOT superseded", *given])}
            ORDER BY said_at DESC, seq DESC""",
        [*given.values()],
    )
    if wanted.entity is None:
        return {row["seq"]: row["text"] for row in rows}
    directory = Directory(parts.db)
    about = directory.messages(directory.get(wanted.entity))
    return {seq: text for seq, text in rows if seq in about}


def _during(parts: Parts, period: TimeSpan) -> set[int]:
    """Said then, or telling of a time within it."""
    ends = (period.start, period.end)
    rows = parts.db.read(
        """SELECT seq FROM messages WHERE said_at >= ?1 AND said_at < ?2
           UNION SELECT seq FROM event_times JOIN messages USING (seq)
           WHERE starts_at + utc_offset >= ?3 AND ends_at + utc_offset <= ?4""",
        (*map(datetime.timestamp, ends), *map(wall_seconds, ends)),
    )
    return {seq for (seq,) in rows}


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


def _results(
    parts: Parts, seqs: list[int], near: dict[int, Hit], places: dict[int, int]
) -> list[Result]:
    saliences = parts.attention.saliences(seqs, parts.clock())
    messages = {message.seq: message for message in parts.log.by_seq(seqs)}
    find = f"SELECT seq FROM messages WHERE pinned AND seq IN {EACH}"
    pinned = {seq for (seq,) in parts.db.read(find, (each(seqs),))}

    def result(seq: int) -> Result:
        message, salience = messages[seq], saliences[seq]
        fields = {name: value for name, value in message if name in Hit.model_fields}
        fields |= {"salience": salience, "score": 0, "why": {}}
        fields |= dict(near.get(seq, ()))
        if seq in places:
            start = places[seq] - LEAD if places[seq] > 2 * LEAD else 0
            fields["passage"] = ("…" if start else "") + message.text[start : start + PASSAGE]
        is_dormant = salience < parts.settings.ntas.dormant_below
        return Result(**fields, pinned=seq in pinned, dormant=is_dormant)

    return list(map(result, seqs))
