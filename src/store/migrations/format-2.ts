export const FORMAT_2 = `
  CREATE TABLE audit_details (
    id INTEGER PRIMARY KEY, -- that of the audit record
    client TEXT, -- the name of the client's token
    agent TEXT,
    model TEXT,
    cached_tokens INTEGER,
    cost REAL
  ) STRICT;

  CREATE TABLE turn_details (
    turn_id INTEGER PRIMARY KEY REFERENCES turns ON DELETE CASCADE,
    client TEXT, -- the name of the client's token
    model TEXT,
    first_turn INTEGER, -- the first of the turns that one request started
    requested_at REAL, -- when its request was read, before any wait for the lease
    summary_id INTEGER -- the latest summary on its branch
  ) STRICT;

  CREATE TABLE summaries (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    session_id TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
    last_message_id INTEGER NOT NULL, -- it stands for this message and all before it on the branch
    text TEXT NOT NULL
  ) STRICT;
  CREATE INDEX summaries_by_session ON summaries (session_id);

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

  CREATE TABLE note_clients (
    id INTEGER PRIMARY KEY REFERENCES notes ON DELETE CASCADE,
    client TEXT NOT NULL -- the name of the token that the note was written with
  ) STRICT;

  CREATE TABLE note_replacements (
    id INTEGER PRIMARY KEY REFERENCES notes ON DELETE CASCADE,
    successor INTEGER NOT NULL REFERENCES notes ON DELETE CASCADE
  ) STRICT;
  CREATE INDEX note_replacements_by_successor ON note_replacements (successor);

  CREATE TABLE note_disputes (
    id INTEGER NOT NULL REFERENCES notes ON DELETE CASCADE,
    challenger INTEGER NOT NULL REFERENCES notes ON DELETE CASCADE,
    PRIMARY KEY (id, challenger)
  ) STRICT, WITHOUT ROWID;
  CREATE INDEX note_disputes_by_challenger ON note_disputes (challenger);

  CREATE TABLE note_sources (
    id INTEGER NOT NULL REFERENCES notes ON DELETE CASCADE,
    source TEXT NOT NULL, -- the real path of a file that the note was imported from
    gone INTEGER NOT NULL, -- a note that is gone from all its files is retired
    PRIMARY KEY (id, source)
  ) STRICT, WITHOUT ROWID;
  CREATE INDEX note_sources_by_source ON note_sources (source);

  CREATE TABLE note_vectors (
    sequence INTEGER PRIMARY KEY AUTOINCREMENT, -- lets a reader load only what is new
    id INTEGER NOT NULL UNIQUE REFERENCES notes ON DELETE CASCADE,
    vector BLOB -- a signed byte for each dimension, or NULL if the note is not in English
  ) STRICT;

  CREATE TABLE note_upkeep (
    task TEXT PRIMARY KEY, -- refold or purge
    position INTEGER NOT NULL -- the last note that was refolded, or a count of the deletions to purge
  ) STRICT, WITHOUT ROWID;
  INSERT INTO note_upkeep SELECT 'refold', 0 FROM notes LIMIT 1;

  DROP TRIGGER note_added; -- addNote indexes a note itself, which is much quicker in bulk
`;
