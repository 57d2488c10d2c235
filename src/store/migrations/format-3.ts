/** Format 2 kept no reminder of an interrupted deletion, so a hidden session is added to stand for it. */
const SESSIONS = `
  ALTER TABLE sessions ADD COLUMN project TEXT; -- the name of the project that it began in
  ALTER TABLE sessions ADD COLUMN project_folder TEXT;
  ALTER TABLE sessions ADD COLUMN deleted INTEGER; -- 1 from its deletion until all of it is erased
  INSERT INTO sessions (id, title, agent, source, created_at, updated_at, deleted)
  SELECT 'deleted', '', '', '', 0, 0, 1 FROM deleted_messages LIMIT 1;
`;

const AUDIT = `
  ALTER TABLE audit ADD COLUMN client TEXT; -- the name of the client's token
  ALTER TABLE audit ADD COLUMN agent TEXT;
  ALTER TABLE audit ADD COLUMN model TEXT;
  ALTER TABLE audit ADD COLUMN cached_tokens INTEGER;
  ALTER TABLE audit ADD COLUMN cost REAL;
  ALTER TABLE audit ADD COLUMN estimated INTEGER; -- 1 if the cost comes from the catalogue's price
  UPDATE audit SET (client, agent, model, cached_tokens, cost) =
    (SELECT client, agent, model, cached_tokens, cost FROM audit_details WHERE id = audit.id)
  WHERE id IN (SELECT id FROM audit_details);
  DROP TABLE audit_details;
  CREATE INDEX finished_turns_by_time ON audit (time) WHERE event = 'turn.finished';
`;

/** Format 2 kept a turn's cost only in the audit log, in the record that was written just after the turn ended. */
const TURNS = `
  ALTER TABLE turns ADD COLUMN client TEXT;
  ALTER TABLE turns ADD COLUMN model TEXT;
  ALTER TABLE turns ADD COLUMN first_turn INTEGER; -- the first of the turns that one request started
  ALTER TABLE turns ADD COLUMN requested_at REAL; -- when its request was read, before any wait for the lease
  ALTER TABLE turns ADD COLUMN summary_id INTEGER; -- the latest summary on its branch
  ALTER TABLE turns ADD COLUMN reason TEXT; -- why it failed or was cancelled
  ALTER TABLE turns ADD COLUMN cost REAL;
  ALTER TABLE turns ADD COLUMN estimated INTEGER;
  CREATE INDEX endings ON audit (session_id, time, cost) WHERE event = 'turn.finished';
  UPDATE turns SET
    (client, model, first_turn, requested_at, summary_id) =
      (SELECT client, model, first_turn, requested_at, summary_id FROM turn_details WHERE turn_id = turns.id),
    cost = (SELECT cost FROM audit INDEXED BY endings
      WHERE event = 'turn.finished' AND session_id = turns.session_id AND time >= finished_at ORDER BY time LIMIT 1);
  DROP INDEX endings;
  DROP TABLE turn_details;
`;

/**
 * Format 2 kept a copy of a prompt's files for each agent. SQL has no hash, so each copy is compared with the first
 * one of the same length, and shares its content if they are equal.
 */
