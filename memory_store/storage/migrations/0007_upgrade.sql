-- From format 6 to format 7.

-- Seconds east of UTC where a message was said, so that it keeps its day.
ALTER TABLE messages ADD COLUMN utc_offset INTEGER NOT NULL DEFAULT 0;

-- SQL knows no zones, so reindexing.py fills in the earlier messages.
INSERT INTO meta SELECT 'reindex_up_to', seq FROM messages ORDER BY seq DESC LIMIT 1;

CREATE INDEX turns_open ON turns (conversation) WHERE state = 'open';

-- A cognition block is written after the reply only on request, so none is pending.
DELETE FROM work WHERE kind = 'deliberate';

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

-- Each turn's prompt has most of the last one's sources, so they are kept as runs. A chain is some
-- turns of one conversation, and is named by the first. A run holds for its turns from `first` to
-- `last`, which is the largest integer while the run goes on.
CREATE TABLE chained_turns (
    turn  INTEGER PRIMARY KEY REFERENCES turns ON DELETE CASCADE,
    chain INTEGER NOT NULL
);
CREATE INDEX chained_turns_by_chain ON chained_turns (chain);
CREATE TABLE source_runs (
    chain INTEGER NOT NULL,
    last  INTEGER NOT NULL,
    seq   INTEGER NOT NULL REFERENCES messages ON DELETE CASCADE,
    first INTEGER NOT NULL,
    PRIMARY KEY (chain, last, seq)
) WITHOUT ROWID;
CREATE INDEX source_runs_by_message ON source_runs (seq);
CREATE TRIGGER runs_go_with_their_chain AFTER DELETE ON chained_turns
WHEN NOT EXISTS (SELECT 1 FROM chained_turns WHERE chain = old.chain)
BEGIN
    DELETE FROM source_runs WHERE chain = old.chain;
END;

CREATE INDEX event_times_by_start ON event_times (starts_at);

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

-- What a model's reading makes of the log. Triggers remove whatever rests on a message when that is
-- deleted, edited or superseded, and queue its stretch to be read again, so that no caller can fail to.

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

CREATE VIEW change_texts AS
SELECT key, id, body ->> 'text' AS text FROM changes WHERE op IN ('state', 'end');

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

-- The lines of each MEMORY.md as last written or read: transfer/memory_md_files.py has their meaning.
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

-- The user's word that two names are one entity, or are two. knowledge/graph/rulings.py has the rest.
CREATE TABLE rulings (
    id        INTEGER PRIMARY KEY AUTOINCREMENT,
    key       TEXT NOT NULL,
    name      TEXT NOT NULL,
    other_key TEXT NOT NULL,
    other     TEXT NOT NULL,
    is_same   INTEGER NOT NULL,
    UNIQUE (key, other_key)
);
CREATE INDEX rulings_by_other ON rulings (other_key);

-- The messages behind each of its two names. A ruling goes with the last one of either.
CREATE TABLE ruling_sources (
    ruling   INTEGER NOT NULL REFERENCES rulings ON DELETE CASCADE,
    of_other INTEGER NOT NULL,
    seq      INTEGER NOT NULL REFERENCES messages ON DELETE CASCADE,
    PRIMARY KEY (ruling, of_other, seq)
) WITHOUT ROWID;
CREATE INDEX ruling_sources_by_message ON ruling_sources (seq);

CREATE TRIGGER ruling_needs_both_names AFTER DELETE ON ruling_sources
WHEN NOT EXISTS (SELECT 1 FROM ruling_sources WHERE ruling = old.ruling AND of_other = old.of_other)
BEGIN
    DELETE FROM rulings WHERE id = old.ruling;
END;

-- An edit that leaves the name standing leaves the ruling too. A split that moved a message to a
-- new name rests there on the old one.
CREATE TRIGGER ruling_follows_an_edit AFTER UPDATE OF text ON messages
BEGIN
    DELETE FROM ruling_sources WHERE seq = new.seq AND NOT EXISTS (
        SELECT 1 FROM rulings WHERE id = ruling AND (
            ' ' || new.text || ' ' GLOB '*[^A-Za-z]' || iif(of_other, other, name) || '[^A-Za-z]*'
            OR (of_other AND NOT is_same AND NOT instr(old.text, other) AND instr(new.text, name))));
