-- The user's word that two names are one entity, or are two. understanding/rulings.py has the rest.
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
