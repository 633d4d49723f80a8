-- What prompts are made of. Triggers remove whatever rests on a message when that is deleted or
-- edited, so that no caller can fail to.

-- The sentences in which users tell of themselves, or the assistant promises something.
CREATE TABLE disclosures (
    seq   INTEGER NOT NULL REFERENCES search_vectors (seq) ON DELETE CASCADE,
    start INTEGER NOT NULL,
    stop  INTEGER NOT NULL,
    kind  TEXT NOT NULL,
    score REAL NOT NULL,
    PRIMARY KEY (seq, start)
) WITHOUT ROWID;
CREATE INDEX disclosures_by_score ON disclosures (kind, score);
CREATE INDEX messages_pinned ON messages (said_at) WHERE pinned;

-- Each line of any prompt, once.
CREATE TABLE prompt_lines (
    key      INTEGER PRIMARY KEY AUTOINCREMENT,
    digest   INTEGER NOT NULL UNIQUE,
    -- NULL for the whole text of its one source.
    text     TEXT,
    why      TEXT NOT NULL,
    fact     TEXT,
    -- It may repeat more than its sources say, and so goes when anything is forgotten.
    untraced INTEGER NOT NULL
);
CREATE INDEX prompt_lines_untraced ON prompt_lines (key) WHERE untraced;
CREATE TABLE prompt_line_sources (
    line INTEGER NOT NULL REFERENCES prompt_lines ON DELETE CASCADE,
    seq  INTEGER NOT NULL REFERENCES messages ON DELETE CASCADE,
    PRIMARY KEY (line, seq)
) WITHOUT ROWID;
CREATE INDEX prompt_line_sources_by_message ON prompt_line_sources (seq);
CREATE TRIGGER prompt_line_needs_every_source AFTER DELETE ON prompt_line_sources
BEGIN
    DELETE FROM prompt_lines WHERE key = old.line;
END;
CREATE TRIGGER deleted_message_leaves_prompts AFTER DELETE ON messages
BEGIN
    DELETE FROM prompt_lines WHERE untraced;
END;
CREATE TRIGGER edited_message_leaves_prompts AFTER UPDATE OF text ON messages
WHEN new.text IS NOT old.text
BEGIN
    DELETE FROM prompt_line_sources WHERE seq = new.seq;
    DELETE FROM prompt_lines WHERE untraced;
END;

-- JSON: for each message of a turn's prompt, its role and the keys of its lines.
CREATE TABLE prompts (
    turn   INTEGER PRIMARY KEY REFERENCES turns ON DELETE CASCADE,
    layout TEXT NOT NULL
);

DROP TRIGGER changed_message_is_no_source;
CREATE TRIGGER changed_message_is_no_source AFTER UPDATE OF text, superseded ON messages
WHEN new.text IS NOT old.text OR new.superseded > old.superseded
BEGIN
    DELETE FROM insight_sources WHERE seq = new.seq;
END;
DROP TABLE opening_sources;
DROP TABLE openings;

-- The lines that open a conversation's prompts, as a JSON list of their keys.
CREATE TABLE openings (
    key          INTEGER PRIMARY KEY AUTOINCREMENT,
    conversation TEXT NOT NULL,
    tokens       INTEGER NOT NULL,
    -- What else it was made for, the newest message of any conversation then, and the pinned ones.
    day          TEXT NOT NULL,
    history_from INTEGER NOT NULL,
    through      INTEGER NOT NULL,
    pins         TEXT NOT NULL,
    lines        TEXT NOT NULL,
    UNIQUE (conversation, tokens)
);
