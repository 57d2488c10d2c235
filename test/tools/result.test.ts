import { expect, test } from "bun:test";
import * as fc from "fast-check";
import { byteLength, clipText, fitJson, fitText } from "../../src/base/clip.ts";
import { toToolResult } from "../../src/tools/result.ts";

const text = (text) => ({ type: "text", text });
const image = (data = "AAEC", mimeType = "image/png") => ({ type: "image", data, mimeType });

test("isError is the tool's own word, never read from its text", () => {
  expect(toToolResult("[error] Error: only words", 100)).toEqual({
    content: [text("[error] Error: only words")],
    isError: false,
    details: {},
  });
  expect(toToolResult({ content: [text("all is well")], isError: true }, 100)).toMatchObject({
    content: [text("all is well")],
    isError: true,
  });
});

test("text and images keep their order, and lose whatever else they carry", () => {
  const content = [
    { ...image(), _meta: { secret: 1 } },
    { ...text("a chart"), annotations: {} },
  ];
  expect(toToolResult({ content }, 100).content).toStrictEqual([image(), text("a chart")]);
});

test("base64 that is wrapped or unpadded is made plain", () => {
  expect(toToolResult({ content: [image("AAEC\nAw")] }, 100).content).toEqual([image("AAECAw==")]);
});

test.each([
  ["nothing", undefined],
  ["a number", 7],
  ["a plain object", { answer: 7 }],
  ["audio behind text", { content: [text("listen"), { type: "audio", data: "AAEC", mimeType: "audio/wav" }] }],
  ["a link", { content: [{ type: "resource_link", uri: "file:///x" }] }],
  ["an image that is not base64", { content: [image("not base64!")] }],
  ["an empty image", { content: [image("")] }],
  ["an image that is a page", { content: [image("AAEC", "text/html")] }],
  ["an isError that is no boolean", { content: [], isError: "no" }],
])("%s fails closed", (_, value) => {
  expect(toToolResult(value, 100)).toMatchObject({
    isError: true,
    content: [text(expect.stringMatching(/^\[error\] UNSUPPORTED_CONTENT/))],
  });
});

test("an image too large for a frame is an error, and text too large for the limit is clipped", () => {
  expect(toToolResult({ content: [image("A".repeat(9 << 20))] }, 100).details.reason_code).toBe("RESULT_TOO_LARGE");
  expect(toToolResult({ content: [text("a".repeat(60)), image(), text("b".repeat(60))] }, 100).content).toEqual([
    text(`${"a".repeat(60)}\n${"b".repeat(26)}… [clipped]`),
    image(),
  ]);
});

test("clipped text is a whole-character start of the original, with a mark", async () => {
  await fc.assert(
    fc.property(fc.string({ unit: "binary", minLength: 60 }), fc.integer({ min: 20, max: 59 }), (original, bytes) => {
      const clipped = clipText(original, bytes);
      expect(byteLength(clipped)).toBeWithin(bytes - 3, bytes + 1);
      expect(
        clipped.isWellFormed() && clipped.endsWith("… [clipped]") && original.startsWith(clipped.slice(0, -11)),
      ).toBe(true);
    }),
    { seed: 1 },
  );
});

test("a tool's JSON stays JSON within the limit, and loses nothing without a mark", async () => {
  const value = fc.array(fc.oneof(fc.jsonValue(), fc.string({ unit: "binary", maxLength: 600, size: "max" })), {
    maxLength: 8,
  });
  await fc.assert(
    fc.property(value, fc.integer({ min: 400, max: 2000 }), (original, bytes) => {
      const fitted = fitText(JSON.stringify(original), bytes);
      expect(byteLength(fitted)).toBeLessThanOrEqual(bytes);
      expect(JSON.stringify(JSON.parse(fitted)) === JSON.stringify(original) || fitted.includes("[clipped]")).toBe(
        true,
      );
    }),
    { seed: 1 },
  );
});

test("a list of ours that cannot fit keeps its first items, and the last of them says so", () => {
  const list = Array.from({ length: 100 }, (_, id) => ({ id, title: "Hi" }));
  expect(JSON.parse(fitJson(list, 110))).toEqual([
    list[0],
    list[1],
    { id: 2, title: "Hi … [clipped: 97 more left out]" },
  ]);
});

test("clipping a tool's JSON leaves its numbers as they were written", () => {
  expect(fitText(`[12345678901234567890,1.10,"${"x".repeat(500)}"]`, 200)).toStartWith('[12345678901234567890,1.10,"x');
});
