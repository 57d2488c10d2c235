import { Database } from "bun:sqlite";
import { expect, spyOn, test } from "bun:test";
import { forgetNote } from "../../src/memory/corrections.ts";
import { addNote } from "../../src/memory/notes.ts";
import { purgeIndex } from "../../src/search/indexes.ts";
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

test("a purge reaches the end although others write between its steps", async () => {
  await using site = createMemorySite();
  const { store } = (await site.embed()).services;
  const insert = (id, text) =>
    store.writeNow(() => store.run("INSERT INTO words (rowid, text) VALUES (?, ?)", id, text));
  store.run("CREATE VIRTUAL TABLE words USING fts5 (text)");
  store.run("INSERT INTO words (words, rank) VALUES ('pgsz', 64)");
  insert(1, `${prose(1, 3000)} zzzsecret`);
  insert(2, prose(2, 3000));
  store.run("INSERT INTO words (words) VALUES ('optimize')");
  store.run("DELETE FROM words WHERE rowid = 1");
  let [time, id] = [0, 2];
  using _clock = spyOn(performance, "now").mockImplementation(() => (time += 100));
  using _pause = spyOn(Bun, "sleep").mockImplementation(async () => id < 5 && insert(++id, "more"));
  await purgeIndex(store, "words");
  expect(store.all("SELECT id FROM words_data WHERE instr(block, CAST('secret' AS BLOB))")).toEqual([]);
});
