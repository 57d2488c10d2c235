-- A database of format 2, written by the server on a scripted model. Never edit it: owners have files like this one.
PRAGMA user_version = 2;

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
CREATE TRIGGER note_forgotten AFTER DELETE ON notes BEGIN
    INSERT INTO note_words (note_words, rowid, folded) VALUES ('delete', old.id, old.folded);
    INSERT INTO note_trigrams (note_trigrams, rowid, folded) VALUES ('delete', old.id, old.folded);
  END;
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
CREATE TABLE active_branches (
    session_id TEXT PRIMARY KEY REFERENCES sessions ON DELETE CASCADE,
    row_count INTEGER NOT NULL, -- how many of its messages a client sees
    gaps TEXT NOT NULL -- JSON: the [first, last] id ranges of the session's other messages
  ) STRICT, WITHOUT ROWID;
CREATE VIRTUAL TABLE message_words USING fts5 (folded, tokenize = porter);
CREATE TABLE message_index (next_key INTEGER NOT NULL) STRICT;
CREATE TABLE deleted_messages (id INTEGER PRIMARY KEY) STRICT;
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

INSERT INTO installation VALUES
  ('owner/install/be5c93fe9b407cdb');

INSERT INTO sessions VALUES
  ('mcp_eadc084b7748437ab72742aa26f4a43b', 'Is the total right?', 'main', 'mcp', 3, 1798200862.9553776, 1798200863.2190456),
  ('mcp_0aefbb8ec0b548bb8bc08fef55a03bdc', 'Is the total right?', 'critic', 'mcp', 4, 1798200862.9556952, 1798200863.025904),
  ('mcp_dff3f946c0dc4249840c3df5531d7111', 'The parcel goes to Lisbon. Pack it well. Pack it well. Pack it well. Pack it we…', 'small', 'mcp', 18, 1798200863.0347075, 1798200863.1188958);

INSERT INTO turns VALUES
  (1, 'mcp_eadc084b7748437ab72742aa26f4a43b', 'answered', '7ef61a8a-8395-42ef-bf1f-775b62d34d36', '78fd5bf4616c5c2f', 1, '{"source":"mcp","permission_mode":"ask","authority_tier":"paired","interaction":"non-interactive","speaker_kind":"client","speaker_id":"mcp/78fd5bf4616c5c2f","speaker_display":"MCP client","principal_id":"owner/install/be5c93fe9b407cdb"}', 1798200862.9573293, 1798200863.0197132, 11, 5),
  (2, 'mcp_0aefbb8ec0b548bb8bc08fef55a03bdc', 'answered', '7ef61a8a-8395-42ef-bf1f-775b62d34d36', '78fd5bf4616c5c2f', 1, '{"source":"mcp","permission_mode":"ask","authority_tier":"paired","interaction":"non-interactive","speaker_kind":"client","speaker_id":"mcp/78fd5bf4616c5c2f","speaker_display":"MCP client","principal_id":"owner/install/be5c93fe9b407cdb"}', 1798200862.9580927, 1798200863.025936, 11, 5),
  (3, 'mcp_dff3f946c0dc4249840c3df5531d7111', 'answered', '7ef61a8a-8395-42ef-bf1f-775b62d34d36', '78fd5bf4616c5c2f', 2, '{"source":"mcp","permission_mode":"ask","authority_tier":"paired","interaction":"non-interactive","speaker_kind":"client","speaker_id":"mcp/78fd5bf4616c5c2f","speaker_display":"MCP client","principal_id":"owner/install/be5c93fe9b407cdb"}', 1798200863.0352173, 1798200863.0412488, 11, 5),
  (4, 'mcp_dff3f946c0dc4249840c3df5531d7111', 'answered', '7ef61a8a-8395-42ef-bf1f-775b62d34d36', '78fd5bf4616c5c2f', 3, '{"source":"mcp","permission_mode":"ask","authority_tier":"paired","interaction":"non-interactive","speaker_kind":"client","speaker_id":"mcp/78fd5bf4616c5c2f","speaker_display":"MCP client","principal_id":"owner/install/be5c93fe9b407cdb"}', 1798200863.0529544, 1798200863.0588086, 11, 5),
  (5, 'mcp_dff3f946c0dc4249840c3df5531d7111', 'answered', '7ef61a8a-8395-42ef-bf1f-775b62d34d36', '78fd5bf4616c5c2f', 4, '{"source":"mcp","permission_mode":"ask","authority_tier":"paired","interaction":"non-interactive","speaker_kind":"client","speaker_id":"mcp/78fd5bf4616c5c2f","speaker_display":"MCP client","principal_id":"owner/install/be5c93fe9b407cdb"}', 1798200863.0649102, 1798200863.0695572, 11, 5),
  (6, 'mcp_dff3f946c0dc4249840c3df5531d7111', 'answered', '7ef61a8a-8395-42ef-bf1f-775b62d34d36', '78fd5bf4616c5c2f', 5, '{"source":"mcp","permission_mode":"ask","authority_tier":"paired","interaction":"non-interactive","speaker_kind":"client","speaker_id":"mcp/78fd5bf4616c5c2f","speaker_display":"MCP client","principal_id":"owner/install/be5c93fe9b407cdb"}', 1798200863.0751877, 1798200863.0798075, 11, 5),
  (7, 'mcp_dff3f946c0dc4249840c3df5531d7111', 'answered', '7ef61a8a-8395-42ef-bf1f-775b62d34d36', '78fd5bf4616c5c2f', 6, '{"source":"mcp","permission_mode":"ask","authority_tier":"paired","interaction":"non-interactive","speaker_kind":"client","speaker_id":"mcp/78fd5bf4616c5c2f","speaker_display":"MCP client","principal_id":"owner/install/be5c93fe9b407cdb"}', 1798200863.0853677, 1798200863.0921373, 11, 5),
  (8, 'mcp_dff3f946c0dc4249840c3df5531d7111', 'answered', '7ef61a8a-8395-42ef-bf1f-775b62d34d36', '78fd5bf4616c5c2f', 7, '{"source":"mcp","permission_mode":"ask","authority_tier":"paired","interaction":"non-interactive","speaker_kind":"client","speaker_id":"mcp/78fd5bf4616c5c2f","speaker_display":"MCP client","principal_id":"owner/install/be5c93fe9b407cdb"}', 1798200863.0978136, 1798200863.1029599, 11, 5),
  (9, 'mcp_dff3f946c0dc4249840c3df5531d7111', 'answered', '7ef61a8a-8395-42ef-bf1f-775b62d34d36', '78fd5bf4616c5c2f', 8, '{"source":"mcp","permission_mode":"ask","authority_tier":"paired","interaction":"non-interactive","speaker_kind":"client","speaker_id":"mcp/78fd5bf4616c5c2f","speaker_display":"MCP client","principal_id":"owner/install/be5c93fe9b407cdb"}', 1798200863.1087708, 1798200863.1189258, 22, 10),
  (10, 'mcp_eadc084b7748437ab72742aa26f4a43b', 'answered', '7ef61a8a-8395-42ef-bf1f-775b62d34d36', '78fd5bf4616c5c2f', 9, '{"source":"mcp","permission_mode":"ask","authority_tier":"paired","interaction":"non-interactive","speaker_kind":"client","speaker_id":"mcp/78fd5bf4616c5c2f","speaker_display":"MCP client","principal_id":"owner/install/be5c93fe9b407cdb"}', 1798200863.1245048, 1798200863.129732, 11, 5);

