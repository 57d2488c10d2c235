-- A database of format 3, written by the server on a scripted model. Once it is released, never edit it.

PRAGMA user_version = 3;

CREATE TABLE installation (principal_id TEXT NOT NULL) STRICT;
CREATE TABLE sessions (
    id TEXT PRIMARY KEY,
    title TEXT NOT NULL,
    agent TEXT NOT NULL,
    source TEXT NOT NULL,
    head INTEGER, -- the last message of the active branch
    created_at REAL NOT NULL,
    updated_at REAL NOT NULL
  , project TEXT, project_folder TEXT, deleted INTEGER) STRICT;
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
  , client TEXT, model TEXT, first_turn INTEGER, requested_at REAL, summary_id INTEGER, reason TEXT, cost REAL, estimated INTEGER) STRICT;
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
  , client TEXT, agent TEXT, model TEXT, cached_tokens INTEGER, cost REAL, estimated INTEGER) STRICT;
CREATE TABLE notes (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    scope TEXT NOT NULL,
    digest TEXT NOT NULL, -- SHA-256 of the text
    author TEXT NOT NULL,
    trusted INTEGER NOT NULL,
    created_at REAL NOT NULL,
    text TEXT NOT NULL,
    folded TEXT NOT NULL, client TEXT, agent TEXT, successor INTEGER REFERENCES notes ON DELETE SET NULL, files INTEGER, scanned INTEGER, -- the text as search sees it
    UNIQUE (scope, digest)
  ) STRICT;
CREATE INDEX notes_by_age ON notes (created_at);
CREATE VIRTUAL TABLE note_words USING fts5 (folded, content = notes, content_rowid = id, tokenize = porter);
CREATE VIRTUAL TABLE note_trigrams USING fts5 (folded, content = notes, content_rowid = id, tokenize = trigram);
CREATE TABLE summaries (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    session_id TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
    last_message_id INTEGER NOT NULL, -- it stands for this message and all before it on the branch
    text TEXT NOT NULL
  ) STRICT;
CREATE INDEX summaries_by_session ON summaries (session_id);
CREATE TABLE active_branches (
    session_id TEXT PRIMARY KEY REFERENCES sessions ON DELETE CASCADE,
    row_count INTEGER NOT NULL, -- how many of its messages a client sees
    gaps TEXT NOT NULL -- JSON: the [first, last] id ranges of the session's other messages
  ) STRICT, WITHOUT ROWID;
CREATE VIRTUAL TABLE message_words USING fts5 (folded, tokenize = porter);
CREATE TABLE message_index (next_key INTEGER NOT NULL, last_with_files INTEGER NOT NULL DEFAULT 0) STRICT;
CREATE TABLE deleted_messages (id INTEGER PRIMARY KEY) STRICT;
CREATE TABLE note_disputes (
    id INTEGER NOT NULL REFERENCES notes ON DELETE CASCADE,
    challenger INTEGER NOT NULL REFERENCES notes ON DELETE CASCADE,
    PRIMARY KEY (id, challenger)
  ) STRICT, WITHOUT ROWID;
