/** New facts about a note get tables of their own, as SQLite reads all of a STRICT table to add a column to it. */
export const FORMAT_2_NOTES = `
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
