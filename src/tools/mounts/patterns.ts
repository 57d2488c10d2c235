import { isObject, type JsonObject } from "../../base/json.ts";

/** Keywords whose value maps names of the author's choice to schemas. */
const SCHEMA_MAPS = ["properties", "patternProperties", "dependentSchemas", "dependencies", "$defs", "definitions"];
/** Keywords whose value is data, in which a key named `pattern` means nothing. */
const DATA_KEYWORDS = ["const", "enum", "default", "examples"];
/** Syntax of other dialects, such as `\A` or `[[:alpha:]]`, that JavaScript's legacy mode reads as plain letters. */
const MISREAD_SYNTAX = /\\[AZzGhHRKQEXpP]|\\x\{|\[:\w+:\]/;

function compiles(pattern: string, flags: string): boolean {
  try {
    new RegExp(pattern, flags);
    return true;
  } catch {
    return false;
  }
}

const isForeign = (pattern: unknown): boolean =>
  typeof pattern === "string" && !compiles(pattern, "u") && (MISREAD_SYNTAX.test(pattern) || !compiles(pattern, ""));

const mapValues = (object: JsonObject, map: (value: unknown, key: string) => unknown): JsonObject =>
  Object.fromEntries(Object.entries(object).map(([key, value]) => [key, map(value, key)]));

/** Returns a copy of a schema in which `rewrite` has edited every subschema, the innermost first. */
function rewriteSchema(original: JsonObject, rewrite: (copy: JsonObject, original: JsonObject) => void): JsonObject {
  const visit = (value: unknown): unknown =>
    Array.isArray(value) ? value.map(visit) : isObject(value) ? rewriteSchema(value, rewrite) : value;
  const copy = mapValues(original, (value, keyword) => {
    if (DATA_KEYWORDS.includes(keyword)) return value;
    return SCHEMA_MAPS.includes(keyword) && isObject(value) ? mapValues(value, visit) : visit(value);
  });
  rewrite(copy, original);
  return copy;
}

function dropForeignKeywords(schema: JsonObject): void {
  // Servers that are made from an OpenAPI description have this, and ajv would refuse the schema for it.
  if (schema.type === undefined) delete schema.nullable;
  if (isForeign(schema.pattern)) delete schema.pattern;
  if (!isObject(schema.patternProperties)) return;
  for (const pattern of Object.keys(schema.patternProperties).filter(isForeign)) {
    delete schema.patternProperties[pattern];
    // Without the pattern, there is no telling which properties are additional.
    schema.additionalProperties = true;
  }
}

/**
 * A remote's schema without the patterns that are written in another language's dialect. The remote checks those
 * itself, so the result must accept all that the remote would, and it enforces as much of the rest as it can.
 */
export function withoutForeignPatterns(root: JsonObject): JsonObject {
  if (Bun.deepEquals(rewriteSchema(root, dropForeignKeywords), root)) return root;
  return rewriteSchema(root, (schema, original) => {
    dropForeignKeywords(schema);
    // Under these keywords a subschema that accepts more makes the whole accept less, so they are loosened too.
    const mayAcceptMore = (keyword: string): boolean =>
      keyword in schema &&
      (!Bun.deepEquals(schema[keyword], original[keyword]) || JSON.stringify(schema[keyword]).includes('"$ref"'));
    if (mayAcceptMore("not")) delete schema.not;
    if (mayAcceptMore("if")) for (const keyword of ["if", "then", "else"]) delete schema[keyword];
    if (mayAcceptMore("oneOf")) {
      schema.allOf = [schema.allOf ?? [], { anyOf: schema.oneOf }].flat();
      delete schema.oneOf;
    }
  });
}
