import { Database } from "bun:sqlite";
import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { joinAttachments, readAttachments } from "../../src/store/attachments.ts";
import { MIGRATIONS } from "../../src/store/migrations/index.ts";
import { listRecentTurns } from "../../src/store/transitions.ts";
import { TOOL_GROUPS } from "../../src/tools/tool.ts";
import { ownerOf } from "../support/owner.ts";
import { createSite } from "../support/site.ts";

const FORMATS = MIGRATIONS.map((_, index) => index + 1);

function restore(format: number, path = ":memory:") {
  const database = new Database(path);
  database.run(readFileSync(`${import.meta.dir}/format-${format}.sql`, "utf8"));
  return database;
}

test.each(FORMATS)(
  "the dump of format %d has the schema that the migrations make (write-dump.ts writes it)",
  (format) => {
    using dumped = restore(format);
    using migrated = new Database(":memory:");
    for (const migration of MIGRATIONS.slice(0, format)) migrated.run(migration);
    const schemaOf = (database) => database.query("SELECT type, name, sql FROM sqlite_schema ORDER BY name").all();
    expect(schemaOf(dumped)).toEqual(schemaOf(migrated));
    expect(dumped.query("PRAGMA user_version").get()).toEqual({ user_version: format });
  },
);

/** Where the rows of the tables of format 2 that were dropped or reshaped are now, under their old column names. */
const MOVED = {
  audit_details: "audit WHERE coalesce(client, agent) IS NOT NULL",
  turn_details: "(SELECT id AS turn_id, * FROM turns)",
  attachments:
    "(SELECT *, content AS files FROM attachments JOIN attachment_parts USING (list) JOIN contents ON id = content_id)",
  note_clients: "notes WHERE client IS NOT NULL",
  note_replacements: "notes WHERE successor IS NOT NULL",
};

test.each(FORMATS)("a database of format %d opens with every row", async (format) => {
  await using site = createSite();
  using original = restore(format);
  restore(format, site.home.database).close();
  const tables = original.query("SELECT name FROM pragma_table_list WHERE type = 'table' AND strict").values().flat();
  expect(tables).toContain("messages");
  await site.withStore((store) => {
    for (const table of tables) {
      const rows = original.query(`SELECT * FROM ${table} ORDER BY 1`).all();
      if (rows.length === 0) continue;
      expect(store.all(`SELECT * FROM ${(format === 2 && MOVED[table]) || table} ORDER BY 1`)).toMatchObject(rows);
    }
    expect(store.all("PRAGMA foreign_key_check")).toEqual([]);
    expect(store.all("PRAGMA integrity_check")).toEqual([{ integrity_check: "ok" }]);
  });
});

