-- Seconds east of UTC where a message was said, so that it keeps its day.
ALTER TABLE messages ADD COLUMN utc_offset INTEGER NOT NULL DEFAULT 0;

-- SQL knows no zones, so reindexing.py fills in the earlier messages.
INSERT INTO meta SELECT 'reindex_up_to', seq FROM messages ORDER BY seq DESC LIMIT 1;
