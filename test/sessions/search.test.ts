import { Database } from "bun:sqlite";
import { expect, test } from "bun:test";
import { readFileSync } from "node:fs";
import { adoptProject, moveHead } from "../../src/store/sessions.ts";
import { call } from "../support/model.ts";
import { isOnDisk } from "../support/on-disk.ts";
import { ownerOf } from "../support/owner.ts";
import { textOf } from "../support/peer.ts";
import { createSite } from "../support/site.ts";
import { seedSession } from "./seed.ts";

async function createSearchSite(options = {}) {
  const site = createSite({ expose: ["session_search"] });
  const peer = await site.embed(options);
  const search = async (query, rest = {}) => (await peer.toolJson("session_search", { query, ...rest })).hits;
  return Object.assign(site, {
    peer,
    search,
    seed: (...messages) => site.withStore((store) => seedSession(store, ...messages)),
    find: async (query, rest = {}) => (await search(query, rest)).map(({ excerpt }) => excerpt),
  });
}

test("the phrase comes first, then all the words, then some", async () => {
  await using site = await createSearchSite();
  const ranked = ["We saw a long Kafka rebalance storm again", "Rebalancing is what Kafka does", "Kafka, Kafka"];
  const { id, messageIds } = await site.seed(...ranked, "unrelated");
  const other = await site.seed("Kafka wrote novels and stories");
  expect(await site.find("kafka rebalance")).toEqual([...ranked, "Kafka wrote novels and stories"]);
  expect(await site.find("kafka", { session_id: other.id })).toEqual(["Kafka wrote novels and stories"]);
  const [best, ...rest] = await site.search("kafka rebalance", { limit: 1 });
  expect(best).toEqual({
    session_id: id,
    title: "Seeded",
    agent: "main",
    id: `msg_${messageIds[0]}`,
    role: "user",
    excerpt: ranked[0],
    timestamp: expect.any(Number),
  });
  expect(rest).toEqual([]);
  expect(textOf(await site.peer.tool("session_search", { query: "x", session_id: "nobody" }))).toStartWith(
    "[error] SESSION_NOT_FOUND",
  );
});

test("words are found in any case, inflection and script, and a query is never syntax", async () => {
  await using site = await createSearchSite();
  const wanted = {
    CAFES: "Le café",
    ran: "It keeps running",
    数据库: "我们的数据库很快",
    "retry budget": "retryBudget",
  };
  await site.seed(...Object.values(wanted));
  for (const [query, text] of Object.entries(wanted)) expect(await site.find(query)).toEqual([text]);
  for (const query of ['" AND (', "*", "folded:x NEAR(", "\0", "\ud800"]) expect(await site.find(query)).toEqual([]);
});

test("tool traffic, attached files' text and abandoned branches are not found, and a rewind brings a branch back", async () => {
  await using site = await createSearchSite();
  const { id, messageIds } = await site.seed(
    { role: "user", text: "zeppelin plan", attachments: [{ type: "text", text: "marzipan" }] },
    { role: "assistant", text: "", parts: [{ type: "call", id: "c", name: "t", input: '"marzipan"' }] },
    { role: "tool", text: "marzipan", callId: "c", name: "t", isError: false, ran: true },
    // These are more than the first round of ranking looks at.
    ...Array(200).fill("zeppelin"),
  );
  expect(await site.find("marzipan")).toEqual([]);
  await site.withStore((store) => moveHead(store, id, messageIds[0]));
  expect(await site.find("zeppelin")).toEqual(["zeppelin plan"]);
  await site.withStore((store) => moveHead(store, id, messageIds[3]));
  expect(await site.find("zeppelin")).toEqual(["zeppelin", "zeppelin plan"]);
});

test("a long message is one hit with the passage that matched, wherever that is", async () => {
  await using site = await createSearchSite({ resultBytes: 400 });
  const filler = (length) => "word ".repeat(length / 5);
  await site.seed(`${filler(15_995)}boundary phrase ${filler(40_000)}the lighthouse stands ${filler(9000)}`);
  expect(await site.find("lighthouses")).toEqual([expect.stringContaining("the lighthouse stands")]);
  expect(await site.find("boundary phrase")).toEqual([expect.stringContaining("word boundary phrase word")]);
  expect(await site.find("word")).toHaveLength(1);
});

test("turns leave the index alone, and two servers that search at once index each message once", async () => {
  await using site = await createSearchSite();
  await site.peer.prompt("xylophone");
  const countIndexed = () => site.withStore((store) => store.get("SELECT count(*) AS n FROM message_words").n);
  expect(await countIndexed()).toBe(0);
  const other = await site.embed();
  const [hits, same] = await Promise.all([
    site.search("xylophone"),
    other.toolJson("session_search", { query: "xylophone" }),
  ]);
  expect([hits.length, await countIndexed(), same.hits]).toEqual([2, 2, hits]);
});

