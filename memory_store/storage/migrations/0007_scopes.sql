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
