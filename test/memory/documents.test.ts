import { expect, test } from "bun:test";
import { generateKeyPairSync } from "node:crypto";
import { rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { isOnDisk } from "../support/on-disk.ts";
import { ownerOf } from "../support/owner.ts";
import { textOf } from "../support/peer.ts";
import { createMemorySite, memoryOf, repository, texts, write } from "./support.ts";

/** A site whose owner runs `memory` commands from its root. */
function setUp() {
  const site = createMemorySite();
  const owner = ownerOf(site);
  const memory = (...args: string[]) => owner.ok("memory", ...args);
  const list = (...flags: string[]) => owner.json("memory", "list", "--json", ...flags);
  const state = async () =>
    (await list()).map(({ text, scope, trusted }) => `${text} @${scope}${trusted ? " !" : ""}`).sort();
  return Object.assign(site, { owner, memory, list, state });
}

test("a folder brings each document once, under its real path, and says how much sharing would hold back", async () => {
  await using site = setUp();
  const source = write(site, "vault/deep/AGENTS.MD", "kept");
  const key = generateKeyPairSync("ed25519").privateKey.export({ type: "pkcs8", format: "pem" });
  write(site, "vault/key.md", `skipped\n${key}`);
  write(site, "vault/.gitignore", "mine.md");
  for (const path of ["node_modules/a.md", "._a.md", "a.json", "mine.md"]) write(site, `vault/${path}`, "skipped");
  symlinkSync(source, join(site.root, "vault/CLAUDE.md"));
  symlinkSync(write(site, "diary.md", "skipped"), join(site.root, "vault/out.md"));
  expect(await site.memory("import", "--trusted", "vault")).toStartWith("Imported 1 note into global. Left out 4 ");
  expect(await site.list()).toMatchObject([{ text: "AGENTS: kept", source, trusted: true }]);
});

test("a document's secrets are redacted and counted", async () => {
  await using site = setUp();
  const token = ["ghp", "Zq8mK2xW7pLr4Tn9Vb3Yc6Hd1Jf5Gs0AeUoI"].join("_");
  write(site, "a.md", `${"x".repeat(980)},${token}`);
  expect(await site.memory("import", "a.md")).toEndWith("Redacted 1 secret.");
  expect(isOnDisk(site, token.slice(-12))).toBe(false);
});

test("a second import retires what is gone from all its files, and a third brings it back untrusted", async () => {
  await using site = setUp();
  const { peer, append, search, browse } = memoryOf(await site.embed());
  await append("T: by a client");
  write(site, "docs/a.md", "# T\n- dropped\n- shared\n- by a client");
  write(site, "docs/b.md", "# T\n- shared");
  const deleted = write(site, "docs/c.md", "- deleted");
  await site.memory("import", "docs");
  await site.memory("promote", "note_2");
  await site.memory("import", write(site, "docs/.hidden/d.md", "- named"));

  write(site, "docs/a.md", "");
  rmSync(deleted);
  expect(await site.memory("import", "docs")).toStartWith(
    "Imported 0 notes into global, retired 2, and passed over 1 ",
  );
  expect([await browse(), await search("dropped")]).toEqual([["d: named", "T: shared", "T: by a client"], []]);
  expect(textOf(await peer.tool("memory_get", { id: "note_2" }))).toStartWith("[error] NOTE_NOT_FOUND");
  expect(await site.memory("export")).not.toContain("dropped");
  expect(await site.memory("list", "--all")).toContain("[retired] T: dropped");

  write(site, "docs/a.md", "# T\n- dropped");
  expect(await site.memory("import", "docs")).toStartWith("Imported 1 note");
  expect(await peer.toolJson("memory_search", { query: "dropped" })).toMatchObject([{ id: "note_2", trusted: false }]);
});

test("a second import does not undo a client's correction", async () => {
  await using site = setUp();
  const { append, browse } = memoryOf(await site.embed());
  await site.memory("import", write(site, "a.md", "- stale"));
  await append("fresh", { replaces: ["note_1"] });
  await site.memory("import", "a.md");
  expect(await browse()).toEqual(["fresh"]);
});

test("a file that is not text is named, and nothing is imported", async () => {
  await using site = setUp();
  write(site, "docs/a.md", "fine");
  write(site, "docs/b.txt", "bin\0ary");
  expect(await site.owner.fails(1, "memory", "import", "docs")).toContain("b.txt is not UTF-8 text");
  expect(await site.list()).toEqual([]);
});

test("a new document goes to its repository's project, and one that was imported before stays in its scope", async () => {
  await using site = setUp();
  repository(site, "shop", "host:acme/shop");
  await site.memory("import", "--scope", "rules", write(site, "shop/a.md", "one"));
  write(site, "shop/a.md", "two");
  write(site, "shop/b.mdc", "three");
  expect(await site.memory("import", "shop")).toContain("into rules, acme/shop");
  expect(await site.state()).toEqual(["a: two @rules", "b: three @acme/shop"]);
});

test("a note is marked when its file has other bytes or is gone, and never for a path that an export names", async () => {
  await using site = setUp();
  for (const name of ["edited", "deleted", "rewritten"]) write(site, `docs/${name}.md`, "port 8080");
  const exported = { text: "exported: port", source: join(site.root, "absent.md") };
  await site.memory("import", "docs", write(site, "a.jsonl", JSON.stringify(exported)));
  write(site, "docs/edited.md", "port 9090");
  write(site, "docs/rewritten.md", "port 8080");
  rmSync(join(site.root, "docs/deleted.md"));
  const { peer, get } = memoryOf(await site.embed());
  const hits = await peer.toolJson("memory_search", { query: "port" });
  for (const notes of [
    hits,
    await peer.toolJson("memory_browse"),
    await Promise.all(hits.map(({ id }) => get(id))),
    await site.list(),
  ])
    expect(texts(notes.filter((note) => note.source_changed)).sort()).toEqual([
      "deleted: port 8080",
      "edited: port 8080",
    ]);
});

test("a refresh finds new files, retires held-back ones, follows a move and trusts no new text", async () => {
  await using site = setUp();
  for (const name of ["kept", "ignored", "named"]) write(site, `docs/${name}.md`, "old");
  await site.memory("import", "--trusted", "--scope", "shop", "docs", "docs/named.md");
  await site.memory("move", "shop", "store");
  write(site, "docs/.gitignore", "ignored.md\nnamed.md");
  for (const name of ["kept", "ignored", "named", "later"]) write(site, `docs/${name}.md`, "old\n\nnew");
  await site.memory("import", "--refresh");
  expect(await site.state()).toEqual([
    "kept: new @store",
    "kept: old @store !",
    "later: new @store",
    "later: old @store",
    "named: new @store",
    "named: old @store !",
  ]);
});

test("a refresh reads neither a path that an export names, nor a link in a document's place", async () => {
  await using site = setUp();
  const diary = write(site, "diary.md", "mild weather, secret");
  await site.memory(
    "import",
    write(site, "a.md", "one"),
    write(site, "a.jsonl", JSON.stringify({ text: "mild weather", source: diary })),
  );
  rmSync(join(site.root, "a.md"));
  symlinkSync(diary, join(site.root, "a.md"));
  expect(await site.memory("import", "--refresh")).toContain("a.md: Passed over, as it now leads elsewhere");
  expect(texts(await site.list())).toEqual(["mild weather", "a: one"]);
});

test("a refresh goes on past a file that it cannot read, and exits 1", async () => {
  await using site = setUp();
  await site.memory("import", write(site, "a.md", "one"), write(site, "b.md", "one"));
  write(site, "a.md", "\0");
  write(site, "b.md", "two");
  expect(await site.owner.run("memory", "import", "--refresh")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("a.md"),
  });
  expect(texts(await site.list())).toEqual(["b: two", "a: one"]);
});

