import { expect, test } from "bun:test";
import * as fc from "fast-check";
import { editToml, parseToml } from "../../src/clients/toml.ts";

test.each([
  ["an empty file", "", "[a.b]\nc = 1\n"],
  ["a file with no last line end", "x = 0", "x = 0\n\n[a.b]\nc = 1\n"],
  ["a value with a comment", '[a.b] # one\n  c = "#" # two\n', "[a.b] # one\n  c = 1 # two\n"],
  ["a table that lacks the key", "[a.b]\nd = 0\n\n# next\n[e]\n", "[a.b]\nd = 0\nc = 1\n\n# next\n[e]\n"],
  ["CRLF", "[a.b]\r\nd = 0\r\n", "[a.b]\r\nd = 0\r\nc = 1\r\n"],
  ["quoted keys", "[ \"a\" . 'b' ]\n'c' = 0\n", "[ \"a\" . 'b' ]\n'c' = 1\n"],
  ["dotted keys", "[a]\nb.d = 0\n", "[a]\nb.d = 0\nb.c = 1\n"],
  ["an inline table", 'a = { "x=y" = 0 } # kept\n', 'a = { "x=y" = 0, b = { c = 1 } } # kept\n'],
  ["a value of several lines", "[a.b]\nc = [\n  0,\n]\nd = 0\n", "[a.b]\nc = 1\nd = 0\n"],
  ["a table below it", "[a.b.d]\nc = 0\n", "[a.b.d]\nc = 0\n\n[a.b]\nc = 1\n"],
  ["a header inside a string", 'x = """\n[a.b]\nc = 0\n"""\n', 'x = """\n[a.b]\nc = 0\n"""\n\n[a.b]\nc = 1\n'],
])("setting a.b.c changes nothing else, given %s", (_, before, after) => {
  expect(editToml(before, { path: ["a", "b", "c"], value: 1 })).toBe(after);
});

test("a key is removed, and its comment stays", () => {
  expect(editToml("[a]\nb = 0 # why\nc = 1\n", { path: ["a", "b"], value: undefined })).toBe("[a]\n# why\nc = 1\n");
});

test("any string goes into any document and comes back with all the rest", async () => {
  const text = fc.string({ unit: fc.constantFrom(..."ab#=[].\"'\\\n \t\x7fé河") });
  const table = fc.dictionary(text, fc.oneof(text, fc.array(text), fc.dictionary(text, text)), { maxKeys: 3 });
  await fc.assert(
    fc.property(table, table, text, (top, servers, value) => {
      const before = Bun.TOML.stringify({ ...top, servers });
      const after = Bun.TOML.parse(editToml(before, { path: ["servers", "ours", "key"], value }));
      expect(after).toEqual({ ...top, servers: { ...servers, ours: { key: value } } });
    }),
    { seed: 1, numRuns: 50 },
  );
});

test("a syntax error names its line and quotes none", () => {
  expect(() => parseToml('a = 1\nkey = "sk-secret\n', "c.toml")).toThrow(/^c\.toml, line 2, column \d+: [^\n]*$/);
});

test("a table is removed with the tables below it, wherever they stand, and its neighbours' comments stay", () => {
  const before = "[a.b]\nc = [\n  1,\n]\n\n# theirs\n[a.bb]\nc = 1\n\n[ a.b.d ]\ne = 1\n\n# next\n[f]\n";
  expect(editToml(before, { path: ["a", "b"], value: undefined })).toBe("\n# theirs\n[a.bb]\nc = 1\n\n# next\n[f]\n");
});
