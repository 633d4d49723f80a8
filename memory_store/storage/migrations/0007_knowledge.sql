-- What a model's reading makes of the log. Triggers remove whatever rests on a message when that is
-- deleted, edited or superseded, and owe its stretch a new reading, so that no caller can fail to.

-- How much of a long message has been dealt with, in characters.
ALTER TABLE work ADD COLUMN progress INTEGER NOT NULL DEFAULT 0;
DELETE FROM work WHERE kind IN ('rate', 'consolidate');
INSERT INTO work (kind, seq) SELECT 'read', seq FROM messages
WHERE role != 'tool' AND NOT superseded AND conversation != 'memory-md';

-- Messages of one conversation that were read together.
CREATE TABLE stretches (
    key      INTEGER PRIMARY KEY AUTOINCREMENT,
    id       TEXT NOT NULL UNIQUE,
    -- A `Stretch` of knowledge/records.py, as JSON.
    body     TEXT NOT NULL,
    ends_at  REAL NOT NULL,
    producer TEXT NOT NULL
);
CREATE INDEX stretches_by_time ON stretches (ends_at);

-- With `is_read` false, a message outside the stretch whose words its gist or entities use.
CREATE TABLE stretch_sources (
    stretch INTEGER NOT NULL REFERENCES stretches ON DELETE CASCADE,
    seq     INTEGER NOT NULL REFERENCES messages ON DELETE CASCADE,
    is_read INTEGER NOT NULL,
    PRIMARY KEY (stretch, seq)
) WITHOUT ROWID;
CREATE INDEX stretch_sources_by_message ON stretch_sources (seq);

CREATE TRIGGER stretch_needs_every_source AFTER DELETE ON stretch_sources
BEGIN
    DELETE FROM stretches WHERE key = old.stretch;
END;

CREATE TRIGGER dropped_stretch_is_read_again BEFORE DELETE ON stretches
BEGIN
    INSERT INTO work (kind, seq)
    SELECT 'read', seq FROM stretch_sources JOIN messages USING (seq)
    WHERE stretch = old.key AND is_read AND NOT superseded
    ON CONFLICT DO UPDATE SET progress = 0;
END;

-- NULL where rules found the name.
ALTER TABLE mentions ADD COLUMN stretch INTEGER REFERENCES stretches ON DELETE CASCADE;
CREATE INDEX mentions_by_stretch ON mentions (stretch) WHERE stretch IS NOT NULL;

-- Two names of one entity. Each pair is stored in both directions.
CREATE TABLE aliases (
    key       TEXT NOT NULL,
    other_key TEXT NOT NULL,
    other     TEXT NOT NULL,
    said_at   REAL NOT NULL,
    seq       INTEGER NOT NULL REFERENCES messages ON DELETE CASCADE,
    stretch   INTEGER REFERENCES stretches ON DELETE CASCADE,
    PRIMARY KEY (key, other_key, seq)
) WITHOUT ROWID;
CREATE INDEX aliases_by_message ON aliases (seq);
CREATE INDEX aliases_by_stretch ON aliases (stretch) WHERE stretch IS NOT NULL;

-- Facts are replayed from these in the order said, so the order of arrival does not matter, and
-- removing a change reopens what it had closed.
CREATE TABLE changes (
    key         INTEGER PRIMARY KEY AUTOINCREMENT,
    id          TEXT NOT NULL UNIQUE,
    -- The message that it quotes.
    seq         INTEGER NOT NULL REFERENCES messages ON DELETE CASCADE,
    said_at     REAL NOT NULL,
    -- A `Change` of knowledge/records.py, as JSON. The columns below repeat parts of it for search.
    body        TEXT NOT NULL,
    matter      TEXT NOT NULL,
    op          TEXT NOT NULL,
    producer    TEXT NOT NULL,
    subject_key TEXT NOT NULL,
    relation    TEXT NOT NULL,
    -- NULL unless the value is a name.
    object_key  TEXT
);
CREATE INDEX changes_by_message ON changes (seq);
CREATE INDEX changes_by_matter ON changes (matter);
CREATE INDEX changes_by_relation ON changes (subject_key, relation, said_at);
CREATE INDEX changes_from ON changes (subject_key, said_at) WHERE object_key IS NOT NULL;
CREATE INDEX changes_to ON changes (object_key, said_at) WHERE object_key IS NOT NULL;

