export const FORMAT_2_TURNS = `
  ALTER TABLE turns ADD COLUMN client TEXT; -- the name of the client's token
  ALTER TABLE turns ADD COLUMN model TEXT;
  ALTER TABLE turns ADD COLUMN first_turn INTEGER; -- the first of the turns that one request started
`;
