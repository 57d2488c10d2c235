import { expect, test } from "bun:test";
import { toToolDefinition } from "../../src/models/tool-definitions.ts";

const offer = (inputSchema, plain = false) =>
  toToolDefinition({ name: "t", description: "A tool.", inputSchema }, plain);

test("a schema that every provider takes is offered as it is", () => {
  const properties = { $schema: { const: { type: "array" } }, not: { type: "string", pattern: "^a$" } };
  const schema = { type: "object", properties, required: ["not"], additionalProperties: false };
  expect(offer(schema)).toEqual({ name: "t", description: "A tool.", inputSchema: schema });
});

test("what providers refuse in a schema is fixed", () => {
  const properties = {
    list: { type: "array" },
    pair: { type: "array", items: [{ type: "string" }, { type: "number", minimum: 0, exclusiveMinimum: true }] },
  };
  expect(offer({}).inputSchema).toEqual({ type: "object", properties: {} });
  expect(offer({ $schema: "http://json-schema.org/draft-04/schema#", properties }).inputSchema).toEqual({
    type: "object",
    properties: {
      list: { type: "array", items: {} },
      pair: { type: "array", items: { anyOf: [{ type: "string" }, { type: "number", minimum: 0 }] } },
    },
  });
});

test("alternatives at the top become properties, and their rule moves to the description", () => {
  const oneOf = [{ properties: { id: { type: "integer" } } }, { properties: { url: { type: "string" } } }];
  expect(offer({ oneOf })).toMatchObject({
    description: expect.stringContaining(JSON.stringify({ oneOf })),
    inputSchema: { type: "object", properties: { id: { type: "integer" }, url: { type: "string" } } },
  });
  expect(offer({ oneOf }).inputSchema.oneOf).toBeUndefined();
});

test("a plain schema loses its constraints, but no property that is named like one", () => {
  const schema = { properties: { pattern: { type: "string", pattern: "^a$", maxLength: 9 } } };
  expect(offer(schema, true).inputSchema).toEqual({ type: "object", properties: { pattern: { type: "string" } } });
});

test("boolean schemas and the pattern \\S, which llama.cpp and Ollama refuse, are left out", () => {
  const properties = {
    any: true,
    never: false,
    text: { type: "string", pattern: "\\S" },
    pair: { type: "array", prefixItems: [true], items: false, uniqueItems: true },
    either: { anyOf: [false, { type: "null" }], default: false },
  };
  expect(offer({ properties }).inputSchema.properties).toEqual({
    any: {},
    text: { type: "string" },
    pair: { type: "array", prefixItems: [{}], items: {}, uniqueItems: true },
    either: { anyOf: [{ type: "null" }], default: false },
  });
});

test("what OpenAI refuses anywhere in a schema is left out", () => {
  const properties = {
    a: { type: "object", propertyNames: { maxLength: 3 } },
    b: { pattern: "^(?!x)" },
    c: { pattern: "^x$" },
  };
  const { inputSchema } = toToolDefinition({ name: "look", description: "", inputSchema: { properties } });
  expect(inputSchema.properties).toEqual({ a: { type: "object" }, b: {}, c: { pattern: "^x$" } });
});
