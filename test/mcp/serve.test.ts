import { expect, test } from "bun:test";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { call } from "../support/model.ts";
import { createPeer } from "../support/peer.ts";
import { eventually, isRunning, stubborn } from "../support/processes.ts";
import { createSite, OPENPROGRAM, tool } from "../support/site.ts";

/** The real server, whose stdout the test can close, and whose stderr nobody reads. */
function launchBare(site) {
  const [bun, ...args] = [...OPENPROGRAM, "mcp", "serve"];
  const child = spawn(bun, args, { env: { ...site.env, OPENPROGRAM_MCP_TOKEN: site.token } });
  const peer = createPeer((text) => child.stdin.write(text));
  child.stdout.setEncoding("utf8").on("data", peer.receive);
  const exited = once(child, "exit").then(([code]) => code);
  return Object.assign(peer, { child, exited, [Symbol.dispose]: () => child.kill("SIGKILL") });
}

function breakStdout(peer) {
  peer.child.stdout.destroy().once("close", () => peer.send({ id: "lost", method: "ping" }));
}

// Concurrent, as two of them wait out the second of grace.
test.concurrent.each([
  ["the end of input", (peer) => peer.child.stdin.end()],
  ["a broken stdout", breakStdout],
  ...["SIGINT", "SIGTERM", "SIGHUP"].map((signal) => [signal, (peer) => peer.child.kill(signal)]),
])("on %s the server cancels its turn, records that, kills the tool's processes and exits 0", async (_, stop) => {
  await using site = createSite({ tools: { stubborn } });
  using peer = launchBare(site);
  site.model.script(call("stubborn"));
  const turn = peer.begin("prompt_send", { prompt: "go" });
  const pids = (await turn.reported("pids ")).split(" ");
  expect(pids.map(isRunning)).toEqual([true, true]);
  stop(peer);
  expect(await peer.exited).toBe(0);
  await eventually(() => !pids.some(isRunning));
  expect(turn.responses()).toEqual([]);
  expect((await site.audit()).slice(-2)).toMatchObject([
    { event: "mcp.request.cancelled", reason: "connection_closed" },
    { event: "turn.finished", outcome: "cancelled" },
  ]);
});

test.concurrent("a cancel sent during a tool's synchronous work stops its result, and the turn's next tool", async () => {
  const block = tool(`
    ctx.progress("blocking");
    while (!require("node:fs").existsSync(args.until)) Bun.sleepSync(1);
    return "too late";`);
  await using site = createSite({ tools: { block } });
  const peer = await site.spawn();
  const [first, second] = ["first", "second"].map((name) => ({ until: join(site.root, name) }));
  site.model.script(call(["block", second], ["block", second]));
  const requests = [];
  for (const [name, args, { until }] of [
    ["tool_call", { name: "block", arguments: first }, first],
    ["prompt_send", { prompt: "go" }, second],
  ]) {
    const request = peer.begin(name, args);
    await request.reported("blocking");
    request.cancel();
    await peer.child.stdin.flush();
    writeFileSync(until, "");
    await peer.sdk.ping();
    requests.push(request);
  }
  await peer.close();
  expect(requests.flatMap((request) => request.responses())).toEqual([]);
  expect(await site.audit("tool.called")).toHaveLength(2);
});

test.concurrent("a module's stray errors and a stderr that is unread or closed do not stop the server", async () => {
  const unruly = tool(`
    for (let n = 0; n < 100; n++) console.log("x".repeat(50_000));
    Promise.reject(new Error("stray rejection"));
    await new Promise((resolve) => setTimeout(() => { setTimeout(resolve); throw new Error("stray throw"); }));
    return "fine";`);
  await using site = createSite({ tools: { unruly } });
  using peer = launchBare(site);
  await peer.initialize();
  expect(await peer.tool("unruly")).toMatchObject({ content: [{ text: "fine" }] });
  await once(peer.child.stderr.destroy(), "close");
  expect(await peer.tool("unruly")).toMatchObject({ content: [{ text: "fine" }] });
  peer.child.stdin.end();
  expect(await peer.exited).toBe(0);
});
