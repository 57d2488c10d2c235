import { existsSync, readFileSync } from "node:fs";

/** Whether these bytes are anywhere in the site's database or its write-ahead log. */
export const isOnDisk = ({ home }, text: string): boolean =>
  [home.database, `${home.database}-wal`].some((file) => existsSync(file) && readFileSync(file).includes(text));
