import { afterAll, beforeAll, describe, expect, spyOn, test } from "bun:test";
import * as fc from "fast-check";
import { registerPrivateValue } from "../../src/base/log.ts";
import { addNote } from "../../src/memory/notes.ts";
import { searchNotes } from "../../src/memory/search/search.ts";
import { deriveClientId } from "../../src/policy/tokens.ts";
import { createReader } from "../../src/search/indexes.ts";
import { TOOL_GROUPS } from "../../src/tools/tool.ts";
import { call } from "../support/model.ts";
import { isOnDisk } from "../support/on-disk.ts";
import { textOf } from "../support/peer.ts";
import { createSite } from "../support/site.ts";
import { createMemorySite, memoryOf, texts } from "./support.ts";

test("a note from one client's turn names its agent, is found by another, and reaches a model only as a tool's result", async () => {
  const agents = { main: { model: "local/test", tools: ["memory_append", "memory_search"] } };
  await using site = createSite({ expose: TOOL_GROUPS.memory, config: { agents } });
  const [writer, reader] = [await site.embed(), await site.embed()];
  site.model.script(call(["memory_append", { text: "The staging host is called heron" }]));
  await writer.prompt("remember");
  const [note] = await reader.toolJson("memory_search", { query: "staging" });
  expect(Object.entries(note)).toEqual([
    ["id", expect.any(String)],
    ["text", "The staging host is called heron"],
    ["scope", "global"],
    ["author", `mcp/${deriveClientId(site.token)}`],
    ["trusted", false],
    ["created_at", expect.closeTo(Date.now() / 1000, -2)],
    ["date", expect.stringMatching(/^\d{4}-\d\d-\d\d$/)],
    ["agent", "main"],
  ]);
  expect(await reader.toolJson("memory_get", { id: note.id })).toEqual(note);
  await reader.prompt("which host?");
  expect(JSON.stringify(site.model.requests.at(-1))).not.toContain("heron");
});

test("a new note's secrets are counted, and never reach the disk", async () => {
  await using site = createSite({ expose: TOOL_GROUPS.memory });
  const peer = await site.embed();
  const secret = "Zq8mK2xW7pLr4Tn9Vb3Yc6Hd1Jf5Gs0AeUoI";
  const { id, redacted } = await peer.toolJson("memory_append", { text: `It is ${["ghp", secret].join("_")}.` });
  expect([redacted, (await peer.toolJson("memory_get", { id })).text]).toEqual([1, "It is [redacted]."]);
  expect([isOnDisk(site, secret), isOnDisk(site, secret.toLowerCase())]).toEqual([false, false]);
});

test("since and until include their local days and apply before the limit, and before may be a date", async () => {
  await using site = createSite({ expose: TOOL_GROUPS.memory });
  const times = ["09T23:59:59", "10T00:00:00", "11T23:59:59.5", "12T00:00:00"];
  await site.withStore((store) => {
    for (const time of times)
      addNote(store, { text: `check ${time}`, author: "me", created_at: Date.parse(`2025-03-${time}+09:00`) / 1000 });
  });
  const peer = site.launch({ variables: { TZ: "Asia/Tokyo" } });
  await peer.initialize();
  const days = async (tool: string, args: object) =>
    (await peer.toolJson(tool, args)).map(({ date }) => date.slice(-2)).sort();
  const period = { since: "2025-03-10", until: "2025-03-11" };
  expect(await days("memory_search", { query: "check", ...period })).toEqual(["10", "11"]);
  expect(await days("memory_browse", period)).toEqual(["10", "11"]);
  expect(await days("memory_browse", { until: "2025-03-09", before: "note_4", limit: 1 })).toEqual(["09"]);
  expect(await days("memory_browse", { before: "2025-03-11" })).toEqual(["09", "10"]);
  await expect(days("memory_browse", { since: "last week" })).rejects.toMatchObject({ code: -32602 });
});

test("a text is stored once in each scope, and a search may keep to one", async () => {
  await using site = createSite({ expose: TOOL_GROUPS.memory });
  const peer = await site.embed();
  const append = (scope) => peer.toolJson("memory_append", { text: "use tabs", scope });
  const [first, again, elsewhere] = [await append("web"), await append("web"), await append("api")];
  expect([first.duplicate, again, elsewhere.duplicate]).toEqual([false, { id: first.id, duplicate: true }, false]);
  expect(await peer.toolJson("memory_search", { query: "tabs" })).toHaveLength(2);
  expect(await peer.toolJson("memory_search", { query: "tabs", scope: "api" })).toMatchObject([{ id: elsewhere.id }]);
  expect(await peer.toolJson("memory_browse", { scope: "web" })).toMatchObject([{ id: first.id }]);
});

