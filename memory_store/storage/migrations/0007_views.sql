-- What other tables may join to: all of a message but its words and metadata.
CREATE VIEW message_headers AS
SELECT seq, id, conversation, position, role, speaker, said_at, utc_offset, recorded_at, pinned,
       superseded
FROM messages;