-- Every message whose words a change uses.
CREATE TABLE change_sources (
    change INTEGER NOT NULL REFERENCES changes ON DELETE CASCADE,
    seq    INTEGER NOT NULL REFERENCES messages ON DELETE CASCADE,
    PRIMARY KEY (change, seq)
) WITHOUT ROWID;
CREATE INDEX change_sources_by_message ON change_sources (seq);

CREATE TABLE change_vectors (
    change  INTEGER PRIMARY KEY REFERENCES changes ON DELETE CASCADE,
    encoder TEXT NOT NULL,
    vector  BLOB NOT NULL
);

CREATE TRIGGER change_needs_every_source AFTER DELETE ON change_sources
WHEN EXISTS (SELECT 1 FROM changes WHERE key = old.change)
BEGIN
    DELETE FROM stretches WHERE key IN (
        SELECT stretch FROM stretch_sources JOIN changes USING (seq)
        WHERE changes.key = old.change AND is_read AND changes.producer = 'reading');
    DELETE FROM changes WHERE key = old.change;
END;

-- A line that the user wrote as a fact is superseded when they correct it, and stays as history.
CREATE TRIGGER changed_message_is_no_evidence AFTER UPDATE OF text, superseded ON messages
WHEN new.text IS NOT old.text
  OR (new.superseded > old.superseded AND new.conversation NOT IN ('memory-md', 'fact-edits'))
BEGIN
    DELETE FROM stretch_sources WHERE seq = new.seq;
    DELETE FROM change_sources WHERE seq = new.seq;
    DELETE FROM file_lines WHERE seq = new.seq;
END;

-- `facts_stamp` is new after any write to the changes, so caches and sleep can tell.
CREATE TRIGGER change_added AFTER INSERT ON changes
BEGIN
    INSERT INTO meta VALUES ('facts_stamp', random()) ON CONFLICT DO UPDATE SET value = random();
END;
CREATE TRIGGER change_updated AFTER UPDATE ON changes
BEGIN
    INSERT INTO meta VALUES ('facts_stamp', random()) ON CONFLICT DO UPDATE SET value = random();
END;
CREATE TRIGGER change_removed AFTER DELETE ON changes
BEGIN
    UPDATE meta SET value = random() WHERE key = 'facts_stamp';
END;

-- What the user has put right reaches the next turn of every conversation.
CREATE TRIGGER users_word_renews_openings AFTER INSERT ON changes
WHEN new.producer IN ('user', 'import')
BEGIN
    DELETE FROM openings;
END;

-- The lines of each MEMORY.md as last written or read: neocortex/file_lines.py has their meaning.
CREATE TABLE file_lines (
    file  TEXT NOT NULL,
    line  TEXT NOT NULL,
    seen  TEXT NOT NULL,
    item  TEXT NOT NULL,
    seq   INTEGER NOT NULL REFERENCES messages ON DELETE CASCADE,
    words TEXT NOT NULL,
    UNIQUE (file, line)
);
CREATE INDEX notes_by_predecessor ON notes (replaces) WHERE replaces IS NOT NULL;
CREATE INDEX file_lines_by_message ON file_lines (seq);

-- knowledge/upgrade.py turns what the user or a model gave into changes, and then drops this.
CREATE TABLE format_6_facts AS
SELECT sources, text, subject, relation, value, change, confidence, producer FROM claims
WHERE producer != 'rules/1' ORDER BY id;
DROP TRIGGER claim_needs_every_source;
DROP TRIGGER claim_is_as_sure_as_its_note;
DROP TABLE IF EXISTS portrait_claims;
DROP TABLE claim_sources;
DROP TABLE claims;
DELETE FROM meta
WHERE key IN ('portrait_through', 'sleep_calls', 'sleep_calls_made', 'sleep_failures');
