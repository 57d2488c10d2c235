import { expect, test } from "bun:test";
import { compileSchema } from "../../src/tools/json-schema.ts";
import { withoutForeignPatterns } from "../../src/tools/mounts/patterns.ts";

const PYTHON = "^(?P<team>[A-Z]+)$";
const foreign = (pattern = PYTHON) => ({ type: "string", pattern });
const $defs = { team: foreign() };

test.each([
  ["a named group of Python", foreign(), "ops", 7],
  ["an inline flag", foreign("(?i)^ops$"), "OPS", 7],
  ["anchors that JavaScript would read as letters", foreign("\\A[a-z]+\\z"), "ops", 7],
  ["a POSIX class", foreign("^[[:alpha:]]+$"), "ops", 7],
  ["a pattern that JavaScript reads correctly", foreign("^[\\w\\_-]+$"), "a-b", "a b"],
  ["a pattern under not", { not: foreign(), maxLength: 3 }, "ops", "long"],
  ["a referenced pattern under not", { not: { $ref: "#/$defs/team" }, maxLength: 3 }, "ops", "long"],
  ["a pattern under oneOf", { oneOf: [foreign(), foreign("^[a-z]+$")] }, "ops", 7],
  ["a pattern under if", { type: "string", if: foreign(), else: { minLength: 9 } }, "OPS", 7],
  ["OpenAPI's nullable without a type", { nullable: true, allOf: [{ type: "string" }] }, "ops", 7],
  ["an id, which only draft 04 knows", { id: "x", type: "string" }, "ops", 7],
  ["a not without a pattern", { not: { const: "no" } }, "yes", "no"],
  [
    "a pattern for property names",
    { patternProperties: { [PYTHON]: { type: "string" }, "^n": { type: "number" } }, additionalProperties: false },
    { OPS: "a" },
    { n: "a" },
  ],
  ["properties named like keywords", { properties: { const: foreign(), not: foreign() } }, { const: "a" }, { not: 7 }],
  ["a constant that looks like a schema", { const: { pattern: PYTHON } }, { pattern: PYTHON }, {}],
])("with %s, what the remote accepts passes and the rest of the schema holds", async (_, x, good, bad) => {
  const schema = { type: "object", properties: { x }, $defs };
  const before = structuredClone(schema);
  const check = await compileSchema(withoutForeignPatterns(schema));
  expect(check({ x: good })).toBeUndefined();
  expect(check({ x: bad })).toStartWith("arguments.x");
  expect(schema).toEqual(before);
});
