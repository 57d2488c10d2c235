import { expect, test } from "bun:test";
import { toToolDefinition } from "../../src/models/tool-definitions.ts";

const offer = (inputSchema, plain = false) =>
  toToolDefinition({ name: "t", description: "A tool.", inputSchema }, plain);

test("a schema that every provider takes is offered as it is", () => {
  const properties = { $schema: { const: { type: "array" } }, not: { type: "string", pattern: "\\S" } };
  const schema = { type: "object", properties, required: ["not"], additionalProperties: false };
  expect(offer(schema)).toEqual({ name: "t", description: "A tool.", inputSchema: schema });
});

test("what providers refuse in a schema is mended", () => {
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
  const schema = { properties: { pattern: { type: "string", pattern: "\\S", maxLength: 9 } } };
  expect(offer(schema, true).inputSchema).toEqual({ type: "object", properties: { pattern: { type: "string" } } });
});