INSERT INTO messages VALUES
  (1, 'mcp_eadc084b7748437ab72742aa26f4a43b', NULL, 1, 'user', 'Is the total right?', NULL, 1798200862.9575834),
  (2, 'mcp_0aefbb8ec0b548bb8bc08fef55a03bdc', NULL, 2, 'user', 'Is the total right?', NULL, 1798200862.9581492),
  (3, 'mcp_eadc084b7748437ab72742aa26f4a43b', 1, 1, 'assistant', 'It looks right.', NULL, 1798200863.0196304),
  (4, 'mcp_0aefbb8ec0b548bb8bc08fef55a03bdc', 2, 2, 'assistant', 'The total can go negative.', NULL, 1798200863.0258625),
  (5, 'mcp_dff3f946c0dc4249840c3df5531d7111', NULL, 3, 'user', 'The parcel goes to Lisbon. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. ', NULL, 1798200863.035356),
  (6, 'mcp_dff3f946c0dc4249840c3df5531d7111', 5, 3, 'assistant', 'Noted.', NULL, 1798200863.0411751),
  (7, 'mcp_dff3f946c0dc4249840c3df5531d7111', 6, 4, 'user', 'Box 2 is ready. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. ', NULL, 1798200863.053083),
  (8, 'mcp_dff3f946c0dc4249840c3df5531d7111', 7, 4, 'assistant', 'Noted.', NULL, 1798200863.05874),
  (9, 'mcp_dff3f946c0dc4249840c3df5531d7111', 8, 5, 'user', 'Box 3 is ready. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. ', NULL, 1798200863.06502),
  (10, 'mcp_dff3f946c0dc4249840c3df5531d7111', 9, 5, 'assistant', 'Noted.', NULL, 1798200863.0694923),
  (11, 'mcp_dff3f946c0dc4249840c3df5531d7111', 10, 6, 'user', 'Box 4 is ready. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. ', NULL, 1798200863.0752957),
  (12, 'mcp_dff3f946c0dc4249840c3df5531d7111', 11, 6, 'assistant', 'Noted.', NULL, 1798200863.0797486),
  (13, 'mcp_dff3f946c0dc4249840c3df5531d7111', 12, 7, 'user', 'Box 5 is ready. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. ', NULL, 1798200863.085499),
  (14, 'mcp_dff3f946c0dc4249840c3df5531d7111', 13, 7, 'assistant', 'Noted.', NULL, 1798200863.0920763),
  (15, 'mcp_dff3f946c0dc4249840c3df5531d7111', 14, 8, 'user', 'Box 6 is ready. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. ', NULL, 1798200863.0979269),
  (16, 'mcp_dff3f946c0dc4249840c3df5531d7111', 15, 8, 'assistant', 'Noted.', NULL, 1798200863.1028967),
  (17, 'mcp_dff3f946c0dc4249840c3df5531d7111', 16, 9, 'user', 'Box 7 is ready. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. Pack it well. ', NULL, 1798200863.1088705),
  (18, 'mcp_dff3f946c0dc4249840c3df5531d7111', 17, 9, 'assistant', 'Noted.', NULL, 1798200863.1188617),
  (19, 'mcp_eadc084b7748437ab72742aa26f4a43b', 3, 10, 'user', 'Forget the walrus.', NULL, 1798200863.1245985),
  (20, 'mcp_eadc084b7748437ab72742aa26f4a43b', 19, 10, 'assistant', 'It looks right.', NULL, 1798200863.129677);

