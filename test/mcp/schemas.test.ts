import { expect, test } from "bun:test";
import { parseInvocation } from "../../src/mcp/tools/index.ts";
import { createSite } from "../support/site.ts";

const description = expect.any(String);
const text = { type: "string", minLength: 1, pattern: "\\S", description };
const closed = (properties = {}, required = undefined) => ({
  type: "object",
  properties,
  ...(required && { required }),
  additionalProperties: false,
});
const reader = { readOnlyHint: true, openWorldHint: false };
const actor = { readOnlyHint: false, destructiveHint: true, openWorldHint: true };

test("tools/list is exactly the six frozen tools, in order", async () => {
  await using site = createSite({ expose: ["memory_search", "ticket"] });
  const peer = await site.spawn();
  await peer.sdk.listTools();
  expect(peer.frames.at(-1).result).toStrictEqual({
    tools: [
      { name: "sessions_list", description, inputSchema: closed(), annotations: reader },
      {
        name: "session_get",
        description,
        inputSchema: closed({ session_id: text }, ["session_id"]),
        annotations: reader,
      },
      {
        name: "prompt_send",
        description,
        inputSchema: closed({ prompt: text, session_id: text }, ["prompt"]),
        annotations: actor,
      },
      {
        name: "prompt_cancel",
        description,
        inputSchema: closed({ session_id: text }, ["session_id"]),
        annotations: { readOnlyHint: false, destructiveHint: false, idempotentHint: true, openWorldHint: false },
      },
      { name: "tools_list", description, inputSchema: closed(), annotations: reader },
      {
        name: "tool_call",
        description,
        inputSchema: closed({ name: text, arguments: { type: "object", additionalProperties: true, description } }, [
          "name",
        ]),
        annotations: actor,
      },
    ],
  });
});

function refusal(params, lenient = false) {
  try {
    parseInvocation(params, lenient);
  } catch ({ code, message }) {
    return { code, message };
  }
}

test.each([
  ["sessions_list", { extra: "SECRET" }, "extra is not a known key"],
  ["sessions_list", { constructor: "SECRET" }, "constructor is not a known key"],
  ["tools_list", JSON.parse('{"__proto__":"SECRET"}'), "__proto__ is not a known key"],
  ["sessions_list", [], "arguments must be an object"],
  ["sessions_list", null, "arguments must be an object"],
  ["tool_call", "SECRET", "arguments must be an object"],
  ["session_get", {}, "session_id is required"],
  ["session_get", { session_id: " \n" }, "session_id must not be blank"],
  ["prompt_cancel", { session_id: ["SECRET"] }, "session_id must be a string"],
  ["prompt_send", { prompt: "" }, "prompt must not be empty"],
  ["prompt_send", { prompt: "SECRET", session_id: "" }, "omit session_id"],
  ["prompt_send", { prompt: "SECRET", session_id: null }, "omit session_id"],
  ["prompt_send", { prompt: "SECRET", authority_tier: "SECRET" }, "use only prompt, session_id"],
  ["prompt_send", { prompt: "SECRET", wait_for_previous: true }, "--lenient"],
  ["tool_call", { name: "x", arguments: ["SECRET"] }, "arguments must be an object"],
  ["tool_call", { name: "x", arguments: '{"a":"SECRET"}' }, "--lenient"],
])("%s refuses %j, naming the field and echoing no value", (name, args, fix) => {
  const { code, message } = refusal({ name, arguments: args });
  expect([code, message]).toEqual([-32602, expect.stringContaining(fix)]);
  expect(message).not.toContain("SECRET");
});

test("a name outside the six is an unknown method, and a missing one is invalid", () => {
  for (const name of ["bash", "toString", "Prompt_send", ""]) expect(refusal({ name }).code).toBe(-32601);
  for (const name of [undefined, 6]) expect(refusal({ name }).code).toBe(-32602);
});

test("a tool's own arguments pass whatever their keys", () => {
  const args = JSON.parse('{"constructor":1,"__proto__":2,"wait_for_previous":3}');
  for (const lenient of [false, true]) {
    expect(
      parseInvocation({ name: "tool_call", arguments: { name: "x", arguments: args } }, lenient).args.arguments,
    ).toBe(args);
  }
});

test.each([
  ["sessions_list", { wait_for_previous: true }, {}],
  ["prompt_send", { prompt: "hi", session_id: "" }, { prompt: "hi" }],
  ["prompt_send", { prompt: "hi", session_id: null }, { prompt: "hi" }],
  ["prompt_send", '{"prompt":"hi"}', { prompt: "hi" }],
  ["tool_call", { name: "x", arguments: '{"a":1}' }, { name: "x", arguments: { a: 1 } }],
])("--lenient takes %s with %j, and leaves the caller's input as it was", (name, given, args) => {
  const params = Object.freeze({ name, arguments: Object.freeze(given) });
  const before = JSON.stringify(params);
  expect(parseInvocation(params, true).args).toStrictEqual(args);
  expect(refusal(params).code).toBe(-32602);
  expect(JSON.stringify(params)).toBe(before);
});

test.each([
  ["prompt_send", { prompt: "hi", permission_mode: "bypass" }],
  ["session_get", { session_id: "" }],
  ["tool_call", { name: "x", arguments: "[1]" }],
  ["tool_call", { name: "x", arguments: "{broken" }],
])("--lenient still refuses %s with %j", (name, args) => {
  expect(refusal({ name, arguments: args }, true).code).toBe(-32602);
});
