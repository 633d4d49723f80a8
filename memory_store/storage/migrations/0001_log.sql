-- The log: what was said and done. Everything in later migrations derives from it.
-- Times are Unix seconds.

CREATE TABLE meta (key TEXT PRIMARY KEY, value) WITHOUT ROWID;
INSERT INTO meta VALUES ('revision', 0), ('epoch', 0), ('tombstone_key', randomblob(32));

CREATE TABLE messages (
    seq          INTEGER PRIMARY KEY AUTOINCREMENT,
    id           TEXT NOT NULL UNIQUE,
    source_id    TEXT,
    conversation TEXT NOT NULL,
    position     INTEGER NOT NULL,
    role         TEXT NOT NULL CHECK (role IN ('user', 'assistant', 'tool')),
    speaker      TEXT,
    said_at      REAL NOT NULL,
    recorded_at  REAL NOT NULL,
    edited_at    REAL,
    pinned       INTEGER NOT NULL DEFAULT 0,
    superseded   INTEGER NOT NULL DEFAULT 0,
    text         TEXT NOT NULL,
    UNIQUE (conversation, position),
    UNIQUE (conversation, source_id)
);
CREATE INDEX messages_by_time ON messages (said_at, seq);

CREATE TABLE experiences (
    seq       INTEGER PRIMARY KEY REFERENCES messages ON DELETE CASCADE,
    emotion   TEXT NOT NULL,
    valence   REAL NOT NULL,
    arousal   REAL NOT NULL,
    intensity INTEGER NOT NULL,
    weight    REAL NOT NULL,
    surprise  REAL NOT NULL,
    producer  TEXT NOT NULL
);

CREATE TABLE retrievals (
    seq INTEGER NOT NULL REFERENCES messages ON DELETE CASCADE,
    day TEXT NOT NULL,
    at  REAL NOT NULL,
    PRIMARY KEY (seq, day)
) WITHOUT ROWID;

-- Work still owed on a message. A lease that runs out makes it available again.
CREATE TABLE work (
    kind         TEXT NOT NULL,
    seq          INTEGER NOT NULL REFERENCES messages ON DELETE CASCADE,
    leased_until REAL NOT NULL DEFAULT 0,
    failures     INTEGER NOT NULL DEFAULT 0,
    PRIMARY KEY (kind, seq)
) WITHOUT ROWID;
CREATE INDEX work_by_message ON work (seq);

-- Keyed hashes of what was forgotten, so that an import or a resent history cannot revive it.
CREATE TABLE tombstones (digest BLOB PRIMARY KEY) WITHOUT ROWID;

CREATE TABLE turns (
    key          INTEGER PRIMARY KEY AUTOINCREMENT,
    id           TEXT NOT NULL,
    conversation TEXT NOT NULL,
    number       INTEGER NOT NULL,
    parent       INTEGER REFERENCES turns ON DELETE SET NULL,
    state        TEXT NOT NULL CHECK (state IN ('open', 'done', 'failed', 'superseded')),
    message      INTEGER REFERENCES messages ON DELETE SET NULL,
    reply        INTEGER REFERENCES messages ON DELETE SET NULL,
    -- Whoever runs an open turn renews its lease; one that runs out means the runner died.
    runner       TEXT,
    leased_until REAL NOT NULL DEFAULT 0,
    -- JSON objects: what the turn perceived and recalled, and the unspoken part of its cognition.
    inspection   TEXT,
    deliberation TEXT,
    UNIQUE (id, conversation)
);
CREATE INDEX turns_by_conversation ON turns (conversation, key);
CREATE INDEX turns_by_parent ON turns (parent);
CREATE INDEX turns_by_message ON turns (message);
CREATE INDEX turns_by_reply ON turns (reply);

-- The messages that were in a turn's prompt, so that forgetting can find what may repeat them.
CREATE TABLE turn_sources (
    turn INTEGER NOT NULL REFERENCES turns ON DELETE CASCADE,
    seq  INTEGER NOT NULL REFERENCES messages ON DELETE CASCADE,
    PRIMARY KEY (turn, seq)
) WITHOUT ROWID;
CREATE INDEX turn_sources_by_message ON turn_sources (seq);
