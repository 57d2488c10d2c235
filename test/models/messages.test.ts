import { expect, test } from "bun:test";
import * as fc from "fast-check";
import { parseConfig } from "../../src/config/load.ts";
import { findAgent } from "../../src/models/agents.ts";
import { createCompatCache } from "../../src/models/compat.ts";
import { findModelLimits } from "../../src/models/limits.ts";
import { requestStep } from "../../src/models/step.ts";
import { readAllMessages, readBranch } from "../../src/store/messages.ts";
import { createSession, findSession, moveHead } from "../../src/store/sessions.ts";
import { extendTurn, finishTurn, hasLiveTurn, openTurn } from "../../src/store/turns.ts";
import { call, reject, say } from "../support/model.ts";
import { createSite, tool } from "../support/site.ts";

/** Each format's request as a list of `[kind, text or id, name, arguments]`. */
const READERS = {
  "openai-compatible": ({ messages }) =>
    messages.flatMap(({ role, content, tool_calls = [], tool_call_id }) => [
      ...(content === null ? [] : [role === "tool" ? ["result", tool_call_id] : [role, content]]),
      ...tool_calls.map(({ id, function: call }) => ["call", id, call.name, JSON.parse(call.arguments)]),
    ]),
  anthropic: ({ messages }) =>
    messages.flatMap(({ role, content }) =>
      content.map(({ type, text, id, name, input, tool_use_id }) =>
        type === "text" ? [role, text] : id ? ["call", id, name, input] : ["result", tool_use_id],
      ),
    ),
  openai: ({ input }) =>
    input.map(({ role, content, call_id, name, arguments: args }) =>
      role
        ? [role, content[0]?.text ?? content]
        : name
          ? ["call", call_id, name, JSON.parse(args)]
          : ["result", call_id],
    ),
  google: ({ contents }) =>
    contents.flatMap(({ role, parts }) =>
      parts.map(({ text, functionCall: call, functionResponse: result }) =>
        call
          ? ["call", call.id, call.name, call.args]
          : result
            ? ["result", result.id]
            : [role.replace("model", "assistant"), text],
      ),
    ),
};

/** What the strictest of the providers demand between them. */
function expectValid(items, hasTools: boolean) {
  const of = (kind: string) => items.filter((item) => item[0] === kind);
  const order = items.map(([kind]) => kind[0]).join("");
  expect(order).toMatch(hasTools ? /^(u(a*c+r+)*a+)*u$/ : /^(ua+)*u$/);
  for (const [, calls, results] of order.matchAll(/(c+)(r+)/g)) expect(results.length).toBe(calls.length);
  const ids = of("call").map(([, id]) => id);
  expect(of("result").map(([, id]) => id)).toEqual([...new Set(ids)]);
  for (const [, id, name, args] of of("call")) {
    expect(`${id} ${name}`).toMatch(/^[a-zA-Z0-9]{9} [\w-]{1,64}$/);
    expect(args.constructor).toBe(Object);
  }
  for (const [, text] of [...of("user"), ...of("assistant")]) expect(text.trim()).not.toBe("");
  expect(items.at(-1)).toEqual(["user", "next"]);
}

const text = fc.constantFrom("", " \n", "words", "long ".repeat(200));
const aCall = fc.record({
  name: fc.constantFrom("look", "", "functions.look", "x".repeat(65)),
  input: fc.constantFrom("", '{"a":1}', '{"a":', "[]", "7"),
});
const aTurn = fc.record({
  steps: fc.array(fc.record({ text, calls: fc.array(aCall, { minLength: 1, maxLength: 3 }) }), { maxLength: 3 }),
  /** How many of its messages the turn gets to store. */
  stored: fc.nat(9),
  outcome: fc.constantFrom("answered", "cancelled", "failed", "crashed"),
  text,
  rewind: fc.option(fc.nat(99), { freq: 2 }),
});

