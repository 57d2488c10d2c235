import { asObject, isObject, type JsonObject } from "../base/json.ts";
import type { Tool } from "../tools/tool.ts";

/** A tool as a model is told of it. The gate checks the tool's own schema, so this one may be looser. */
export type ToolDefinition = Pick<Tool, "name" | "description" | "inputSchema">;

/** Keywords whose value is a schema or a list of them, and those whose value names schemas. */
const NESTED = /^(items|prefixItems|additionalProperties|contains|anyOf|oneOf|allOf|not|if|then|else)$/;
const NAMED = /^(properties|patternProperties|\$defs|definitions)$/;

/** The keywords that are kept for a server that has refused a schema. llama.cpp, for one, takes only some patterns. */
const PLAIN = /^(type|description|properties|required|items|enum|anyOf|oneOf|allOf|\$ref|\$defs|definitions)$/;

/** Anthropic and OpenAI refuse these at the top of a schema. */
const NOT_AT_TOP = /^(anyOf|oneOf|allOf|not|enum|const)$/;

/** Whether to leave a keyword out because a provider refuses it. That only makes the schema looser. */
function isRefused(keyword: string, value: unknown): boolean {
  // OpenAI takes neither `propertyNames` nor a pattern that looks ahead or behind.
  if (keyword === "propertyNames" || (keyword === "pattern" && /\(\?<?[=!]/.test(String(value)))) return true;
  // This covers draft 4's `exclusiveMinimum: true`, and `items: false`.
  if (typeof value === "boolean")
    return keyword !== "additionalProperties" && (keyword.startsWith("exclusiveM") || NESTED.test(keyword));
  // Our own tools mark text that must not be blank with this pattern, and llama.cpp cannot compile it.
  return keyword === "$schema" || (keyword === "pattern" && value === "\\S");
}

/** llama.cpp and Ollama refuse `true` and `false` as schemas, so `true` becomes `{}` and `false` is left out. */
function toPortableSchema(schema: unknown, plain: boolean): JsonObject {
  const convert = (item: unknown): JsonObject => toPortableSchema(item, plain);
  const copy: JsonObject = {};
  for (const [keyword, value] of Object.entries(asObject(schema))) {
    if (isRefused(keyword, value) || (plain && !PLAIN.test(keyword))) continue;
    if (NAMED.test(keyword) && isObject(value)) {
      const allowed = Object.entries(value).filter(([, item]) => item !== false);
      copy[keyword] = Object.fromEntries(allowed.map(([name, item]) => [name, convert(item)]));
    } else if (NESTED.test(keyword) && Array.isArray(value)) {
      copy[keyword] = value.filter((item) => item !== false).map(convert);
    } else {
      copy[keyword] = NESTED.test(keyword) && isObject(value) ? convert(value) : value;
    }
  }
  // Anthropic reads every schema as 2020-12, where `items` is no list. OpenAI wants it on every array.
  if (Array.isArray(copy.items)) copy.items = { anyOf: copy.items };
  if ([copy.type].flat().includes("array")) copy.items ??= {};
  return copy;
}

function convertTool({ name, description, inputSchema }: ToolDefinition, plain: boolean): ToolDefinition {
  const keywords = Object.entries(toPortableSchema(inputSchema, plain));
  const schema = Object.fromEntries(keywords.filter(([keyword]) => !NOT_AT_TOP.test(keyword)));
  const rules = Object.fromEntries(keywords.filter(([keyword]) => NOT_AT_TOP.test(keyword)));
  const branches = [rules.allOf, rules.anyOf, rules.oneOf, schema].flat().filter(isObject);
  const properties = Object.assign({}, ...branches.map((branch) => branch.properties));
  if (Object.keys(rules).length > 0) description += `\nThe arguments must also match ${JSON.stringify(rules)}`;
  return { name, description, inputSchema: { ...schema, type: "object", properties } };
}

/** Every step measures and sends every tool, and converting them anew would take a tenth of a turn. */
const converted = new WeakMap<ToolDefinition, ToolDefinition>();

export const toToolDefinition = (tool: ToolDefinition, plain = false): ToolDefinition =>
  plain ? convertTool(tool, true) : converted.getOrInsertComputed(tool, () => convertTool(tool, false));

/** The `tools` of a request, in the form of chat completions. Some servers refuse an empty list. */
export function toFunctionTools(tools: ToolDefinition[]): { type: string; function: JsonObject }[] | undefined {
  if (tools.length === 0) return undefined;
  return tools.map(({ name, description, inputSchema }) => ({
    type: "function",
    function: { name, description, parameters: inputSchema },
  }));
}
