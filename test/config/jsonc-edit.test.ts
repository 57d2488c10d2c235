import { expect, test } from "bun:test";
import * as fc from "fast-check";
import { parseJsonc } from "../../src/config/jsonc.ts";
import { editJsonc } from "../../src/config/jsonc-edit.ts";

test.each([
  [
    "a new key goes below its neighbour's comment",
    '{\n  "a": 1 // on a\n}',
    "b",
    2,
    '{\n  "a": 1, // on a\n  "b": 2\n}',
  ],
  [
    "a new key takes the file's tabs, line ends and trailing commas",
    '{\r\n\t"a": 1,\r\n}',
    "b.c",
    2,
    '{\r\n\t"a": 1,\r\n\t"b": {\r\n\t\t"c": 2\r\n\t},\r\n}',
  ],
  ["a new value leaves its line alone", '{ "a": /* x */ 1 } // y', "a", 2, '{ "a": /* x */ 2 } // y'],
  [
    "a removal spares the comment before",
    '{\n  "a": 1, // on a\n  "b": 2\n}',
    "b",
    undefined,
    '{\n  "a": 1 // on a\n}',
  ],
  [
    "a removal spares the comment after",
    '{\n  "a": 1,\n  // on b\n  "b": 2\n}',
    "a",
    undefined,
    '{\n  // on b\n  "b": 2\n}',
  ],
  ["a removal leaves no lone comma", '{ "a": 1, }', "a", undefined, "{ }"],
  ["removing what is absent changes nothing", '{ "a": 1 }', "b.c", undefined, '{ "a": 1 }'],
  [
    "a list keeps the comments between its items",
    '{\n  "a": [\n    "x",\n    "y" // why\n  ]\n}',
    "a",
    ["y", "z"],
    '{\n  "a": [\n    "y", // why\n    "z"\n  ]\n}',
  ],
])("%s", (_, before, key, value, after) => {
  expect(editJsonc(before, { path: key.split("."), value })).toBe(after);
});

test("a key below something that is no object is refused", () => {
  expect(() => editJsonc('{\n"a": [\n1\n]\n}', { path: ["a", "b"], value: 1 })).toThrow("holds no object");
});

test("however a file is laid out, an edit gives the right value and loses no comment", async () => {
  const tokens = '{ "a" : 1 , "list" : [ "x" , "y" ? ] , "inner" : { "b" : 2 ? } , "empty" : { } ? }'.split(" ");
  const gap = fc.constantFrom("", " ", "\n", "\r\n  ", " // note, }\n", " /* note, ] */ ", "\n/* note\n*/");
  const change = fc.oneof(
    fc.record({
      key: fc.constantFrom("a", "new", "inner.b", "inner.new", "empty.new"),
      value: fc.constantFrom(7, { c: [] }),
    }),
    fc.record({ key: fc.constant("list"), value: fc.shuffledSubarray(["x", "y", "z", { w: 1 }]) }),
  );
  const layout = fc.array(gap, { minLength: tokens.length, maxLength: tokens.length });
  const notes = (text) => text.split("note").length;
  await fc.assert(
    fc.property(layout, fc.constantFrom(",", ""), change, fc.boolean(), (gaps, trailing, { key, value }, removes) => {
      const before = tokens.map((token, at) => (token === "?" ? trailing : token) + gaps[at]).join("");
      const path = key.split(".");
      const after = editJsonc(before, { path, value: removes ? undefined : value });
      const expected = parseJsonc(before, "before");
      (path.length > 1 ? expected[path[0]] : expected)[path.at(-1)] = removes ? undefined : value;
      expect(parseJsonc(after, "after")).toEqual(expected);
      if (!removes) expect(notes(after)).toBe(notes(before));
    }),
    { seed: 1, numRuns: 500 },
  );
});
