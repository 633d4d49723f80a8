"""Looking through a memory, and pinning. Neither counts as a retrieval."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from nca.memory_store.browsing.traces import (
    Associative,
    Contextual,
    Conversation,
    Page,
    SaliencePoint,
    Temporal,
    Trace,
)
from nca.memory_store.clock import in_zone
from nca.memory_store.errors import InvalidInputError
from nca.memory_store.knowledge.episodes import Episode
from nca.memory_store.knowledge.layer import Knowledge
from nca.memory_store.operations import operation
from nca.memory_store.records import encodable
from nca.memory_store.search.salience import salience, tier
from nca.memory_store.storage.imported_conversations import latest_versions
from nca.memory_store.storage.log import LogEntry, Selection

DEFAULT_PAGE = 50
MAX_PAGE = 1000
MAX_LINKED = 5
# Who was present is read from this many messages to either side.
PRESENT_WITHIN = 50
CURVE_POINTS = 60
CURVE_AHEAD = timedelta(days=30)


class Browsing:
    """It shows nothing outside the filter of its `Knowledge`."""

    def __init__(self, knowledge: Knowledge) -> None:
        self._knowledge = knowledge
        self._file = knowledge.file
        self._log = knowledge.file.log

    def get(self, id: str) -> Trace:
        with self._file.db.snapshot():
            return self._traces(self._log.entries([self._log.get(id).seq]))[0]

    def page(self, selection: Selection, limit: int, cursor: str | None) -> Page:
        """Newest first. What is added or forgotten meanwhile makes none repeat or go missing."""
        if not 1 <= limit <= MAX_PAGE:
            raise InvalidInputError(f"The limit must be between 1 and {MAX_PAGE:,}.")
        with self._file.db.snapshot():
            entries, following = self._log.page(selection, limit, cursor)
            total = self._log.count(selection)
            return Page(memories=self._traces(entries), total=total, next_cursor=following)

    def pin(self, id: str, pinned: bool) -> None:
        with self._file.db.write():
            self._log.set_pinned(self._log.get(id).seq, pinned)

    @operation(repeatable=True)
    def conversations(self, query: str = "") -> list[Conversation]:
        """The one last spoken in comes first. Each word of `query` is in its title or a message."""
        titles = self._file.titles
        imported = latest_versions(self._file.db)
        known = {name: version.title for name, version in imported.items()} | titles.given()
        found = [
            Conversation(
                **span._asdict(), title=known.get(span.name) or titles.from_opening(span.name)
            )
            for span in self._log.conversations()
        ]
        for word in encodable(query).split():
            saying = self._log.conversations_saying(word)
            found = [
                one
                for one in found
                if one.name in saying or word.casefold() in (one.title or one.name).casefold()
            ]
        return found

    @operation(repeatable=True)
    def episodes(self, limit: int, before: datetime | None, cursor: str | None) -> list[Episode]:
        """Newest first."""
        before = before and in_zone(before, self._file.settings.zone)
        return self._knowledge.episodes.page(limit, before, cursor)

    @operation(repeatable=True)
    def salience_curve(self, id: str) -> list[SaliencePoint]:
        """From when it was said until a month from now, with the step at each retrieval."""
        with self._file.db.snapshot():
            (use,) = self._knowledge.search.attention.uses([self._log.get(id).seq]).values()
        now, settings = self._file.clock(), self._file.settings
        span = max(now, use.said_at) + CURVE_AHEAD - use.said_at
        # Denser at the start, where an old trace did most of its fading.
        moments = {use.said_at + span * (n / CURVE_POINTS) ** 2 for n in range(CURVE_POINTS + 1)}
        for retrieval in use.retrievals:
            moments |= {retrieval - timedelta(seconds=1), retrieval}
        return [
            SaliencePoint(at=at, salience=salience(use, at, settings.ntas), projected=at > now)
            for at in sorted(moments | {now})
            if at >= use.said_at
        ]

    def _traces(self, entries: Sequence[LogEntry]) -> tuple[Trace, ...]:
        knowledge, search, settings = self._knowledge, self._knowledge.search, self._file.settings
        seqs, now = [entry.message.seq for entry in entries], self._file.clock()
        uses, experiences = search.attention.uses(seqs), search.attention.experiences(seqs)
        events = search.events.of(seqs)
        # An episode's topic is drawn from all its messages, whatever the filter.
        episodes = {} if self._file.scope.where else knowledge.episodes.of(seqs)
        entities, causes = knowledge.names.of(seqs), knowledge.graph.causes_of(seqs)

        def trace(entry: LogEntry) -> Trace:
            message, seq = entry.message, entry.message.seq
            level = salience(uses[seq], now, settings.ntas)
            previous, following = self._log.neighbours(message)
            return Trace(
                **{name: value for name, value in message if name in Trace.model_fields},
                pinned=entry.pinned,
                superseded=entry.superseded,
                salience=level,
                tier=tier(uses[seq], now),
                dormant=level < settings.ntas.dormant_below,
                temporal=Temporal(
                    position=message.position,
                    recorded_at=entry.recorded_at,
                    edited_at=entry.edited_at,
                    events=tuple(events.get(seq, ())),
                    retrievals=uses[seq].retrievals,
                ),
                contextual=Contextual(
                    present=tuple(self._log.speakers_around(message, PRESENT_WITHIN)),
                    episode=episodes.get(seq),
                    previous=previous,
                    next=following,
                ),
                experiential=experiences.get(seq),
                associative=Associative(
                    entities=tuple(entities.get(seq, ())),
                    causes=self._inside(causes.get(seq, ())),
                    linked=self._inside(knowledge.names.sharing_a_name(seq, MAX_LINKED)),
                ),
            )

        return tuple(map(trace, entries))

    def _inside(self, ids: Sequence[str]) -> tuple[str, ...]:
        scope = self._file.scope
        inside = scope.among(ids) if scope.where else ids
        return tuple(id for id in ids if id in inside)
