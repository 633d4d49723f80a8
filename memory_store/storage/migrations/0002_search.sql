-- What search reads into memory. `id` only grows, so a cache reads just the rows it has not seen.
-- There is no full-text table: deleting a row here leaves nothing of it behind.

CREATE TABLE search_entries (
    id       INTEGER PRIMARY KEY AUTOINCREMENT,
    seq      INTEGER NOT NULL UNIQUE REFERENCES messages ON DELETE CASCADE,
    -- Packed arrays, whose layouts are in search/entries.py.
    passages BLOB NOT NULL,
    terms    BLOB NOT NULL
);

CREATE TABLE search_vectors (
    id      INTEGER PRIMARY KEY AUTOINCREMENT,
    seq     INTEGER NOT NULL UNIQUE REFERENCES messages ON DELETE CASCADE,
    encoder TEXT NOT NULL,
    -- For each encoded passage, its number (int32) and its vector (int8).
    numbers BLOB NOT NULL,
    vectors BLOB NOT NULL
);
CREATE INDEX search_vectors_by_encoder ON search_vectors (encoder);

-- A finer vector for each sentence of those passages. Only a recall's few candidates are read.
CREATE TABLE sentence_vectors (
    seq     INTEGER PRIMARY KEY REFERENCES search_vectors (seq) ON DELETE CASCADE,
    vectors BLOB NOT NULL
);

-- When the events that a message tells of happened: "last Friday", resolved.
CREATE TABLE event_times (
    seq       INTEGER NOT NULL REFERENCES messages ON DELETE CASCADE,
    number    INTEGER NOT NULL,
    phrase    TEXT NOT NULL,
    starts_at REAL NOT NULL,
    ends_at   REAL NOT NULL,
    PRIMARY KEY (seq, number)
) WITHOUT ROWID;
