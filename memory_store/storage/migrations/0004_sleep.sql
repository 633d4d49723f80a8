-- What sleep makes, and what a MEMORY.md brought. Triggers remove whatever rests on a message when
-- that is deleted, edited or superseded, so that no caller can fail to.

-- Themes, lines of the story so far, lessons and decisions.
CREATE TABLE insights (
    key       INTEGER PRIMARY KEY AUTOINCREMENT,
    id        TEXT NOT NULL UNIQUE,
    kind      TEXT NOT NULL CHECK (kind IN ('theme', 'story', 'lesson', 'decision')),
    title     TEXT NOT NULL,
    text      TEXT NOT NULL,
    starts_at REAL NOT NULL,
    ends_at   REAL NOT NULL,
    weight    REAL NOT NULL,
    producer  TEXT NOT NULL,
    -- How often a model has been asked to word it.
    attempts  INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX insights_by_weight ON insights (kind, weight);

CREATE TABLE insight_sources (
    insight INTEGER NOT NULL REFERENCES insights ON DELETE CASCADE,
    seq     INTEGER NOT NULL REFERENCES messages ON DELETE CASCADE,
    PRIMARY KEY (insight, seq)
) WITHOUT ROWID;
CREATE INDEX insight_sources_by_message ON insight_sources (seq);
CREATE TRIGGER insight_needs_every_source AFTER DELETE ON insight_sources
WHEN EXISTS (SELECT 1 FROM insights WHERE key = old.insight)
BEGIN
    DELETE FROM insights WHERE key = old.insight;
    INSERT INTO meta SELECT 'rebuild_owed', 1
    WHERE NOT EXISTS (SELECT 1 FROM meta WHERE key = 'rebuild_owed');
END;

-- The claims behind the portrait's facts at the last sleep, so that a turn need not read them all.
CREATE TABLE portrait_claims (claim INTEGER PRIMARY KEY REFERENCES claims ON DELETE CASCADE);
CREATE INDEX claims_by_time ON claims (said_at);

-- The portrait that a conversation opened with, as JSON, and its latest message at that moment.
CREATE TABLE openings (
    key          INTEGER PRIMARY KEY AUTOINCREMENT,
    conversation TEXT NOT NULL UNIQUE,
    position     INTEGER NOT NULL,
    lines        TEXT NOT NULL
);
CREATE TABLE opening_sources (
    opening INTEGER NOT NULL REFERENCES openings ON DELETE CASCADE,
    seq     INTEGER NOT NULL REFERENCES messages ON DELETE CASCADE,
    PRIMARY KEY (opening, seq)
) WITHOUT ROWID;
CREATE INDEX opening_sources_by_message ON opening_sources (seq);
CREATE TRIGGER opening_needs_every_source AFTER DELETE ON opening_sources
BEGIN
    DELETE FROM openings WHERE key = old.opening;
END;

CREATE TRIGGER changed_message_is_no_source AFTER UPDATE OF text, superseded ON messages
WHEN new.text IS NOT old.text OR new.superseded > old.superseded
BEGIN
    DELETE FROM insight_sources WHERE seq = new.seq;
    DELETE FROM opening_sources WHERE seq = new.seq;
END;

-- A line of a MEMORY.md is stored as a message. This is the rest of what the file said of it.
CREATE TABLE notes (
    seq         INTEGER PRIMARY KEY REFERENCES messages ON DELETE CASCADE,
    section     TEXT NOT NULL,
    confidence  REAL NOT NULL,
    accessed    INTEGER NOT NULL,
    source      TEXT NOT NULL,
    imported_at REAL NOT NULL,
    -- For a struck line, when it stopped holding.
    until       REAL,
    -- The id of the entry whose place it took.
    replaces    TEXT,
    agent       TEXT,
    owner       TEXT
);
CREATE TRIGGER claim_is_as_sure_as_its_note AFTER INSERT ON claims
WHEN EXISTS (SELECT 1 FROM notes WHERE seq = new.seq)
BEGIN
    UPDATE claims SET confidence = (SELECT confidence FROM notes WHERE seq = new.seq)
    WHERE id = new.id;
END;
