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
