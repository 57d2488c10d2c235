import { expect, test } from "bun:test";
import * as fc from "fast-check";
import { readChatReply } from "../../../src/models/adapters/chat-reply.ts";
import { parseArguments, withDistinctIds } from "../../../src/models/tool-calls.ts";
import { delta, events } from "../../support/model.ts";

const request = { tools: [{ name: "get_time" }, { name: "add" }], onActivity() {}, onDelta() {} };
const read = (response) => readChatReply(response, request);
const piece = (index, id, name, input) => ({ index, id, function: { name, arguments: input } });
const _ = undefined;
const [A, B] = ['{"a":1}', '{"b":2}'];
const both = [
  ["add", { a: 1 }],
  ["add", { b: 2 }],
];
const one = [["add", { a: 1 }]];
const twice = [
  ["get_time", {}],
  ["get_time", {}],
];

// biome-ignore format: a row for each stream, an item for each event
test.each([
  ["pieces of two calls interleaved", [piece(0, "x", "add", '{"a"'), piece(1, "y", "add", '{"b"'), piece(0, _, _, ":1}"), piece(1, _, _, ":2}")], both],
  ["no index", [piece(_, "x", "add", '{"a"'), piece(_, _, _, ":1}"), piece(_, "y", "add", B)], both],
  ["one index for all", [piece(0, "x", "add", A), piece(0, "y", "add", B)], both],
  ["one index, interleaved by id", [piece(0, "x", "add", ""), piece(0, "y", "add", ""), piece(0, "x", _, A), piece(0, "y", _, B)], both],
  ["one id for all", [piece(0, "x", "add", A), piece(1, "x", "add", B)], both],
  ["one id and one index for all", [piece(0, "x", "add", A), piece(0, "x", "add", B)], both],
  ["neither id nor index", [piece(_, _, "add", A), piece(null, "", "add", B)], both],
  ["indexes that start late and skip", [piece(3, "x", "add", A), piece(7, "y", "add", B)], both],
  ["a new index for every piece", [piece(0, "x", "add", ""), piece(1, _, _, '{"a"'), piece(2, _, _, ":1}")], one],
  ["a new id for every piece", [piece(0, "x", "add", ""), piece(0, "y", "", '{"a"'), piece(0, "z", "", ":1}")], one],
  ["the id and name on every piece", [piece(0, "x", "add", '{"a"'), piece(0, "x", "add", ":1}"), piece(0, "x", "add", "")], one],
  ["the name after the arguments", [piece(0, "x", _, A), piece(0, _, "add", "")], one],
  ["the name in pieces", [piece(0, "x", "get_", ""), piece(0, _, "time", "")], [["get_time", {}]]],
  ["the whole call once more at the end", [piece(0, "x", "add", '{"a"'), piece(0, _, _, ":1}"), piece(0, "x", "add", '{"a": 1}')], one],
  ["arguments restated as they grow", [piece(0, "x", "add", '{"a'), piece(0, _, _, '{"a":'), piece(0, _, _, A)], one],
  ["a nested object that looks restated", [piece(0, "x", "add", '{"a":'), piece(0, _, _, A), piece(0, _, _, "}")], [["add", { a: { a: 1 } }]]],
  ["{} before and after the arguments", [piece(0, "x", "add", "{}"), piece(0, _, _, A), piece(0, _, _, "{}")], one],
  ["arguments as an object", [piece(0, "x", "add", { a: 1 })], one],
  ["arguments encoded twice", [piece(0, "x", "add", JSON.stringify(A))], one],
  ["null and missing arguments", [piece(0, "x", "get_time", null), piece(1, "y", "get_time")], twice],
  ["two argument-less calls at one index", [piece(0, "x", "get_time", ""), piece(0, "y", "get_time", "")], twice],
  ["two argument-less calls without ids", [piece(0, _, "get_time", "{}"), piece(0, _, "get_time", "{}")], twice],
  ["two argument-less calls in one event", [[piece(0, _, "get_time", ""), piece(0, _, "get_time", "")]], twice],
  ["two tools at one index without ids", [piece(0, _, "get_time", ""), piece(0, _, "add", A)], [["get_time", {}], ...one]],
  ["an empty entry", [piece(0, "x", "add", A), piece(1, "", "", ""), null], one],
  ["a nameless call beside a valid one", [piece(0, "x", "add", A), piece(1, "y", _, B)], [...one, ["", { b: 2 }]]],
  ["broken arguments beside valid ones", [piece(0, "x", "add", '{"b":'), piece(0, "y", "add", A)], [["add", _], ...one]],
  ["two objects run together", [piece(0, "x", "add", A), piece(0, _, _, B)], [["add", _]]],
])("calls are told apart despite %s", async (_name, pieces, expected) => {
  const chunks = pieces.map((each) => delta({ tool_calls: [each].flat() }));
  const calls = withDistinctIds((await read(events(...chunks, delta({}, "stop"))())).parts);
  expect(calls.map(({ name, input }) => [name, parseArguments(input)])).toEqual(expected);
  expect(new Set(calls.map(({ id }) => id).filter(Boolean)).size).toBe(expected.length);
});

