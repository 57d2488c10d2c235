import { expect, test } from "bun:test";
import { truncateSync } from "node:fs";
import { parseJsonNotes } from "../../src/memory/import/json.ts";
import { readImport } from "../../src/memory/import/read.ts";
import { ownerOf } from "../support/owner.ts";
import { createMemorySite, texts, write } from "./support.ts";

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

const importRecords = (site, records: object[], ...flags: string[]) =>
  ownerOf(site).ok("memory", "import", ...flags, write(site, "export.json", JSON.stringify(records)));

const listTrust = async (site) =>
  Object.fromEntries((await ownerOf(site).json("memory", "list", "--json")).map((note) => [note.text, note.trusted]));

test("without --trusted an export vouches for nothing, and replaces no trusted note even by another", async () => {
  await using site = createMemorySite();
  for (const text of ["a", "b"]) await ownerOf(site).ok("memory", "add", text);
  await importRecords(site, [
    { id: "a", text: "a", trusted: true, replaced_by: "b" },
    { id: "b", text: "b", trusted: true, replaced_by: "c" },
    { id: "c", text: "c", trusted: true },
  ]);
  expect(await listTrust(site)).toEqual({ a: true, b: true, c: false });
});

test("with --trusted each record is trusted unless it says that it is not, and its corrections hold", async () => {
  await using site = createMemorySite();
  await importRecords(
    site,
    [
      { text: "a", replaced_by: "b" },
      { id: "b", text: "b" },
      { text: "c", trusted: false },
    ],
    "--trusted",
  );
  expect(await listTrust(site)).toEqual({ b: true, c: false });
});

test("an export's link between scopes is kept for its own notes, and hides none that was here", async () => {
  await using site = createMemorySite();
  await importRecords(site, [{ text: "here" }]);
  await importRecords(site, [
    { text: "here", replaced_by: "c" },
    { text: "own", replaced_by: "c" },
    { id: "c", text: "c", scope: "other" },
  ]);
  expect(await listTrust(site)).toEqual({ here: false, c: false });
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

test.each(["huge.txt", "huge.jsonl"])("a %s of over 512 MiB is refused before it is read", async (name) => {
  await using site = createMemorySite();
  const path = write(site, name, "");
  truncateSync(path, 512 * 1024 * 1024 + 1);
  await expect(readImport(path, site.home.directory)).rejects.toThrow("over 512 MiB");
});
