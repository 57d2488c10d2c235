import { expect, test } from "bun:test";
import { readdirSync, rmSync } from "node:fs";
import { createSession } from "../../src/store/sessions.ts";
import { extendTurn, finishTurn, openTurn } from "../../src/store/turns.ts";
import { call, say } from "../support/model.ts";
import { eventually, isRunning, stubborn } from "../support/processes.ts";
import { createSite, tool } from "../support/site.ts";

test.concurrent("a paused process keeps its turn; a killed one leaves no child, and its turn is closed, not rerun", async () => {
  await using site = createSite({ tools: { stubborn } });
  const [doomed, heir] = await Promise.all([site.spawn(), site.embed()]);
  const { session_id } = await doomed.prompt("first");
  site.model.script(call("stubborn", "stubborn"));
  const pids = (await doomed.begin("prompt_send", { prompt: "go", session_id }).reported("pids ")).split(" ");

  // Paused inside a write, it would hold the database's lock as well as its turn.
  await heir.services.store.write(() => doomed.child.kill("SIGSTOP"));
  const whilePaused = [await heir.prompt("mine?", session_id), await heir.history(session_id)];
  doomed.child.kill("SIGKILL");
  await doomed.exited;
  expect(whilePaused).toMatchObject([{ reason_code: "SESSION_BUSY" }, ["first", "echo: first", "go"]]);
  await eventually(() => !pids.some(isRunning));

  expect(await heir.history(session_id)).toEqual(["first", "echo: first", "go", "[interrupted]"]);
  expect(await heir.prompt("carry on", session_id)).toMatchObject({ text: "echo: carry on" });
  expect(site.model.requests[2].messages.slice(4, 6)).toMatchObject([
    { role: "tool", content: expect.stringContaining("outcome unknown") },
    { role: "tool", content: expect.stringContaining("not run") },
  ]);
  expect(await site.audit("tool.called")).toHaveLength(1);
  expect((await site.audit("turn.finished")).map(({ outcome }) => outcome)).toEqual([
    "answered",
    "interrupted",
    "answered",
  ]);
  expect(readdirSync(site.home.locks)).toHaveLength(1);
});

test.concurrent("a process that is taken for dead can write no more to its turn, and its next turn is safe", async () => {
  await using site = createSite();
  const [ousted, heir] = [await site.embed(), await site.embed()];
  const [first, second] = [Promise.withResolvers(), Promise.withResolvers()];
  const after = (go) => (request) => go.promise.then(() => say("mine")(request));
  site.model.script(after(first), say("theirs"), after(second));
  const late = ousted.prompt("one");
  await site.model.request(0);
  const [{ id }] = await heir.json("sessions_list");
  rmSync(site.home.locks, { recursive: true });
  await heir.prompt("two", id);
  first.resolve();
  expect(await late).toMatchObject({ reason_code: "STORE_UNAVAILABLE", text: "mine" });

  const next = ousted.prompt("three", id);
  await site.model.request(2);
  expect(await heir.history(id)).toEqual(["one", "[interrupted]", "two", "theirs", "three"]);
  second.resolve();
  expect(await next).toMatchObject({ text: "mine", failed: false });
});

test.concurrent("a tool that ignores its signal neither blocks a cancel nor writes to the session afterwards", async () => {
  const release = Promise.withResolvers();
  globalThis.releaseDeafTool = release.promise;
  const deaf = tool(`
    ctx.progress("running");
    await globalThis.releaseDeafTool;
    ctx.progress("too late");
    await ctx.ask("too late?");
    return "too late";`);
  await using site = createSite({ tools: { deaf } });
  const peer = await site.embed();
  site.model.script(call("deaf"), (request) => {
    release.resolve();
    return say("next")(request);
  });
  const turn = peer.begin("prompt_send", { prompt: "go" });
  await turn.reported("running");
  const session_id = await turn.reported("session ");
  expect(await peer.json("prompt_cancel", { session_id })).toMatchObject({ cancelled: true });
  await peer.prompt("again", session_id);
  const stored = peer.services.store.all("SELECT text FROM messages");
  expect(JSON.stringify([stored, peer.frames])).not.toContain("too late");
  expect(await peer.history(session_id)).toEqual(["go", "[cancelled]", "again", "next"]);
  expect(await site.audit("question.declined")).toEqual([]);
});

test("a turn that has been closed stores no further step", async () => {
  await using site = createSite();
  await site.withStore((store) => {
    const turn = openTurn(store, createSession(store, { agent: "main", source: "mcp" }), "go", { client_id: "c" }, {});
    const message = { role: "assistant", text: "late" };
    finishTurn(store, turn, { outcome: "interrupted", message });
    expect(() => extendTurn(store, turn, message)).toThrow("Another process closed this turn");
  });
});