test("the calls of a well-formed stream survive any cutting of its arguments and its bytes", async () => {
  const calls = fc.array(fc.dictionary(fc.constantFrom("a", "{", "河"), fc.jsonValue({ maxDepth: 2 })), {
    maxLength: 3,
  });
  await fc.assert(
    fc.asyncProperty(calls, fc.integer({ min: 1, max: 9 }), async (all, size) => {
      const inputs = all.map((args) => JSON.stringify(args));
      const pieces = inputs.flatMap((input, index) => [
        piece(index, `id${index}`, "add", ""),
        ...input.match(new RegExp(`.{1,${size}}`, "gsu")).map((part) => piece(index, _, _, part)),
      ]);
      const bytes = await events(...pieces.map((each) => delta({ tool_calls: [each] })), delta({}, "stop"))().bytes();
      const body = new ReadableStream({
        start(stream) {
          for (let at = 0; at < bytes.length; at += size * 11) stream.enqueue(bytes.subarray(at, at + size * 11));
          stream.close();
        },
      });
      expect((await read(new Response(body))).parts.map(({ input }) => input)).toEqual(inputs);
    }),
    { seed: 4, numRuns: 60 },
  );
});

const hi = JSON.stringify(delta({ content: "hi" }));
const stop = JSON.stringify(delta({}, "stop"));

test.each([
  [
    "CRLF, comments and no space",
    `: ping\r\n\r\nevent: message\r\ndata:${hi}\r\n\r\ndata:\r\n\r\ndata:${stop}\r\n\r\n`,
  ],
  ["no blank lines, no last line feed and no [DONE]", `data: ${hi}\ndata: ${stop}`],
  ["an event over two lines", `data: ${hi.slice(0, 11)}\ndata: ${hi.slice(11)}\n\ndata: ${stop}\n\n`],
  ["events without choices", `data: {}\n\ndata: ${hi}\n\ndata: ${stop}\n\ndata: {"choices":null,"error":null}\n\n`],
  ["content as blocks", `data: ${JSON.stringify(delta({ content: [{ type: "text", text: "hi" }] }, "stop"))}\n\n`],
  [
    "the message repeated whole",
    `data: ${hi}\n\ndata: {"choices":[{"message":{"content":"hi"},"finish_reason":"stop"}]}`,
  ],
  ["rubbish after the finish reason", `data: ${hi}\n\ndata: ${stop}\n\ndata: {"usa`],
  ["a named event that is no chunk", `event: ping\ndata: keep-alive\n\ndata: ${hi}\n\ndata: ${stop}\n\n`],
  ["bare carriage returns and a byte-order mark", `\ufeffdata: ${hi}\r\rdata: ${stop}\r\r`],
  ["no stream at all", JSON.stringify({ choices: [{ message: { content: "hi" }, finish_reason: "stop" }] }, null, 2)],
])("an answer is read despite %s", async (_name, body) => {
  expect(await read(new Response(body))).toEqual({ parts: [{ type: "text", text: "hi" }], finish: "stop" });
});

