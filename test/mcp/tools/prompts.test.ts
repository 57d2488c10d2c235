import { expect, test } from "bun:test";
import { readdirSync, readFileSync } from "node:fs";
import { deriveClientId } from "../../../src/policy/tokens.ts";
import { call, reject, say, stall } from "../../support/model.ts";
import { createSite, tool } from "../../support/site.ts";

test("a prompt is answered, listed, read, and continued by a later process", async () => {
  await using site = createSite();
  const first = await site.spawn();
  const answer = await first.prompt("  Which river\nis longest?");
  const { session_id, assistant_msg_id } = answer;
  expect(Object.entries(answer)).toEqual([
    ["session_id", expect.stringMatching(/^mcp_[0-9a-f]{32}$/)],
    ["text", "echo:   Which river\nis longest?"],
    ["assistant_msg_id", expect.any(String)],
    ["failed", false],
  ]);
  expect(await first.close()).toBe(0);

  const second = await site.spawn();
  const now = expect.closeTo(Date.now() / 1000, -2);
  expect((await second.json("sessions_list")).map(Object.entries)).toEqual([
    [
      ["id", session_id],
      ["title", "Which river is longest?"],
      ["updated_at", now],
    ],
  ]);
  expect((await second.json("session_get", { session_id })).map(Object.entries)).toEqual([
    [
      ["id", expect.any(String)],
      ["role", "user"],
      ["content", "  Which river\nis longest?"],
      ["timestamp", now],
    ],
    [
      ["id", assistant_msg_id],
      ["role", "assistant"],
      ["content", answer.text],
      ["timestamp", now],
    ],
  ]);
  await second.prompt("And the next?", session_id);
  expect(site.model.requests[1].messages).toEqual([
    { role: "user", content: "  Which river\nis longest?" },
    { role: "assistant", content: answer.text },
    { role: "user", content: "And the next?" },
  ]);
});

test("a new session is listed while its first turn runs, and is busy for every connection", async () => {
  await using site = createSite();
  const [mine, other] = [await site.embed(), await site.embed()];
  site.model.script(stall());
  const session_id = await mine.begin("prompt_send", { prompt: "slow" }).reported("session ");
  expect(await other.json("sessions_list")).toMatchObject([{ id: session_id, title: "slow" }]);
  for (const peer of [mine, other]) {
    expect(await peer.prompt("me too", session_id)).toEqual({
      error: expect.any(String),
      reason_code: "SESSION_BUSY",
      session_id,
    });
  }
  expect(await other.history(session_id)).toEqual(["slow"]);
});

test("sessions_list gives the hundred sessions that were updated last", async () => {
  await using site = createSite({ config: { agents: {} } });
  const peer = await site.embed();
  const ids = [];
  for (let n = 0; n < 101; n++) ids.push((await peer.prompt(`prompt ${n}`)).session_id);
  await peer.prompt("again", ids[0]);
  expect((await peer.json("sessions_list")).map(({ id }) => id)).toEqual([ids[0], ...ids.slice(2).reverse()]);
});

test("with no model, a prompt fails with the command that fixes it", async () => {
  await using site = createSite({ config: { agents: {} } });
  const peer = await site.embed();
  const answer = await peer.prompt("hello");
  expect(answer).toMatchObject({ failed: true, text: expect.stringContaining("openprogram init --model") });
  expect((await peer.json("session_get", { session_id: answer.session_id })).at(-1)).toMatchObject({
    id: answer.assistant_msg_id,
    content: `[failed: ${answer.text}]`,
  });
  expect(site.model.requests).toEqual([]);
});

test("a turn runs the model's calls in order, and session_get leaves that traffic out", async () => {
  await using site = createSite({ tools: { double: tool("return String(args.n * 2);") } });
  const peer = await site.embed();
  site.model.script(call(["double", { n: 1 }], ["double", { n: 4 }]), say("2 and 8"));
  const { session_id, text } = await peer.prompt("double them");
  expect(text).toBe("2 and 8");
  expect(site.model.requests[1].messages.slice(2)).toMatchObject([
    { role: "tool", content: "2" },
    { role: "tool", content: "8" },
  ]);
  expect(await peer.history(session_id)).toEqual(["double them", "2 and 8"]);
});

test("the audit log tells a turn's story in ids, codes and counts alone", async () => {
  await using site = createSite({ tools: { lookup: tool('return "private result";') } });
  const peer = await site.embed();
  site.model.script(call(["lookup", { q: "private argument" }], "a private name"), say("private answer"), reject(400));
  const turn = peer.begin("prompt_send", { prompt: "private prompt" }, 41);
  await turn.response();
  const client_id = deriveClientId(site.token);
  const origin = { time: expect.any(Number), client_id, request_id: 41, session_id: await turn.reported("session ") };
  expect(await site.audit()).toEqual([
    { time: expect.any(Number), event: "mcp.connection.opened", client_id },
    { ...origin, event: "turn.started" },
    { ...origin, event: "tool.called", tool: "lookup" },
    { ...origin, event: "tool.denied", reason: "UNKNOWN_TOOL" },
    {
      ...origin,
      event: "turn.finished",
      outcome: "answered",
      agent: "main",
      model: "local/test",
      input_tokens: 22,
      output_tokens: 10,
    },
  ]);
});

test("the token is stored nowhere, wherever a client puts it", async () => {
  await using site = createSite({ expose: ["memory_append"] });
  const peer = await site.embed();
  await peer.begin("prompt_send", { prompt: `${"x".repeat(50)} ${site.token}` }, site.token).response();
  await peer.tool("memory_append", { text: `the token is ${site.token}`, scope: site.token });
  await expect(peer.tool(site.token)).rejects.toMatchObject({ code: -32601 });
  await peer.close();
  const files = readdirSync(site.home.directory).filter((name) => name.startsWith("openprogram.db"));
  const stored = files.map((name) => readFileSync(`${site.home.directory}/${name}`, "latin1").toLowerCase()).join("");
  expect(stored).toContain("the token is [redacted]");
  expect(stored.includes(site.token.slice(0, 20).toLowerCase())).toBe(false);
});