test("a client can neither vouch for a note, sign it, nor store one past 64 KiB", async () => {
  await using site = createSite({ expose: TOOL_GROUPS.memory });
  const peer = await site.embed();
  for (const args of [{ trusted: true }, { author: "owner" }, { text: "河".repeat(22_000) }, { text: " " }]) {
    await expect(peer.tool("memory_append", { text: "a fact", ...args })).rejects.toMatchObject({ code: -32602 });
  }
  expect(await peer.toolJson("memory_browse")).toEqual([]);
  expect(await peer.toolJson("memory_append", { text: "x".repeat(65_536) })).toMatchObject({ duplicate: false });
});

test("browsing goes from newest to oldest, by id or by time", async () => {
  await using site = createSite({ expose: TOOL_GROUPS.memory });
  const peer = await site.embed();
  for (const text of "abcde") await peer.tool("memory_append", { text });
  const page = await peer.toolJson("memory_browse", { limit: 2 });
  expect(texts(page)).toEqual(["e", "d"]);
  for (const before of [page[1].id, page[1].created_at])
    expect(texts(await peer.toolJson("memory_browse", { before }))).toEqual(["c", "b", "a"]);
  expect(textOf(await peer.tool("memory_browse", { before: "nothing" }))).toStartWith("[error] NOTE_NOT_FOUND");
});

test("a clipped hit keeps its passage, and a clipped note says where to read on", async () => {
  await using site = createMemorySite();
  const { append, get, search } = memoryOf(await site.embed({ resultBytes: 800 }));
  const text = `${"🚀 filler. ".repeat(150)}Backups run nightly. ${"More filler. ".repeat(150)}`;
  const { id } = await append(text);
  expect(await search("when does the backup run?")).toEqual([expect.stringContaining("Backups run nightly.")]);
  let [read, offset] = ["", 0];
  while (offset !== undefined) {
    const page = await get(id, { offset });
    read += [...page.text].slice(0, page.next_offset && page.next_offset - offset).join("");
    offset = page.next_offset;
  }
  expect(read).toBe(text);
});

test("a page of long notes reads no more than it can show, and says how many it leaves out", async () => {
  await using site = createMemorySite();
  await site.withStore((store) =>
    store.run(`WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 30)
      INSERT INTO notes (scope, digest, author, trusted, created_at, text, folded)
      SELECT 'global', i, 'me', 0, 1, hex(zeroblob(32768)), '' FROM n`),
  );
  const page = await memoryOf(await site.embed({ resultBytes: 20_000 })).browse({ limit: 1000 });
  expect(page).toHaveLength(21);
  expect(page.at(-1)).toEndWith("[clipped: 9 more left out]");
});

test("a long search gives the event loop its turn, and stops when it is cancelled", async () => {
  await using site = createMemorySite();
  const { store } = (await site.embed()).services;
  await store.write(() => addNote(store, { text: "a fact", author: "me" }));
  let time = 0;
  using _clock = spyOn(performance, "now").mockImplementation(() => (time += 10));
  const controller = new AbortController();
  setImmediate(() => controller.abort(new Error("cancelled")));
  const searching = searchNotes(createReader(store, controller.signal), { query: "fact", limit: 1 });
  await expect(searching).rejects.toThrow("cancelled");
});

