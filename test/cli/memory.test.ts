import { Database } from "bun:sqlite";
import { expect, spyOn, test } from "bun:test";
import { chmodSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { storeRecords } from "../../src/memory/import/store.ts";
import { openStore, readPrincipalId } from "../../src/store/database.ts";
import { StoreError } from "../../src/store/errors.ts";
import { isOnDisk } from "../support/on-disk.ts";
import { ownerOf } from "../support/owner.ts";
import { createSite } from "../support/site.ts";

const GRAPH = `{"type":"entity","name":"Zoë","entityType":"person","observations":["Likes tea","Speaks 日本語"]}
{"type":"entity","name":"Acme","entityType":"firm","observations":[]}
{"type":"relation","from":"Zoë","to":"Acme","relationType":"works_at"}`;

function fileWith(site, content) {
  writeFileSync(join(site.root, "notes.jsonl"), content);
  return join(site.root, "notes.jsonl");
}

test("the owner's notes are trusted and shared, and a client's are trusted once promoted", async () => {
  await using site = createSite({ expose: ["memory_append", "memory_get"] });
  const owner = ownerOf(site);
  const client = await site.embed();
  const theirs = (await client.toolJson("memory_append", { text: "Deploys run at noon" })).id;
  const id = await owner.ok("memory", "add", "--scope", "ops", "Never", "deploy", "on Friday");
  const author = await site.withStore(readPrincipalId);
  const mine = { id, text: "Never deploy on Friday", scope: "ops", author, trusted: true };
  expect(await client.toolJson("memory_get", { id })).toMatchObject(mine);

  expect(await owner.fails(1, "memory", "promote", theirs, "note_99")).toContain("no note note_99");
  expect(await owner.json("memory", "list", "--json")).toMatchObject([mine, { id: theirs, trusted: false }]);
  await owner.ok("memory", "promote", theirs);
  expect(await owner.json("memory", "search", "at", "noon", "--json")).toMatchObject([{ id: theirs, trusted: true }]);
  expect(await owner.json("memory", "search", "deploying", "--scope", "ops", "--json")).toMatchObject([mine]);
  expect(await owner.fails(2, "memory", "add", " ")).toContain("must not be blank");
});

test("the token is stored by neither add nor import, even if its file has the wrong mode", async () => {
  await using site = createSite();
  const owner = ownerOf(site);
  chmodSync(site.home.token, 0o644);
  await owner.ok("memory", "add", `It is ${site.token}`);
  const note = { text: site.token, scope: `in ${site.token}`, author: `by ${site.token}` };
  await owner.ok("memory", "import", fileWith(site, JSON.stringify(note)));
  expect(isOnDisk(site, "It is [redacted]")).toBe(true);
  expect([isOnDisk(site, site.token), isOnDisk(site, site.token.toLowerCase())]).toEqual([false, false]);
});

test("a forgotten note is gone from search, and from the file while a server runs", async () => {
  await using site = createSite({ expose: ["memory_append", "memory_search"] });
  const owner = ownerOf(site);
  const client = await site.embed();
  const { id } = await client.toolJson("memory_append", { text: "password zqxjkw" });
  await client.toolJson("memory_append", { text: "password policy" });
  expect(await owner.fails(1, "memory", "forget", id, "nonsense")).toContain("nothing was changed");
  expect(isOnDisk(site, "zqxjkw")).toBe(true);
  await owner.ok("memory", "forget", id);
  expect(await client.toolJson("memory_search", { query: "password zqxjkw" })).toMatchObject([
    { text: "password policy" },
  ]);
  expect(isOnDisk(site, "qxjk")).toBe(false);
});

test("forgetting waits for a reader that holds the write-ahead log, and says so if it never lets go", async () => {
  await using site = createSite();
  const owner = ownerOf(site);
  await site.embed();
  const ids = [await owner.ok("memory", "add", "xylophone"), await owner.ok("memory", "add", "zeppelin")];
  using reader = new Database(site.home.database);
  reader.run("BEGIN; SELECT * FROM notes");
  using pause = spyOn(Bun, "sleep").mockResolvedValue();
  expect(await owner.run("memory", "forget", ids[0])).toMatchObject({
    code: 0,
    stderr: expect.stringContaining("-wal"),
  });
  pause.mockImplementationOnce(async () => reader.run("COMMIT"));
  await owner.ok("memory", "forget", ids[1]);
  expect([isOnDisk(site, "xylophone"), isOnDisk(site, "zeppelin")]).toEqual([false, false]);
});

test.each([[["export"]], [["list", "--json"]]])("the output of memory %j moves notes whole, once", async (words) => {
  await using from = createSite({ expose: ["memory_append"] });
  await using to = createSite();
  const [source, target] = [ownerOf(from), ownerOf(to)];
  await (await from.embed()).tool("memory_append", { text: "two\nlines\u2028語", scope: "work" });
  await source.ok("memory", "add", "mine");
  const file = fileWith(to, await source.ok("memory", ...words));
  expect(await target.ok("memory", "import", "--trusted", file)).toStartWith("Imported 2 notes into ");
  expect(await target.ok("memory", "import", file)).toMatch(/^Imported 0 notes .*, and passed over 2 duplicates.$/);
  const notesOf = async (owner) => (await owner.json("memory", "list", "--json")).map(({ id: _, ...note }) => note);
  expect(await notesOf(target)).toEqual(await notesOf(source));
});

test.each([
  ["as that server writes it", GRAPH],
  ["with a byte-order mark, CRLF and blank lines", `\ufeff${GRAPH.replaceAll("\n", "\r\n\r\n")}\r\n`],
  ["in UTF-16", Buffer.from(`\ufeff${GRAPH}`, "utf16le")],
])("server-memory's file, %s, becomes an untrusted note for each fact", async (_, content) => {
  await using site = createSite();
  const owner = ownerOf(site);
  await owner.ok("memory", "import", fileWith(site, content), "--scope", "people");
  const facts = ["Zoë works_at Acme", "Acme (firm)", "Zoë (person): Speaks 日本語", "Zoë (person): Likes tea"];
  expect(await owner.json("memory", "list", "--json")).toMatchObject(
    facts.map((text) => ({ text, scope: "people", author: "import/server-memory", trusted: false })),
  );
});

test.each([
  ['{"text":"cut of', "this is not JSON"],
  ["7", "it must be an object"],
  ['{"text":""}', "text must not be empty"],
  ['{"text":"a","scpoe":"b"}', "scpoe is not a known key"],
  ['{"text":"a","trusted":"no"}', "trusted must be true or false"],
  ['{"text":"a","created_at":1700000000000}', "created_at must be a Unix time in seconds"],
  ['{"type":"entity"}', "name is missing"],
  ['{"text":"a","scope":"*"}', 'scope cannot be "*" for writing'],
  ['{"type":"relation","from":"a","to":"b"}', "relationType is missing"],
  ['{"type":"entity","name":"a","entityType":"b","observations":["LONG"]}', "it holds a fact that is blank or over"],
])("the line %s is named, and nothing is imported", async (line, complaint) => {
  await using site = createSite();
  const owner = ownerOf(site);
  const file = fileWith(site, `${GRAPH}\n\n${line.replace("LONG", "x".repeat(65_536))}\n`);
  expect(await owner.fails(1, "memory", "import", file)).toContain(`line 5: ${complaint}`);
  expect(await owner.json("memory", "list", "--json")).toEqual([]);
});

test("a missing file, a cut-off array and an empty file are each named for what they are", async () => {
  await using site = createSite();
  const owner = ownerOf(site);
  expect(await owner.fails(1, "memory", "import", join(site.root, "absent"))).toContain("Cannot read");
  expect(await owner.fails(1, "memory", "import", fileWith(site, '[\n{"text":"a"}'))).toMatch(/line 2.*\] is missing/);
  expect(await owner.ok("memory", "import", fileWith(site, "\n"))).toContain("The file is empty");
});

test("a long import lets others write on the way, and says how far it came if the store fails", async () => {
  await using site = createSite();
  const [store, other] = [await openStore(site.home), await openStore(site.home)];
  let time = 0;
  using _clock = spyOn(performance, "now").mockImplementation(() => (time += 60));
  const notes = ["a", "b", "c"].map((text) => ({ text, author: "me", created_at: 1 }));
  const failure = await storeRecords(store, notes, {
    onProgress(done) {
      expect(other.writeNow(() => other.all("SELECT id FROM notes"))).toHaveLength(done);
      if (done === 2) store.write = () => Promise.reject(new StoreError("The disk is full."));
    },
  }).catch((error) => error.message);
  expect(failure).toBe("The disk is full.\n2 of 3 notes are in. Import again for the rest.");
  for (const each of [store, other]) each.close();
});
