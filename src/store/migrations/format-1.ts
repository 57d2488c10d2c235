export const FORMAT_1 = `
  CREATE TABLE installation (principal_id TEXT NOT NULL) STRICT;
  INSERT INTO installation VALUES ('owner/install/' || lower(hex(randomblob(8))));

  CREATE TABLE sessions (
    id TEXT PRIMARY KEY,
    title TEXT NOT NULL,
    agent TEXT NOT NULL,
    source TEXT NOT NULL,
    head INTEGER, -- the last message of the active branch
    created_at REAL NOT NULL,
    updated_at REAL NOT NULL
  ) STRICT;
  CREATE INDEX sessions_by_update ON sessions (updated_at);

  CREATE TABLE turns (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    session_id TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
    status TEXT NOT NULL, -- running, answered, failed, cancelled or interrupted
    process TEXT NOT NULL, -- the name of its process's lock file
    client_id TEXT NOT NULL,
    request_id ANY,
    authority TEXT NOT NULL, -- JSON
    started_at REAL NOT NULL,
    finished_at REAL,
    input_tokens INTEGER,
    output_tokens INTEGER
  ) STRICT;
  CREATE INDEX turns_by_session ON turns (session_id);
  CREATE UNIQUE INDEX one_live_turn ON turns (session_id) WHERE status = 'running';

  CREATE TABLE messages (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    session_id TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
    parent_id INTEGER,
    turn_id INTEGER NOT NULL,
    role TEXT NOT NULL, -- user, assistant or tool
    text TEXT NOT NULL,
    detail TEXT, -- JSON: reasoning and calls, or a call's id and images
    created_at REAL NOT NULL
  ) STRICT;
  CREATE INDEX messages_by_session ON messages (session_id);

  CREATE TABLE transitions (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    turn_id INTEGER NOT NULL REFERENCES turns ON DELETE CASCADE,
    time REAL NOT NULL,
    event TEXT NOT NULL,
    state TEXT NOT NULL,
    tool TEXT,
    reason TEXT
  ) STRICT;
  CREATE INDEX transitions_by_turn ON transitions (turn_id);

  CREATE TABLE audit (
    id INTEGER PRIMARY KEY,
    time REAL NOT NULL,
    event TEXT NOT NULL,
    client_id TEXT NOT NULL,
    request_id ANY,
    session_id TEXT,
    tool TEXT,
    reason TEXT,
    outcome TEXT,
    input_tokens INTEGER,
    output_tokens INTEGER
  ) STRICT;

  CREATE TABLE notes (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    scope TEXT NOT NULL,
    digest TEXT NOT NULL, -- SHA-256 of the text
    author TEXT NOT NULL,
    trusted INTEGER NOT NULL,
    created_at REAL NOT NULL,
    text TEXT NOT NULL,
    folded TEXT NOT NULL, -- the text as search sees it
    UNIQUE (scope, digest)
  ) STRICT;
  CREATE INDEX notes_by_age ON notes (created_at);
  CREATE VIRTUAL TABLE note_words USING fts5 (folded, content = notes, content_rowid = id, tokenize = porter);
  CREATE VIRTUAL TABLE note_trigrams USING fts5 (folded, content = notes, content_rowid = id, tokenize = trigram);
  CREATE TRIGGER note_added AFTER INSERT ON notes BEGIN
    INSERT INTO note_words (rowid, folded) VALUES (new.id, new.folded);
    INSERT INTO note_trigrams (rowid, folded) VALUES (new.id, new.folded);
  END;
  CREATE TRIGGER note_forgotten AFTER DELETE ON notes BEGIN
    INSERT INTO note_words (note_words, rowid, folded) VALUES ('delete', old.id, old.folded);
    INSERT INTO note_trigrams (note_trigrams, rowid, folded) VALUES ('delete', old.id, old.folded);
  END;
  `;
