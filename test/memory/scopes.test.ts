import { expect, test } from "bun:test";
import { addNote, listNoteIds } from "../../src/memory/notes.ts";
import { ownerOf } from "../support/owner.ts";
import { createMemorySite, memoryOf } from "./support.ts";

test("a connection writes to its project, and reads it with global unless it names a scope", async () => {
  await using site = createMemorySite();
  const shop = memoryOf(await site.embed({ projectSource: { kind: "named", name: "shop" } }));
  await shop.append("lint both", { scope: "global" });
  await shop.append("lint blog", { scope: "blog" });
  expect(await shop.get((await shop.append("lint shop")).id)).toMatchObject({ scope: "shop" });
  for (const [scope, wanted] of [
    [undefined, ["lint shop", "lint both"]],
    ["blog", ["lint blog"]],
    ["*", ["lint shop", "lint blog", "lint both"]],
    ["nowhere", []],
  ])
    expect([await shop.browse({ scope }), await shop.search("lint", { scope })]).toEqual([wanted, wanted]);
});

test("nobody can write to *", async () => {
  await using site = createMemorySite();
  await expect(memoryOf(await site.embed()).append("a", { scope: "*" })).rejects.toMatchObject({ code: -32602 });
  expect(await ownerOf(site).fails(2, "memory", "add", "--scope", "*", "a")).toContain("name one scope");
});

test("a scope keeps its spelling, and is one scope in any case", async () => {
  await using site = createMemorySite();
  const { append, get, browse } = memoryOf(await site.embed());
  const first = await append("a", { scope: "Büro" });
  expect(await get((await append("b", { scope: "BÜRO" })).id)).toMatchObject({ scope: "BÜRO" });
  expect(await append("a", { scope: "büro" })).toEqual({ id: first.id, duplicate: true });
  await append("d", { replaces: [(await append("c")).id] });
  expect(await browse({ scope: "bÜro" })).toEqual(["b", "a"]);
  expect(await ownerOf(site).json("memory", "scopes", "--json")).toEqual([
    { scope: "Büro", notes: 2 },
    { scope: "global", notes: 1 },
  ]);
});

test("a large scope is listed in the same order as a small one", async () => {
  await using site = createMemorySite();
  await site.withStore((store) => {
    const add = (text, scope, created_at) => addNote(store, { text, scope, author: "me", created_at }).id;
    const [newest, older] = [add("x", "Big", 9), add("y", "big", 8), add("z", "other", 7)];
    store.run(`WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 2000)
      INSERT INTO notes (scope, digest, author, trusted, created_at, text, folded)
      SELECT 'big', i, 'me', 0, 1, '', '' FROM n`);
    expect(listNoteIds(store, { scopes: ["BIG"], limit: 3 })).toEqual([newest, older, 2003]);
  });
});
