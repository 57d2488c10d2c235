import { expect, test } from "bun:test";
import { splitThinking, withoutThinking } from "../../src/models/thinking.ts";

test.each([
  ["<think>Hm.</think>\n\nYes.", "Hm.", "Yes."],
  ["\n<thinking>a </think> b</thinking>Say </thinking> twice.", "a </think> b", "Say </thinking> twice."],
  ["<think>never closed", "never closed", ""],
  ["Strip <think>this</think> first.", undefined, "Strip <think>this</think> first."],
  [" <things> are <b>", undefined, " <things> are <b>"],
])("%p is the reasoning %p and the text %p, however it is streamed", (reply, reasoning, text) => {
  const parts = splitThinking([{ type: "text", text: reply }]);
  expect(Object.fromEntries(parts.map((part) => [part.type, part.text]))).toEqual({ reasoning, text });
  for (let size = 1; size <= reply.length; size++) {
    const streamed = [];
    const write = withoutThinking((piece) => streamed.push(piece));
    for (let at = 0; at < reply.length; at += size) write(reply.slice(at, at + size));
    expect(streamed.join("")).toBe(text);
  }
});