/** Stores a turn as another model's, which reuses its call ids in every step. */
function play(store, turn, { steps, stored, outcome, text, rewind }) {
  const messages = steps.flatMap(({ text, calls }) => {
    const parts = calls.map((call, at) => ({ type: "call", id: `functions.look:${at}`, ...call }));
    const thought = { type: "reasoning", text: "secret", metadata: { anthropic: { signature: "secret" } } };
    return [
      { role: "assistant", text, model: "other/model", parts: [thought, { type: "text", text }, ...parts] },
      ...parts.map(({ id, name }) => ({ role: "tool", text, callId: id, name, isError: false, ran: true })),
    ];
  });
  for (const message of messages.slice(0, stored)) extendTurn(store, turn, message);
  const { session_id } = turn.origin;
  if (outcome === "crashed") store.run("UPDATE turns SET process = ? WHERE id = ?", crypto.randomUUID(), turn.id);
  else finishTurn(store, turn, { outcome, message: { role: "assistant", text } });
  expect(hasLiveTurn(store, session_id)).toBe(false);
  const all = readAllMessages(store, session_id);
  if (rewind !== null) moveHead(store, session_id, all[rewind % all.length].id);
}

test("however turns were interrupted or rewound, the next request is valid for a strict provider", async () => {
  await using site = createSite();
  site.model.otherwise = reject(400);
  const { store } = (await site.embed()).services;
  const look = { name: "look", description: "Looks.", inputSchema: {} };
  const type = fc.constantFrom(...Object.keys(READERS));
  const window = fc.constantFrom(1000, 100_000);
  await fc.assert(
    fc.asyncProperty(
      fc.array(aTurn, { maxLength: 4 }),
      type,
      fc.boolean(),
      window,
      async (turns, type, hasTools, context_window) => {
        const sessionId = await store.write(() => {
          const session = createSession(store, { agent: "main", source: "mcp" });
          const open = (prompt) => openTurn(store, session, prompt, { client_id: "0123456789abcdef" }, {});
          for (const turn of turns) play(store, open("go"), turn);
          return open("next").origin.session_id;
        });
        const settings = {
          providers: { strict: { type, base_url: site.model.url } },
          agents: { main: { model: "strict/gemini-3.5-flash", context_window } },
        };
        const before = site.model.requests.length;
        const config = parseConfig(JSON.stringify(settings), "config.json");
        const agent = findAgent(config, "main");
        const target = {
          config,
          compatCache: createCompatCache(),
          agent,
          sessionId,
          signal: new AbortController().signal,
        };
        await requestStep(target, {
          limits: await findModelLimits(target),
          messages: [...readBranch(store, findSession(store, sessionId).head)].reverse(),
          tools: hasTools ? [look] : [],
        });
        expectValid(READERS[type](site.model.requests[before]), hasTools);
        expect(JSON.stringify(site.model.requests[before])).not.toContain("secret");
      },
    ),
    { seed: 4, numRuns: 150 },
  );
});

test("each request begins with the whole of the one before it, though the model reuses a call id", async () => {
  await using site = createSite({ tools: { look: tool('return "seen";') } });
  const same = call("look");
  site.model.script(same, same, say("one"), same, say("two"));
  const peer = await site.embed();
  await peer.prompt("again", (await peer.prompt("go")).session_id);
  const { messages } = site.model.requests[4];
  for (const earlier of site.model.requests)
    expect(messages.slice(0, earlier.messages.length)).toEqual(earlier.messages);
  expect(new Set(messages.flatMap(({ tool_call_id }) => tool_call_id ?? [])).size).toBe(3);
});

test("once no tool is offered, earlier calls are told in words", async () => {
  await using site = createSite({ tools: { look: tool('return "seen";') } });
  site.model.script(call(["look", { at: 1 }]), say("done"));
  const { session_id } = await (await site.embed()).prompt("go");
  site.configure({ mcp_server: {} });
  await (await site.embed()).prompt("again", session_id);
  expect(site.model.requests[2].messages[1]).toEqual({
    role: "assistant",
    content: '\n[called look with {"at":1}, which returned: seen]\ndone',
  });
});