test("the sessions and notes of format 1 can be read, searched and continued", async () => {
  await using site = createSite({ expose: ["memory_search", "memory_append", "session_search"] });
  restore(1, site.home.database).close();
  const peer = await site.embed();
  const [crashed, empty, rivers] = (await peer.json("sessions_list")).map(({ id }) => id);
  expect(await peer.history(empty)).toEqual([]);
  expect(await peer.history(crashed)).toEqual(["Crash.", "[interrupted]", "Crash again.", "[interrupted]"]);
  expect(await peer.history(rivers)).toEqual([
    "Which river is longest?",
    "The Nile's longest.",
    "Fail.",
    expect.stringMatching(/^\[failed: /),
    "最长的河？",
    "长江\n\n[cancelled]",
  ]);

  const { hits } = await peer.toolJson("session_search", { query: "nile" });
  expect(hits).toMatchObject([{ session_id: rivers, id: "msg_5" }]);

  expect(await peer.prompt("Go on.", rivers)).toMatchObject({ text: "echo: Go on." });
  expect(site.model.requests[0].messages.slice(2, 5)).toMatchObject([
    { reasoning_content: "A chart would help.", tool_calls: [{ id: "call_chart" }, { id: "call_hidden" }] },
    { tool_call_id: "call_chart", content: expect.stringContaining("A chart.") },
    { tool_call_id: "call_hidden", content: expect.stringContaining("[denied]") },
  ]);

  for (const [query, note] of [
    ["deploying at the cafe", { id: "note_1", scope: "ops", trusted: true }],
    ["最长", { id: "note_3", trusted: false }],
    ["ozen-lockf", { id: "note_4" }],
  ])
    expect(await peer.toolJson("memory_search", { query })).toMatchObject([note]);
  const twin = { text: "The café deploys on Fridays.", scope: "ops" };
  expect(await peer.toolJson("memory_append", twin)).toEqual({ id: "note_1", duplicate: true });
});

test("the files, summaries and corrections of format 2 are still in force", async () => {
  const agents = { main: { model: "local/test" }, small: { model: "local/test" } };
  await using site = createSite({ expose: Object.values(TOOL_GROUPS).flat(), config: { agents } });
  restore(2, site.home.database).close();
  const peer = await site.embed();
  const [rewound, summarised, critic] = (await peer.json("sessions_list")).map(({ id }) => id);
  const findSessions = async (query) =>
    (await peer.toolJson("session_search", { query })).hits.map(({ session_id }) => session_id);
  expect(await findSessions("negative")).toEqual([critic]);
  expect(await findSessions("walrus")).toEqual([]);

  await peer.prompt("Go on.", rewound);
  await peer.prompt("Go on.", summarised);
  const [withFile, withSummary] = site.model.requests.map(({ messages }) => JSON.stringify(messages));
  expect(withFile).toContain("price - discount");
  expect(withFile).not.toContain("walrus");
  expect(withSummary).toContain("Lisbon");
  expect(withSummary).not.toContain("Box 2");

  expect(await peer.toolJson("memory_search", { query: "euros" })).toMatchObject([{ id: "note_3", client: "cursor" }]);
  expect(await peer.toolJson("memory_get", { id: "note_1" })).toMatchObject({ disputed_by: ["note_4"] });
});

test("format 2's copies of a file become one, and a different file of the same length stays apart", async () => {
  await using site = createSite();
  {
    using released = restore(2, site.home.database);
    released.run("INSERT INTO attachments SELECT 5, replace(files, '-', '+') FROM attachments WHERE message_id = 1");
  }
  await site.withStore((store) => {
    const signs = [1, 2, 5].map((id) => /price (.)/.exec(joinAttachments(readAttachments(store, id)))[1]);
    expect([signs, store.all("SELECT id FROM contents").length]).toEqual([["-", "-", "+"], 2]);
  });
});

test("each turn of format 2 takes its cost from its own audit record", async () => {
  await using site = createSite();
  {
    using released = restore(2, site.home.database);
    released.run("UPDATE audit_details SET cost = iif(id % 4, id, NULL) WHERE agent = 'small'");
  }
  const { session_id } = (await site.audit("turn.finished")).find(({ agent }) => agent === "small");
  const costs = (await site.audit("turn.finished")).filter((each) => each.session_id === session_id);
  const turns = await site.withStore((store) => listRecentTurns(store, -1, session_id).turns.toReversed());
  expect(turns.map(({ cost }) => cost)).toEqual(costs.map(({ cost }) => cost));
  expect(new Set(turns.map(({ cost }) => cost)).size).toBeGreaterThan(2);
});

test("a deletion that was interrupted in format 2 is finished by memory index", async () => {
  await using site = createSite();
  {
    using released = restore(2, site.home.database);
    released.run("DELETE FROM messages WHERE id = 19");
  }
  const countMatches = () => site.withStore((store) => store.all("SELECT 1 FROM message_words('walrus')").length);
  expect(await countMatches()).toBe(1);
  await ownerOf(site).run("memory", "index");
  expect(await countMatches()).toBe(0);
});
