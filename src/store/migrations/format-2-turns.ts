/** The details have a table of their own, because adding a column to a strict table reads all of its rows. */
export const FORMAT_2_TURNS = `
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
`;
