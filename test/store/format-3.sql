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
CREATE TABLE message_index (next_key INTEGER NOT NULL) STRICT;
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
    message_id INTEGER NOT NULL REFERENCES messages ON DELETE CASCADE,
    position INTEGER NOT NULL,
    session_id TEXT NOT NULL,
    content_id INTEGER NOT NULL REFERENCES contents DEFERRABLE INITIALLY DEFERRED,
    detail TEXT NOT NULL, -- JSON: its type, path and all else but the content
    PRIMARY KEY (message_id, position)
  ) STRICT, WITHOUT ROWID;
CREATE INDEX attachments_by_session ON attachments (session_id);
CREATE INDEX attachments_by_content ON attachments (content_id);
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

INSERT INTO installation VALUES
  ('owner/install/63a221f6df59490d');

INSERT INTO sessions VALUES
  ('mcp_438b26e351f6480484e0e988a53f6622', 'Is the total right?', 'main', 'mcp', 3, 1798696822.5887678, 1798696822.6190326, NULL, NULL, NULL),
  ('mcp_450a091fce30483e9c0d55b82a825921', 'Is the total right?', 'critic', 'mcp', 4, 1798696822.5891349, 1798696822.6245427, NULL, NULL, NULL),
  ('mcp_fb6965b5afe5405fa20d481fb546eba8', 'How long do refunds take?', 'main', 'mcp', 10, 1798696822.6320288, 1798696822.6705666, NULL, NULL, NULL);

INSERT INTO turns VALUES
  (1, 'mcp_438b26e351f6480484e0e988a53f6622', 'answered', '7c12934e-8bd2-4670-9d9f-3819cba3575f', '24f0230e92ef4d04', 1, '{"source":"mcp","permission_mode":"ask","authority_tier":"paired","interaction":"non-interactive","speaker_kind":"client","speaker_id":"mcp/24f0230e92ef4d04","speaker_display":"MCP client","principal_id":"owner/install/63a221f6df59490d"}', 1798696822.5901179, 1798696822.6190617, 11, 5, NULL, 'local/test', NULL, 1798696822.5575752, NULL, NULL, NULL, NULL),
  (2, 'mcp_450a091fce30483e9c0d55b82a825921', 'answered', '7c12934e-8bd2-4670-9d9f-3819cba3575f', '24f0230e92ef4d04', 1, '{"source":"mcp","permission_mode":"ask","authority_tier":"paired","interaction":"non-interactive","speaker_kind":"client","speaker_id":"mcp/24f0230e92ef4d04","speaker_display":"MCP client","principal_id":"owner/install/63a221f6df59490d"}', 1798696822.5913205, 1798696822.6245673, 11, 5, NULL, 'local/other', 1, 1798696822.5575752, NULL, NULL, NULL, NULL),
  (3, 'mcp_fb6965b5afe5405fa20d481fb546eba8', 'answered', '7c12934e-8bd2-4670-9d9f-3819cba3575f', '24f0230e92ef4d04', 2, '{"source":"mcp","permission_mode":"ask","authority_tier":"paired","interaction":"non-interactive","speaker_kind":"client","speaker_id":"mcp/24f0230e92ef4d04","speaker_display":"MCP client","principal_id":"owner/install/63a221f6df59490d"}', 1798696822.6322889, 1798696822.6566286, 22, 10, NULL, 'local/test', NULL, 1798696822.6307237, NULL, NULL, NULL, NULL),
  (4, 'mcp_fb6965b5afe5405fa20d481fb546eba8', 'failed', '7c12934e-8bd2-4670-9d9f-3819cba3575f', '24f0230e92ef4d04', 3, '{"source":"mcp","permission_mode":"ask","authority_tier":"paired","interaction":"non-interactive","speaker_kind":"client","speaker_id":"mcp/24f0230e92ef4d04","speaker_display":"MCP client","principal_id":"owner/install/63a221f6df59490d"}', 1798696822.6602364, 1798696822.6705842, NULL, NULL, NULL, 'local/test', NULL, 1798696822.6593382, NULL, 'HTTP_401', NULL, NULL);

