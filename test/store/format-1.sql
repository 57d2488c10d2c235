-- A database of format 1, written by the server on a scripted model. Never edit it: owners have files like this one.
-- The triggers fill the search indexes as the notes go in.
PRAGMA user_version = 1;

CREATE TABLE installation (principal_id TEXT NOT NULL) STRICT;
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

INSERT INTO installation VALUES
  ('owner/install/5ab4725bb6b327d4');

INSERT INTO sessions VALUES
  ('mcp_f5511f95686646d98e1bd0b64d84daa2', 'Which river is longest?', 'main', 'mcp', 11, 1798182487.5873113, 1798182488.1213486),
  ('mcp_679310d1d38f4635a82630678dd2f219', 'Empty', 'main', 'cli', NULL, 1798182488.7346628, 1798182488.7346628),
  ('mcp_f3df673bc6eb46718fac104d0133e45a', 'Crash.', 'main', 'mcp', 19, 1798182488.8915093, 1798182489.8975904);

INSERT INTO turns VALUES
  (1, 'mcp_f5511f95686646d98e1bd0b64d84daa2', 'answered', '1b5df89c-936e-40b6-82b4-4a55d1a5a020', 'a8d4a00e50f50777', 1, '{"source":"mcp","permission_mode":"ask","authority_tier":"paired","interaction":"non-interactive","speaker_kind":"client","speaker_id":"mcp/a8d4a00e50f50777","speaker_display":"MCP client","principal_id":"owner/install/5ab4725bb6b327d4"}', 1798182487.589116, 1798182487.8773763, 11, 5),
  (2, 'mcp_f5511f95686646d98e1bd0b64d84daa2', 'answered', '1b5df89c-936e-40b6-82b4-4a55d1a5a020', 'a8d4a00e50f50777', 2, '{"source":"mcp","permission_mode":"ask","authority_tier":"paired","interaction":"non-interactive","speaker_kind":"client","speaker_id":"mcp/a8d4a00e50f50777","speaker_display":"MCP client","principal_id":"owner/install/5ab4725bb6b327d4"}', 1798182487.8879828, 1798182487.8931148, 11, 5),
  (3, 'mcp_f5511f95686646d98e1bd0b64d84daa2', 'failed', '1b5df89c-936e-40b6-82b4-4a55d1a5a020', 'a8d4a00e50f50777', 3, '{"source":"mcp","permission_mode":"ask","authority_tier":"paired","interaction":"non-interactive","speaker_kind":"client","speaker_id":"mcp/a8d4a00e50f50777","speaker_display":"MCP client","principal_id":"owner/install/5ab4725bb6b327d4"}', 1798182487.9796307, 1798182487.989107, NULL, NULL),
  (4, 'mcp_f5511f95686646d98e1bd0b64d84daa2', 'cancelled', '1b5df89c-936e-40b6-82b4-4a55d1a5a020', 'a8d4a00e50f50777', 'text-id', '{"source":"mcp","permission_mode":"ask","authority_tier":"paired","interaction":"non-interactive","speaker_kind":"client","speaker_id":"mcp/a8d4a00e50f50777","speaker_display":"MCP client","principal_id":"owner/install/5ab4725bb6b327d4"}', 1798182487.9966478, 1798182488.1213632, NULL, NULL),
  (6, 'mcp_f3df673bc6eb46718fac104d0133e45a', 'interrupted', '1b5df89c-936e-40b6-82b4-4a55d1a5a020', 'a8d4a00e50f50777', 'raw-2', '{"source":"mcp","permission_mode":"ask","authority_tier":"paired","interaction":"non-interactive","speaker_kind":"client","speaker_id":"mcp/a8d4a00e50f50777","speaker_display":"MCP client","principal_id":"owner/install/5ab4725bb6b327d4"}', 1798182488.8916817, 1798182489.685203, NULL, NULL),
  (7, 'mcp_f3df673bc6eb46718fac104d0133e45a', 'running', '850fa0f1-b432-490d-9834-0b5d375fb793', 'a8d4a00e50f50777', 'raw-1', '{"source":"mcp","permission_mode":"ask","authority_tier":"paired","interaction":"non-interactive","speaker_kind":"client","speaker_id":"mcp/a8d4a00e50f50777","speaker_display":"MCP client","principal_id":"owner/install/5ab4725bb6b327d4"}', 1798182489.6862776, NULL, NULL, NULL);

