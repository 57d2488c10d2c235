// Notes as format 2 stored them.
import { Database } from "bun:sqlite";
import { expect, test } from "bun:test";
import { readPinnedNotes } from "../../src/memory/pinned.ts";
import { MIGRATIONS } from "../../src/store/migrations/index.ts";
import { ownerOf } from "../support/owner.ts";
import { API_KEY } from "../support/site.ts";
import { createMemorySite, memoryOf, texts, write } from "./support.ts";

/** The ids count from 1. A note is the owner's unless it has an `author`. */
function storeInFormat2(site, notes: object[]) {
  using database = new Database(site.home.database);
  database.run(`PRAGMA synchronous = OFF; ${MIGRATIONS[0]}${MIGRATIONS[1]} PRAGMA user_version = 2`);
  for (const [at, { text, trusted = false, author = null, source, successor }] of notes.entries()) {
    const values = [Bun.SHA256.hash(text, "base64"), author, trusted, text];
    database.run(
      "INSERT INTO notes SELECT NULL, 'global', ?, coalesce(?, principal_id), ?, 1, ?4, lower(?4) FROM installation",
      values,
    );
    if (source) database.run("INSERT INTO note_sources VALUES (?, ?, 0)", [at + 1, source]);
    if (successor) database.run("INSERT INTO note_replacements VALUES (?, ?)", [at + 1, successor]);
  }
  for (const index of ["note_words", "note_trigrams"])
    database.run(`INSERT INTO ${index} (${index}) VALUES ('rebuild')`);
}

const list = (site) => ownerOf(site).json("memory", "list", "--json");

test("an old note's secret reaches only the export, and doctor names the note", async () => {
  await using site = createMemorySite();
  const owner = ownerOf(site);
  const token = ["ghp", "Zq8mK2xW7pLr4Tn9Vb3Yc6Hd1Jf5Gs0AeUoI"].join("_");
  storeInFormat2(site, [{ text: "clean" }, { text: `The mirror takes ${token} or ${API_KEY}`, trusted: true }]);
  const redacted = "The mirror takes [redacted] or [redacted]";
  expect((await site.cli("memory", "brief")).stdout).toContain(redacted);
  const peer = await site.spawn();
  expect((await peer.frame((frame) => frame.result?.instructions)).result.instructions).toContain(redacted);
  const { get, search, browse, append } = memoryOf(peer);
  const { similar } = await append("The mirror takes nothing");
  const shown = [
    (await get("note_2")).text,
    (await search("redacted mirror takes ghp")).sort()[0],
    (await browse())[1],
    similar[0].text,
  ];
  expect(shown).toEqual(shown.map(() => redacted));
  expect(await owner.ok("memory", "export")).toContain(token);
  expect((await site.cli("doctor")).stdout).toContain("a secret in 1 note: note_2");
});

test("an old pinned note with no secret is scanned only once", async () => {
  await using site = createMemorySite();
  storeInFormat2(site, [{ text: "clean", trusted: true }]);
  await site.withStore((store) => readPinnedNotes(store, undefined, 1000));
  expect(await site.withStore((store) => store.get("SELECT scanned FROM notes"))).toEqual({ scanned: 1 });
});

test("an old note is marked when its file has other words, and not when it was only written again", async () => {
  await using site = createMemorySite();
  storeInFormat2(site, [
    { text: "A: port 8080", source: write(site, "a.md", "# A\n1. port 8080") },
    { text: "port 8080", source: write(site, "b.md", "port 9090") },
  ]);
  expect((await list(site)).map((note) => note.source_changed)).toEqual([true, undefined]);
});

