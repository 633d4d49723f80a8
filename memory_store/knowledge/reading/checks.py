"""A reading model's answer, and the checks that keep only what the messages bear out."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Annotated, Literal

from nca.memory_store.knowledge.answers import Answer, Lenient
from nca.memory_store.knowledge.evidence import Evidence, find_quote, period, without_quoted_blocks
from nca.memory_store.knowledge.facts.records import (
    CONFIDENCE,
    USER,
    WORDS_TO_STAND_ALONE,
    Change,
    FactKind,
    digest,
)
from nca.memory_store.knowledge.reading.batches import Excerpt, Piece, stretch_of
from nca.memory_store.knowledge.reading.known_facts import KnownFact
from nca.memory_store.knowledge.reading.ratings import Rating
from nca.memory_store.knowledge.stretches import Entity, Stretch
from nca.memory_store.records import LoggedMessage
from nca.memory_store.text.excerpts import clipped
from nca.memory_store.text.sentences import sentences
from nca.memory_store.text.words import content_words

FACT_CHARACTERS = 500
GIST_CHARACTERS = 1000
NAME_CHARACTERS = 80


class Noted(Answer):
    op: Literal["add", "update", "repeat", "end"]
    fact: str = ""
    message: str
    quote: str
    kind: FactKind = "fact"
    section: Literal["Identity", "People", "Projects", "Knowledge", "Patterns", "Lessons"] = (
        "Knowledge"
    )
    text: str
    subject: str = USER
    relation: str = ""
    value: str = ""
    since: str = ""
    until: str = ""
    happens: str = ""


class Named(Answer):
    name: str
    aliases: list[str] = []
    messages: list[str]


class Gist(Answer):
    conversation: str
    text: str


class Reading(Answer):
    language: str = ""
    changes: Annotated[list[Noted], Lenient]
    entities: Annotated[list[Named], Lenient] = []
    ratings: Annotated[list[Rating], Lenient] = []
    gists: Annotated[list[Gist], Lenient]


class _UnsupportedError(Exception):
    """Its text names the check that a change failed."""


class Checker:
    """Turns an answer into records, keeping only what the messages bear out."""

    def __init__(
        self,
        pieces: dict[str, Piece],
        known: dict[str, KnownFact],
        others: Sequence[LoggedMessage],
        answer: Reading,
    ) -> None:
        self.faults: Counter[str] = Counter()
        self._pieces = pieces
        self._known = dict(known)
        self._answer = answer
        said = [piece.message for piece in pieces.values()]
        conversations = {message.conversation for message in said}
        self._evidence = Evidence(
            [
                *(piece.text for piece in pieces.values()),
                *(message.text for message in others if message.conversation in conversations),
                *(message.speaker or "" for message in said),
                *(one.change.text for one in known.values()),
            ],
            [*said, *others],
        )

    def changes(self) -> Iterator[Change]:
        for noted in self._answer.changes:
            try:
                change = self._change(noted)
            except _UnsupportedError as fault:
                self.faults[str(fault)] += 1
                continue
            # A later change in the same answer may refer to this one.
            if noted.fact and change.op == "state" and not self._is_struck(noted):
                self._known[noted.fact] = KnownFact(change, "")
            yield change

    def stretch(self, id: str, excerpt: Excerpt) -> Stretch:
        stretch = stretch_of(excerpt, "reading")
        told = " ".join(gist.text for gist in self._answer.gists if gist.conversation == id)
        gist = "".join(filter(self._is_borne_out, (told[a:b] for a, b in sentences(told))))
        entities = tuple(
            filter(None, (self._entity(one, stretch) for one in self._answer.entities))
        )
        words = " ".join([gist, *(name for one in entities for name in (one.name, *one.aliases))])
        return stretch.model_copy(
            update={
                "text": clipped(" ".join(gist.split()), GIST_CHARACTERS),
                "entities": entities,
                "draws_on": self._evidence.lenders(words, stretch.sources),
            }
        )

    def _change(self, noted: Noted) -> Change:
        target = self._known.get(noted.fact) if noted.op != "add" else None
        if not (piece := self._pieces.get(noted.message)):
            raise _UnsupportedError("no_such_message")
        message = piece.message
        kind = target.change.kind if target and noted.op == "end" else noted.kind
        if message.role != "user" and (
            kind != "promise" or (target and target.change.kind != kind)
        ):
            raise _UnsupportedError("not_the_users_words")
        own_words = without_quoted_blocks(message.text) if kind == "instruction" else message.text
        if not (quote := find_quote(noted.quote, own_words)):
            raise _UnsupportedError("quote_not_found")
        text = clipped(" ".join(noted.text.split()), FACT_CHARACTERS)
        subject = USER if noted.subject.lower() in ("", USER, f"the {USER}") else noted.subject
        triple = (subject, noted.relation.lower().replace("_", " "), noted.value)
        names = self._names_in(subject.partition("'")[0], noted.value)
        dates = (noted.since, noted.until, noted.happens)
        if not (text and self._is_borne_out(text, names, dates)):
            if noted.op != "end" and len(content_words(quote)) < WORDS_TO_STAND_ALONE:
                raise _UnsupportedError("not_borne_out")
            self.faults["quoted_instead"] += 1
            text, triple = " ".join(quote.split()), (USER, "", "")
        elif not self._is_borne_out(f"{subject}, {noted.value}", names, dates):
            triple = (USER, "", "")
        own = digest(message.id, text)
        is_same = target and (noted.op == "repeat" or target.is_struck)
        since, until, happens = (period(date, message.at.tzinfo) for date in dates)
        lapses = until or (happens if kind in ("plan", "promise") else None)
        return Change(
            op="end" if noted.op == "end" else "state",
            matter=target.change.matter if target else own,
            version=target.change.version if target and is_same else own,
            kind=kind,
            section=noted.section,
            text=text,
            quote=quote,
            subject=triple[0][:NAME_CHARACTERS],
            relation=triple[1][:NAME_CHARACTERS],
            value=triple[2][:NAME_CHARACTERS],
            revision=target.change.revision + 1 if target and is_same else 0,
            said_at=message.at,
            # A plan holds from when it is made.
            valid_from=since[0] if since and (kind != "plan" or noted.op == "end") else None,
            valid_to=lapses[1] if lapses and kind != "event" and noted.op != "end" else None,
            happens_at=happens[0] if happens else None,
            confidence=CONFIDENCE["reading"],
            producer="reading",
            source=message.id,
            draws_on=self._evidence.lenders(" ".join([text, *triple[::2]]), [message.id]),
        )

    def _entity(self, named: Named, stretch: Stretch) -> Entity | None:
        ids = (piece.message.id for id in named.messages if (piece := self._pieces.get(id)))
        sources = tuple(id for id in dict.fromkeys(ids) if id in stretch.sources)
        # What stands in brackets tells two of one name apart, and need not have been said.
        if not (sources and self._is_name(named.name.partition("(")[0])):
            return None
        aliases = tuple(
            alias for alias in named.aliases if self._is_name(alias.removeprefix("my "))
        )
        return Entity(name=named.name[:NAME_CHARACTERS], aliases=aliases, sources=sources)

    def _names_in(self, *phrases: str) -> list[str]:
        """Those that no capital gives away: first in a sentence, or in a script with none."""
        first_words = [phrase.partition(" ")[0] for phrase in phrases if phrase[:1].isupper()]
        entities = (entity.name for entity in self._answer.entities)
        return [*first_words, *(name for name in entities if name.lower() == name.upper())]

    def _is_name(self, name: str) -> bool:
        return 0 < len(name.strip()) <= NAME_CHARACTERS and self._evidence.has_name(name)

    def _is_struck(self, noted: Noted) -> bool:
        return noted.fact in self._known and self._known[noted.fact].is_struck

    def _is_borne_out(
        self, text: str, names: Sequence[str] = (), dates: Sequence[str] = ()
    ) -> bool:
        return self._evidence.bears_out(text, self._answer.language, names, dates)
