import { expect, test } from "bun:test";
import { compileSchema } from "../../src/tools/json-schema.ts";

const field = (schema, $schema = undefined) => ({ $schema, type: "object", properties: { x: schema } });

test.each([
  ["2020-12 by default", field({ prefixItems: [{ type: "integer" }] }), [1], ["one"]],
  [
    "2019-09",
    field({ items: [{}], unevaluatedItems: false }, "https://json-schema.org/draft/2019-09/schema"),
    [1],
    [1, 2],
  ],
  ["draft-07", field({ items: [{ type: "integer" }] }, "http://json-schema.org/draft-07/schema#"), [1], ["one"]],
  ["draft-06", field({ exclusiveMinimum: 1 }, "http://json-schema.org/draft-06/schema#"), 2, 1],
  ["draft-04", field({ minimum: 1, exclusiveMinimum: true }, "http://json-schema.org/draft-04/schema#"), 2, 1],
  ["a reference", { ...field({ $ref: "#/$defs/n" }), $defs: { n: { type: "integer" } } }, 1, 1.5],
  ["a reference to the root", field({ $ref: "#" }), { x: {} }, { x: 1 }],
  ["a schema with a format and a keyword of its own", field({ type: "string", format: "odd", "x-hint": 1 }), "a", 1],
  ["a pattern that is not valid in Unicode mode", field({ pattern: "^[\\w\\_\\:]+$" }), "a_b", "a b"],
])("%s is enforced", async (_, schema, good, bad) => {
  const check = await compileSchema(schema);
  expect(check({ x: good })).toBeUndefined();
  expect(check({ x: bad })).toStartWith("arguments.x");
});

test("an error names the field and what would do, and never the value", async () => {
  const check = await compileSchema({
    ...field({ enum: ["red", "blue"] }),
    required: ["x"],
    additionalProperties: false,
  });
  expect(check({ x: "SECRET" })).toBe("arguments.x must be equal to one of the allowed values (red, blue)");
  expect(check({ x: "red", y: "SECRET" })).toBe("arguments must NOT have additional properties (y)");
  expect(check({})).toBe("arguments must have required property 'x'");
});

test.each([
  ["an unknown draft", field({}, "https://example.com/schema")],
  ["an asynchronous schema", { ...field({}), $async: true }],
  ["a reference to elsewhere", field({ $ref: "other.json" })],
  ["a misspelt type", field({ type: "int" })],
  ["a schema for a string", { type: "string" }],
])("%s is refused, not passed over", async (_, schema) => {
  await expect(compileSchema(schema)).rejects.toThrow();
});
