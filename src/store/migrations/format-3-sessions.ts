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

export const FORMAT_3_SESSIONS = SESSIONS + AUDIT + TURNS + ATTACHMENTS;
