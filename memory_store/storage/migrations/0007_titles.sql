-- What users have called their conversations. ownership/titles.py says when else a title goes.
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