INSERT INTO transitions VALUES
  (1, 1, 1798200862.9634478, 'prompt', 'running.fitting', NULL, NULL),
  (2, 2, 1798200862.9659688, 'prompt', 'running.fitting', NULL, NULL),
  (3, 1, 1798200862.993165, 'xstate.done.actor.fit', 'running.model', NULL, NULL),
  (4, 2, 1798200862.9947944, 'xstate.done.actor.fit', 'running.model', NULL, NULL),
  (5, 1, 1798200863.0158205, 'xstate.done.actor.model', 'running.settling', NULL, NULL),
  (6, 2, 1798200863.0171323, 'xstate.done.actor.model', 'running.settling', NULL, NULL),
  (7, 1, 1798200863.017555, 'xstate.done.actor.settle', 'running.committing', NULL, NULL),
  (8, 1, 1798200863.0241413, 'commit', 'done', NULL, 'answered'),
  (9, 2, 1798200863.0249887, 'xstate.done.actor.settle', 'running.committing', NULL, NULL),
  (10, 2, 1798200863.027284, 'commit', 'done', NULL, 'answered'),
  (11, 3, 1798200863.0364614, 'prompt', 'running.fitting', NULL, NULL),
  (12, 3, 1798200863.0375807, 'xstate.done.actor.fit', 'running.model', NULL, NULL),
  (13, 3, 1798200863.0398138, 'xstate.done.actor.model', 'running.settling', NULL, NULL),
  (14, 3, 1798200863.0401707, 'xstate.done.actor.settle', 'running.committing', NULL, NULL),
  (15, 3, 1798200863.0432162, 'commit', 'done', NULL, 'answered'),
  (16, 4, 1798200863.0540247, 'prompt', 'running.fitting', NULL, NULL),
  (17, 4, 1798200863.0551956, 'xstate.done.actor.fit', 'running.model', NULL, NULL),
  (18, 4, 1798200863.0576384, 'xstate.done.actor.model', 'running.settling', NULL, NULL),
  (19, 4, 1798200863.0579607, 'xstate.done.actor.settle', 'running.committing', NULL, NULL),
  (20, 4, 1798200863.0606494, 'commit', 'done', NULL, 'answered'),
  (21, 5, 1798200863.065835, 'prompt', 'running.fitting', NULL, NULL),
  (22, 5, 1798200863.0669687, 'xstate.done.actor.fit', 'running.model', NULL, NULL),
  (23, 5, 1798200863.0685966, 'xstate.done.actor.model', 'running.settling', NULL, NULL),
  (24, 5, 1798200863.068897, 'xstate.done.actor.settle', 'running.committing', NULL, NULL),
  (25, 5, 1798200863.0713365, 'commit', 'done', NULL, 'answered'),
  (26, 6, 1798200863.076062, 'prompt', 'running.fitting', NULL, NULL),
  (27, 6, 1798200863.0773165, 'xstate.done.actor.fit', 'running.model', NULL, NULL),
  (28, 6, 1798200863.0788715, 'xstate.done.actor.model', 'running.settling', NULL, NULL),
  (29, 6, 1798200863.0791342, 'xstate.done.actor.settle', 'running.committing', NULL, NULL),
  (30, 6, 1798200863.0815363, 'commit', 'done', NULL, 'answered'),
  (31, 7, 1798200863.0862455, 'prompt', 'running.fitting', NULL, NULL),
  (32, 7, 1798200863.0876887, 'xstate.done.actor.fit', 'running.model', NULL, NULL),
  (33, 7, 1798200863.0899665, 'xstate.done.actor.model', 'running.settling', NULL, NULL),
  (34, 7, 1798200863.091445, 'xstate.done.actor.settle', 'running.committing', NULL, NULL),
  (35, 7, 1798200863.0940676, 'commit', 'done', NULL, 'answered'),
  (36, 8, 1798200863.0987248, 'prompt', 'running.fitting', NULL, NULL),
  (37, 8, 1798200863.1001859, 'xstate.done.actor.fit', 'running.model', NULL, NULL),
  (38, 8, 1798200863.1019914, 'xstate.done.actor.model', 'running.settling', NULL, NULL),
  (39, 8, 1798200863.1022806, 'xstate.done.actor.settle', 'running.committing', NULL, NULL),
  (40, 8, 1798200863.1050353, 'commit', 'done', NULL, 'answered'),
  (41, 9, 1798200863.1099775, 'prompt', 'running.fitting', NULL, NULL),
  (42, 9, 1798200863.1116946, 'xstate.done.actor.fit', 'running.summarising', NULL, NULL),
  (43, 9, 1798200863.1158001, 'xstate.done.actor.summarise', 'running.fitting', NULL, NULL),
  (44, 9, 1798200863.1166685, 'xstate.done.actor.fit', 'running.model', NULL, NULL),
  (45, 9, 1798200863.1180122, 'xstate.done.actor.model', 'running.settling', NULL, NULL),
  (46, 9, 1798200863.1182637, 'xstate.done.actor.settle', 'running.committing', NULL, NULL),
  (47, 9, 1798200863.1208527, 'commit', 'done', NULL, 'answered'),
  (48, 10, 1798200863.1253328, 'prompt', 'running.fitting', NULL, NULL),
  (49, 10, 1798200863.1268075, 'xstate.done.actor.fit', 'running.model', NULL, NULL),
  (50, 10, 1798200863.1288037, 'xstate.done.actor.model', 'running.settling', NULL, NULL),
  (51, 10, 1798200863.129077, 'xstate.done.actor.settle', 'running.committing', NULL, NULL),
  (52, 10, 1798200863.1317909, 'commit', 'done', NULL, 'answered');

