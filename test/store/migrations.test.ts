import { Database } from "bun:sqlite";
import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { MIGRATIONS } from "../../src/store/migrations/index.ts";
import { createSite } from "../support/site.ts";

const TABLES = ["installation", "sessions", "turns", "messages", "transitions", "audit", "notes"];

function restore(format: number, path = ":memory:") {
  const database = new Database(path);
  database.run(readFileSync(`${import.meta.dir}/format-${format}.sql`, "utf8"));
  return database;
}

test.each([1])("the dump of format %d has the schema that the migrations make", (format) => {
  using dumped = restore(format);
  using migrated = new Database(":memory:");
  for (const migration of MIGRATIONS.slice(0, format)) migrated.run(migration);
  const schemaOf = (database) => database.query("SELECT type, name, sql FROM sqlite_schema ORDER BY name").all();
  expect(schemaOf(dumped)).toEqual(schemaOf(migrated));
  expect(dumped.query("PRAGMA user_version").get()).toEqual({ user_version: format });
});

test("a database of format 1 opens with every row", async () => {
  await using site = createSite();
  using original = restore(1);
  restore(1, site.home.database).close();
  await site.withStore((store) => {
    for (const table of TABLES) {
      const select = `SELECT * FROM ${table} ORDER BY rowid`;
      expect(store.all(select)).not.toBeEmpty();
      expect(store.all(select)).toMatchObject(original.query(select).all());
    }
    expect(store.all("PRAGMA integrity_check")).toEqual([{ integrity_check: "ok" }]);
  });
});

test("the sessions and notes of format 1 can be read, searched and continued", async () => {
  await using site = createSite({ expose: ["memory_search", "memory_append"] });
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

  expect(await peer.prompt("Go on.", rivers)).toMatchObject({ text: "echo: Go on." });
  expect(site.model.requests[0].messages.slice(1, 4)).toMatchObject([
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
