-- Format 6, the first that was released. It must never change. Times are Unix seconds.

-- The log: what was said and done. Everything else derives from it.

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

-- Pending work on a message. A lease that runs out makes it available again.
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

-- What chat clients have sent, so that a resent history can be told from what is new.
-- A row is one message of the user's. It holds keyed hashes, and no text.

CREATE TABLE exchanges (
    key          INTEGER PRIMARY KEY AUTOINCREMENT,
    conversation TEXT NOT NULL,
    parent       INTEGER REFERENCES exchanges ON DELETE SET NULL,
    -- Hashes of the message, of the reply before it, and of the whole history up to the message.
    said         BLOB NOT NULL,
    after        BLOB NOT NULL,
    request      BLOB NOT NULL,
    -- The id of the turn that answered it, or NULL if it first came as part of a history.
    turn         TEXT,
    message      INTEGER REFERENCES messages ON DELETE SET NULL,
    -- Where there is no turn, the reply that came with it.
    reply        INTEGER REFERENCES messages ON DELETE SET NULL
);
CREATE INDEX exchanges_by_conversation ON exchanges (conversation, key);
CREATE INDEX exchanges_by_parent ON exchanges (parent);
CREATE INDEX exchanges_by_said ON exchanges (said);
CREATE INDEX exchanges_by_request ON exchanges (request);
CREATE INDEX exchanges_by_message ON exchanges (message);
CREATE INDEX exchanges_by_reply ON exchanges (reply);

-- A forgotten conversation leaves not even its name.
CREATE TRIGGER exchanges_go_with_their_conversation AFTER DELETE ON messages
WHEN NOT EXISTS (SELECT 1 FROM messages WHERE conversation = old.conversation)
BEGIN
    DELETE FROM exchanges WHERE conversation = old.conversation;
END;

-- Working memory, and what is learned from work.

-- Scratchpads, tasks, their journals, halted calls and attempts: `workspace/items.py` has the shapes.
CREATE TABLE workspace (
    key          INTEGER PRIMARY KEY AUTOINCREMENT,
    kind         TEXT NOT NULL,
    id           TEXT NOT NULL,
    conversation TEXT,
    -- The user's message that it arose from, and does not outlive.
    message      INTEGER REFERENCES messages ON DELETE CASCADE,
    body         TEXT NOT NULL,
    UNIQUE (kind, id)
);
CREATE INDEX workspace_by_message ON workspace (message);

-- Messages in which the user laid down a rule, or said how long replies should be.
CREATE TABLE directives (
    kind TEXT NOT NULL,
    seq  INTEGER NOT NULL REFERENCES messages ON DELETE CASCADE,
    PRIMARY KEY (kind, seq)
) WITHOUT ROWID;
CREATE INDEX directives_by_message ON directives (seq);

CREATE TRIGGER changed_message_directs_nothing AFTER UPDATE OF text, superseded ON messages
WHEN new.text IS NOT old.text OR new.superseded > old.superseded
BEGIN
    DELETE FROM workspace WHERE message = new.seq;
    DELETE FROM directives WHERE seq = new.seq;
END;

-- How a choice turned out, from 0 to 1. It holds no text of the user's.
CREATE TABLE outcomes (
    key    INTEGER PRIMARY KEY AUTOINCREMENT,
    about  TEXT NOT NULL,
    facet  TEXT NOT NULL,
    domain TEXT NOT NULL,
    choice TEXT NOT NULL,
    reward REAL NOT NULL,
    at     REAL NOT NULL,
    UNIQUE (about, facet)
);