test("a refresh keeps trust, dates and corrections where only the form changes, and doubles nothing", async () => {
  await using site = createMemorySite();
  const source = write(
    site,
    "Git.md",
    "Do not:\n\n1. Push to main\n2. Skip tests\n3. Rebase\n\nDeploy on Fridays\n\nKeep n > 3\n\nNew",
  );
  const old = ["Do not:", "Push to main", "Never\nDeploy on Fridays", "Keep n < 3"].map((text) => ({
    text,
    source,
    trusted: true,
  }));
  storeInFormat2(site, [
    { text: "Skipping is fine" },
    { text: "Skip tests", source, successor: 1 },
    { text: "Rebase", source },
    ...old,
  ]);
  await ownerOf(site).ok("memory", "import", "--refresh");
  expect((await list(site)).map(({ text, trusted, created_at }) => [text, trusted, created_at === 1]).sort()).toEqual([
    ["Git > Do not: 1. Push to main", true, true],
    ["Git > Do not: 3. Rebase", false, true],
    ["Git: Deploy on Fridays", false, false],
    ["Git: Keep n > 3", false, false],
    ["Git: New", false, false],
    ["Skipping is fine", false, true],
  ]);
});

test("an old item is not trusted under an introduction that is new, nor corrected under another heading", async () => {
  await using site = createMemorySite();
  const source = write(site, "a.md", "## A\nAlways:\n- push\n## B\nyes\n## C\nyes");
  storeInFormat2(site, [
    { text: "no" },
    { text: "A: push", source, trusted: true },
    { text: "B: yes", source, successor: 1 },
  ]);
  await ownerOf(site).ok("memory", "import", source);
  expect((await list(site)).map(({ text, trusted }) => [text, trusted]).sort()).toEqual([
    ["a > A > Always: push", false],
    ["a > C: yes", false],
    ["no", false],
  ]);
});

test("a long table that is cut elsewhere stays trusted, and a correction of one row hides no other", async () => {
  await using site = createMemorySite();
  const rows = ["| Host | Port |", "|---|---|", ...Array.from({ length: 150 }, (_, at) => `| host-${at} | ${at} |`)];
  const source = write(site, "a.md", rows.join("\n"));
  const pieces = [rows.slice(0, 60), rows.slice(60, 151), rows.slice(151)].map((piece) => ({
    text: piece.join("\n"),
    source,
    trusted: true,
  }));
  storeInFormat2(site, [{ text: "host-149 is gone" }, pieces[0], pieces[1], { ...pieces[2], successor: 1 }]);
  await ownerOf(site).ok("memory", "import", "--refresh");
  const notes = (await list(site)).filter((note) => note.source);
  expect(notes.map(({ trusted, disputed_by }) => [trusted, disputed_by])).toEqual([
    [true, ["note_1"]],
    [true, undefined],
    [true, undefined],
  ]);
});

test("a sentence that is too long for one note stays trusted up to where it was changed", async () => {
  await using site = createMemorySite();
  const words = Array.from({ length: 500 }, (_, at) => `w${at + 100}`);
  const source = write(site, "Page.md", words.with(-1, "changed").join(" "));
  storeInFormat2(
    site,
    [0, 200, 400].map((at) => ({ text: words.slice(at, at + 200).join(" "), source, trusted: true })),
  );
  await ownerOf(site).ok("memory", "import", "--refresh");
  const trust = (await list(site)).map(({ text, trusted }) => [text.slice(0, 10), trusted]);
  expect(trust.sort()).toEqual([
    ["Page: w100", true],
    ["Page: w298", true],
    ["Page: w496", false],
  ]);
});

test("a refresh reads no old source that is ignored, or that an export may have named", async () => {
  await using site = createMemorySite();
  write(site, "docs/.gitignore", "ignored.md");
  const file = (name: string, content = `${name} was here\n\nsecret`) => ({
    text: `${name} was here`,
    source: write(site, `docs/${name}`, content),
  });
  storeInFormat2(site, [
    file("ignored.md"),
    file("a.json"),
    file("diary.md", "secret"),
    { ...file("theirs.md"), author: "another" },
  ]);
  await ownerOf(site).ok("memory", "import", "--refresh");
  expect(texts(await list(site)).map((text) => text.endsWith("was here"))).toEqual([true, true, true, true]);
});

test("the import of a folder retires its old notes that are ignored, and keeps those of a dot folder", async () => {
  await using site = createMemorySite();
  write(site, "docs/.gitignore", "a.md");
  storeInFormat2(
    site,
    ["a.md", ".claude/b.md"].map((text) => ({ text, source: write(site, `docs/${text}`, text) })),
  );
  await ownerOf(site).ok("memory", "import", "docs");
  expect(texts(await list(site))).toEqual([".claude/b.md"]);
});
