import { afterEach, expect, jest, test } from "bun:test";
import { PassThrough } from "node:stream";
import * as fc from "fast-check";
import { createTransport } from "../../../src/mcp/stdio/transport.ts";
import { createSite } from "../../support/site.ts";

const MIB = 1024 * 1024;

const request = (id, params = {}, method = "work") => ({ id, method, params });
const cancel = (requestId, rest = {}) => ({ method: "notifications/cancelled", params: { requestId, ...rest } });
const lineOf = (message) => `${JSON.stringify({ jsonrpc: "2.0", ...message })}\n`;

/** The transport waits on nothing but the event loop, so after these turns it has done all that it will. */
async function quiet(turns = 20) {
  while (turns-- > 0) await new Promise(setImmediate);
}

/** The transport alone, with the test as both its client and its server. */
function createWire() {
  const input = new PassThrough();
  const frames = [];
  const started = [];
  let unread: PromiseWithResolvers<void> | undefined;
  const transport = createTransport(input, (line) => {
    frames.push(JSON.parse(line));
    return unread?.promise;
  });
  const wire = {
    input,
    transport,
    frames,
    /** The requests that the server has been handed, each with a way to answer it. */
    started,
    ended: false,
    ids: () => frames.map(({ id }) => id),
    /** Sends these as one chunk. */
    send(...messages) {
      input.write(messages.map(lineOf).join(""));
      return quiet();
    },
    /** The client takes one more frame, and none after it. */
    stopReading() {
      unread = Promise.withResolvers();
    },
    resume(error?: Error) {
      (error ? unread.reject : unread.resolve)(error);
      unread = undefined;
      return quiet();
    },
  };
  transport.onmessage = ({ id }) => {
    const answer = (result = {}) => transport.send({ jsonrpc: "2.0", id, result }).then(() => quiet());
    started.push({ ...transport.request(id), answer });
  };
  transport.ended.then(() => Object.assign(wire, { ended: true }));
  transport.start();
  return wire;
}

/** A wire whose client has left more than 8 MiB unread. */
async function cloggedWire() {
  const wire = createWire();
  await wire.send(request("a"), request("b"), request("live"));
  wire.stopReading();
  for (const { answer } of wire.started.slice(0, 2)) await answer({ text: "x".repeat(4.1 * MIB) });
  return wire;
}

afterEach(() => jest.useRealTimers());

test.each([
  [0, {}],
  ["", {}],
  [7, { reason: null }],
  ["7", { reason: { odd: true }, _meta: 1 }],
])("the request %j, cancelled with %j, gets no result and no progress", async (id, rest) => {
  const wire = createWire();
  await wire.send(request(id, { _meta: { progressToken: 1 } }));
  await wire.send(cancel(id, rest));
  const [work] = wire.started;
  work.progress(1, "late");
  await work.answer();
  expect([work.signal.reason, wire.frames]).toEqual(["request_cancelled", []]);
  await wire.transport.idle();
});

test('1 and "1" are two requests', async () => {
  const wire = createWire();
  await wire.send(request(1), request("1"));
  await wire.send(cancel("1"));
  for (const { answer } of wire.started) await answer();
  expect(wire.ids()).toEqual([1]);
});

test("a cancel for initialize, for an unknown id or for no id is ignored", async () => {
  const wire = createWire();
  await wire.send(cancel(2), request(1, {}, "initialize"), request(2), cancel(1), cancel(3), cancel(), cancel(null));
  for (const { answer } of wire.started) await answer();
  expect(wire.ids()).toEqual([1, 2]);
});

test("a duplicate id is refused without an id, and the first request can still be cancelled", async () => {
  const wire = createWire();
  await wire.send(request(1), request(1), { id: 1 });
  await wire.send(cancel(1));
  await wire.started[0].answer();
  expect(wire.started).toHaveLength(1);
  expect(wire.frames).toEqual(Array(2).fill({ jsonrpc: "2.0", error: { code: -32600, message: expect.any(String) } }));
});

test("a request whose cancel shares its chunk is cancelled before the server sees it", async () => {
  const wire = createWire();
  const aborted = [];
  wire.transport.onmessage = ({ id }) => aborted.push(wire.transport.request(id).signal.aborted);
  await wire.send(request(1), request(2), cancel(1));
  expect(aborted).toEqual([true, false]);
});

