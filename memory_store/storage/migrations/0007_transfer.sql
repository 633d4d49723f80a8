-- What each import did, so that it can be undone. None of it holds text.

CREATE TABLE imports (
    key    INTEGER PRIMARY KEY AUTOINCREMENT,
    id     TEXT NOT NULL UNIQUE,
    format TEXT NOT NULL,
    at     REAL NOT NULL,
    -- How far it has come: the share of its file, and the messages in that.
    share  REAL NOT NULL DEFAULT 0,
    met    INTEGER NOT NULL DEFAULT 0
);

-- The keys that it took in each table whose keys are never used twice.
CREATE TABLE import_rows (
    import INTEGER NOT NULL REFERENCES imports ON DELETE CASCADE,
    name   TEXT NOT NULL,
    first  INTEGER NOT NULL,
    last   INTEGER NOT NULL,
    PRIMARY KEY (import, name, first)
) WITHOUT ROWID;

-- How a message stood before the import replaced it or brought it back. `importing` is set only
-- inside an import's own transactions.
CREATE TABLE import_changes (
    import     INTEGER NOT NULL REFERENCES imports ON DELETE CASCADE,
    seq        INTEGER NOT NULL REFERENCES messages ON DELETE CASCADE,
    superseded INTEGER NOT NULL,
    source_id  TEXT,
    position   INTEGER NOT NULL,
    PRIMARY KEY (import, seq)
) WITHOUT ROWID;
CREATE INDEX import_changes_by_message ON import_changes (seq);

CREATE TRIGGER import_notes_a_change AFTER UPDATE OF superseded, source_id ON messages
WHEN new.superseded != old.superseded OR new.source_id IS NOT old.source_id
BEGIN
    INSERT INTO import_changes
    SELECT value, old.seq, old.superseded, old.source_id, old.position
    FROM meta WHERE key = 'importing' ON CONFLICT DO NOTHING;
END;

CREATE TABLE import_tombstones (
    digest BLOB PRIMARY KEY,
    import INTEGER NOT NULL REFERENCES imports ON DELETE CASCADE
) WITHOUT ROWID;

-- One that is asked for a second time no longer rests on that import alone.
CREATE TRIGGER import_notes_a_tombstone BEFORE INSERT ON tombstones
BEGIN
    DELETE FROM import_tombstones WHERE digest = new.digest;
    INSERT INTO import_tombstones SELECT new.digest, value FROM meta
    WHERE key = 'importing' AND NOT EXISTS (SELECT 1 FROM tombstones WHERE digest = new.digest);
END;

-- An imported conversation, as of each export that changed it. The last row holds.
CREATE TABLE conversation_versions (
    key        INTEGER PRIMARY KEY AUTOINCREMENT,
    name       TEXT NOT NULL,
    title      TEXT,
    updated_at REAL,
    -- The opening exchange, from which chat products write a title.
    first      INTEGER,
    second     INTEGER
);
CREATE INDEX conversation_versions_by_name ON conversation_versions (name, key);

CREATE TRIGGER title_goes_with_its_opening AFTER DELETE ON messages
BEGIN
    UPDATE conversation_versions SET title = NULL
    WHERE name = old.conversation AND old.seq IN (first, second);
    DELETE FROM conversation_versions WHERE name = old.conversation
    AND NOT EXISTS (SELECT 1 FROM messages WHERE conversation = old.conversation);
END;

CREATE TRIGGER title_goes_with_its_words AFTER UPDATE OF text ON messages
WHEN new.text IS NOT old.text
BEGIN
    UPDATE conversation_versions SET title = NULL
    WHERE name = old.conversation AND old.seq IN (first, second);
END;