INSERT INTO audit VALUES
  (1, 1798200862.9258857, 'mcp.connection.opened', '78fd5bf4616c5c2f', NULL, NULL, NULL, NULL, NULL, NULL, NULL),
  (2, 1798200862.9263072, 'tool.called', '78fd5bf4616c5c2f', 1, NULL, 'agent_ask', NULL, NULL, NULL, NULL),
  (3, 1798200862.9579718, 'turn.started', '78fd5bf4616c5c2f', 1, 'mcp_eadc084b7748437ab72742aa26f4a43b', NULL, NULL, NULL, NULL, NULL),
  (4, 1798200862.9582205, 'turn.started', '78fd5bf4616c5c2f', 1, 'mcp_0aefbb8ec0b548bb8bc08fef55a03bdc', NULL, NULL, NULL, NULL, NULL),
  (5, 1798200863.01985, 'turn.finished', '78fd5bf4616c5c2f', 1, 'mcp_eadc084b7748437ab72742aa26f4a43b', NULL, NULL, 'answered', 11, 5),
  (6, 1798200863.0260098, 'turn.finished', '78fd5bf4616c5c2f', 1, 'mcp_0aefbb8ec0b548bb8bc08fef55a03bdc', NULL, NULL, 'answered', 11, 5),
  (7, 1798200863.0342715, 'tool.called', '78fd5bf4616c5c2f', 2, NULL, 'agent_ask', NULL, NULL, NULL, NULL),
  (8, 1798200863.03563, 'turn.started', '78fd5bf4616c5c2f', 2, 'mcp_dff3f946c0dc4249840c3df5531d7111', NULL, NULL, NULL, NULL, NULL),
  (9, 1798200863.0412912, 'turn.finished', '78fd5bf4616c5c2f', 2, 'mcp_dff3f946c0dc4249840c3df5531d7111', NULL, NULL, 'answered', 11, 5),
  (10, 1798200863.0531707, 'turn.started', '78fd5bf4616c5c2f', 3, 'mcp_dff3f946c0dc4249840c3df5531d7111', NULL, NULL, NULL, NULL, NULL),
  (11, 1798200863.0588458, 'turn.finished', '78fd5bf4616c5c2f', 3, 'mcp_dff3f946c0dc4249840c3df5531d7111', NULL, NULL, 'answered', 11, 5),
  (12, 1798200863.0651057, 'turn.started', '78fd5bf4616c5c2f', 4, 'mcp_dff3f946c0dc4249840c3df5531d7111', NULL, NULL, NULL, NULL, NULL),
  (13, 1798200863.069592, 'turn.finished', '78fd5bf4616c5c2f', 4, 'mcp_dff3f946c0dc4249840c3df5531d7111', NULL, NULL, 'answered', 11, 5),
  (14, 1798200863.0753727, 'turn.started', '78fd5bf4616c5c2f', 5, 'mcp_dff3f946c0dc4249840c3df5531d7111', NULL, NULL, NULL, NULL, NULL),
  (15, 1798200863.0798419, 'turn.finished', '78fd5bf4616c5c2f', 5, 'mcp_dff3f946c0dc4249840c3df5531d7111', NULL, NULL, 'answered', 11, 5),
  (16, 1798200863.0855806, 'turn.started', '78fd5bf4616c5c2f', 6, 'mcp_dff3f946c0dc4249840c3df5531d7111', NULL, NULL, NULL, NULL, NULL),
  (17, 1798200863.0923777, 'turn.finished', '78fd5bf4616c5c2f', 6, 'mcp_dff3f946c0dc4249840c3df5531d7111', NULL, NULL, 'answered', 11, 5),
  (18, 1798200863.0980139, 'turn.started', '78fd5bf4616c5c2f', 7, 'mcp_dff3f946c0dc4249840c3df5531d7111', NULL, NULL, NULL, NULL, NULL),
  (19, 1798200863.1029966, 'turn.finished', '78fd5bf4616c5c2f', 7, 'mcp_dff3f946c0dc4249840c3df5531d7111', NULL, NULL, 'answered', 11, 5),
  (20, 1798200863.1089575, 'turn.started', '78fd5bf4616c5c2f', 8, 'mcp_dff3f946c0dc4249840c3df5531d7111', NULL, NULL, NULL, NULL, NULL),
  (21, 1798200863.1189637, 'turn.finished', '78fd5bf4616c5c2f', 8, 'mcp_dff3f946c0dc4249840c3df5531d7111', NULL, NULL, 'answered', 22, 10),
  (22, 1798200863.1246738, 'turn.started', '78fd5bf4616c5c2f', 9, 'mcp_eadc084b7748437ab72742aa26f4a43b', NULL, NULL, NULL, NULL, NULL),
  (23, 1798200863.1297646, 'turn.finished', '78fd5bf4616c5c2f', 9, 'mcp_eadc084b7748437ab72742aa26f4a43b', NULL, NULL, 'answered', 11, 5),
  (24, 1798200863.226087, 'tool.called', '78fd5bf4616c5c2f', 11, NULL, 'session_search', NULL, NULL, NULL, NULL),
  (25, 1798200863.3021374, 'tool.called', '78fd5bf4616c5c2f', 12, NULL, 'memory_append', NULL, NULL, NULL, NULL),
  (26, 1798200863.3139021, 'tool.called', '78fd5bf4616c5c2f', 13, NULL, 'memory_append', NULL, NULL, NULL, NULL),
  (27, 1798200863.317598, 'tool.called', '78fd5bf4616c5c2f', 14, NULL, 'memory_append', NULL, NULL, NULL, NULL);

