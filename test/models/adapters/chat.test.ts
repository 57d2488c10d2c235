import { expect, test } from "bun:test";
import { delta, events, say } from "../../support/model.ts";
import { createSite, tool } from "../../support/site.ts";

test("OpenRouter's reasoning blocks and Gemini's call signatures go back whole after a restart", async () => {
  await using site = createSite({ tools: { look: tool('return "seen";') } });
  const block = { type: "reasoning.text", format: "anthropic-claude-v1", index: 0 };
  const encrypted = { type: "reasoning.encrypted", data: "opaque", index: 0 };
  const extra_content = { google: { thought_signature: "signed call" } };
  const call = { id: "functions.look:0", function: { name: "look", arguments: "{}" }, extra_content };
  site.model.script(
    events(
      delta({ reasoning: "Let", reasoning_details: [{ ...block, text: "Let", signature: null }] }),
      delta({ reasoning: " me", reasoning_details: [{ ...block, text: " me" }] }),
      delta({ reasoning_details: [{ ...block, signature: "signed" }, encrypted] }),
      delta({ tool_calls: [call] }, "tool_calls"),
    ),
    say("done"),
  );
  const { session_id } = await (await site.embed()).prompt("go");
  await (await site.embed()).prompt("again", session_id);
  expect(site.model.requests[2].messages[1]).toEqual({
    role: "assistant",
    content: null,
    reasoning_details: [{ ...block, text: "Let me", signature: "signed" }, encrypted],
    tool_calls: [{ ...call, type: "function" }],
  });
});

test("an Anthropic model behind OpenRouter is asked to cache", async () => {
  await using site = createSite();
  site.configure({
    providers: { openrouter: { base_url: site.model.url, api_key: "key" } },
    agents: { main: { model: "openrouter/anthropic/claude-sonnet-5.5", instructions: "Be brief." } },
  });
  await (await site.embed()).prompt("go");
  const cached = (text) => [{ type: "text", text, cache_control: { type: "ephemeral" } }];
  expect(site.model.requests[0]).toMatchObject({
    model: "anthropic/claude-sonnet-5.5",
    messages: [{ content: cached("Be brief.") }, { content: cached("go") }],
  });
});

test("Mistral's thinking stays out of the answer, and goes back as a block of the content", async () => {
  await using site = createSite();
  const thinking = (text) => ({ type: "thinking", thinking: [{ type: "text", text }] });
  site.model.script(
    events(
      delta({ content: [thinking("Let")] }),
      delta({ content: [thinking(" me")] }),
      delta({ content: "Yes." }, "stop"),
    ),
  );
  const peer = await site.embed();
  const { session_id, text } = await peer.prompt("go");
  await peer.prompt("again", session_id);
  expect(text).toBe("Yes.");
  expect(site.model.requests[1].messages[1]).toEqual({
    role: "assistant",
    content: [thinking("Let me"), { type: "text", text: "Yes." }],
  });
});

test("a call that Groq refuses to pass on goes back to the model as an error, and never runs", async () => {
  await using site = createSite({ tools: { look: tool('return "seen";') } });
  const message = "tool call validation failed: parameters for tool look did not match schema: missing 'path'";
  site.model.script(
    events({ error: { message, type: "invalid_request_error", code: "tool_use_failed" } }),
    say("done"),
  );
  expect(await (await site.embed()).prompt("go")).toMatchObject({ failed: false, text: "done" });
  expect(site.model.requests[1].messages.slice(1)).toMatchObject([
    { content: expect.stringContaining("missing 'path'"), tool_calls: [{ function: { name: "look" } }] },
    { role: "tool", content: expect.stringContaining("INVALID_ARGUMENTS") },
  ]);
  expect(await site.audit("tool.called")).toEqual([]);
});
