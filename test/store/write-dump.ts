// Writes format-<n>.sql for the newest format, from a real server on a scripted model. Run it with
// `bun test/store/write-dump.ts` while that format is unreleased, and never afterwards.
import { Database } from "bun:sqlite";
import { mkdirSync, writeFileSync } from "node:fs";
import { MIGRATIONS } from "../../src/store/migrations/index.ts";
import { call, reject, say } from "../support/model.ts";
import { createSite } from "../support/site.ts";

const format = MIGRATIONS.length;

await using site = createSite();
const shop = `${site.root}/shop`;
mkdirSync(shop);
writeFileSync(`${shop}/cart.ts`, "export const total = price - discount;\n");
writeFileSync(`${shop}/NOTES.md`, "# Shop\n\nRefunds take five days.\n");
site.configure({
  agents: { main: { model: "local/test" }, critic: { model: "local/other" } },
  shared_dirs: [shop],
  mcp_server: { exposed_tools: ["agent_ask", "file_read", "memory_append", "session_search"] },
});
const peer = await site.embed();
site.model.script(say("It looks right."), say("It looks right."));
await peer.tool("agent_ask", { prompt: "Is the total right?", agents: ["main", "critic"], files: [`${shop}/cart.ts`] });
site.model.script(call(["file_read", { path: `${shop}/NOTES.md` }]), say("Five days."), reject(401));
const { session_id } = await peer.prompt("How long do refunds take?");
await peer.prompt("Fail.", session_id);
const { id } = await peer.toolJson("memory_append", { text: "Prices are in dollars." });
await peer.tool("memory_append", { text: "Prices are in euros.", replaces: [id] });
await peer.tool("session_search", { query: "total" });
await peer.close();
await site.cli("memory", "import", `${shop}/NOTES.md`);

using database = new Database(site.home.database);
const select = (sql: string) => database.query(sql).values();

function dumpRows(table: string, columns: string[], target = table): string[] {
  const rows = select(`SELECT ${columns.map((name) => `quote("${name}")`)} FROM ${table}`);
  if (rows.length === 0) return [];
  return [`INSERT INTO ${target} VALUES\n${rows.map((row) => `  (${row.join(", ")})`).join(",\n")};`];
}

function dumpTable([name, sql]: string[]): string[] {
  const columns = select(`SELECT name FROM pragma_table_info('${name}')`).flat();
  if (!sql.includes("VIRTUAL")) return dumpRows(name, columns);
  if (/\bcontent = /.test(sql)) return [`INSERT INTO ${name} (${name}) VALUES ('rebuild');`];
  return dumpRows(name, ["rowid", ...columns], `${name} (rowid, ${columns})`);
}

const OURS = `FROM sqlite_schema WHERE sql IS NOT NULL AND name NOT LIKE 'sqlite_%'
  AND name NOT IN (SELECT name FROM pragma_table_list WHERE type = 'shadow')`;
const listSchema = (where: string) => select(`SELECT sql || ';' ${OURS} AND ${where} ORDER BY rowid`).join("\n");
const dump = [
  `-- A database of format ${format}, written by the server on a scripted model. Once it is released, never edit it.`,
  `PRAGMA user_version = ${format};`,
  listSchema("type != 'trigger'"),
  ...select(`SELECT name, sql ${OURS} AND type = 'table' ORDER BY sql LIKE '%VIRTUAL%', rowid`).flatMap(dumpTable),
  "DELETE FROM sqlite_sequence;",
  ...dumpRows("sqlite_sequence", ["name", "seq"]),
  listSchema("type = 'trigger'"),
];
writeFileSync(`${import.meta.dir}/format-${format}.sql`, `${dump.join("\n\n").replaceAll(site.root, "/srv")}\n`);