test.each([
  ["an error event", `data: ${hi}\n\ndata: {"error":{"code":429}}\n\ndata: ${stop}\n\n`, "refused", 429],
  ["llama.cpp's error field", 'error: {"code":400,"message":"no"}\n\ndata: [DONE]\n\n', "refused", 400],
  ["an event named error", 'event: error\ndata: {"status_code":400,"message":"no"}\n\n', "refused", 400],
  ["vLLM's bare error", 'data: {"object":"error","type":"BadRequestError"}\n\n', "refused", 400],
  ["an error that is a string", '{"error":"the runner has crashed"}', "refused", 0],
  ["an event that is not JSON", `data: ${hi.slice(0, 20)}\n\ndata: ${stop}\n\n`, "broken", 0],
  ["a page", "<!doctype html><p>Welcome", "wrong-format", 0],
  ["some other JSON", '{"status":"ok"}', "wrong-format", 0],
])("a reply with status 200 and %s is no answer", async (_name, body, problem, status) => {
  expect(await read(new Response(body)).catch((error) => error)).toMatchObject({ problem, status });
});

test("a stream without blank lines is passed on as it arrives", async () => {
  const heard = Promise.withResolvers();
  const body = new ReadableStream({
    async start(stream) {
      stream.enqueue(Buffer.from(`data: ${hi}\n`));
      await heard.promise;
      stream.enqueue(Buffer.from(`data: ${stop}\ndata: [DONE]\n`));
    },
  });
  const onDelta = (type, text) => type === "text" && text === "hi" && heard.resolve();
  expect(await readChatReply(new Response(body), { ...request, onDelta })).toMatchObject({ finish: "stop" });
});

test("a line that never ends is given up on", async () => {
  const piece = Buffer.alloc(8 * 1024 * 1024, "x");
  const body = new ReadableStream({ pull: (stream) => stream.enqueue(piece) });
  expect(await read(new Response(body)).catch((error) => error)).toMatchObject({ problem: "oversized" });
});

test.each([
  [
    { prompt_tokens: 9, prompt_tokens_details: { cached_tokens: 4 }, cost: 0.25 },
    { cached_tokens: 4, cost: 0.25 },
  ],
  [{ prompt_tokens: 9, cost_in_usd_ticks: 25e8 }, { cost: 0.25 }],
  [{ prompt_tokens: 9, cost: 0.5, is_byok: true, cost_details: { upstream_inference_cost: 10 } }, { cost: 10.5 }],
  [{ prompt_tokens: 9, cost: 10, is_byok: false, cost_details: { upstream_inference_cost: 10 } }, { cost: 10 }],
  [{ prompt_tokens: 9, prompt_cache_hit_tokens: 4 }, { cached_tokens: 4 }],
  [{ prompt_tokens: 9, prompt_tokens_details: null, cost: "free" }, {}],
])("the usage %j is read, and survives a later chunk that lacks it", async (usage, expected) => {
  const reply = await read(
    events({ ...delta({ content: "hi" }, "stop"), usage }, { usage: { completion_tokens: 2 } })(),
  );
  expect(reply.usage).toEqual({ input_tokens: 9, output_tokens: 2, ...expected });
});

test.each([
  [{ completion_tokens: 60, total_tokens: 160, completion_tokens_details: { reasoning_tokens: 50 } }, 60],
  [{ completion_tokens: 60, total_tokens: 210, completion_tokens_details: { reasoning_tokens: 50 } }, 110],
  [{ completion_tokens: 60, total_tokens: 210 }, 110],
  [{ completion_tokens: 10, completion_tokens_details: { reasoning_tokens: 50 } }, 60],
])("the reasoning in %j counts as output once, which makes %d", async (usage, output_tokens) => {
  const reply = await read(events({ ...delta({ content: "hi" }, "stop"), usage: { prompt_tokens: 100, ...usage } })());
  expect(reply.usage).toMatchObject({ output_tokens });
});
