import { expect, test } from "bun:test";
import { mkdirSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import * as fc from "fast-check";
import { parseJsonNotes } from "../../src/memory/import/json.ts";
import { splitMarkdown } from "../../src/memory/import/markdown.ts";
import { ownerOf } from "../support/owner.ts";
import { textOf } from "../support/peer.ts";
import { createMemorySite, memoryOf, texts } from "./support.ts";

function write(site, path, content) {
  const file = join(site.root, path);
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, content);
  return file;
}

test.each([
  ["headings", "# A\none\n## B ##\ntwo\n# C\nthree", ["A: one", "A > B: two", "C: three"]],
  ["underlined headings", "A\r\n===\r\nB\r\n---\r\none\r\n\r\n---\r\ntwo", ["A > B: one", "A > B: two"]],
  ["a heading alone", "# Use tabs\n# C#\n#tag", ["Use tabs", "C#: #tag"]],
  ["paragraphs", "one\nwrapped\n\ntwo", ["one\nwrapped", "two"]],
  ["lists", "- a\n  more\n\n  still\n* b\n  + c\n2) d\n\ne", ["a\n  more\n\n  still", "b", "c", "d", "e"]],
  ["an item that heads others", "# A\n- Ports:\n  - 80\n- b", ["A > Ports: 80", "A: b"]],
  ["code", "Run:\n\n```sh\n# no\n\n- no\n```\n\nnext", ["Run:\n\n```sh\n# no\n\n- no\n```", "next"]],
  ["code that opens an item", "- ```\n  x\n  ```\n- b", ["```\n  x\n  ```", "b"]],
  ["front matter", "---\nname: x\n---\n# A\none", ["name: x", "A: one"]],
])("Markdown with %s is split into notes", (_, markdown, notes) => {
  expect(splitMarkdown(markdown)).toEqual(notes);
});

test("no note is over 1,000 characters or splits one, and no word is lost", () => {
  const start = fc.constantFrom("", "# ", "## ", "- ", "  - ", "```", "\n");
  const line = fc.tuple(start, fc.constantFrom(1, 3, 400), fc.constantFrom(" ", ". ", "🚀 "), fc.constantFrom("", ":"));
  fc.assert(
    fc.property(fc.array(line, { maxLength: 8 }), (lines) => {
      let count = 0;
      const markdown = lines
        .map(([mark, length, gap, end]) => mark + Array.from({ length }, () => `w${count++}w`).join(gap) + end)
        .join("\n");
      const notes = splitMarkdown(markdown);
      expect(notes.filter((note) => note.length > 1000 || !note.isWellFormed())).toEqual([]);
      expect(new Set(notes.join(" ").match(/w\d+w/g)).size).toBe(count);
    }),
    { seed: 1, numRuns: 100 },
  );
});

test("a folder brings each document once, under its real path, and leaves the rest", async () => {
  await using site = createMemorySite();
  const owner = ownerOf(site);
  const source = write(site, "vault/deep/AGENTS.MD", "kept");
  for (const path of [".git/a.md", "node_modules/a.md", "._a.md", "a.json"]) write(site, `vault/${path}`, "skipped");
  symlinkSync(source, join(site.root, "vault/CLAUDE.md"));
  symlinkSync("..", join(site.root, "vault/deep/loop"));
  symlinkSync("absent", join(site.root, "vault/broken.md"));
  expect(await owner.ok("memory", "import", "--trusted", join(site.root, "vault"))).toBe("Imported 1 note.");
  expect(await owner.json("memory", "list", "--json")).toMatchObject([{ text: "kept", source, trusted: true }]);
});

