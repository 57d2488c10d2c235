import { isObject, type JsonObject } from "../base/json.ts";
import type { Tool } from "../tools/tool.ts";

/** A tool as a model is told of it. The gate checks the tool's own schema, so this one may be looser. */
export type ToolDefinition = Pick<Tool, "name" | "description" | "inputSchema">;

/** Keywords whose value is a schema or a list of them, and those whose value names schemas. */
const NESTED = /^(items|prefixItems|additionalProperties|contains|propertyNames|anyOf|oneOf|allOf|not|if|then|else)$/;
const NAMED = /^(properties|patternProperties|\$defs|definitions)$/;

/** What is left for a server that has refused a schema: llama.cpp, for one, takes only some patterns. */
const PLAIN = /^(type|description|properties|required|items|enum|anyOf|oneOf|allOf|\$ref|\$defs|definitions)$/;

/** Anthropic and OpenAI refuse these at the top of a schema. */
const NOT_AT_TOP = /^(anyOf|oneOf|allOf|not|enum|const)$/;

function toPortableSchema(schema: unknown, plain: boolean): unknown {
  if (Array.isArray(schema)) return schema.map((item) => toPortableSchema(item, plain));
  if (!isObject(schema)) return schema;
  const copy: JsonObject = {};
  for (const [keyword, value] of Object.entries(schema)) {
    const isDraft4Bound = keyword.startsWith("exclusiveM") && typeof value === "boolean";
    if (keyword === "$schema" || isDraft4Bound || (plain && !PLAIN.test(keyword))) continue;
    if (NAMED.test(keyword) && isObject(value))
      copy[keyword] = Object.fromEntries(
        Object.entries(value).map(([name, item]) => [name, toPortableSchema(item, plain)]),
      );
    else copy[keyword] = NESTED.test(keyword) ? toPortableSchema(value, plain) : value;
  }
  // Anthropic reads every schema as 2020-12, where `items` is no list. OpenAI wants it on every array.
  if (Array.isArray(copy.items)) copy.items = { anyOf: copy.items };
  if ([copy.type].flat().includes("array")) copy.items ??= {};
  return copy;
}

export function toToolDefinition({ name, description, inputSchema }: ToolDefinition, plain = false): ToolDefinition {
  const keywords = Object.entries(toPortableSchema(inputSchema, plain) as JsonObject);
  const schema = Object.fromEntries(keywords.filter(([keyword]) => !NOT_AT_TOP.test(keyword)));
  const rules = Object.fromEntries(keywords.filter(([keyword]) => NOT_AT_TOP.test(keyword)));
  const branches = [rules.allOf, rules.anyOf, rules.oneOf, schema].flat().filter(isObject);
  const properties = Object.assign({}, ...branches.map((branch) => branch.properties));
  if (Object.keys(rules).length > 0) description += `\nThe arguments must also match ${JSON.stringify(rules)}`;
  return { name, description, inputSchema: { ...schema, type: "object", properties } };
}
