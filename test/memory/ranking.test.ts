// Each test fails without the signal that it names. The winner is the older and longer note, which would lose a tie.
import { afterAll, expect, test } from "bun:test";
import { appendNote } from "../../src/memory/corrections.ts";
import { createMeaningRanker } from "../../src/memory/meaning/rank.ts";
import { searchNotes } from "../../src/memory/search/search.ts";
import { findSimilar } from "../../src/memory/search/similar.ts";
import { createReader } from "../../src/search/indexes.ts";
import { openStore } from "../../src/store/database.ts";
import { createMemorySite } from "./support.ts";

const site = createMemorySite();
const store = await openStore(site.home);
afterAll(async () => {
  store.close();
  await site[Symbol.asyncDispose]();
});

/** A vector at this cosine from every query's. One that has a `step` is like those of the steps around it. */
function createVector(cosine: number, step?: number) {
  const vector = new Int8Array(100).fill(100 * cosine, 0, 16);
  return step === undefined ? vector : vector.fill(100, 16 + step, 21 + step);
}

/** Stores notes in a scope of their own. A note is a text, or has one. It gets a vector if it has a `cosine`. */
async function seed(...notes) {
  const scope = crypto.randomUUID();
  const embedded: string[] = [];
  const rankByMeaning = createMeaningRanker(store, async (text) => {
    embedded.push(text);
    return createVector(1);
  });
  const ids = await store.write(() =>
    notes.map((note) => {
      const { id } = appendNote(store, { text: note.text ?? note, author: "me", scope, created_at: note.time });
      if (note.cosine === undefined) return id;
      const vector = new Uint8Array(createVector(note.cosine, note.step).buffer);
      store.run("INSERT INTO note_vectors (id, vector) VALUES (?, ?)", id, vector);
      return id;
    }),
  );
  const toPositions = (found: number[]) => found.map((id) => ids.indexOf(id));
  return {
    ids,
    scope,
    embedded,
    search: (query: string, more?: object) =>
      searchNotes(createReader(store), { query, scopes: [scope], limit: 10, ...more }, rankByMeaning).then(toPositions),
    similar: (text: string) => findSimilar(createReader(store), { id: 0, text, scope }).then(toPositions),
  };
}

/** Fifty notes that each follow on from the last, but for what `changes` gives them by position. */
const createThread = (changes: object) =>
  Array.from({ length: 50 }, (_, step) => ({ text: `filler ${100 + step}`, cosine: 0, step, ...changes[step] }));

test.each([
  ["more of the query's words", "otter heron", ["heron and otter", "otter", "heron"]],
  ["the query's rare word", "otter heron", ["one more otter", "one heron", "two herons"]],
  ["the word itself, not a guess at its form", "Rechnung zwei", ["die eine Rechnung", "die Rechnungen"]],
  ["a label that the query names", "where does Ada live?", ["Ada: lives in old Rome", "Bob: lives by Ada"]],
  ["more of its label named", "where does Ada live?", ["Ada: lives in old Rome", "Ada, Bob: live here"]],
  ["the query as whole words", "cat", ["there a cat sat", "cats"]],
  ["the query inside a word", "sea otter", ["undersea otters swim", "the otter at sea"]],
  ["the query's words in a row", "sea otters", ["there is a sea-otter", "otters at sea"]],
  ["a symbol from the query", "compiler for c++", ["c++ is very slow to build", "a compiler of c"]],
])("a note comes first if it has %s", async (_, query, notes) => {
  expect((await (await seed(...notes)).search(query))[0]).toBe(0);
});

test("among equals the shortest comes first, and then the newest", async () => {
  expect(await (await seed("one otter", "two otter", "an otter at sea")).search("otter")).toEqual([1, 0, 2]);
});

test("a long note loses no points for its length", async () => {
  const text = (length) => `an otter ${"x".repeat(length)}`;
  const { search } = await seed({ text: text(9000), cosine: 0.52 }, { text: text(200), cosine: 0.5 });
  expect(await search("otter")).toEqual([0, 1]);
});

test("a note that is closer in meaning comes first, and a distant one is no hit", async () => {
  const { search } = await seed(...[0.5, 0.25, 0.15].map((cosine, at) => ({ text: `note ${at}`, cosine })));
  expect(await search("otter")).toEqual([0, 1]);
});

test("a query that shares no word needs a closer note than one that does", async () => {
  const { search } = await seed({ text: "a heron", cosine: 0.25 }, { text: "a stork", cosine: 0.25 });
  expect([await search("otter"), await search("heron")]).toEqual([[], [0, 1]]);
});