const ATTACHMENTS = `
  ALTER TABLE attachments RENAME TO copies;
  CREATE TABLE contents (
    id INTEGER PRIMARY KEY,
    digest BLOB UNIQUE, -- SHA-256 of the content, unless that comes from format 2
    content TEXT NOT NULL -- an attachment's text as the model gets it, or an image in base64
  ) STRICT;
  CREATE TABLE attachments (
    message_id INTEGER PRIMARY KEY REFERENCES messages ON DELETE CASCADE,
    session_id TEXT NOT NULL,
    list BLOB NOT NULL -- names its attachment_parts, which all prompts with the same attachments share
  ) STRICT;
  CREATE TABLE attachment_parts (
    list BLOB NOT NULL,
    position INTEGER NOT NULL,
    content_id INTEGER NOT NULL REFERENCES contents,
    detail TEXT NOT NULL, -- JSON: its type, path and all else but the content
    PRIMARY KEY (list, position)
  ) STRICT, WITHOUT ROWID;
  CREATE INDEX attachments_by_session ON attachments (session_id);
  CREATE INDEX attachments_by_list ON attachments (list);
  CREATE INDEX attachment_parts_by_content ON attachment_parts (content_id);
  CREATE TRIGGER attachments_deleted AFTER DELETE ON attachments
  WHEN NOT EXISTS (SELECT 1 FROM attachments WHERE list = old.list) BEGIN
    DELETE FROM attachment_parts WHERE list = old.list;
  END;
  CREATE TRIGGER attachment_part_deleted AFTER DELETE ON attachment_parts
  WHEN NOT EXISTS (SELECT 1 FROM attachment_parts WHERE content_id = old.content_id) BEGIN
    DELETE FROM contents WHERE id = old.content_id;
  END;

  WITH lengths AS MATERIALIZED (SELECT message_id AS id, length(CAST(files AS BLOB)) AS bytes FROM copies),
    twins AS (SELECT id, min(id) OVER (PARTITION BY bytes) AS first FROM lengths)
  INSERT INTO attachments
  SELECT id, session_id, CAST(iif(own.files = other.files, first, id) AS BLOB)
  FROM twins JOIN messages USING (id) JOIN copies AS own ON own.message_id = id
  JOIN copies AS other ON other.message_id = first;
  INSERT INTO contents (id, content)
  SELECT message_id, files FROM copies WHERE message_id IN (SELECT CAST(list AS INTEGER) FROM attachments);
  INSERT INTO attachment_parts SELECT CAST(id AS BLOB), 0, id, '{"type":"text"}' FROM contents;
  DROP TABLE copies;
`;

/** Whether a note is current or pinned is told by its own columns, so that an index can answer at the handshake. */
const NOTES = `
  ALTER TABLE notes ADD COLUMN client TEXT; -- the name of the token that the note was written with
  ALTER TABLE notes ADD COLUMN agent TEXT; -- the agent whose model wrote it during a turn
  ALTER TABLE notes ADD COLUMN successor INTEGER REFERENCES notes ON DELETE SET NULL; -- the note that replaced it
  ALTER TABLE notes ADD COLUMN files INTEGER; -- how many of its sources still hold it, or NULL if it has no source
  ALTER TABLE notes ADD COLUMN scanned INTEGER; -- 1 if the text is known to hold no secret

  -- The size and hash of the file when it was imported. It is NULL if only an export names the file, and empty if
  -- the file was imported before format 3. An export from another installation has that one's owner as its author.
  ALTER TABLE note_sources ADD COLUMN version TEXT;
  UPDATE note_sources SET version = ''
  WHERE (SELECT author FROM notes WHERE id = note_sources.id) = (SELECT principal_id FROM installation);

  UPDATE notes SET client = note_clients.client FROM note_clients WHERE notes.id = note_clients.id;
  UPDATE notes SET successor = old.successor FROM note_replacements AS old WHERE notes.id = old.id;
  UPDATE notes SET files = (SELECT sum(NOT gone) FROM note_sources WHERE id = notes.id)
  WHERE id IN (SELECT id FROM note_sources);
  DROP TABLE note_clients;
  DROP TABLE note_replacements;

  CREATE INDEX notes_by_digest ON notes (digest); -- finds a text under any spelling of its scope
  CREATE INDEX notes_by_successor ON notes (successor) WHERE successor IS NOT NULL;
  CREATE INDEX current_notes ON notes (scope, created_at) WHERE successor IS NULL AND files IS NOT 0;
  CREATE INDEX written_notes ON notes (scope, trusted, created_at, id, length(CAST(text AS BLOB)))
  WHERE successor IS NULL AND files IS NULL;

  CREATE TABLE imports (
    path TEXT PRIMARY KEY, -- the real path of a file or folder that the owner imported as documents
    scope TEXT, -- the scope that the owner named for it
    forgotten INTEGER NOT NULL -- 1 if its notes were forgotten, so that a refresh of its folder leaves it out
  ) STRICT, WITHOUT ROWID;

  CREATE TABLE project_names (
    repository TEXT NOT NULL, -- the inode and birth time of its git folder, or empty for a scope from before format 3
    name TEXT NOT NULL, -- a name that it has claimed or written notes under
    path TEXT NOT NULL, -- where its git folder was at that time
    PRIMARY KEY (repository, name)
  ) STRICT, WITHOUT ROWID;
  CREATE INDEX project_names_by_name ON project_names (name);
  INSERT OR IGNORE INTO project_names SELECT '', lower(scope), '' FROM (SELECT DISTINCT scope FROM notes);
`;

const SEARCH = `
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

export const FORMAT_3 = SESSIONS + AUDIT + TURNS + ATTACHMENTS + NOTES + SEARCH;
