import { Database } from "bun:sqlite";
import { expect, test } from "bun:test";
import { forgetNote } from "../../src/memory/corrections.ts";
import { addNote } from "../../src/memory/notes.ts";
import { FORMAT_1 } from "../../src/store/migrations/format-1.ts";
import { prose } from "../bench/corpus.ts";
import { isOnDisk } from "../support/on-disk.ts";
import { ownerOf } from "../support/owner.ts";
import { createMemorySite, memoryOf } from "./support.ts";

function assertIndexesMatchNotes(store) {
  for (const index of ["note_words", "note_trigrams"])
    store.run(`INSERT INTO ${index} (${index}, rank) VALUES ('integrity-check', 1)`);
}

test("the notes of format 1 are not touched at start, and the first search finds them by the new rules", async () => {
  await using site = createMemorySite();
  const notes = ["computeInvoiceTotal rounds up", "المَدْرَسَة مغلقة", "พรุ่งนี้มีประชุม", ..."abcdefghijklmnop"];
  {
    using released = new Database(site.home.database);
    released.run(`${FORMAT_1}; PRAGMA user_version = 1`);
    for (const text of notes)
      released.run("INSERT INTO notes VALUES (NULL, 'global', ?1, 'me', 0, 1, ?1, ?2)", [text, text.toLowerCase()]);
  }
  const { search } = memoryOf(await site.embed());
  const readFolded = () => site.withStore((store) => store.get("SELECT folded FROM notes WHERE id = 1").folded);
  expect(await readFolded()).toBe("computeinvoicetotal rounds up");
  for (const [at, query] of ["invoice total", "المدرسة", "ประชุมกี่โมง"].entries())
    expect(await search(query)).toEqual([notes[at]]);
  await site.withStore(assertIndexesMatchNotes);
});

test("memory index finishes an interrupted forget, in an index that takes many steps to merge", async () => {
  await using site = createMemorySite();
  await site.withStore((store) => {
    const { id } = addNote(store, { text: "the key is zqxjkwvzqx", author: "me" });
    for (let seed = 0; seed < 25; seed++) addNote(store, { text: prose(seed, 5000), author: "me" });
    store.run("INSERT INTO note_vectors (id, vector) VALUES (?, ?)", id, Buffer.from("a telltale vector"));
    forgetNote(store, id);
  });
  expect(isOnDisk(site, "xjkwvzqx")).toBe(true);
  await ownerOf(site).ok("memory", "index");
  expect([isOnDisk(site, "xjkwvzqx"), isOnDisk(site, "telltale")]).toEqual([false, false]);
  await site.withStore(assertIndexesMatchNotes);
});
