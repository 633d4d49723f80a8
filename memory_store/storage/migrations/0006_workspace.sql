-- Working memory, and what is learned from work.

-- Scratchpads, tasks, their journals, halted calls and attempts: `working/items.py` has the shapes.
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