INSERT INTO notes VALUES
  (1, 'global', 'P/+xM1M9lZHJE1lHabKR9GlHbTXZjDtIOvBsHvpfKso=', 'owner/install/be5c93fe9b407cdb', 1, 1798200863.2947416, 'The shop deploys on Fridays.', 'the shop deploys on fridays.'),
  (2, 'shop', 'sXoJihfRKBHo/6UPBUH9hdGipXRatrB0lz+4xV3z16k=', 'mcp/78fd5bf4616c5c2f', 0, 1798200863.308328, 'The cart keeps prices in euros.', 'the cart keeps prices in euros.'),
  (3, 'shop', '2ieMsN6hZgxqybBpZvoU3hsy6L7mYpPLBZ9O+WDJB0I=', 'mcp/78fd5bf4616c5c2f', 0, 1798200863.3145432, 'The cart keeps prices in cents.', 'the cart keeps prices in cents.'),
  (4, 'global', 'EdgUxHk4jhhX4LaFSHHcLn8AKzIFf33yx8ghqJgY1lw=', 'mcp/78fd5bf4616c5c2f', 0, 1798200863.3179586, 'The shop deploys on Mondays.', 'the shop deploys on mondays.'),
  (5, 'global', 'eDh6MZkCdoQcv8zROX35+2CJXDCJSsLDGiQNrLELZDk=', 'owner/install/be5c93fe9b407cdb', 0, 1798200863.380528, 'Refunds take five days.', 'refunds take five days.');

