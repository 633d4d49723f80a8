"""Facts that stand in until a model has read a message."""

from nca.memory_store.clock import DAY
from nca.memory_store.knowledge.evidence import find_quote
from nca.memory_store.knowledge.facts.records import CONFIDENCE, Change, Producer, digest
from nca.memory_store.knowledge.facts.rules import Statement, statements
from nca.memory_store.knowledge.facts.table import Facts
from nca.memory_store.knowledge.graph.names import Names, is_role
from nca.memory_store.knowledge.stretches import is_written_as_fact
from nca.memory_store.records import LoggedMessage
from nca.memory_store.settings import MemorySettings
from nca.memory_store.text.dates import time_references
from nca.memory_store.text.entities import entity_key
from nca.memory_store.text.words import content_words

# An old event says little about today: "I moved to Paris in 2010" must not undo "I live in Rome".
LONG_AGO = 730 * DAY
CONFIDENCE_LONG_AGO = 0.5
# Slots with one value at a time, in which a rule's statement meets a model's.
_SHARED_SLOTS = ("home", "employer", "job", "age", "diet", "car")


def note_provisional(
    facts: Facts, names: Names, message: LoggedMessage, settings: MemorySettings
) -> int:
    """Says how many statements the rules found."""
    if is_written_as_fact(message):
        return 1
    # Rules cannot tell what an operator has forbidden to note.
    if message.role != "user" or settings.reading.never:
        return 0
    facts.withdraw([message.seq], ["rules"])
    said = statements(message.text, message.speaker)
    for statement in said:
        if statement.relation in ("is named", "goes by"):
            if not statement.ends:
                names.record_alias(statement.subject, statement.value, message)
        # The name may have been told in another scope.
        elif is_role(key := entity_key(statement.subject)) and not message.metadata:
            known_as = list(names.aliases([key]).values())
            statement = statement._replace(subject=known_as[0]) if len(known_as) == 1 else statement
        facts.add(_as_change(facts, statement, message, "rules"))
    return len(said)


def _as_change(
    facts: Facts, statement: Statement, message: LoggedMessage, producer: Producer
) -> Change:
    subject = entity_key(statement.subject)
    # Whatever a partner is called, wife or girlfriend, there is one at a time.
    owner = subject.rpartition("'s ")[0] if statement.slot == "partner" else subject
    words = content_words(statement.value)
    matter, version = digest(owner, statement.slot), digest(statement.relation, *words)
    known = statement.slot in _SHARED_SLOTS and facts.last_said(subject, statement.relation)
    if known and (known.producer != "rules" or known.matter == matter):
        matter = known.matter
        # "An engineer" adds nothing to "a software engineer".
        version = known.version if set(words) <= set(content_words(known.value)) else version
    told = time_references(statement.clause, message.at)
    since = told[0].start if told and told[0].end <= message.at else None
    is_old = since is not None and message.at - since > LONG_AGO
    quotes = (find_quote(said, message.text) for said in (statement.clause, statement.sentence))
    return Change(
        op="end" if statement.ends else "state",
        matter=matter,
        version=version,
        kind=statement.kind,
        section=statement.section,
        text="" if statement.ends else statement.text,
        quote=next(filter(None, quotes), statement.sentence),
        subject=statement.subject,
        relation=statement.relation,
        value=statement.value,
        said_at=message.at,
        valid_from=since if statement.relation != "equals" else None,
        confidence=CONFIDENCE_LONG_AGO if is_old else CONFIDENCE[producer],
        producer=producer,
        source=message.id,
    )


def line_as_fact(facts: Facts, message: LoggedMessage, producer: Producer) -> Change:
    """A line that the user wrote as a fact. Where rules can read it, it meets what is known."""
    said = [one for one in statements(message.text, None) if not one.ends]
    if len(said) == 1:
        change = _as_change(facts, said[0], message, producer)
        return change.model_copy(update={"text": message.text, "quote": message.text})
    return Change(
        matter=digest(message.id),
        version=digest(message.id),
        text=message.text,
        quote=message.text,
        said_at=message.at,
        confidence=CONFIDENCE[producer],
        producer=producer,
        source=message.id,
    )
