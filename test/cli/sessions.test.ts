import { expect, test } from "bun:test";
import { findSession } from "../../src/store/sessions.ts";
import { openTurn } from "../../src/store/turns.ts";
import { call, say, stall } from "../support/model.ts";
import { isOnDisk } from "../support/on-disk.ts";
import { ownerOf } from "../support/owner.ts";
import { createSite } from "../support/site.ts";

test("a new session has its title and is answered by its agent, which must exist", async () => {
  await using site = createSite({ config: { agents: { critic: { model: "local/large" } } } });
  const owner = ownerOf(site);
  expect(await owner.fails(1, "sessions", "new", "--agent", "critik")).toContain("only main, critic");
  const older = await owner.ok("sessions", "new", "--agent", "critic", "--title", `Review ${site.token}`);
  const newer = await owner.ok("sessions", "new");
  await (await site.embed()).prompt("hello", older);
  expect(site.model.requests[0].model).toBe("large");
  expect(await owner.json("sessions", "list", "--json")).toMatchObject([
    { id: older, title: "Review [redacted]", agent: "critic" },
    { id: newer, agent: "main", head: null },
  ]);
  expect((await owner.ok("sessions", "list", "--limit", "1")).split("\n")).toHaveLength(2);
  expect(await owner.fails(2, "sessions", "list", "--limit", "0")).toContain("at least 1");
});

test("rewind starts a branch, and the old one is exported and can be gone back to", async () => {
  await using site = createSite();
  const owner = ownerOf(site);
  const client = await site.embed();
  const { session_id: id, assistant_msg_id: fork } = await client.prompt("first");
  const { assistant_msg_id: oldTip } = await client.prompt("wrong", id);
  expect(await owner.ok("sessions", "rewind", id, fork)).toEndWith(`sessions rewind ${id} ${oldTip}`);
  await client.prompt("right", id);

  expect(await client.history(id)).toEqual(["first", "echo: first", "right", "echo: right"]);
  expect(await owner.json("sessions", "show", id, "--json")).toEqual(
    await client.json("session_get", { session_id: id }),
  );
  expect(await owner.ok("sessions", "show", id)).toContain(`  echo: right\n\nOther branches end at ${oldTip}.`);
  const { messages } = await owner.json("sessions", "export", id, "--json");
  expect(messages.filter(({ active }) => !active)).toMatchObject([
    { parent_id: fork, content: "wrong" },
    { id: oldTip },
  ]);
  const [active, other] = (await owner.ok("sessions", "export", id)).split(`## Branch after ${fork}`);
  expect([active, other].map((part) => part.match(/echo: \w+/g))).toEqual([
    ["echo: first", "echo: right"],
    ["echo: wrong"],
  ]);

  await owner.ok("sessions", "rewind", id, oldTip);
  expect(await client.history(id)).toEqual(["first", "echo: first", "wrong", "echo: wrong"]);
  const foreign = (await client.prompt("elsewhere")).assistant_msg_id;
  expect(await owner.fails(1, "sessions", "rewind", id, foreign)).toContain("has no message");
});

test("export holds the tool traffic, fenced so that it cannot break out", async () => {
  const agents = { main: { model: "local/test", tools: ["memory_append"] } };
  await using site = createSite({ config: { agents }, expose: ["memory_append"] });
  const owner = ownerOf(site);
  site.model.script(call(["memory_append", { text: "```" }], "nothing"), say("done"));
  const { session_id: id } = await (await site.embed()).prompt("go");
  expect((await owner.json("sessions", "export", id, "--json")).messages).toMatchObject([
    { role: "user", parent_id: null },
    { tool_calls: [{ name: "memory_append", arguments: '{"text":"```"}' }, { name: "nothing" }] },
    { role: "tool", content: expect.stringContaining("note_1"), tool_result: { is_error: false } },
    { role: "tool", tool_result: { name: "nothing", is_error: true } },
    { content: "done" },
  ]);
  expect(await owner.ok("sessions", "export", id)).toMatch(/````\n\{"text":"```"\}\n````.*note_1.*Error of `nothing`/s);
});

test("a live turn keeps its session from being rewound or deleted, and can be read", async () => {
  await using site = createSite();
  const owner = ownerOf(site);
  const client = await site.embed();
  const idle = await owner.ok("sessions", "new");
  const { session_id: id, assistant_msg_id } = await client.prompt("first");
  site.model.script(stall());
  client.begin("prompt_send", { prompt: "slow", session_id: id });
  await site.model.request(1);

  expect(await owner.fails(1, "sessions", "rewind", id, assistant_msg_id)).toContain("live turn");
  expect(await owner.fails(1, "sessions", "delete", idle, id)).toContain("live turn");
  expect((await owner.json("sessions", "show", id, "--json")).at(-1).content).toBe("slow");
  await client.call("prompt_cancel", { session_id: id });
  await owner.ok("sessions", "delete", idle, id);
});

test.each(["show", "export"])("%s closes the turn of a process that has gone", async (reader) => {
  await using site = createSite();
  const owner = ownerOf(site);
  const id = await owner.ok("sessions", "new");
  await site.withStore((store) => openTurn(store, findSession(store, id), "lost", { client_id: "c" }, {}));
  expect(await owner.ok("sessions", reader, id)).toContain("[interrupted]");
});

test("a deleted session is gone from the file while a server runs, and its audit records stay", async () => {
  await using site = createSite();
  const owner = ownerOf(site);
  const { session_id: id } = await (await site.embed()).prompt("xylophone");
  expect(isOnDisk(site, "xylophone")).toBe(true);
  await owner.ok("sessions", "delete", id);
  expect(isOnDisk(site, "xylophone")).toBe(false);
  expect(await owner.fails(1, "sessions", "show", id)).toContain("There is no session");
  expect(await owner.ok("audit", "--session", id)).toContain("turn.finished");
});