test("a reused id gets its own answer, never that of the cancelled request before it", async () => {
  const wire = createWire();
  await wire.send(request(1));
  await wire.send(cancel(1), request(1));
  await wire.started[0].answer({ from: "cancelled" });
  await wire.send(request(1));
  await wire.started[1].answer({ from: "second" });
  await wire.send(request(1));
  await wire.started[2].answer({ from: "third" });
  expect(wire.frames.map(({ result, error }) => result?.from ?? error.code)).toEqual([-32600, "second", "third"]);
});

test("a cancel takes back the result and the progress that wait behind a slow reader", async () => {
  const wire = createWire();
  await wire.send(request(1), request(2, { _meta: { progressToken: 2 } }), request(3));
  wire.stopReading();
  for (const { id, progress, answer } of wire.started) {
    if (id === 2) progress(1, "waiting");
    await answer();
  }
  await wire.send(cancel(2));
  await wire.resume();
  expect(wire.ids()).toEqual([1, 3]);
});

test("a frame of 8 MiB is written, and a larger response becomes an error", async () => {
  const wire = createWire();
  await wire.send(request(1), request(2));
  const text = "x".repeat(8 * MIB - lineOf({ id: 1, result: { text: "" } }).length);
  await wire.started[0].answer({ text });
  await wire.started[1].answer({ text: `é${text.slice(1)}` });
  expect(wire.frames.map(({ id, error }) => [id, error?.code])).toEqual([
    [1, undefined],
    [2, -32603],
  ]);
});

test("with 8 MiB unread, no request starts and progress is dropped, but cancels are heard", async () => {
  const wire = await cloggedWire();
  const live = wire.started[2];
  live.progress(1, "dropped");
  await wire.send(request("held"), cancel("live"));
  expect([wire.started.length, live.signal.aborted]).toEqual([3, true]);
  await wire.resume();
  expect([wire.started.at(-1).id, wire.ids()]).toEqual(["held", ["a", "b"]]);
});

test("with 40 MiB waiting, input is left unread, and five seconds of that end the connection", async () => {
  const wire = await cloggedWire();
  jest.useFakeTimers();
  for (const id of [1, 2, 3]) await wire.send(request(id, { text: "x".repeat(11 * MIB) }));
  await wire.send(cancel("live"));
  jest.advanceTimersByTime(4999);
  await quiet();
  expect([wire.started[2].signal.aborted, wire.ended]).toEqual([false, false]);
  jest.advanceTimersByTime(1);
  await quiet();
  expect(wire.ended).toBe(true);
});

test("at the end of input, a last line with no newline counts, and what is answered is still written", async () => {
  const wire = createWire();
  await wire.send(request(1), request(2));
  wire.input.end(lineOf(cancel(1)).trim());
  await wire.transport.ended;
  for (const { answer } of wire.started) await answer();
  expect(wire.ids()).toEqual([2]);
});

test("a broken output ends the connection, and nothing waits to be written", async () => {
  const wire = await cloggedWire();
  await wire.resume(new Error("EPIPE"));
  await wire.started[2].answer();
  await wire.transport.idle();
  expect([wire.ended, wire.ids()]).toEqual([true, ["a"]]);
});

test("whatever its params, a request to the real server gets one response, free of exception text", async () => {
  await using site = createSite();
  const peer = await site.embed();
  const keys = ["_meta", "task", "name", "arguments", "progressToken", "protocolVersion", "__proto__"];
  const json = fc.jsonValue({ maxDepth: 1 });
  const params = fc.dictionary(fc.constantFrom(...keys), fc.oneof(json, fc.dictionary(fc.constantFrom(...keys), json)));
  const method = fc.constantFrom("initialize", "ping", "tools/list", "tools/call", "tasks/get", "", "__proto__");
  const requests = await fc.sample(fc.record({ method, params }), { seed: 1, numRuns: 200 });
  peer.write(requests.map((fields, n) => lineOf({ ...fields, id: `fuzz-${n}` })).join(""));
  await peer.sdk.ping();
  const responses = peer.frames.filter(({ id }) => typeof id === "string");
  expect(responses.map(({ id }) => id).sort()).toEqual(requests.map((_, n) => `fuzz-${n}`).sort());
  expect(responses.filter(({ error }) => error?.code === -32603)).toEqual([]);
});
