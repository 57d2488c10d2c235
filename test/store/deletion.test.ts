import { Database } from "bun:sqlite";
import { expect, spyOn, test } from "bun:test";
import { existsSync } from "node:fs";
import { loadReplays } from "../../src/inspect/replay.ts";
import { readAttachments } from "../../src/store/attachments.ts";
import { createSession, eraseSessionRow, hideSession, listHiddenSessions } from "../../src/store/sessions.ts";
import { finishTurn, openTurn } from "../../src/store/turns.ts";
import { isOnDisk } from "../support/on-disk.ts";
import { ownerOf } from "../support/owner.ts";
import { createSite } from "../support/site.ts";

/** Stores a session of one turn whose prompt has these attachments, and returns its id. */
function seedSession(store, attachments) {
  const session = createSession(store, { agent: "main", source: "mcp" });
  const turn = openTurn(store, session, "Review this.", { client_id: "c" }, {}, { attachments });
  finishTurn(store, turn, { outcome: "answered", message: { role: "assistant", text: "Fine." } });
  return session.id;
}

test("a file is stored once, stays while any session holds it, and is erased with the last", async () => {
  await using site = createSite();
  const owner = ownerOf(site);
  const file = { type: "text", path: "/plans.txt", text: "a xylophone\n\n" };
  const [first, second] = await site.withStore((store) => [0, 1].map(() => seedSession(store, [{ ...file }])));
  expect(await site.withStore((store) => store.all("SELECT id FROM contents"))).toHaveLength(1);
  await owner.ok("sessions", "delete", first);
  expect(await site.withStore((store) => readAttachments(store, 3))).toEqual([file]);
  await owner.ok("sessions", "delete", second);
  expect(isOnDisk(site, "xylophone")).toBe(false);
});

test("prompts with the same files share one list, and a file in two lists outlives the first", async () => {
  await using site = createSite();
  const [shared, own] = ["xylophone", "walrus"].map((name) => ({ type: "text", path: `/${name}`, text: name }));
  const ids = await site.withStore((store) =>
    [[shared, own], [shared, own], [shared]].map((list) => seedSession(store, list)),
  );
  expect(await site.withStore((store) => store.all("SELECT list FROM attachment_parts"))).toHaveLength(3);
  await ownerOf(site).ok("sessions", "delete", ids[0], ids[1]);
  expect([await site.withStore((store) => readAttachments(store, 5)), isOnDisk(site, "walrus")]).toEqual([
    [shared],
    false,
  ]);
});

test("an export names an attached image in the text of its files, and holds its data", async () => {
  await using site = createSite();
  const image = { path: "/shot.png", mimeType: "image/png", data: "iVBORw==" };
  const attachments = [
    { type: "text", text: "a file\n\n" },
    { type: "image", version: "1", ...image },
  ];
  const id = await site.withStore((store) => seedSession(store, attachments));
  const [prompt] = (await ownerOf(site).json("sessions", "export", id, "--json")).messages;
  expect([prompt.files, prompt.images]).toEqual(["a file\n\n[the image /shot.png]\n\n", [image]]);
});

test("a deletion takes the replay page with it", async () => {
  await using site = createSite();
  const owner = ownerOf(site);
  const id = await owner.ok("sessions", "new");
  const page = (await owner.run("inspect")).stdout.trim();
  await owner.fails(1, "sessions", "delete", "mcp_unknown");
  expect(existsSync(page)).toBe(true);
  await owner.ok("sessions", "delete", id);
  expect(existsSync(page)).toBe(false);
});

test("a deletion commits whenever it has held the lock for a while", async () => {
  await using site = createSite();
  const id = await site.withStore((store) => seedSession(store, []));
  using other = new Database(site.home.database);
  const counts = new Set();
  let time = performance.now();
  using _clock = spyOn(performance, "now").mockImplementation(() => (time += 1000));
  using _sleep = spyOn(Bun, "sleep").mockImplementation(async () => {
    counts.add(other.query("SELECT id FROM messages").all().length);
  });
  await ownerOf(site).ok("sessions", "delete", id);
  expect([...counts]).toEqual([1, 0]);
});

/** Leaves a session as a deletion does that is killed after its first row. */
async function interruptDeletion(site) {
  const peer = await site.embed();
  const { session_id } = await peer.prompt("xylophone");
  await peer.tool("session_search", { query: "xylophone" });
  await site.withStore((store) => [hideSession(store, session_id), eraseSessionRow(store, session_id)]);
  return { peer, session_id };
}

test("no reader finds what an interrupted deletion left", async () => {
  await using site = createSite({ expose: ["session_search"] });
  const { peer, session_id } = await interruptDeletion(site);
  expect(await peer.json("sessions_list")).toEqual([]);
  expect((await peer.call("session_get", { session_id })).isError).toBe(true);
  await expect(peer.prompt("more", session_id)).rejects.toThrow("names no session");
  expect(await peer.toolJson("session_search", { query: "xylophone" })).toEqual({ hits: [] });
  expect(await loadReplays(peer.services.store)).toMatchObject({ total: 0, turns: [] });
});

test.each([
  ["the same command", (id) => ["sessions", "delete", id], 0],
  ["a deletion that is refused", () => ["sessions", "delete", "mcp_unknown"], 1],
  ["memory index", () => ["memory", "index"], 0],
])("an interrupted deletion is finished by %s", async (_, command, code) => {
  await using site = createSite({ expose: ["session_search"] });
  const { session_id } = await interruptDeletion(site);
  expect(isOnDisk(site, "xylophon")).toBe(true);
  expect(await ownerOf(site).run(...command(session_id))).toMatchObject({ code });
  expect([isOnDisk(site, "xylophon"), await site.withStore(listHiddenSessions)]).toEqual([false, []]);
});

test("a deletion stays unfinished while a reader keeps its text in the log", async () => {
  await using site = createSite();
  const id = await site.withStore((store) => seedSession(store, []));
  using reader = new Database(site.home.database);
  reader.run("BEGIN; SELECT count(*) FROM messages");
  using _ = spyOn(Bun, "sleep").mockImplementation(async () => {});
  expect((await ownerOf(site).run("sessions", "delete", id)).stderr).toContain("hold a copy");
  expect(await site.withStore(listHiddenSessions)).toEqual([id]);
});
