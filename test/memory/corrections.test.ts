import { expect, test } from "bun:test";
import { ownerOf } from "../support/owner.ts";
import { textOf } from "../support/peer.ts";
import { createMemorySite, memoryOf, texts } from "./support.ts";

test("whatever would have found a replaced note finds its latest successor, once", async () => {
  await using site = createMemorySite();
  const { append, get, search, browse } = memoryOf(await site.embed());
  const first = await append("The queue is RabbitMQ");
  const second = await append("We switched to Kafka", { replaces: [first.id] });
  await append("It is NATS now", { replaces: [second.id] });
  expect(await get(first.id)).toMatchObject({ text: "The queue is RabbitMQ", replaced_by: second.id });
  for (const query of ["which queue?", "RabbitMQ Kafka NATS"]) expect(await search(query)).toEqual(["It is NATS now"]);
  expect(await browse()).toEqual(["It is NATS now"]);
  expect(await ownerOf(site).ok("memory", "list", "--all")).toContain("[replaced by note_2] The queue");
});

test("the many versions of one note do not crowd others out of the limit", async () => {
  await using site = createMemorySite();
  const { append, search } = memoryOf(await site.embed());
  await append("The status page is hosted elsewhere, by a vendor");
  let replaces = [];
  for (let version = 0; version < 40; version++) replaces = [(await append(`status ${version}`, { replaces })).id];
  expect(await search("status", { limit: 2 })).toEqual(["status 39", expect.stringContaining("vendor")]);
});

test("two clients that correct the same note leave one fact", async () => {
  await using site = createMemorySite();
  const { append, browse } = memoryOf(await site.embed());
  const { id } = await append("port 1");
  for (const text of ["port 2", "port 3"]) await append(text, { replaces: [id] });
  expect(await browse()).toEqual(["port 3"]);
});

test("a replaced text that is appended again keeps its id, becomes the newest and loses its trust", async () => {
  await using site = createMemorySite();
  const owner = ownerOf(site);
  const { append, get, browse } = memoryOf(await site.embed());
  const id = await owner.ok("memory", "add", "Use yarn");
  await owner.ok("memory", "add", "--replaces", id, "Use pnpm");
  expect(await append("Use yarn", { replaces: [id] })).toEqual({ id, duplicate: true });
  expect(await browse()).toEqual(["Use yarn", "Use pnpm"]);
  expect(await get(id)).toMatchObject({ trusted: false });
});

test("a client disputes a trusted note, even through a note that it replaced, and is told so", async () => {
  await using site = createMemorySite();
  const owner = ownerOf(site);
  const { append, get, browse } = memoryOf(await site.embed());
  const draft = await append("Reviews are optional", { scope: "team" });
  const rule = await owner.ok("memory", "add", "--replaces", draft.id, "Reviews are required");
  const claim = await append("Skip reviews", { replaces: [draft.id], scope: "Team" });
  expect(claim.disputed).toEqual([rule]);
  expect(await get(rule)).toMatchObject({ scope: "team", trusted: true, disputed_by: [claim.id] });
  expect(await browse()).toEqual(["Skip reviews", "Reviews are required"]);
  await owner.ok("memory", "forget", claim.id);
  expect(await get(rule)).not.toHaveProperty("disputed_by");
});

test("an unknown id in replaces stores nothing", async () => {
  await using site = createMemorySite();
  const { peer, append, browse } = memoryOf(await site.embed());
  const { id } = await append("a");
  const result = await peer.tool("memory_append", { text: "b", replaces: [id, "note_9"] });
  expect(textOf(result)).toStartWith("[error] NOTE_NOT_FOUND");
  expect(await ownerOf(site).fails(1, "memory", "add", "--replaces", "note_9", "c")).toContain("no note note_9");
  expect(await browse()).toEqual(["a"]);
});

test("a note of another scope is replaced by neither a client nor the owner, and nothing is stored", async () => {
  await using site = createMemorySite();
  const { peer, append, browse } = memoryOf(await site.embed());
  const { id } = await append("a", { scope: "shop" });
  const result = await peer.tool("memory_append", { text: "b", replaces: [id] });
  expect(textOf(result)).toStartWith('[error] NOTE_IN_OTHER_SCOPE: note_1 is in the scope "shop"');
  expect(await ownerOf(site).fails(1, "memory", "add", "--scope", "blog", "--replaces", id, "c")).toContain(
    "scope shop",
  );
  expect(await browse()).toEqual(["a"]);
});

test("forgetting a middle note joins the chain, and forgetting the last brings back what it replaced", async () => {
  await using site = createMemorySite();
  const owner = ownerOf(site);
  const { append, get } = memoryOf(await site.embed());
  const a = await append("a");
  const b = await append("b", { replaces: [a.id] });
  const c = await append("c", { replaces: [b.id] });
  expect(await owner.ok("memory", "forget", b.id)).toBe("Forgot 1 note.");
  expect(await get(a.id)).toMatchObject({ replaced_by: c.id });
  expect(await owner.ok("memory", "forget", c.id)).toBe("Forgot 1 note.\nnote_1 is current again.");
  expect(texts(await owner.json("memory", "list", "--json"))).toEqual(["a"]);
});

test("an append names the current notes of its scope and of global that seem to share its subject", async () => {
  await using site = createMemorySite();
  const { append } = memoryOf(await site.embed());
  const old = await append("Billing keeps invoices in Oracle");
  const global = await append("Billing stores its invoices in Postgres", { replaces: [old.id] });
  await append("Billing moved off Postgres", { scope: "other" });
  await append("Ask the data team before an upgrade or failover", { scope: "shop" });
  const { similar } = await append("We moved off Postgres to MySQL", { scope: "Shop" });
  expect(similar).toEqual([{ id: global.id, text: "Billing stores its invoices in Postgres" }]);
  expect(await append("The logo is teal")).not.toHaveProperty("similar");
});
