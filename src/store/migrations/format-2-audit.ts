/** A side table, because adding a column to a STRICT table makes SQLite check every row that it has. */
export const FORMAT_2_AUDIT = `
  CREATE TABLE audit_details (
    id INTEGER PRIMARY KEY, -- that of the audit record
    client TEXT, -- the name of the client's token
    agent TEXT,
    model TEXT,
    cached_tokens INTEGER,
    cost REAL
  ) STRICT;
`;