test("a second import retires what is gone from all its files, and a third brings it back", async () => {
  await using site = createMemorySite();
  const owner = ownerOf(site);
  const { peer, append, search, browse } = memoryOf(await site.embed());
  const importAll = () => owner.ok("memory", "import", join(site.root, "docs"));
  await append("by a client");
  write(site, "docs/a.md", "- dropped\n- shared\n- by a client");
  write(site, "docs/b.md", "- shared");
  const deleted = write(site, "docs/c.md", "- deleted");
  await importAll();
  await owner.ok("memory", "promote", "note_2");
  await owner.ok("memory", "import", write(site, "docs/.github/d.md", "- named"));

  write(site, "docs/a.md", "");
  rmSync(deleted);
  expect(await importAll()).toBe("Imported 0 notes, retired 2, and passed over 1 duplicate.");
  expect([await browse(), await search("dropped")]).toEqual([["named", "shared", "by a client"], []]);
  expect(textOf(await peer.tool("memory_get", { id: "note_2" }))).toStartWith("[error] NOTE_NOT_FOUND");
  expect(await owner.ok("memory", "export")).not.toContain("dropped");
  expect(await owner.ok("memory", "list", "--all")).toContain("[retired] dropped");

  write(site, "docs/a.md", "- dropped");
  await importAll();
  expect(await peer.toolJson("memory_search", { query: "dropped" })).toMatchObject([{ id: "note_2", trusted: false }]);
});

test("a second import does not undo a client's correction", async () => {
  await using site = createMemorySite();
  const { append, browse } = memoryOf(await site.embed());
  const importFile = () => ownerOf(site).ok("memory", "import", write(site, "a.md", "- stale"));
  await importFile();
  await append("fresh", { replaces: ["note_1"] });
  await importFile();
  expect(await browse()).toEqual(["fresh"]);
});

test("a file that is not text is named, and nothing is imported", async () => {
  await using site = createMemorySite();
  write(site, "docs/a.md", "fine");
  write(site, "docs/b.txt", "bin\0ary");
  expect(await ownerOf(site).fails(1, "memory", "import", join(site.root, "docs"))).toContain(
    "b.txt is not UTF-8 text",
  );
  expect(await ownerOf(site).json("memory", "list", "--json")).toEqual([]);
});

test("an import gives links the ids of its own store, and closes no loop", async () => {
  await using site = createMemorySite();
  const owner = ownerOf(site);
  await owner.ok("memory", "add", "vouched for here");
  const records = [
    { id: "note_1", text: "old", replaced_by: "note_2", client: "laptop" },
    { id: "note_2", text: "new", replaced_by: "note_1", disputed_by: ["note_1", "note_7"] },
    { id: "note_3", text: "vouched for here", replaced_by: "note_2" },
  ];
  await owner.ok("memory", "import", write(site, "export.json", JSON.stringify(records)));
  expect(await owner.json("memory", "list", "--all", "--json")).toMatchObject([
    { id: "note_3", text: "new", disputed_by: ["note_2"] },
    { id: "note_2", text: "old", replaced_by: "note_3", client: "laptop" },
    { id: "note_1", disputed_by: ["note_3"] },
  ]);
  expect(texts(await owner.json("memory", "list", "--json"))).toEqual(["new", "vouched for here"]);
  const joined = JSON.stringify([...records, { id: "note_2", text: "from another export" }]);
  expect(() => parseJsonNotes(joined, "joined")).toThrow("several notes called note_2");
});

test.each([
  ['{"kind":"entity","name":"A"}', ["A"]],
  ['{"name":"A","entityType":"b","observations":"c","createdAt":1}', ["A (b): c"]],
  ['{"name":"A","entity_type":"b","observations":[{"content":"c"},{"text":"d"}]}', ["A (b): c", "A (b): d"]],
  ['{"type":"_aim","source":"x"}\n{"from":"A","to":"B","relation_type":"uses"}', ["A uses B"]],
  ['{\n"entities": [{"name":"A"}],\n"relations": [{"from":"A","to":"B","relationType":"uses"}]\n}', ["A", "A uses B"]],
  ['{"text":"entity"}', ["entity"]],
])("the graph %j is recognised by its fields", (content, facts) => {
  expect(texts(parseJsonNotes(content, "graph"))).toEqual(facts);
});
