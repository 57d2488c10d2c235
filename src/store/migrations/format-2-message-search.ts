/** These are tables of their own because SQLite reads every row of a STRICT table when a column is added to it. */
export const FORMAT_2_MESSAGE_SEARCH = `
  CREATE TABLE attachments (
    message_id INTEGER PRIMARY KEY REFERENCES messages ON DELETE CASCADE,
    files TEXT NOT NULL -- the files that were attached to a prompt, as the model gets them
  ) STRICT;

  -- A session's active branch. After an upgrade or a rewind it has no row here until it is next read.
  CREATE TABLE active_branches (
    session_id TEXT PRIMARY KEY REFERENCES sessions ON DELETE CASCADE,
    row_count INTEGER NOT NULL, -- how many of its messages a client sees
    gaps TEXT NOT NULL -- JSON: the [first, last] id ranges of the session's other messages
  ) STRICT, WITHOUT ROWID;

  -- A message is indexed in passages, each under the key 4096 * its message's id + its own number.
  CREATE VIRTUAL TABLE message_words USING fts5 (folded, tokenize = porter);
  CREATE TABLE message_index (next_key INTEGER NOT NULL) STRICT; -- every passage below this key is indexed
  INSERT INTO message_index VALUES (0);
  CREATE TABLE deleted_messages (id INTEGER PRIMARY KEY) STRICT; -- those that are still to be taken out of the index
  CREATE TRIGGER message_deleted AFTER DELETE ON messages
  WHEN old.role != 'tool' AND old.id * 4096 < (SELECT next_key FROM message_index) BEGIN
    INSERT INTO deleted_messages VALUES (old.id);
  END;
`;