describe("search", () => {
  const NOTES = [
    "We deploy on Tuesdays, after the stand-up",
    "Deploying, deploying, deploying: the deploy script is slow",
    "Never edit src/db/schema.ts by hand",
    "The schema of the db lives under src, in ts",
    "Pass --no-install to the launcher",
    "There is no install step",
    "The parser is written in C++",
    "The bindings are plain C",
    "Services are written in Go",
    "Good algorithms go a long way, and a good goat goes further",
    "Prefer x => y to a function expression",
    "Meet at the Café Zürich on Hauptstraße",
    "It's the owner’s call",
    "Call useEffectOnce in the header",
    "数据库迁移之前需要先备份",
    "备用的份额",
    "本番環境へのデプロイは金曜日に行わない",
    "배포는 화요일에 합니다",
    "The rocket 🚀 marks a release",
    "Set 100% of the quota_limit",
    "Plan C is written",
    "Use --force-with-lease",
    "It is never right to push to main with --force, whatever the hurry",
    "A ping takes 30ms",
    "猫が好きです",
    "We bought a printer, added two aliases and tried the children's statuses",
    "The backup is running",
    "The total of an invoice is never negative",
    "computeInvoiceTotal rounds half up",
    "เขากันที่ไว้ให้",
    "แมวกินปลา",
  ];
  let site: ReturnType<typeof createSite>;
  let search: (query: string, limit?: number) => Promise<string[]>;

  beforeAll(async () => {
    site = createSite({ expose: TOOL_GROUPS.memory });
    const peer = await site.embed();
    for (const text of NOTES) await peer.tool("memory_append", { text });
    search = async (query, limit) => texts(await peer.toolJson("memory_search", { query, limit }));
  });
  afterAll(() => site[Symbol.asyncDispose]());

  test.each([
    ["which day do we deploy, is it tuesday?", "We deploy"],
    ["what are the parsers written in", "C++"],
    ["we deploy", "We deploy"],
    ["src/db/schema.ts", "Never edit"],
    ["--no-install", "launcher"],
    ["c++", "parser"],
    ["Go", "Services"],
    ["=>", "Prefer"],
    ["cafe zurich", "Café"],
    ["HAUPTSTRASSE", "Café"],
    ["owner's", "call"],
    ["it's", "call"],
    ["EffectOnce", "header"],
    ["备份", "数据库"],
    ["库", "数据库"],
    ["什么时候要备份数据库？", "迁移"],
    ["デプロイ", "本番"],
    ["ﾃﾞﾌﾟﾛｲ", "本番"],
    ["화요일", "배포"],
    ["🚀", "rocket"],
    ["%", "quota"],
    ["what is written in C++?", "parser"],
    ["what does `=>` mean?", "Prefer"],
    ["--force", "hurry"],
    ["ms", "ping"],
    ["猫の名前は？", "猫"],
    ...["buying", "add", "alias", "try", "child", "status"].map((word) => [`what about ${word}?`, "printer"]),
    ["what ran?", "backup"],
    ["invoice total", "computeInvoiceTotal"],
    ["compute_invoice_total", "computeInvoiceTotal"],
    ["กินอะไร", "แมว"],
  ])("%s finds its note first", async (query, part) => {
    expect((await search(query))[0]).toContain(part);
  });

  test("a loose match follows the literal one, and stop words match nothing of their own", async () => {
    expect(await search("src/db/schema.ts")).toEqual([NOTES[2], NOTES[3]]);
    expect(await search("what is the zeppelin for")).toEqual([]);
  });

  test("returns ten notes unless it is told otherwise", async () => {
    const query = NOTES.join(" ");
    expect([(await search(query)).length, (await search(query, 3)).length]).toEqual([10, 3]);
  });

  test("takes no query for syntax, and finds any piece of a note", async () => {
    const piece = fc.constantFrom(
      '"',
      "*",
      "(",
      ")",
      "^",
      ":",
      "-",
      "\0",
      "\ud800",
      "\u0301",
      " OR ",
      "NEAR",
      "folded",
      "a",
      "库",
    );
    const hostile = fc.array(piece, { minLength: 1, maxLength: 6 }).map((pieces) => pieces.join(""));
    await fc.assert(
      fc.asyncProperty(hostile, async (query) => void expect(await search(query)).toBeArray()),
      { seed: 1, numRuns: 60 },
    );
    const excerpt = fc.tuple(fc.constantFrom(...NOTES), fc.nat(), fc.integer({ min: 5, max: 12 }));
    await fc.assert(
      fc.asyncProperty(excerpt, async ([note, at, length]) => {
        const letters = [...note];
        const start = at % (letters.length - 4);
        expect(await search(letters.slice(start, start + length).join(""), 100)).toContain(note);
      }),
      { seed: 1, numRuns: 60 },
    );
  });
});

test("a provider's header that is no credential stays in a note", async () => {
  await using site = createMemorySite();
  registerPrivateValue("staging-cluster");
  const { append, get } = memoryOf(await site.embed());
  expect((await get((await append("Deploy to staging-cluster")).id)).text).toBe("Deploy to staging-cluster");
});
