import { expect, test } from "bun:test";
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
    text(`${"a".repeat(41)} … [clipped] … ${"b".repeat(40)}`),
    image(),
  ]);
});

test("a returned plain object is told what to return instead", () => {
  expect(toToolResult({ answer: "SECRET" }, 100).content[0].text).toEndWith(
    "The tool returned a plain object, but must return a string, such as JSON.stringify(value), or { content: [...] }.",
  );
});