INSERT INTO note_words (rowid, folded) SELECT id, folded FROM notes;

INSERT INTO note_trigrams (rowid, folded) SELECT id, folded FROM notes;

INSERT INTO audit_details VALUES
  (1, 'cursor', NULL, NULL, NULL, NULL),
  (2, 'cursor', NULL, NULL, NULL, NULL),
  (3, 'cursor', NULL, NULL, NULL, NULL),
  (4, 'cursor', NULL, NULL, NULL, NULL),
  (5, 'cursor', 'main', 'local/test', NULL, NULL),
  (6, 'cursor', 'critic', 'local/other', NULL, NULL),
  (7, 'cursor', NULL, NULL, NULL, NULL),
  (8, 'cursor', NULL, NULL, NULL, NULL),
  (9, 'cursor', 'small', 'local/small', NULL, NULL),
  (10, 'cursor', NULL, NULL, NULL, NULL),
  (11, 'cursor', 'small', 'local/small', NULL, NULL),
  (12, 'cursor', NULL, NULL, NULL, NULL),
  (13, 'cursor', 'small', 'local/small', NULL, NULL),
  (14, 'cursor', NULL, NULL, NULL, NULL),
  (15, 'cursor', 'small', 'local/small', NULL, NULL),
  (16, 'cursor', NULL, NULL, NULL, NULL),
  (17, 'cursor', 'small', 'local/small', NULL, NULL),
  (18, 'cursor', NULL, NULL, NULL, NULL),
  (19, 'cursor', 'small', 'local/small', NULL, NULL),
  (20, 'cursor', NULL, NULL, NULL, NULL),
  (21, 'cursor', 'small', 'local/small', NULL, NULL),
  (22, 'cursor', NULL, NULL, NULL, NULL),
  (23, 'cursor', 'main', 'local/test', NULL, NULL),
  (24, 'cursor', NULL, NULL, NULL, NULL),
  (25, 'cursor', NULL, NULL, NULL, NULL),
  (26, 'cursor', NULL, NULL, NULL, NULL),
  (27, 'cursor', NULL, NULL, NULL, NULL);

INSERT INTO turn_details VALUES
  (1, 'cursor', 'local/test', NULL, 1798200862.9218283, NULL),
  (2, 'cursor', 'local/other', 1, 1798200862.9218283, NULL),
  (3, 'cursor', 'local/small', NULL, 1798200863.0330286, NULL),
  (4, 'cursor', 'local/small', NULL, 1798200863.0512588, NULL),
  (5, 'cursor', 'local/small', NULL, 1798200863.0637918, NULL),
  (6, 'cursor', 'local/small', NULL, 1798200863.0742295, NULL),
  (7, 'cursor', 'local/small', NULL, 1798200863.0842464, NULL),
  (8, 'cursor', 'local/small', NULL, 1798200863.096838, NULL),
  (9, 'cursor', 'local/small', NULL, 1798200863.107794, 1),
  (10, 'cursor', 'local/test', NULL, 1798200863.1235783, NULL);

INSERT INTO summaries VALUES
  (1, 'mcp_dff3f946c0dc4249840c3df5531d7111', 14, 'The parcel goes to Lisbon.');

