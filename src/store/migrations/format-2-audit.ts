export const FORMAT_2_AUDIT = `
  ALTER TABLE audit ADD COLUMN client TEXT;
  ALTER TABLE audit ADD COLUMN agent TEXT;
  ALTER TABLE audit ADD COLUMN model TEXT;
  ALTER TABLE audit ADD COLUMN cached_tokens INTEGER;
  ALTER TABLE audit ADD COLUMN cost REAL;
`;
