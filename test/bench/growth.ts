import { Database } from "bun:sqlite";
import { mkdtempSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { prose } from "./corpus.ts";

const FILES = 25;
const LINES = 200;

/** The bytes that the database's pages take, whether they are still in its log or not. */
function measureDatabase(path: string): number {
  using database = new Database(path, { readonly: true });
  return Number(database.query("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size").values());
}

/** A folder of source-sized files, none of which the store has seen. */
function writeNewFiles(shared: string): string {
  const folder = mkdtempSync(join(shared, "growth-"));
  for (let file = 0; file < FILES; file++) {
    const lines = Array.from({ length: LINES }, (_, line) => prose(file * LINES + line, 12));
    writeFileSync(join(folder, `${file}.txt`), [folder, ...lines].join("\n"));
  }
  return folder;
}

/** The MiB by which the store grows when as many new files go to one agent, and to eight. */
export async function measureGrowth(server, shared: string) {
  async function grow(agentCount: number): Promise<number> {
    const before = measureDatabase(server.database);
    await server.ask(agentCount, [writeNewFiles(shared)]);
    return (measureDatabase(server.database) - before) / 2 ** 20;
  }
  return { one: await grow(1), eight: await grow(8) };
}
