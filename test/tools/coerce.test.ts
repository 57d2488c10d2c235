import { expect, test } from "bun:test";
import { coerceArguments } from "../../src/tools/coerce.ts";

const INTEGER = { type: "integer" };
const BOOLEAN = { type: "boolean" };
const STRING = { type: "string" };
const object = (properties, rest = {}) => ({ type: "object", properties, ...rest });
const $defs = {
  "a/count": INTEGER,
  sized: object({ kind: { const: "size" }, value: INTEGER }),
};
const coerce = async (schema, x, rest = JSON.stringify(schema).includes("$defs") ? { $defs } : {}) =>
  (await coerceArguments(object({ x: schema }, rest), { x })).x;
const TAGGED = { oneOf: [{ $ref: "#/$defs/sized" }, object({ kind: { enum: ["name"] }, value: STRING })] };

test.each([
  ["a number", { type: "number" }, "-2.5e1", -25],
  ["a boolean", BOOLEAN, "false", false],
  ["a list of types", { type: ["integer", "null"] }, "5", 5],
  ["an enum of numbers", { enum: [1, 2] }, "2", 2],
  ["a constant", { const: true }, "true", true],
  ["a reference", { $ref: "#/$defs/a~1count" }, "5", 5],
  ["a reference to the root", { $ref: "#" }, { x: { x: {} } }, { x: { x: {} } }],
  ["allOf", { allOf: [{ type: ["string", "integer"] }, INTEGER] }, "5", 5],
  ["an optional object", { anyOf: [object({ n: INTEGER }), { type: "null" }] }, { n: "5" }, { n: 5 }],
  ["the tagged branch of a union", TAGGED, { kind: "size", value: "5" }, { kind: "size", value: 5 }],
  [
    "the branch whose required key is there",
    { anyOf: [object({ a: INTEGER }, { required: ["a"] }), object({ b: INTEGER }, { required: ["b"] })] },
    { a: "5" },
    { a: 5 },
  ],
  ["nested items", { items: { items: INTEGER } }, [["1", 2]], [[1, 2]]],
  ["a tuple", { prefixItems: [STRING, INTEGER], items: BOOLEAN }, ["1", "2", "true"], ["1", 2, true]],
  ["a key with a slash", object({ "a/b~": INTEGER }), { "a/b~": "5" }, { "a/b~": 5 }],
  ["every item of a long list", { items: INTEGER }, Array(2000).fill("1"), Array(2000).fill(1)],
  [
    "a schema with a pattern of another dialect",
    object({ n: INTEGER, id: { pattern: "(?P<a>b)" } }),
    { n: "5" },
    { n: 5 },
  ],
  [
    "further properties",
    object({ zip: STRING }, { patternProperties: { "^is": BOOLEAN }, additionalProperties: INTEGER }),
    { zip: "1", isOn: "true", constructor: "3" },
    { zip: "1", isOn: true, constructor: 3 },
  ],
])("a string is converted for %s", async (_, schema, given, wanted) => {
  expect(await coerce(schema, given)).toEqual(wanted);
});

test.each([
  ["a schema that allows anything", {}, "5"],
  ["a list of types with string", { type: ["string", "number"] }, "5"],
  ["an enum with a string", { enum: ["auto", 5] }, "5"],
  ["a union with a string", { anyOf: [INTEGER, STRING] }, "5"],
  ["the other tagged branch", TAGGED, { kind: "name", value: "5" }],
  ["a number where a boolean is asked for", BOOLEAN, "1"],
  ["a union whose string is too short", { anyOf: [INTEGER, { ...STRING, minLength: 2 }] }, "5"],
  ["what JSON would not read as a number", { items: INTEGER }, ["", " 5", "05", "0x5", "5px", "1e999", "null"]],
  ["an integer that would lose digits", INTEGER, "9007199254740993"],
])("nothing is converted for %s", async (_, schema, given) => {
  expect(await coerce(schema, given)).toEqual(given);
});

test("the arguments are left untouched, and a deep recursive union is converted at every level", async () => {
  const branch = (kind) => object({ kind: { const: kind }, n: INTEGER, next: { $ref: "#" } });
  const nest = (n) => Array.from({ length: 100 }).reduce((next) => ({ kind: "b", n, next }), { kind: "b", n });
  const args = nest("1");
  expect(await coerceArguments({ anyOf: [branch("a"), branch("b")] }, args)).toEqual(nest(1));
  expect(args).toEqual(nest("1"));
});
