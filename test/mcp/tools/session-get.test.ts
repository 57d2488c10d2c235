import { expect, test } from "bun:test";
import { say } from "../../support/model.ts";
import { textOf } from "../../support/peer.ts";
import { createSite } from "../../support/site.ts";

const AWKWARD = '河"\\\n🙂';

async function converse(site, peer, answers) {
  site.model.script(...answers.map(say));
  let id: string;
  for (const _ of answers) id = (await peer.prompt("go on", id)).session_id;
  return id;
}

async function within(bytes, result) {
  const text = textOf(await result);
  expect(Buffer.byteLength(text)).toBeLessThanOrEqual(bytes);
  return JSON.parse(text);
}

test.each([
  [[], "sessions export"],
  [["session_read"], "session_read"],
])("a session that does not fit gives its newest rows behind a notice (exposed: %j)", async (expose, pointer) => {
  await using site = createSite({ expose });
  const [roomy, tight] = [await site.embed(), await site.embed({ resultBytes: 1500 })];
  const session_id = await converse(
    site,
    roomy,
    [..."abcdef"].map((letter) => AWKWARD.repeat(20) + letter),
  );
  const all = await roomy.json("session_get", { session_id });
  const [notice, ...rows] = await within(1500, tight.call("session_get", { session_id }));
  expect(rows.length).toBeGreaterThan(2);
  expect(rows).toEqual(all.slice(-rows.length));
  expect(notice).toEqual({
    id: expect.any(String),
    role: "system",
    content: expect.stringContaining(pointer),
    timestamp: expect.any(Number),
  });
  expect(notice.content).toStartWith(`${all.length - rows.length} earlier`);
});

test("at the smallest size, a long answer is clipped with a mark, keeps its ids, and is stored whole", async () => {
  await using site = createSite({ expose: ["session_read"] });
  const peer = await site.embed({ resultBytes: 400 });
  const long = AWKWARD.repeat(300);
  site.model.script(say(long));
  const { session_id, assistant_msg_id, text } = await within(400, peer.call("prompt_send", { prompt: "talk" }));
  expect(text).toMatch(/^河".*… \[clipped.*\] ….*河/s);
  expect(await within(400, peer.call("session_get", { session_id }))).toMatchObject([
    { role: "system" },
    { id: assistant_msg_id, content: expect.stringMatching(/^河".*… \[clipped.*\] ….*河/s) },
  ]);
  expect(await (await site.embed()).history(session_id)).toEqual(["talk", long]);
});

test("session_read gives every row whole, in pages that fit", async () => {
  await using site = createSite({ expose: ["session_read"] });
  const [roomy, tight] = [await site.embed(), await site.embed({ resultBytes: 600 })];
  const session_id = await converse(site, roomy, ["short", AWKWARD.repeat(200), "", "last"]);
  const rows = new Map();
  for (let cursor: string; cursor !== null; ) {
    const page = await within(600, tight.tool("session_read", { session_id, cursor }));
    for (const row of page.messages) {
      expect(row.content.isWellFormed()).toBe(true);
      rows.set(row.id, { ...row, content: (rows.get(row.id)?.content ?? "") + row.content });
    }
    cursor = page.next_cursor;
  }
  expect([...rows.values()]).toEqual(await roomy.json("session_get", { session_id }));
});

test("session_read refuses an unknown session, and a cursor from another", async () => {
  await using site = createSite({ expose: ["session_read"] });
  const peer = await site.embed({ resultBytes: 600 });
  const [one, other] = [await converse(site, peer, ["x".repeat(2000)]), await converse(site, peer, ["y"])];
  const { next_cursor } = await peer.toolJson("session_read", { session_id: one });
  expect(textOf(await peer.tool("session_read", { session_id: other, cursor: next_cursor }))).toStartWith(
    "[error] STALE_CURSOR",
  );
  expect(textOf(await peer.tool("session_read", { session_id: "nobody" }))).toStartWith("[error] SESSION_NOT_FOUND");
});

test.each(["12", "lots", "1e6"])("serve refuses --result-bytes %s as wrong usage", async (value) => {
  await using site = createSite();
  expect(await site.cli("mcp", "serve", "--result-bytes", value)).toEqual({
    code: 2,
    stdout: "",
    stderr: expect.stringContaining("at least"),
  });
});
