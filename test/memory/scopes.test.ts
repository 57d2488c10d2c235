import { expect, test } from "bun:test";
import { ownerOf } from "../support/owner.ts";
import { createMemorySite, memoryOf, repository } from "./support.ts";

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

test("spaces around a scope make no other scope", async () => {
  await using site = createMemorySite();
  const { append, get, browse } = memoryOf(await site.embed());
  expect(await get((await append("a", { scope: " shop " })).id)).toMatchObject({ scope: "shop" });
  expect([await browse({ scope: "shop " }), await browse({ scope: " *" })]).toEqual([["a"], ["a"]]);
  await expect(append("a", { scope: " * " })).rejects.toMatchObject({ code: -32602 });
});

test("an append has a notice only if its connection does not read that scope by default", async () => {
  await using site = createMemorySite();
  const { append } = memoryOf(await site.embed({ projectSource: { kind: "named", name: "shop" } }));
  const notices = [];
  for (const scope of [undefined, "Shop", "global", "blog"]) notices.push((await append("a", { scope })).notice);
  expect(notices).toEqual([undefined, undefined, undefined, expect.stringContaining("pass its `scope`")]);
});

test("a repository still reads what a client and the owner wrote under its earlier origins", async () => {
  await using site = createMemorySite();
  const owner = ownerOf(site);
  async function connect(origin: string) {
    site.cwd = repository(site, "shop", origin);
    return memoryOf(await site.embed({ projectSource: { kind: "auto", startDirectory: site.cwd } }));
  }
  await (await connect("host:acme/one")).append("a client's");
  await connect("host:acme/two");
  expect((await owner.run("memory", "add", "the owner's")).stderr).toBe("Stored in the scope acme/two.\n");
  expect(await (await connect("host:acme/three")).browse()).toEqual(["the owner's", "a client's"]);
  expect(await owner.json("memory", "list", "--json", "--scope", "auto")).toHaveLength(2);
});

test("a move keeps ids and links, and makes one note of a text that is in both scopes", async () => {
  await using site = createMemorySite();
  const owner = ownerOf(site);
  const { append } = memoryOf(await site.embed());
  for (const text of ["stale", "rule"]) await append(text, { scope: "new" });
  await append("fresh", { scope: "Old", replaces: [(await append("stale", { scope: "old" })).id] });
  await owner.ok("memory", "add", "--replaces", (await append("draft", { scope: "old" })).id, "rule");
  expect(await owner.ok("memory", "move", "old", "new")).toBe("Moved 4 notes from old to new.");
  const notes = await owner.json("memory", "list", "--json", "--all", "--scope", "new");
  expect(notes.map(({ id, text, trusted, replaced_by }) => [id, text, trusted, replaced_by])).toEqual([
    ["note_5", "draft", false, "note_2"],
    ["note_4", "fresh", false, undefined],
    ["note_2", "rule", true, undefined],
    ["note_1", "stale", false, "note_4"],
  ]);
});

test.each([
  ["old", "new"],
  ["new", "old"],
])(
  "a trusted note of %s is only disputed by a client's correction in %s, when a move joins them",
  async (own, other) => {
    await using site = createMemorySite();
    const owner = ownerOf(site);
    const { append } = memoryOf(await site.embed());
    await append("claim", { scope: other, replaces: [(await append("rule", { scope: other })).id] });
    await owner.ok("memory", "add", "--scope", own, "rule");
    await owner.ok("memory", "move", "old", "new");
    const notes = await owner.json("memory", "list", "--json");
    expect(notes.find(({ text }) => text === "rule")).toMatchObject({ trusted: true, disputed_by: ["note_2"] });
  },
);

test("the owner's --scope none is global, as a server with no project writes there", async () => {
  await using site = createMemorySite();
  site.cwd = repository(site, "shop");
  expect((await ownerOf(site).run("memory", "add", "--scope", "none", "a")).stderr).toContain("scope global");
});