END;

-- The caller's own labels on a message: a flat JSON object, or NULL. They never change.
ALTER TABLE messages ADD COLUMN metadata TEXT;

-- The same, for filters to look up. `name` and `value` are each written as JSON.
CREATE TABLE tags (
    name   TEXT NOT NULL,
    value  TEXT NOT NULL,
    tagged INTEGER NOT NULL REFERENCES messages ON DELETE CASCADE,
    PRIMARY KEY (name, value, tagged)
) WITHOUT ROWID;
CREATE INDEX tags_by_message ON tags (tagged);

-- What users have called their conversations. storage/titles.py says when else a title goes.
CREATE TABLE titles (
    key          INTEGER PRIMARY KEY AUTOINCREMENT,
    conversation TEXT NOT NULL UNIQUE,
    title        TEXT NOT NULL
);

CREATE TRIGGER title_goes_with_its_conversation AFTER DELETE ON messages
BEGIN
    DELETE FROM titles WHERE conversation = old.conversation
    AND NOT EXISTS (SELECT 1 FROM messages WHERE conversation = old.conversation);
END;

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

-- The search index a second time, packed so that a large file opens quickly. Each row covers the
-- entries from `first` to `through`, and search/segment.py has the layouts. Triggers drop a row
-- when anything in it changes, so that no caller can fail to.
CREATE TABLE search_segments (
    first    INTEGER PRIMARY KEY,
    through  INTEGER NOT NULL,
    encoder  TEXT NOT NULL,
    names    TEXT NOT NULL,
    messages BLOB NOT NULL,
    places   BLOB NOT NULL,
    encoded  BLOB NOT NULL,
    signs    BLOB NOT NULL,
    events   BLOB NOT NULL,
    terms    BLOB NOT NULL,
    edges    BLOB NOT NULL,
    holders  BLOB NOT NULL
);
CREATE INDEX search_segments_by_end ON search_segments (through, encoder);

-- `index_stamp` is new after either of these two, so that what has been loaded can tell.
CREATE TRIGGER removed_entry_drops_its_segment AFTER DELETE ON search_entries
BEGIN
    DELETE FROM search_segments WHERE through >= old.id AND +first <= old.id;
    INSERT INTO meta VALUES ('index_stamp', random()) ON CONFLICT DO UPDATE SET value = random();
END;
CREATE TRIGGER moved_message_drops_its_segment
AFTER UPDATE OF position, superseded, utc_offset ON messages
WHEN (new.position, new.superseded, new.utc_offset) != (old.position, old.superseded, old.utc_offset)
 AND EXISTS (SELECT 1 FROM search_entries WHERE seq = new.seq)
BEGIN
    DELETE FROM search_segments
    WHERE (SELECT id FROM search_entries WHERE seq = new.seq) BETWEEN +first AND through;
    INSERT INTO meta VALUES ('index_stamp', random()) ON CONFLICT DO UPDATE SET value = random();
END;
CREATE TRIGGER late_vector_drops_its_segment AFTER INSERT ON search_vectors
BEGIN
    DELETE FROM search_segments
    WHERE (SELECT id FROM search_entries WHERE seq = new.seq) BETWEEN +first AND through;
END;

-- Each table is named in the SQL of one module only. These views are what other modules may join to.

-- All of a message but its words.
CREATE VIEW message_headers AS
SELECT seq, id, source_id, conversation, position, role, speaker, said_at, utc_offset, recorded_at,
       pinned, superseded, metadata, length(text) AS characters
FROM messages;

-- All of a turn but its lease and what it recorded.
CREATE VIEW turn_headers AS SELECT key, id, conversation, parent, state, message, reply FROM turns;

-- To tell which import made a version: `import_rows` holds its key.
CREATE VIEW conversation_version_keys AS SELECT key, name FROM conversation_versions;
