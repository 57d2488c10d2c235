export const FORMAT_3_SESSIONS = `
  ALTER TABLE sessions ADD COLUMN project TEXT; -- the name of the project that it began in
  ALTER TABLE sessions ADD COLUMN project_folder TEXT;
  ALTER TABLE sessions ADD COLUMN deleted INTEGER; -- 1 from its deletion until all of it is erased
  ALTER TABLE turns ADD COLUMN reason TEXT; -- why it failed or was cancelled

  CREATE TABLE contents (
    id INTEGER PRIMARY KEY,
    digest TEXT UNIQUE, -- SHA-256 of the content
    content TEXT NOT NULL -- an attachment's text as the model gets it, or an image in base64
  ) STRICT;
  INSERT INTO contents (id, content) SELECT message_id, files FROM attachments;
  DROP TABLE attachments;
  CREATE TABLE attachments (
    message_id INTEGER NOT NULL REFERENCES messages ON DELETE CASCADE,
    position INTEGER NOT NULL,
    content_id INTEGER NOT NULL REFERENCES contents,
    detail TEXT NOT NULL, -- JSON: its type, path and all else but the content
    PRIMARY KEY (message_id, position)
  ) STRICT, WITHOUT ROWID;
  INSERT INTO attachments SELECT id, 0, id, '{"type":"text"}' FROM contents;
  CREATE INDEX attachments_by_content ON attachments (content_id);
  CREATE TRIGGER attachment_deleted AFTER DELETE ON attachments
  WHEN NOT EXISTS (SELECT 1 FROM attachments WHERE content_id = old.content_id) BEGIN
    DELETE FROM contents WHERE id = old.content_id;
  END;
`;
