import { expect, test } from "bun:test";
import * as fc from "fast-check";
import { createFrameReader, MAX_LINE_BYTES } from "../../../src/mcp/stdio/frames.ts";

const ping = (id, params = undefined) => JSON.stringify({ jsonrpc: "2.0", id, method: "ping", params });
const read = (line) => createFrameReader()(Buffer.concat([Buffer.from(line), Buffer.from("\n")]));
const nested = (depth) => ping(1, { deep: JSON.parse("[".repeat(depth - 2) + "]".repeat(depth - 2)) });

test.each([
  ["text", "hello", -32700, undefined],
  ["broken UTF-8", Buffer.from(ping("\xff"), "latin1"), -32700, undefined],
  ["a batch", `[${ping(1)}]`, -32600, undefined],
  ["a null id", ping(null), -32600, undefined],
  ["an id that a double would round", '{"jsonrpc":"2.0","id":9007199254740993,"method":"ping"}', -32600, undefined],
  ["a long id", ping("x".repeat(1025)), -32600, undefined],
  ["no method", '{"jsonrpc":"2.0","id":7}', -32600, 7],
  ["another version", '{"jsonrpc":"1.0","id":0,"method":"ping"}', -32600, 0],
  ["a list for params", ping("", []), -32602, ""],
  ["129 levels", nested(129), -32600, undefined],
])("a line with %s is refused", (_, line, code, id) => {
  expect(read(line)).toEqual([{ kind: "invalid", id, code, message: expect.any(String) }]);
});

test.each([
  ["CRLF", `${ping(1)}\r`],
  ["a byte-order mark", `\ufeff${ping(1)}`],
  ["blank lines before it", `\n \r\n${ping(1)}`],
  ["128 levels", nested(128)],
  ["brackets in its strings", ping(1, { a: "\\", b: `"${"[".repeat(200)}` })],
])("a request with %s is taken", (_, line) => {
  expect(read(line)).toMatchObject([{ kind: "request", id: 1 }]);
});

test("a line of 16 MiB is taken, and a longer one is refused once, before it has ended", () => {
  const reader = createFrameReader();
  const line = Buffer.alloc(MAX_LINE_BYTES, " ");
  line.write(ping(1));
  expect([reader(line), reader(Buffer.from("\n"))]).toMatchObject([[], [{ id: 1 }]]);
  expect([reader(line), reader(Buffer.from(" ")), reader(line)]).toMatchObject([[], [{ code: -32600 }], []]);
  expect(reader(Buffer.from(`${ping(2)}\n${ping(3)}\n`))).toMatchObject([{ id: 3 }]);
});

test("any bytes, split anywhere, neither crash the reader nor cost it a valid request", async () => {
  const params = fc.record({ text: fc.string({ unit: "binary" }), value: fc.jsonValue({ maxDepth: 2 }) });
  const request = fc.tuple(fc.oneof(fc.integer(), fc.string()), params).map(([id, params]) => ping(id, params));
  const junk = fc.oneof(
    fc.uint8Array(),
    fc.string({ unit: fc.constantFrom(...'{}[]":,\\\r\n 0e') }),
    fc.json({ maxDepth: 2 }),
    fc.tuple(request, fc.nat()).map(([line, at]) => line.slice(0, at % line.length)),
  );
  const lines = fc.array(fc.oneof(fc.record({ request }), fc.record({ junk })));
  const property = fc.property(lines, fc.array(fc.integer({ min: 1, max: 200 }), { minLength: 1 }), (lines, sizes) => {
    const bytes = Buffer.concat(lines.flatMap((line) => [Buffer.from(line.request ?? line.junk), Buffer.from("\n")]));
    const reader = createFrameReader();
    const messages = [];
    for (let at = 0, n = 0; at < bytes.length; at += sizes[n++ % sizes.length])
      messages.push(...reader(bytes.subarray(at, at + sizes[n % sizes.length])));
    expect(messages).toEqual(createFrameReader()(bytes));
    const requests = messages.filter(({ kind }) => kind === "request").map(({ id, params }) => ping(id, params));
    expect(requests).toEqual(lines.flatMap((line) => line.request ?? []));
  });
  await fc.assert(property, { seed: 1, numRuns: 500 });
});

test("a response is passed on and never refused, however malformed it is", () => {
  expect(read(`{"id":[],"result":7}\n${ping(1)}`)).toMatchObject([{ kind: "response" }, { kind: "request", id: 1 }]);
});