test("of two notes that are equally close, a very short one comes second", async () => {
  const { search } = await seed({ text: "a note with something to say", cosine: 0.5 }, { text: "ok", cosine: 0.5 });
  expect(await search("otter")).toEqual([0, 1]);
});

test("a note that has no vector yet is not at a disadvantage", async () => {
  const { search } = await seed("the heron and the otter", { text: "the heron and the stork", cosine: 0.6 });
  expect(await search("otter heron")).toEqual([0, 1]);
});

test("a word that most notes hold is left out of the query's meaning", async () => {
  const { search, embedded } = await seed(
    ...Array.from({ length: 21 }, (_, at) => ({ text: `Acme ${at}`, cosine: 0 })),
  );
  await search("Acme's holidays");
  await search("Acme");
  expect(embedded).toEqual([" holidays", "Acme"]);
});

test("a query in another language is not searched by meaning", async () => {
  expect(await (await seed({ text: "a heron", cosine: 0.9 })).search("где выдра")).toEqual([]);
});

test("in a thread, a note's words also find the notes that follow it, and then those before it", async () => {
  const { search } = await seed(...createThread({ 30: { text: "your otter" } }));
  expect(await search("otter")).toEqual([30, 31, 32, 29, 28]);
});

test("in a thread, a note gains from a neighbour that is close in meaning", async () => {
  const changes = { 25: { text: "otter one" }, 26: { cosine: 0.1 }, 40: { text: "otter two" } };
  expect((await (await seed(...createThread(changes))).search("otter")).slice(0, 2)).toEqual([25, 40]);
});

test("notes that do not follow on from each other are no thread", async () => {
  const notes = createThread({ 30: { text: "your otter" } }).map((note) => ({ ...note, step: undefined }));
  expect(await (await seed(...notes)).search("otter")).toEqual([30]);
});

test("a note that has moved is found by meaning in its new scope", async () => {
  const { search, ids, scope } = await seed({ text: "a heron", cosine: 0.5 });
  expect(await search("otter")).toEqual([0]);
  store.run("UPDATE notes SET scope = 'elsewhere' WHERE id = ?", ids[0]);
  expect([await search("otter", { scopes: ["elsewhere"] }), await search("otter", { scopes: [scope] })]).toEqual([
    [0],
    [],
  ]);
});

test("a period includes its start and not its end, and applies before the limit", async () => {
  const { search } = await seed(...[10, 20, 30].map((time) => ({ text: `otter ${time}`, time, cosine: time / 50 })));
  for (const query of ["otter", "stork"]) {
    expect(await search(query, { since: 20, until: 30 })).toEqual([1]);
    expect(await search(query, { until: 20, limit: 1 })).toEqual([0]);
  }
});

test("a replaced note stands for its successor in the successor's period", async () => {
  const { search, ids, scope } = await seed({ text: "an otter", time: 10 });
  await store.write(() =>
    ids.push(appendNote(store, { text: "a beaver", author: "me", scope, created_at: 30 }, [ids[0]]).id),
  );
  expect([await search("otter", { since: 20 }), await search("otter", { until: 20 })]).toEqual([[1], []]);
});

test.each([
  ["We release on Thursdays now.", "Releases are cut every Tuesday from the main branch."],
  ["Warranty is two years.", "The warranty covers parts and labour for twelve months from delivery."],
  ["We switched from yarn to pnpm.", "We install JavaScript dependencies with yarn, and the lockfile is committed."],
])("%p is similar to the longer note that it corrects", async (correction, old) => {
  expect(await (await seed(old, "Lunch is at noon")).similar(correction)).toEqual([0]);
});

test("one shared word makes no note similar unless it is the subject, or a change is announced", async () => {
  const { similar } = await seed("We install JavaScript dependencies with yarn, and the lockfile is committed.");
  expect(await similar("The kitten likes yarn.")).toEqual([]);
});

test("notes of other scopes do not crowd out a similar one", async () => {
  const { similar } = await seed("The lighthouse keeper rows ashore");
  await seed(...Array.from({ length: 70 }, (_, at) => `The lighthouse keeper sails ashore ${at}`));
  expect(await similar("The lighthouse keeper sails ashore")).toEqual([0]);
});

test("a note that shares a rare word is more similar than one that shares a common word", async () => {
  const { similar } = await seed("a walrus", ...Array.from({ length: 20 }, (_, at) => `a puffin${"!".repeat(at)}`));
  expect((await similar("Sighted: puffin, walrus"))[0]).toBe(0);
});