INSERT INTO attachments VALUES
  (1, '<file path="/srv/shop/cart.ts">
1	export const total = price - discount;
</file>

'),
  (2, '<file path="/srv/shop/cart.ts">
1	export const total = price - discount;
</file>

');

INSERT INTO active_branches VALUES
  ('mcp_0aefbb8ec0b548bb8bc08fef55a03bdc', 2, '[]'),
  ('mcp_dff3f946c0dc4249840c3df5531d7111', 14, '[]');

INSERT INTO message_words (rowid, folded) VALUES
  (4096, 'is the total right?'),
  (8192, 'is the total right?'),
  (12288, 'it looks right.'),
  (16384, 'the total can go negative.'),
  (20480, 'the parcel goes to lisbon. pack it well. pack it well. pack it well. pack it well. pack it well. pack it well. pack it well. pack it well. pack it well. pack it well. pack it well. pack it well. pack it well. pack it well. pack it well. pack it well. pack it well. pack it well. pack it well. pack it well. pack it well. pack it well. pack it well. pack it well. pack it well.'),
  (24576, 'noted.'),
  (28672, 'box 2 is ready. pack it well. pack it well. pack it well. pack it well. pack it well. pack it well. pack it well. pack it well. pack it well. pack it well. pack it well. pack it well. pack it well. pack it well. pack it well. pack it well. pack it well. pack it well. pack it well. pack it well. pack it well. pack it well. pack it well. pack it well. pack it well.'),
  (32768, 'noted.'),
  (36864, 'box 3 is ready. pack it well. pack it well. pack it well. pack it well. pack it well. pack it well. pack it well. pack it well. pack it well. pack it well. pack it well. pack it well. pack it well. pack it well. pack it well. pack it well. pack it well. pack it well. pack it well. pack it well. pack it well. pack it well. pack it well. pack it well. pack it well.'),
  (40960, 'noted.'),
  (45056, 'box 4 is ready. pack it well. pack it well. pack it well. pack it well. pack it well. pack it well. pack it well. pack it well. pack it well. pack it well. pack it well. pack it well. pack it well. pack it well. pack it well. pack it well. pack it well. pack it well. pack it well. pack it well. pack it well. pack it well. pack it well. pack it well. pack it well.'),
  (49152, 'noted.'),
  (53248, 'box 5 is ready. pack it well. pack it well. pack it well. pack it well. pack it well. pack it well. pack it well. pack it well. pack it well. pack it well. pack it well. pack it well. pack it well. pack it well. pack it well. pack it well. pack it well. pack it well. pack it well. pack it well. pack it well. pack it well. pack it well. pack it well. pack it well.'),
  (57344, 'noted.'),
  (61440, 'box 6 is ready. pack it well. pack it well. pack it well. pack it well. pack it well. pack it well. pack it well. pack it well. pack it well. pack it well. pack it well. pack it well. pack it well. pack it well. pack it well. pack it well. pack it well. pack it well. pack it well. pack it well. pack it well. pack it well. pack it well. pack it well. pack it well.'),
  (65536, 'noted.'),
  (69632, 'box 7 is ready. pack it well. pack it well. pack it well. pack it well. pack it well. pack it well. pack it well. pack it well. pack it well. pack it well. pack it well. pack it well. pack it well. pack it well. pack it well. pack it well. pack it well. pack it well. pack it well. pack it well. pack it well. pack it well. pack it well. pack it well. pack it well.'),
  (73728, 'noted.'),
  (77824, 'forget the walrus.'),
  (81920, 'it looks right.');

INSERT INTO message_index VALUES
  (86016);

INSERT INTO note_clients VALUES
  (2, 'cursor'),
  (3, 'cursor'),
  (4, 'cursor');

INSERT INTO note_replacements VALUES
  (2, 3);

INSERT INTO note_disputes VALUES
  (1, 4);

INSERT INTO note_sources VALUES
  (5, '/srv/shop/NOTES.md', 0);

INSERT INTO note_vectors VALUES
  (1, 4, x'000509fc180bf8e3d3f80d32fe181cfffbf500fbebe80816e51bec02f5dee11b031821121ef0090a06e6dc09f4ea0507110f11d5f8f1011102f242ef10fceb1efbf4e506efdc00eb0106fe0c03e70ef201f2f019e70a102024f1f308e3f8dcecf21d0d22190210def2efd91ce1e3e513fdf4f807e60eea14281417f3e5290900edf8fa0e20d60601f8f504fce0010ddb121202edf7fbea15121216232e141c0a1f0ef60ffcfff5f6feeee3fe0b041d0024f5f70f081602f30ed20df91812ef0f0ce703010c210e1213e30cecf12200101afe150218f50508db08ebf8fa00260017f4f51ff703e708061fe621e5f6080332fa08060dfaf2f80a120100fe02e2dff613e5face1412fefdfef922e7fef90409f3ed21e5de030f05efdb230f02f8f4ed02fd0804fdf8fee8c9b0fc0518f90ff0e6ef22f109f30b17280207fa21f30009ff04021cea171c1a1511ecfa1102ffff1beaef01f92c1dfb07ec040b27fb06e8ec05e6f908ebf2f9de0700f307e4f6fbf7f0f5fb100c1610d414f0d5fe0305'),
  (2, 1, x'00fe05f5150aefe1d2f8232dfd141ef002eb0feae6eefd02e41de0f1f5dfdc14ee15241e09f4100301ead809f7e515ff061504d604fa0b0600f22ce818f9e60ff301ed07ece304fff904ed2212ee0cfb08f6fb15f2fc0f1d26fdff07ed01d6e7e807121d0ffe1ee0deffda18f6e2de0a01ecf419e609f523242009f5e826fe00f2fbf0052ee304fdecfa09f3dd0713d80e160deefcf3e3100e131a292510070d0f0d080efbfa06ef08f3e8f718061cef26f30414fa0f06fe10db0ff91408eefa03f60d020a130f171fd30af7f13119150309070119f81712ef04ec0ce9f81c0013ebf51cf3fbd204ff11e90fe6f407fc2ffd0afa0cf6fefb0405080203fddcdee717ef03d3201ff814fd0327e20800f40ff8ea20e0d4fb1b01eee1231b09f7f5e3fcf5051301f6ffeddbb6f40e15f8fa00eceb0df608fe0c231df012fb1ef000060a02091fed1f1d151b19eef213fb06040cfbeaee03341af511effe141bfc12fbdd0edef60401f2eff5fffced0be3fcfef8f4f5fe11151310e316f3d9e2fc03'),
  (3, 3, x'f71aec0a02eb080d170a140ae6050202fb0cf4f1feeb051c00fb06ff0cfad60cffeefddb1d080ff1fdeeed0300fa042c21251c0df2f8f5111cfb2906f9f5e80f14f2f7e3e0f517060cf511fb28e60a1edee60ef602ea37fd18efdefce0f60214f01912fe2bfafef4f4edf10a09fee9000d05d0f4fef406050c08fc05d2002900c1fb04d6f811f819030b18060507edee060602e5ec0200f5ff350f20170c1b0a120d08100c0412ffd2f2fc05e2001bf7eb03e515df1eedc80ef2e4dd081a0afcdd12f410f11df71d1302fd00181313f7e4e915fa17d3d2fa0dfb0a0efa0b0800de2fe11efafff0ef19ebc30cf7130608fd16fce3d319f32c0308fde9060ff6db0702e3f516010d15fcf40ef5ffe20f0216100d16effdd731e519f9ddf2fb190ffe0712fb11080e2212ecdb1813ed26f4f6ee0612ecf7e006f606f91ceef4ea0006fa0126fe082d20f4191b19e1edfff51806fe0ef80b1200ea031b34f81902fceb0a140ce5121100eef8d8fcfc07e513fef4f006f7091ef700f5f711f6e605ed'),
  (4, 2, x'0217e3161bf2f9101fee0907e00efcecf301f8ee04e7062001ef0ff40c05e607f5f701d316f7f7f4f9e0de0915191130fe25181bfaeded171e0235090308e711fffaf5fbdc0a12e108f40f0c1accff16e4e403ef20e53ce411f0eae7f113f90912341c0311020309daf3040c08f3c1fb0af1d50bf9e61a16190cf916d9061e00cdf3f7e1e51de615f40bf50d0f15f4f6141211fa080319000b370c161312fefbf80ded1d00fdf7f4f4f8e7faefff00e0fbfbea03dd100ee703eeedd3ff10040afc1afb0fd3efe91c3108ea130c1a1203d9f50eff1de9dbfc1f00f1e8f201ff00f120ec14f41df6010e02d3f2080710fd0c0e08f4e20efb1cf1f902ebf413e9f00605ed0e01100619dded05ff1cf007fc0df22511e3f3e61de80ff9dd11030c0c0301fef51d07110c0716e70b07f62bfcf0e01314fdeedafa1bf2f30ee9fa0600fcf9012df3e71b20ed101304f6def7080e0d0e1f091118fcf8e0082df6f407f71112150ee61ff90bf3e1daf60b1de704fbe2e706061a1dfcfbf7090bf4e7f4f5'),
  (5, 5, x'ebfd37f90feff1e3fd1d1000ebdbdfeef701d9f41bebebf52510eb15f4e606fddbecee19f7f903ffe90df9130e01ee0a1e06f8faed0ce710190bf3e20ad9fa04f40df6e005ed08ed13ff01150015fb18e60b0f0114f3ed27100307eb0ceac5fdf713070f1408dcee18dd0423ecdfdef01814f31eeffd15d91b4014e9e9020b00d42d07f2fee61c00ff0cfa09fcebd9050b15f1f005f209f90d01f0000af911211cf60b0731fef8f616fdf113fbf904f901f80a131ffffc070004f70423e708fec90421fff910182f0c060105faebf905fed8f611100d16f40fd9f8e81dee250011d4f409f6f7ef3dfe1aec0b2219061026e117ec26041311ed2410e10c0106e2e10327e3d915fb140316fff8fef6fcd71109f6f809fffa0221e8f411e7f4ee150e0923ea1ff4ec07fde7101dfd18020b06ea1dfd07e608f2201f0bfe2815f5000b0b1f29fd15f30efaef1506070ef2e0f4f816fee2fffbe8fff4212af9e5e713f70eefe803fcef15ee0104e3ffeeeae51ced0ffefe0314ea0cfff9f7f0e3f308');

DELETE FROM sqlite_sequence;
INSERT INTO sqlite_sequence VALUES
  ('turns', 10),
  ('messages', 20),
  ('transitions', 52),
  ('summaries', 1),
  ('notes', 5),
  ('note_vectors', 5);
