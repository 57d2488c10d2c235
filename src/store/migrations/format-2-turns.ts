export const FORMAT_2_TURNS = `
  ALTER TABLE turns ADD COLUMN client TEXT; -- the name of the client's token
  ALTER TABLE turns ADD COLUMN model TEXT;
  ALTER TABLE turns ADD COLUMN first_turn INTEGER; -- the first of the turns that one request started
  ALTER TABLE turns ADD COLUMN requested_at REAL; -- when its request was read, before any wait for the lease
  ALTER TABLE turns ADD COLUMN summary_id INTEGER; -- the latest summary on its branch

  CREATE TABLE summaries (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    session_id TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
    last_message_id INTEGER NOT NULL, -- it stands for this message and all before it on the branch
    text TEXT NOT NULL
  ) STRICT;
  CREATE INDEX summaries_by_session ON summaries (session_id);
`;