INSERT INTO messages VALUES
  (1, 'mcp_438b26e351f6480484e0e988a53f6622', NULL, 1, 'user', 'Is the total right?', NULL, 1798696822.5903418),
  (2, 'mcp_450a091fce30483e9c0d55b82a825921', NULL, 2, 'user', 'Is the total right?', NULL, 1798696822.5916603),
  (3, 'mcp_438b26e351f6480484e0e988a53f6622', 1, 1, 'assistant', 'It looks right.', NULL, 1798696822.6190004),
  (4, 'mcp_450a091fce30483e9c0d55b82a825921', 2, 2, 'assistant', 'It looks right.', NULL, 1798696822.6244826),
  (5, 'mcp_fb6965b5afe5405fa20d481fb546eba8', NULL, 3, 'user', 'How long do refunds take?', NULL, 1798696822.6329908),
  (6, 'mcp_fb6965b5afe5405fa20d481fb546eba8', 5, 3, 'assistant', '', '{"model":"local/test","parts":[{"type":"call","id":"call_1","name":"file_read","input":"{\"path\":\"/srv/shop/NOTES.md\"}"}]}', 1798696822.6392996),
  (7, 'mcp_fb6965b5afe5405fa20d481fb546eba8', 6, 3, 'tool', '1	# Shop
2	
3	Refunds take five days.', '{"callId":"call_1","name":"file_read","isError":false,"images":[],"ran":true}', 1798696822.6476209),
  (8, 'mcp_fb6965b5afe5405fa20d481fb546eba8', 7, 3, 'assistant', 'Five days.', NULL, 1798696822.6565683),
  (9, 'mcp_fb6965b5afe5405fa20d481fb546eba8', 8, 4, 'user', 'Fail.', NULL, 1798696822.6603134),
  (10, 'mcp_fb6965b5afe5405fa20d481fb546eba8', 9, 4, 'assistant', '[failed: The provider local rejected the key (HTTP 401: no). Run `openprogram config set providers.local.api_key <key>`, then restart the server.]', NULL, 1798696822.6705296);

INSERT INTO transitions VALUES
  (1, 1, 1798696822.5960915, 'prompt', 'running.fitting', NULL, NULL),
  (2, 2, 1798696822.5980156, 'prompt', 'running.fitting', NULL, NULL),
  (3, 1, 1798696822.6060307, 'xstate.done.actor.fit', 'running.model', NULL, NULL),
  (4, 2, 1798696822.6072424, 'xstate.done.actor.fit', 'running.model', NULL, NULL),
  (5, 1, 1798696822.61518, 'xstate.done.actor.model', 'running.settling', NULL, NULL),
  (6, 2, 1798696822.61637, 'xstate.done.actor.model', 'running.settling', NULL, NULL),
  (7, 1, 1798696822.6176603, 'xstate.done.actor.settle', 'running.committing', NULL, NULL),
  (8, 1, 1798696822.6224701, 'commit', 'done', NULL, 'answered'),
  (9, 2, 1798696822.6237769, 'xstate.done.actor.settle', 'running.committing', NULL, NULL),
  (10, 2, 1798696822.626533, 'commit', 'done', NULL, 'answered'),
  (11, 3, 1798696822.6343486, 'prompt', 'running.fitting', NULL, NULL),
  (12, 3, 1798696822.6359885, 'xstate.done.actor.fit', 'running.model', NULL, NULL),
  (13, 3, 1798696822.640702, 'xstate.done.actor.model', 'running.next', NULL, NULL),
  (14, 3, 1798696822.6409736, 'xstate.done.actor.model', 'running.gate', 'file_read', NULL),
  (15, 3, 1798696822.6436064, 'xstate.done.actor.gate', 'running.tool', 'file_read', NULL),
  (16, 3, 1798696822.648474, 'result', 'running.next', NULL, NULL),
  (17, 3, 1798696822.6495934, 'result', 'running.fitting', NULL, NULL),
  (18, 3, 1798696822.6511765, 'xstate.done.actor.fit', 'running.model', NULL, NULL),
  (19, 3, 1798696822.654623, 'xstate.done.actor.model', 'running.settling', NULL, NULL),
  (20, 3, 1798696822.6556559, 'xstate.done.actor.settle', 'running.committing', NULL, NULL),
  (21, 3, 1798696822.6585054, 'commit', 'done', NULL, 'answered'),
  (22, 4, 1798696822.660774, 'prompt', 'running.fitting', NULL, NULL),
  (23, 4, 1798696822.6613472, 'xstate.done.actor.fit', 'running.model', NULL, NULL),
  (24, 4, 1798696822.6691554, 'xstate.done.actor.model', 'running.recovering', NULL, 'HTTP_401'),
  (25, 4, 1798696822.6696432, 'xstate.done.actor.model', 'running.settling', NULL, 'HTTP_401'),
  (26, 4, 1798696822.6698885, 'xstate.done.actor.settle', 'running.committing', NULL, NULL),
  (27, 4, 1798696822.672354, 'commit', 'done', NULL, 'failed');

INSERT INTO audit VALUES
  (1, 1798696822.5611696, 'mcp.connection.opened', '24f0230e92ef4d04', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
  (2, 1798696822.5615039, 'tool.called', '24f0230e92ef4d04', 1, NULL, 'agent_ask', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
  (3, 1798696822.5912271, 'turn.started', '24f0230e92ef4d04', 1, 'mcp_438b26e351f6480484e0e988a53f6622', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
  (4, 1798696822.5918028, 'turn.started', '24f0230e92ef4d04', 1, 'mcp_450a091fce30483e9c0d55b82a825921', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
  (5, 1798696822.6191504, 'turn.finished', '24f0230e92ef4d04', 1, 'mcp_438b26e351f6480484e0e988a53f6622', NULL, NULL, 'answered', 11, 5, NULL, 'main', 'local/test', NULL, NULL, NULL),
  (6, 1798696822.624603, 'turn.finished', '24f0230e92ef4d04', 1, 'mcp_450a091fce30483e9c0d55b82a825921', NULL, NULL, 'answered', 11, 5, NULL, 'critic', 'local/other', NULL, NULL, NULL),
  (7, 1798696822.6332762, 'turn.started', '24f0230e92ef4d04', 2, 'mcp_fb6965b5afe5405fa20d481fb546eba8', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
  (8, 1798696822.6433978, 'tool.called', '24f0230e92ef4d04', 2, 'mcp_fb6965b5afe5405fa20d481fb546eba8', 'file_read', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
  (9, 1798696822.6566672, 'turn.finished', '24f0230e92ef4d04', 2, 'mcp_fb6965b5afe5405fa20d481fb546eba8', NULL, NULL, 'answered', 22, 10, NULL, 'main', 'local/test', NULL, NULL, NULL),
  (10, 1798696822.6603558, 'turn.started', '24f0230e92ef4d04', 3, 'mcp_fb6965b5afe5405fa20d481fb546eba8', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
  (11, 1798696822.6706157, 'turn.finished', '24f0230e92ef4d04', 3, 'mcp_fb6965b5afe5405fa20d481fb546eba8', NULL, 'HTTP_401', 'failed', NULL, NULL, NULL, 'main', 'local/test', NULL, NULL, NULL),
  (12, 1798696822.6745763, 'tool.called', '24f0230e92ef4d04', 4, NULL, 'memory_append', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
  (13, 1798696822.6914628, 'tool.called', '24f0230e92ef4d04', 5, NULL, 'memory_append', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL),
  (14, 1798696822.7004385, 'tool.called', '24f0230e92ef4d04', 6, NULL, 'session_search', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);

INSERT INTO notes VALUES
  (1, 'global', 'pRkSruPWWll+ssQ3zjCKXHWioW3UKTME+g0XmFT3ij8=', 'mcp/24f0230e92ef4d04', 0, 1798696822.6830297, 'Prices are in dollars.', 'prices are in dollars.', NULL, NULL, 2, NULL, NULL),
  (2, 'global', 'KFLqpM0DXHaISkqgITtim/eDWLrFuBq4MCaSmk4gWG4=', 'mcp/24f0230e92ef4d04', 0, 1798696822.6920869, 'Prices are in euros.', 'prices are in euros.', NULL, NULL, NULL, NULL, NULL),
  (3, 'global', 'FKNPoW3H2CdJLh3WS/cbVvGd2fLemEMDB3/lyJKlqUE=', 'owner/install/63a221f6df59490d', 0, 1798696822.7750342, 'Shop: Refunds take five days.', 'shop: refunds take five days.', NULL, NULL, NULL, 1, NULL);

INSERT INTO active_branches VALUES
  ('mcp_438b26e351f6480484e0e988a53f6622', 2, '[]'),
  ('mcp_450a091fce30483e9c0d55b82a825921', 2, '[]'),
  ('mcp_fb6965b5afe5405fa20d481fb546eba8', 4, '[]');

INSERT INTO message_index VALUES
  (45056);

INSERT INTO note_sources VALUES
  (3, '/srv/shop/NOTES.md', 0, NULL);

INSERT INTO contents VALUES
  (1, X'AA86E147DCD27DA1D45EEDA40F99F4F187EB348C38EEC91D35FE51070D76E56C', '<file path="/srv/shop/cart.ts">
1	export const total = price - discount;
</file>

');

INSERT INTO attachments VALUES
  (1, 0, 'mcp_438b26e351f6480484e0e988a53f6622', 1, '{"type":"text","path":"/srv/shop/cart.ts"}'),
  (2, 0, 'mcp_450a091fce30483e9c0d55b82a825921', 1, '{"type":"text","path":"/srv/shop/cart.ts"}');

INSERT INTO note_words (note_words) VALUES ('rebuild');

INSERT INTO note_trigrams (note_trigrams) VALUES ('rebuild');

INSERT INTO message_words (rowid, folded) VALUES
  (4096, 'is the total right?'),
  (8192, 'is the total right?'),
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
CREATE TRIGGER attachment_deleted AFTER DELETE ON attachments
  WHEN NOT EXISTS (SELECT 1 FROM attachments WHERE content_id = old.content_id) BEGIN
    DELETE FROM contents WHERE id = old.content_id;
  END;
