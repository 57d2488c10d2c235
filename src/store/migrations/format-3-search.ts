export const FORMAT_3_SEARCH = `
  -- The last message whose attached and changed files' names are indexed. They are its passage number 4095.
  ALTER TABLE message_index ADD COLUMN last_with_files INTEGER NOT NULL DEFAULT 0;

  -- The process that last began to index notes in the background, by the name of its lock.
  CREATE TABLE note_indexer (process TEXT NOT NULL) STRICT;

  -- Search processes keep vectors in memory by scope. A new sequence number tells them that a note has moved.
  CREATE TRIGGER note_moved AFTER UPDATE OF scope ON notes BEGIN
    UPDATE sqlite_sequence SET seq = seq + 1 WHERE name = 'note_vectors';
    UPDATE note_vectors SET sequence = (SELECT seq FROM sqlite_sequence WHERE name = 'note_vectors') WHERE id = new.id;
  END;
`;