INSERT INTO messages VALUES
  (1, 'mcp_f5511f95686646d98e1bd0b64d84daa2', NULL, 1, 'user', 'Which river is longest?', NULL, 1798182487.589378),
  (2, 'mcp_f5511f95686646d98e1bd0b64d84daa2', 1, 1, 'assistant', '', '{"model":"local/test","parts":[{"type":"reasoning","text":"A chart would help.","metadata":{"chat":{"field":"reasoning_content"}}},{"type":"call","id":"call_chart","name":"chart","input":"{}"},{"type":"call","id":"call_hidden","name":"hidden","input":"{}"}]}', 1798182487.8565648),
  (3, 'mcp_f5511f95686646d98e1bd0b64d84daa2', 2, 1, 'tool', 'A chart.', '{"callId":"call_chart","name":"chart","isError":false,"images":[{"data":"iVBORw0KGgo=","mimeType":"image/png"}],"ran":true}', 1798182487.869459),
  (4, 'mcp_f5511f95686646d98e1bd0b64d84daa2', 3, 1, 'tool', '[denied] UNKNOWN_TOOL: No such tool is exposed. Call only the tools that are listed.', '{"callId":"call_hidden","name":"hidden","isError":true,"images":[],"ran":false}', 1798182487.870734),
  (5, 'mcp_f5511f95686646d98e1bd0b64d84daa2', 4, 1, 'assistant', 'The Nile''s longest.', NULL, 1798182487.877334),
  (6, 'mcp_f5511f95686646d98e1bd0b64d84daa2', 5, 2, 'user', 'And the widest?', NULL, 1798182487.8880138),
  (7, 'mcp_f5511f95686646d98e1bd0b64d84daa2', 6, 2, 'assistant', 'A branch that is left.', NULL, 1798182487.893077),
  (8, 'mcp_f5511f95686646d98e1bd0b64d84daa2', 5, 3, 'user', 'Fail.', NULL, 1798182487.9796941),
  (9, 'mcp_f5511f95686646d98e1bd0b64d84daa2', 8, 3, 'assistant', '[failed: The provider local rejected the key, or its use of this model (HTTP 401). Run `openprogram config set providers.local.api_key <key>`, then restart the server.]', NULL, 1798182487.9890664),
  (10, 'mcp_f5511f95686646d98e1bd0b64d84daa2', 9, 4, 'user', '最长的河？', NULL, 1798182487.996683),
  (11, 'mcp_f5511f95686646d98e1bd0b64d84daa2', 10, 4, 'assistant', '长江

[cancelled]', NULL, 1798182488.1213224),
  (14, 'mcp_f3df673bc6eb46718fac104d0133e45a', NULL, 6, 'user', 'Crash.', NULL, 1798182488.8917317),
  (15, 'mcp_f3df673bc6eb46718fac104d0133e45a', 14, 6, 'assistant', '', '{"model":"local/test","parts":[{"type":"call","id":"call_1","name":"slow","input":"{}"}]}', 1798182488.9068527),
  (16, 'mcp_f3df673bc6eb46718fac104d0133e45a', 15, 6, 'tool', '[outcome unknown: the turn ended during this call]', '{"callId":"call_1","name":"slow","isError":true,"ran":true}', 1798182489.6849806),
  (17, 'mcp_f3df673bc6eb46718fac104d0133e45a', 16, 6, 'assistant', '[interrupted]', NULL, 1798182489.6851792),
  (18, 'mcp_f3df673bc6eb46718fac104d0133e45a', 17, 7, 'user', 'Crash again.', NULL, 1798182489.6863534),
  (19, 'mcp_f3df673bc6eb46718fac104d0133e45a', 18, 7, 'assistant', '', '{"model":"local/test","parts":[{"type":"call","id":"call_2","name":"slow","input":"{}"}]}', 1798182489.8971705);

INSERT INTO transitions VALUES
  (1, 1, 1798182487.604773, 'prompt', 'running.model', NULL, NULL),
  (2, 1, 1798182487.8635507, 'xstate.done.actor.model', 'running.next', NULL, NULL),
  (3, 1, 1798182487.8639457, 'xstate.done.actor.model', 'running.gate', 'chart', NULL),
  (4, 1, 1798182487.8666105, 'xstate.done.actor.gate', 'running.tool', 'chart', NULL),
  (5, 1, 1798182487.8677998, 'question', 'awaiting-denied', 'chart', NULL),
  (6, 1, 1798182487.8679638, 'question', 'running.tool', 'chart', NULL),
  (7, 1, 1798182487.8699243, 'result', 'running.next', NULL, NULL),
  (8, 1, 1798182487.8701463, 'result', 'running.gate', 'hidden', NULL),
  (9, 1, 1798182487.871149, 'xstate.done.actor.gate', 'running.next', NULL, 'UNKNOWN_TOOL'),
  (10, 1, 1798182487.8713315, 'xstate.done.actor.gate', 'running.model', NULL, 'UNKNOWN_TOOL'),
  (11, 1, 1798182487.87554, 'xstate.done.actor.model', 'running.settling', NULL, NULL),
  (12, 1, 1798182487.8762405, 'xstate.done.actor.settle', 'running.committing', NULL, NULL),
  (13, 1, 1798182487.8807049, 'commit', 'done', NULL, 'answered'),
  (14, 2, 1798182487.8896596, 'prompt', 'running.model', NULL, NULL),
  (15, 2, 1798182487.8921344, 'xstate.done.actor.model', 'running.settling', NULL, NULL),
  (16, 2, 1798182487.8926942, 'xstate.done.actor.settle', 'running.committing', NULL, NULL),
  (17, 2, 1798182487.8986852, 'commit', 'done', NULL, 'answered'),
  (18, 3, 1798182487.9836595, 'prompt', 'running.model', NULL, NULL),
  (19, 3, 1798182487.9880548, 'xstate.done.actor.model', 'running.settling', NULL, 'HTTP_401'),
  (20, 3, 1798182487.988523, 'xstate.done.actor.settle', 'running.committing', NULL, NULL),
  (21, 3, 1798182487.9933634, 'commit', 'done', NULL, 'failed'),
  (22, 4, 1798182488.0005398, 'prompt', 'running.model', NULL, NULL),
  (23, 4, 1798182488.1189334, 'cancel', 'cancelling.draining', NULL, 'prompt_cancel'),
  (24, 4, 1798182488.1203752, 'xstate.done.actor.drain', 'cancelling.recording', NULL, NULL),
  (25, 4, 1798182488.1264803, 'xstate.done.actor.record', 'done', NULL, 'cancelled'),
  (30, 6, 1798182488.8972287, 'prompt', 'running.model', NULL, NULL),
  (31, 6, 1798182488.9074855, 'xstate.done.actor.model', 'running.next', NULL, NULL),
  (32, 6, 1798182488.9077091, 'xstate.done.actor.model', 'running.gate', 'slow', NULL),
  (33, 6, 1798182488.9106996, 'xstate.done.actor.gate', 'running.tool', 'slow', NULL),
  (34, 7, 1798182489.692786, 'prompt', 'running.model', NULL, NULL),
  (35, 7, 1798182489.9011083, 'xstate.done.actor.model', 'running.next', NULL, NULL),
  (36, 7, 1798182489.9016051, 'xstate.done.actor.model', 'running.gate', 'slow', NULL),
  (37, 7, 1798182489.9100757, 'xstate.done.actor.gate', 'running.tool', 'slow', NULL);

INSERT INTO audit VALUES
  (1, 1798182487.568968, 'mcp.connection.opened', 'a8d4a00e50f50777', NULL, NULL, NULL, NULL, NULL, NULL, NULL),
  (2, 1798182487.594918, 'turn.started', 'a8d4a00e50f50777', 1, 'mcp_f5511f95686646d98e1bd0b64d84daa2', NULL, NULL, NULL, NULL, NULL),
  (3, 1798182487.8663588, 'tool.called', 'a8d4a00e50f50777', 1, 'mcp_f5511f95686646d98e1bd0b64d84daa2', 'chart', NULL, NULL, NULL, NULL),
  (4, 1798182487.8677137, 'question.declined', 'a8d4a00e50f50777', 1, 'mcp_f5511f95686646d98e1bd0b64d84daa2', 'chart', NULL, NULL, NULL, NULL),
  (5, 1798182487.870516, 'tool.denied', 'a8d4a00e50f50777', 1, 'mcp_f5511f95686646d98e1bd0b64d84daa2', 'hidden', 'UNKNOWN_TOOL', NULL, NULL, NULL),
  (6, 1798182487.8774753, 'turn.finished', 'a8d4a00e50f50777', 1, 'mcp_f5511f95686646d98e1bd0b64d84daa2', NULL, NULL, 'answered', 11, 5),
  (7, 1798182487.8880503, 'turn.started', 'a8d4a00e50f50777', 2, 'mcp_f5511f95686646d98e1bd0b64d84daa2', NULL, NULL, NULL, NULL, NULL),
  (8, 1798182487.8931334, 'turn.finished', 'a8d4a00e50f50777', 2, 'mcp_f5511f95686646d98e1bd0b64d84daa2', NULL, NULL, 'answered', 11, 5),
  (9, 1798182487.9797635, 'turn.started', 'a8d4a00e50f50777', 3, 'mcp_f5511f95686646d98e1bd0b64d84daa2', NULL, NULL, NULL, NULL, NULL),
  (10, 1798182487.989125, 'turn.finished', 'a8d4a00e50f50777', 3, 'mcp_f5511f95686646d98e1bd0b64d84daa2', NULL, 'HTTP_401', 'failed', NULL, NULL),
  (11, 1798182487.996726, 'turn.started', 'a8d4a00e50f50777', 'text-id', 'mcp_f5511f95686646d98e1bd0b64d84daa2', NULL, NULL, NULL, NULL, NULL),
  (12, 1798182488.121388, 'mcp.request.cancelled', 'a8d4a00e50f50777', 'text-id', 'mcp_f5511f95686646d98e1bd0b64d84daa2', NULL, 'prompt_cancel', NULL, NULL, NULL),
  (13, 1798182488.121425, 'turn.finished', 'a8d4a00e50f50777', 'text-id', 'mcp_f5511f95686646d98e1bd0b64d84daa2', NULL, 'prompt_cancel', 'cancelled', NULL, NULL),
  (14, 1798182488.1370335, 'tool.called', 'a8d4a00e50f50777', 5, NULL, 'memory_append', NULL, NULL, NULL, NULL),
  (15, 1798182488.1466823, 'tool.called', 'a8d4a00e50f50777', 6, NULL, 'memory_append', NULL, NULL, NULL, NULL),
  (16, 1798182488.157062, 'tool.called', 'a8d4a00e50f50777', 7, NULL, 'memory_append', NULL, NULL, NULL, NULL),
  (17, 1798182488.7525094, 'turn.started', 'a8d4a00e50f50777', 8, 'mcp_989004c505594a028db7b0d0b5b8e4ac', NULL, NULL, NULL, NULL, NULL),
  (18, 1798182488.7641153, 'turn.finished', 'a8d4a00e50f50777', 8, 'mcp_989004c505594a028db7b0d0b5b8e4ac', NULL, NULL, 'answered', 11, 5),
  (19, 1798182488.8918478, 'turn.started', 'a8d4a00e50f50777', 'raw-2', 'mcp_f3df673bc6eb46718fac104d0133e45a', NULL, NULL, NULL, NULL, NULL),
  (20, 1798182488.9105387, 'tool.called', 'a8d4a00e50f50777', 'raw-2', 'mcp_f3df673bc6eb46718fac104d0133e45a', 'slow', NULL, NULL, NULL, NULL),
  (21, 1798182489.6827345, 'mcp.connection.opened', 'a8d4a00e50f50777', NULL, NULL, NULL, NULL, NULL, NULL, NULL),
  (22, 1798182489.6852417, 'turn.finished', 'a8d4a00e50f50777', 'raw-2', 'mcp_f3df673bc6eb46718fac104d0133e45a', NULL, NULL, 'interrupted', NULL, NULL),
  (23, 1798182489.6863823, 'turn.started', 'a8d4a00e50f50777', 'raw-1', 'mcp_f3df673bc6eb46718fac104d0133e45a', NULL, NULL, NULL, NULL, NULL),
  (24, 1798182489.9097798, 'tool.called', 'a8d4a00e50f50777', 'raw-1', 'mcp_f3df673bc6eb46718fac104d0133e45a', 'slow', NULL, NULL, NULL, NULL);

INSERT INTO notes VALUES
  (1, 'ops', 'sUKfZhoHeNEIDk7njxy2hstADsmilI+rjVUs1NfUhqQ=', 'mcp/a8d4a00e50f50777', 1, 1798182488.1376076, 'The café deploys on Fridays.', 'the cafe deploys on fridays.'),
  (3, 'global', 'mnYIU4ibpcGUFdC1aSQxGXZfUDxez6iaUNfHnforXJE=', 'mcp/a8d4a00e50f50777', 0, 1798182488.1573055, '长江是中国最长的河流', '长 江 是 中 国 最 长 的 河 流'),
  (4, 'global', 'juWHTN2LApeP2277HHWRhSemrMIQMY9Ndm3NToTrDTs=', 'owner/install/5ab4725bb6b327d4', 1, 1798182488.3010075, 'Use --frozen-lockfile.', 'use --frozen-lockfile.');

DELETE FROM sqlite_sequence;
INSERT INTO sqlite_sequence VALUES
  ('turns', 7),
  ('messages', 19),
  ('transitions', 37),
  ('notes', 4);
