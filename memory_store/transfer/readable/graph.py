"""The entities and what is said of them, as a SQLite file of their own."""

import json
import sqlite3
from contextlib import closing

from nca.memory_store.knowledge.layer import Knowledge
from nca.memory_store.text.entities import entity_key

_SCHEMA = """
CREATE TABLE entities (key TEXT PRIMARY KEY, name TEXT NOT NULL, mentions INTEGER NOT NULL);
CREATE TABLE relations (
    subject    TEXT NOT NULL REFERENCES entities,
    relation   TEXT NOT NULL,
    value      TEXT NOT NULL,
    object     TEXT REFERENCES entities, -- where the value is an entity
    text       TEXT NOT NULL,
    valid_from TEXT NOT NULL,
    valid_to   TEXT, -- NULL while it holds
    confidence REAL NOT NULL,
    sources    TEXT NOT NULL -- a JSON list of memory ids
);
"""


def graph_file(knowledge: Knowledge) -> bytes:
    with knowledge.file.db.snapshot():
        facts = knowledge.facts.history()
        mentioned = [(one.key, one.name, len(one.seqs)) for one in knowledge.names.all()]
    with closing(sqlite3.connect(":memory:")) as sql:
        sql.executescript(_SCHEMA)
        subjects = ((entity_key(fact.subject), fact.subject, 0) for fact in facts)
        sql.executemany("INSERT OR IGNORE INTO entities VALUES (?, ?, ?)", [*mentioned, *subjects])
        sql.executemany(
            """INSERT INTO relations
               VALUES (:subject, :relation, :value, (SELECT key FROM entities WHERE key = :object),
                       :text, :valid_from, :valid_to, :confidence, :sources)""",
            (
                fact.model_dump(mode="json")
                | {"subject": entity_key(fact.subject), "object": entity_key(fact.value)}
                | {"sources": json.dumps(fact.sources)}
                for fact in facts
            ),
        )
        sql.commit()
        return sql.serialize()