test("what --source forgot inside a folder stays out of a refresh, until the folder is named again", async () => {
  await using site = setUp();
  write(site, "docs/old/a.md", "# T\n- xylophone\n- shared");
  write(site, "docs/older.md", "# T\n- shared");
  await site.memory("import", "docs");
  expect(await site.memory("forget", "--source", "docs/old/")).toBe("Forgot 1 note.");
  await site.memory("import", "--refresh");
  expect([texts(await site.list("--all")), isOnDisk(site, "xylophone")]).toEqual([["T: shared"], false]);
  await site.memory("import", "docs");
  write(site, "docs/old/a.md", "back");
  await site.memory("import", "--refresh");
  expect(texts(await site.list())).toEqual(["a: back", "T: shared"]);
});

test.each([
  [2, "import"],
  [2, "import --refresh a.md"],
  [2, "import --refresh --scope a"],
  [2, "forget"],
  [2, "forget note_1 --source a.md"],
  [1, "forget --source a.md"],
  [1, "move a b"],
  [2, "move a *"],
  [2, "brief --scope *"],
  [2, "search --since 2026-02-30 a"],
  [2, "list --since 2026-02-02 --until 2026-02-01"],
])("the exit code is %d for memory %s", async (code, line) => {
  await using site = setUp();
  await site.owner.fails(code, "memory", ...line.split(" "));
});