CREATE INDEX note_disputes_by_challenger ON note_disputes (challenger);
CREATE TABLE note_sources (
    id INTEGER NOT NULL REFERENCES notes ON DELETE CASCADE,
    source TEXT NOT NULL, -- the real path of a file that the note was imported from
    gone INTEGER NOT NULL, version TEXT, -- a note that is gone from all its files is retired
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
CREATE INDEX finished_turns_by_time ON audit (time) WHERE event = 'turn.finished';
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
CREATE INDEX notes_by_digest ON notes (digest);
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
CREATE TABLE note_indexer (process TEXT NOT NULL) STRICT;

INSERT INTO installation VALUES
  ('owner/install/919b808ae3678259');

INSERT INTO sessions VALUES
  ('mcp_800c77b375c444a697c693cef86e8b46', 'main · cart.ts · Is the total right?', 'main', 'mcp', 3, 1798700399.7319844, 1798700399.8822644, NULL, NULL, NULL),
  ('mcp_6b76b8d511a74c2c92cb8b2b484ac75e', 'critic · cart.ts · Is the total right?', 'critic', 'mcp', 4, 1798700399.7440414, 1798700399.8984678, NULL, NULL, NULL),
  ('mcp_bb827317b80e45419a96f03678c9ca56', 'How long do refunds take?', 'main', 'mcp', 10, 1798700399.936585, 1798700400.1193361, NULL, NULL, NULL);

INSERT INTO turns VALUES
  (1, 'mcp_800c77b375c444a697c693cef86e8b46', 'answered', 'd1ec63e9-f78f-49cf-b0c0-024b3ebe7809', 'be09087e255dc118', 1, '{"source":"mcp","permission_mode":"ask","authority_tier":"paired","interaction":"non-interactive","speaker_kind":"client","speaker_id":"mcp/be09087e255dc118","speaker_display":"MCP client","principal_id":"owner/install/919b808ae3678259"}', 1798700399.7339449, 1798700399.8823419, 11, 5, NULL, 'local/test', NULL, 1798700399.6047318, NULL, NULL, NULL, NULL),
  (2, 'mcp_6b76b8d511a74c2c92cb8b2b484ac75e', 'answered', 'd1ec63e9-f78f-49cf-b0c0-024b3ebe7809', 'be09087e255dc118', 1, '{"source":"mcp","permission_mode":"ask","authority_tier":"paired","interaction":"non-interactive","speaker_kind":"client","speaker_id":"mcp/be09087e255dc118","speaker_display":"MCP client","principal_id":"owner/install/919b808ae3678259"}', 1798700399.7449839, 1798700399.8985164, 11, 5, NULL, 'local/other', 1, 1798700399.6047323, NULL, NULL, NULL, NULL),
  (3, 'mcp_bb827317b80e45419a96f03678c9ca56', 'answered', 'd1ec63e9-f78f-49cf-b0c0-024b3ebe7809', 'be09087e255dc118', 2, '{"source":"mcp","permission_mode":"ask","authority_tier":"paired","interaction":"non-interactive","speaker_kind":"client","speaker_id":"mcp/be09087e255dc118","speaker_display":"MCP client","principal_id":"owner/install/919b808ae3678259"}', 1798700399.9421094, 1798700400.0243146, 22, 10, NULL, 'local/test', NULL, 1798700399.9338951, NULL, NULL, NULL, NULL),
  (4, 'mcp_bb827317b80e45419a96f03678c9ca56', 'failed', 'd1ec63e9-f78f-49cf-b0c0-024b3ebe7809', 'be09087e255dc118', 3, '{"source":"mcp","permission_mode":"ask","authority_tier":"paired","interaction":"non-interactive","speaker_kind":"client","speaker_id":"mcp/be09087e255dc118","speaker_display":"MCP client","principal_id":"owner/install/919b808ae3678259"}', 1798700400.0488346, 1798700400.1193616, NULL, NULL, NULL, 'local/test', NULL, 1798700400.0425298, NULL, 'HTTP_401', NULL, NULL);

INSERT INTO messages VALUES
  (1, 'mcp_800c77b375c444a697c693cef86e8b46', NULL, 1, 'user', 'Is the total right?', NULL, 1798700399.7386532),
  (2, 'mcp_6b76b8d511a74c2c92cb8b2b484ac75e', NULL, 2, 'user', 'Is the total right?', NULL, 1798700399.7451649),
  (3, 'mcp_800c77b375c444a697c693cef86e8b46', 1, 1, 'assistant', 'It looks right.', NULL, 1798700399.8822177),
  (4, 'mcp_6b76b8d511a74c2c92cb8b2b484ac75e', 2, 2, 'assistant', 'It looks right.', NULL, 1798700399.8960209),
  (5, 'mcp_bb827317b80e45419a96f03678c9ca56', NULL, 3, 'user', 'How long do refunds take?', NULL, 1798700399.9432585),
  (6, 'mcp_bb827317b80e45419a96f03678c9ca56', 5, 3, 'assistant', '', '{"model":"local/test","parts":[{"type":"call","id":"call_1","name":"file_read","input":"{\"path\":\"/srv/shop/NOTES.md\"}"}]}', 1798700399.9705248),
  (7, 'mcp_bb827317b80e45419a96f03678c9ca56', 6, 3, 'tool', '1	# Shop
2	
3	Refunds take five days.', '{"callId":"call_1","name":"file_read","isError":false,"images":[],"ran":true}', 1798700399.9985545),
  (8, 'mcp_bb827317b80e45419a96f03678c9ca56', 7, 3, 'assistant', 'Five days.', NULL, 1798700400.0242443),
  (9, 'mcp_bb827317b80e45419a96f03678c9ca56', 8, 4, 'user', 'Fail.', NULL, 1798700400.0489607),
  (10, 'mcp_bb827317b80e45419a96f03678c9ca56', 9, 4, 'assistant', '[failed: The provider local rejected the key (HTTP 401: no). Run `openprogram config set providers.local.api_key <key>`, then restart the server.]', NULL, 1798700400.119297);

INSERT INTO transitions VALUES
  (1, 1, 1798700399.7656312, 'prompt', 'running.fitting', NULL, NULL),
  (2, 2, 1798700399.7747619, 'prompt', 'running.fitting', NULL, NULL),
  (3, 1, 1798700399.826875, 'xstate.done.actor.fit', 'running.model', NULL, NULL),
  (4, 2, 1798700399.84284, 'xstate.done.actor.fit', 'running.model', NULL, NULL),
  (5, 1, 1798700399.8714063, 'xstate.done.actor.model', 'running.settling', NULL, NULL),
  (6, 2, 1798700399.8792977, 'xstate.done.actor.model', 'running.settling', NULL, NULL),
  (7, 1, 1798700399.8802481, 'xstate.done.actor.settle', 'running.committing', NULL, NULL),
  (8, 1, 1798700399.8909075, 'commit', 'done', NULL, 'answered'),
  (9, 2, 1798700399.8946102, 'xstate.done.actor.settle', 'running.committing', NULL, NULL),
  (10, 2, 1798700399.9064794, 'commit', 'done', NULL, 'answered'),
  (11, 3, 1798700399.950829, 'prompt', 'running.fitting', NULL, NULL),
  (12, 3, 1798700399.9600349, 'xstate.done.actor.fit', 'running.model', NULL, NULL),
  (13, 3, 1798700399.9713788, 'xstate.done.actor.model', 'running.next', NULL, NULL),
  (14, 3, 1798700399.9750836, 'xstate.done.actor.model', 'running.gate', 'file_read', NULL),
  (15, 3, 1798700399.9861085, 'xstate.done.actor.gate', 'running.tool', 'file_read', NULL),
  (16, 3, 1798700400.0033245, 'result', 'running.next', NULL, NULL),
  (17, 3, 1798700400.0067027, 'result', 'running.fitting', NULL, NULL),
  (18, 3, 1798700400.0138784, 'xstate.done.actor.fit', 'running.model', NULL, NULL),
  (19, 3, 1798700400.0233429, 'xstate.done.actor.model', 'running.settling', NULL, NULL),
  (20, 3, 1798700400.0237091, 'xstate.done.actor.settle', 'running.committing', NULL, NULL),
  (21, 3, 1798700400.03933, 'commit', 'done', NULL, 'answered'),
  (22, 4, 1798700400.0556974, 'prompt', 'running.fitting', NULL, NULL),
  (23, 4, 1798700400.0651946, 'xstate.done.actor.fit', 'running.model', NULL, NULL),
  (24, 4, 1798700400.0912223, 'xstate.done.actor.model', 'running.recovering', NULL, 'HTTP_401'),
  (25, 4, 1798700400.0950353, 'xstate.done.actor.model', 'running.settling', NULL, 'HTTP_401'),
  (26, 4, 1798700400.1019104, 'xstate.done.actor.settle', 'running.committing', NULL, NULL),
  (27, 4, 1798700400.1337383, 'commit', 'done', NULL, 'failed');

INSERT INTO audit VALUES
  (1, 1798700399.6091859, 'mcp.connection.opened', 'be09087e255dc118', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
  (2, 1798700399.6097641, 'tool.called', 'be09087e255dc118', 1, NULL, 'agent_ask', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
  (3, 1798700399.7439227, 'turn.started', 'be09087e255dc118', 1, 'mcp_800c77b375c444a697c693cef86e8b46', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
  (4, 1798700399.7453895, 'turn.started', 'be09087e255dc118', 1, 'mcp_6b76b8d511a74c2c92cb8b2b484ac75e', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
  (5, 1798700399.8825169, 'turn.finished', 'be09087e255dc118', 1, 'mcp_800c77b375c444a697c693cef86e8b46', NULL, NULL, 'answered', 11, 5, NULL, 'main', 'local/test', NULL, NULL, NULL),
  (6, 1798700399.898577, 'turn.finished', 'be09087e255dc118', 1, 'mcp_6b76b8d511a74c2c92cb8b2b484ac75e', NULL, NULL, 'answered', 11, 5, NULL, 'critic', 'local/other', NULL, NULL, NULL),
  (7, 1798700399.9474418, 'turn.started', 'be09087e255dc118', 2, 'mcp_bb827317b80e45419a96f03678c9ca56', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
  (8, 1798700399.9856589, 'tool.called', 'be09087e255dc118', 2, 'mcp_bb827317b80e45419a96f03678c9ca56', 'file_read', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
  (9, 1798700400.0243561, 'turn.finished', 'be09087e255dc118', 2, 'mcp_bb827317b80e45419a96f03678c9ca56', NULL, NULL, 'answered', 22, 10, NULL, 'main', 'local/test', NULL, NULL, NULL),
  (10, 1798700400.0490303, 'turn.started', 'be09087e255dc118', 3, 'mcp_bb827317b80e45419a96f03678c9ca56', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
  (11, 1798700400.1194205, 'turn.finished', 'be09087e255dc118', 3, 'mcp_bb827317b80e45419a96f03678c9ca56', NULL, 'HTTP_401', 'failed', NULL, NULL, NULL, 'main', 'local/test', NULL, NULL, NULL),
  (12, 1798700400.1594641, 'tool.called', 'be09087e255dc118', 4, NULL, 'memory_append', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
  (13, 1798700400.2321911, 'tool.called', 'be09087e255dc118', 5, NULL, 'memory_append', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
  (14, 1798700400.2533844, 'tool.called', 'be09087e255dc118', 6, NULL, 'session_search', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);

INSERT INTO notes VALUES
  (1, 'global', 'pRkSruPWWll+ssQ3zjCKXHWioW3UKTME+g0XmFT3ij8=', 'mcp/be09087e255dc118', 0, 1798700400.1923797, 'Prices are in dollars.', 'prices are in dollars.', NULL, NULL, 2, NULL, 1),
  (2, 'global', 'KFLqpM0DXHaISkqgITtim/eDWLrFuBq4MCaSmk4gWG4=', 'mcp/be09087e255dc118', 0, 1798700400.2368043, 'Prices are in euros.', 'prices are in euros.', NULL, NULL, NULL, NULL, 1),
  (3, 'global', 'FKNPoW3H2CdJLh3WS/cbVvGd2fLemEMDB3/lyJKlqUE=', 'owner/install/919b808ae3678259', 0, 1798700400.6653054, 'Shop: Refunds take five days.', 'shop: refunds take five days.', NULL, NULL, NULL, 1, 1);

INSERT INTO active_branches VALUES
  ('mcp_6b76b8d511a74c2c92cb8b2b484ac75e', 2, '[]'),
  ('mcp_800c77b375c444a697c693cef86e8b46', 2, '[]'),
  ('mcp_bb827317b80e45419a96f03678c9ca56', 4, '[]');

INSERT INTO message_index VALUES
  (45056, 2);

INSERT INTO note_sources VALUES
  (3, '/srv/shop/NOTES.md', 0, '32 cJKKMqLET9ARsi/cTSxnZgjXDJasjvzAa7SvXs8Kv/M=');

INSERT INTO contents VALUES
  (1, X'893CB834E2407AB5C47E1D6E0EFE6E28E8039BE9255AB93D54F778642FEBCDFC', '<file path="/srv/shop/cart.ts">
1	export const total = price - discount;
</file>

');

INSERT INTO attachments VALUES
  (1, 'mcp_800c77b375c444a697c693cef86e8b46', X'87DC086A1D9D0B24B4C83E33DD8F17B93FC48B29B388D933520098B31F8B1830'),
  (2, 'mcp_6b76b8d511a74c2c92cb8b2b484ac75e', X'87DC086A1D9D0B24B4C83E33DD8F17B93FC48B29B388D933520098B31F8B1830');

INSERT INTO attachment_parts VALUES
  (X'87DC086A1D9D0B24B4C83E33DD8F17B93FC48B29B388D933520098B31F8B1830', 0, 1, '{"type":"text","path":"/srv/shop/cart.ts","version":"2yb5egdoc80zi"}');

INSERT INTO imports VALUES
  ('/srv/shop/NOTES.md', NULL, 0);

INSERT INTO note_words (note_words) VALUES ('rebuild');

INSERT INTO note_trigrams (note_trigrams) VALUES ('rebuild');

INSERT INTO message_words (rowid, folded) VALUES
  (4096, 'is the total right?'),
  (8191, '/tmp/openprogram-test-gzcajt/shop/cart.ts
g zc ajt'),
  (8192, 'is the total right?'),
  (12287, '/tmp/openprogram-test-gzcajt/shop/cart.ts
g zc ajt'),
  (12288, 'it looks right.'),
  (16384, 'it looks right.'),
  (20480, 'how long do refunds take?'),
  (32768, 'five days.'),
  (36864, 'fail.'),
  (40960, '[failed: the provider local rejected the key (http 401: no). run `openprogram config set providers.local.api_key <key>`, then restart the server.]');

DELETE FROM sqlite_sequence;

INSERT INTO sqlite_sequence VALUES
  ('turns', 4),
  ('messages', 10),
  ('transitions', 27),
  ('notes', 3);

CREATE TRIGGER note_forgotten AFTER DELETE ON notes BEGIN
    INSERT INTO note_words (note_words, rowid, folded) VALUES ('delete', old.id, old.folded);
    INSERT INTO note_trigrams (note_trigrams, rowid, folded) VALUES ('delete', old.id, old.folded);
  END;
CREATE TRIGGER message_deleted AFTER DELETE ON messages
  WHEN old.role != 'tool' AND old.id * 4096 < (SELECT next_key FROM message_index) BEGIN
    INSERT INTO deleted_messages VALUES (old.id);
  END;
CREATE TRIGGER attachments_deleted AFTER DELETE ON attachments
  WHEN NOT EXISTS (SELECT 1 FROM attachments WHERE list = old.list) BEGIN
    DELETE FROM attachment_parts WHERE list = old.list;
  END;
CREATE TRIGGER attachment_part_deleted AFTER DELETE ON attachment_parts
  WHEN NOT EXISTS (SELECT 1 FROM attachment_parts WHERE content_id = old.content_id) BEGIN
    DELETE FROM contents WHERE id = old.content_id;
  END;
CREATE TRIGGER note_moved AFTER UPDATE OF scope ON notes BEGIN
    UPDATE sqlite_sequence SET seq = seq + 1 WHERE name = 'note_vectors';
    UPDATE note_vectors SET sequence = (SELECT seq FROM sqlite_sequence WHERE name = 'note_vectors') WHERE id = new.id;
  END;
