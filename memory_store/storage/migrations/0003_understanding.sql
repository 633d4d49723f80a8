-- What is understood from the log. Every row that holds text belongs to the messages it came from,
-- and goes when they do. Keys are names in lower case without accents.

CREATE TABLE mentions (
    key     TEXT NOT NULL,
    said_at REAL NOT NULL,
    seq     INTEGER NOT NULL REFERENCES messages ON DELETE CASCADE,
    name    TEXT NOT NULL,
    PRIMARY KEY (key, said_at, seq)
) WITHOUT ROWID;
CREATE INDEX mentions_by_message ON mentions (seq);

-- One saying of a statement. Facts, relations and aliases are all replayed from claims when read,
-- so the order of arrival does not matter, and removing a claim reopens what it had closed.
CREATE TABLE claims (
    id          INTEGER PRIMARY KEY,
    -- The latest source, which dates the claim.
    seq         INTEGER NOT NULL REFERENCES messages ON DELETE CASCADE,
    said_at     REAL NOT NULL,
    subject_key TEXT NOT NULL,
    slot        TEXT NOT NULL,
    value_key   TEXT NOT NULL,
    thing       TEXT NOT NULL,
    object_key  TEXT,
    subject     TEXT NOT NULL,
    relation    TEXT NOT NULL,
    value       TEXT NOT NULL,
    change      TEXT NOT NULL,
    text        TEXT NOT NULL,
    confidence  REAL NOT NULL,
    -- A JSON list of message ids.
    sources     TEXT NOT NULL,
    producer    TEXT NOT NULL,
    UNIQUE (seq, producer, subject_key, slot, value_key, change)
);
CREATE INDEX claims_by_slot ON claims (subject_key, slot, said_at);
CREATE INDEX claims_by_thing ON claims (subject_key, thing, said_at);
CREATE INDEX claims_from ON claims (subject_key, said_at) WHERE object_key IS NOT NULL;
CREATE INDEX claims_to ON claims (object_key, said_at) WHERE object_key IS NOT NULL;
CREATE INDEX names_by_subject ON claims (subject_key, object_key)
    WHERE relation IN ('is named', 'goes by', 'is also called');
CREATE INDEX names_by_object ON claims (object_key, subject_key)
    WHERE relation IN ('is named', 'goes by', 'is also called');

-- The earlier sources of a claim that has several. It may quote any of them, so it needs them all.
CREATE TABLE claim_sources (
    seq   INTEGER NOT NULL REFERENCES messages ON DELETE CASCADE,
    claim INTEGER NOT NULL REFERENCES claims ON DELETE CASCADE,
    PRIMARY KEY (seq, claim)
) WITHOUT ROWID;
CREATE INDEX claim_sources_by_claim ON claim_sources (claim);
CREATE TRIGGER claim_needs_every_source AFTER DELETE ON claim_sources
BEGIN
    DELETE FROM claims WHERE id = old.claim;
END;

-- `stated_in` is the message that drew the link, and may be either end of it.
CREATE TABLE causes (
    effect    INTEGER NOT NULL REFERENCES messages ON DELETE CASCADE,
    cause     INTEGER NOT NULL REFERENCES messages ON DELETE CASCADE,
    stated_in INTEGER NOT NULL REFERENCES messages ON DELETE CASCADE,
    PRIMARY KEY (effect, cause, stated_in)
) WITHOUT ROWID;
CREATE INDEX causes_by_cause ON causes (cause);
CREATE INDEX causes_by_statement ON causes (stated_in);

-- Word stems of what a message gives a reason for.
CREATE TABLE explained (
    stem TEXT NOT NULL,
    seq  INTEGER NOT NULL REFERENCES messages ON DELETE CASCADE,
    PRIMARY KEY (stem, seq)
) WITHOUT ROWID;
CREATE INDEX explained_by_message ON explained (seq);

-- Episodes hold no text: a label is made from their messages when asked for.
CREATE TABLE episodes (
    id           INTEGER PRIMARY KEY AUTOINCREMENT,
    conversation TEXT NOT NULL,
    started_at   REAL NOT NULL,
    ended_at     REAL NOT NULL,
    -- Its first message with something to say, by which it is compared with other episodes.
    anchor       INTEGER REFERENCES messages ON DELETE SET NULL,
    cluster      INTEGER
);
CREATE INDEX episodes_by_conversation ON episodes (conversation, started_at);
CREATE INDEX episodes_by_time ON episodes (started_at);
CREATE INDEX episodes_by_anchor ON episodes (anchor);

CREATE TABLE episode_messages (
    seq         INTEGER PRIMARY KEY REFERENCES messages ON DELETE CASCADE,
    episode     INTEGER NOT NULL REFERENCES episodes ON DELETE CASCADE,
    substantial INTEGER NOT NULL
);
CREATE INDEX messages_by_episode ON episode_messages (episode, substantial);
