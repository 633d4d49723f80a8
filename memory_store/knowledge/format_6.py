"""Bringing the facts of format 6, in a file or an export, into today's form."""

import json
from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime

from nca.memory_store.knowledge.evidence import LONGEST_QUOTE
from nca.memory_store.knowledge.facts.records import CONFIDENCE, Change, digest
from nca.memory_store.knowledge.facts.table import Facts
from nca.memory_store.knowledge.graph.causes import Causes
from nca.memory_store.knowledge.graph.names import Names
from nca.memory_store.knowledge.insights import BY_THE_USER, RETRACTION
from nca.memory_store.knowledge.notes import Notes
from nca.memory_store.knowledge.provisional import note_provisional
from nca.memory_store.knowledge.stretches import Stretches
from nca.memory_store.records import LoggedMessage
from nca.memory_store.storage.file import MemoryFile
from nca.memory_store.text.words import content_words

PAGE = 500
_IS_PENDING = "SELECT 1 FROM sqlite_schema WHERE name = 'format_6_facts'"


def upgrade_format_6(
    file: MemoryFile, facts: Facts, names: Names, stretches: Stretches, notes: Notes, causes: Causes
) -> None:
    """The part of the migration that SQL cannot do. After a crash it runs again."""
    if not file.db.value(_IS_PENDING):
        return
    with file.db.write() as sql:
        if not file.db.value(_IS_PENDING):
            return
        said = [one.seq for one in stretches.waiting(newest_first=False) if one.role == "user"]
        for start in range(0, len(said), PAGE):
            for message in file.log.by_seq(said[start : start + PAGE]):
                note_provisional(facts, names, message, file.settings)
        files: defaultdict[datetime, set[str]] = defaultdict(set)
        for id, note in notes.all().items():
            notes.state_as_fact(file.log.get(id), note, files[note.imported_at])
        for row in file.db.read("SELECT * FROM format_6_facts"):
            sources = file.log.by_id(json.loads(row["sources"]))
            fields = {name: row[name] for name in ("text", "subject", "relation", "value")}
            add_format_6_fact(facts, sources, row["producer"], row["change"] == "ended", fields)
        causes.stem_again()
        sql.execute("DROP TABLE format_6_facts")


def add_format_6_fact(
    facts: Facts,
    sources: Sequence[LoggedMessage],
    producer: str,
    ends: bool,
    wording: dict[str, str],
) -> None:
    """A model's fact stands until its message is read anew, and the user's corrections for good.

    What a MEMORY.md stated needs nothing here, since each of its lines is now a fact.
    """
    first, last = sources[0], sources[-1]
    is_correction = ends and producer in BY_THE_USER
    if not (is_correction or (producer.startswith("model") and not ends)):
        return
    own = digest(first.id, wording["text"])
    corrected_to = facts.changes_of(last.id) if is_correction else []
    old = Change.model_validate(
        {
            **wording,
            "matter": corrected_to[0].matter if corrected_to else own,
            "version": own,
            "quote": first.text[:LONGEST_QUOTE],
            "said_at": first.at,
            "confidence": CONFIDENCE["selection"],
            "producer": "selection",
            "source": first.id,
        }
    )
    facts.add(old)
    if is_correction:
        word = old.users_word(last)
        facts.add(word.overruling(set(content_words(old.text)), first))
        if producer == RETRACTION:
            facts.add(word.model_copy(update={"op": "end"}))
