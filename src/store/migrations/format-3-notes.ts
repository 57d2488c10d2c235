/** Whether a note is current or pinned is told by its own columns, so that an index can answer at the handshake. */
export const FORMAT_3_NOTES = `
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