test("what format 1 stored is found, by a client and by the owner", async () => {
  await using site = createSite({ expose: ["session_search"] });
  {
    using database = new Database(site.home.database);
    database.run(readFileSync(`${import.meta.dir}/../store/format-1.sql`, "utf8"));
  }
  const hits = await ownerOf(site).json("sessions", "search", "longest", "rivers", "--json");
  expect(hits.map(({ excerpt }) => excerpt)).toEqual(["Which river is longest?", "The Nile's longest."]);
  expect(await (await site.embed()).toolJson("session_search", { query: "longest rivers" })).toEqual({ hits });
  expect(await ownerOf(site).fails(1, "sessions", "search", "x", "--session", "nobody")).toContain("no session");
});

test("sessions delete erases a session's words and files from the database, and leaves the others searchable", async () => {
  await using site = await createSearchSite();
  const others = (round) => Array.from({ length: 1500 }, (_, n) => `kept w${round}x${n} y${n}z${round}`);
  await site.seed(...others(1));
  const { id } = await site.seed({
    role: "user",
    text: `${"word ".repeat(9000)}QZXJVWKQZX`,
    attachments: [{ type: "text", text: "marzipan", path: "/QXWVJZQXWV" }],
  });
  expect(await site.find("qzxjvwkqzx")).toHaveLength(1);
  await site.seed(...others(2));
  expect(await site.find("kept")).toHaveLength(10);
  const traces = () => ["JVWKQZX", "jvwkqzx", "marzipan", "wvjzqxwv"].map((text) => isOnDisk(site, text));
  expect(traces()).toEqual([true, true, true, true]);
  await ownerOf(site).ok("sessions", "delete", id);
  expect(traces()).toEqual([false, false, false, false]);
  expect([await site.find("qzxjvwkqzx"), await site.find("w1x7")]).toEqual([[], ["kept w1x7 y7z1"]]);
});

test("a model in a turn searches and reads its own session, and no other", async () => {
  await using site = createSite({ expose: ["session_search", "session_read"] });
  const peer = await site.embed();
  const own = await site.withStore((store) => seedSession(store, "the heron nests by the lake").id);
  const other = await site.withStore((store) => seedSession(store, "the heron was sold").id);
  site.model.script(
    call(
      ["session_search", { query: "heron" }],
      ["session_read", { session_id: own }],
      ["session_search", { query: "heron", session_id: other }],
      ["session_read", { session_id: other }],
    ),
  );
  await peer.prompt("Look it up.", own);
  const results = site.model.requests.at(-1).messages.filter(({ role }) => role === "tool");
  const [found, refused] = [expect.stringContaining("by the lake"), expect.stringContaining("SESSION_NOT_FOUND")];
  expect(results.map(({ content }) => content)).toEqual([found, found, refused, refused]);
  expect(JSON.stringify(results)).not.toContain("was sold");
});

test("the best match is found behind any number of newer ones, for a phrase, all the words or some", async () => {
  await using site = await createSearchSite();
  const best = "Cache design: a cache for each design";
  await site.seed(best, ...Array(4100).fill("Among much else the cache design came up, and then we all went to lunch"));
  for (const query of ["cache design", "design cache", "design cache zeppelin"])
    expect(await site.find(query, { limit: 1 })).toEqual([best]);
});

test("a message with the query's rare word outranks any number with its common one", async () => {
  await using site = await createSearchSite();
  await site.seed("one otter", ...Array(30).fill("one heron"));
  expect(await site.find("otter heron", { limit: 2 })).toEqual(["one otter", "one heron"]);
});

test("a session is found by the names of its attached and changed files, and a hit names its project", async () => {
  await using site = await createSearchSite();
  const attachments = [
    { type: "text", text: "a diff", changedFiles: ["src/ledger.ts"] },
    { type: "image", data: "AAAA", mimeType: "image/png", path: "/code/shop/docs/loginScreen.png" },
  ];
  const { id } = await site.seed({ role: "user", text: "Is it sound?", attachments });
  await site.withStore((store) => adoptProject(store, id, { name: "acme/shop", folder: "/code/shop" }));
  const hit = { session_id: id, project: "acme/shop", excerpt: "src/ledger.ts\ndocs/loginScreen.png" };
  for (const query of ["ledger.ts", "login screen"]) expect(await site.search(query)).toMatchObject([hit]);
  expect(await site.search("code")).toEqual([]);
});

test("files that format 2 attached are found by name, though it has indexed their message", async () => {
  await using site = await createSearchSite();
  const text = '<file path="/code/almanac.md">\n1\t<file path="/code/marzipan.md">\n</file>\n\n';
  await site.seed({ role: "user", text: "Is it sound?", attachments: [{ type: "text", text }] });
  await site.withStore((store) => store.run("UPDATE message_index SET next_key = 2 * 4096"));
  expect([await site.find("almanac"), await site.find("marzipan")]).toEqual([["/code/almanac.md"], []]);
});
