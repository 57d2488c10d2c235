import type { ErrorObject, ValidateFunction } from "ajv";
import { type JsonObject, parseJson } from "../base/json.ts";
import { createValidator } from "./json-schema.ts";
import { withoutForeignPatterns } from "./mounts/patterns.ts";

/** A validator that stops at its first error needs a round for each string that is converted. */
const MAX_ROUNDS = 1000;

const validators = new WeakMap<JsonObject, Promise<ValidateFunction>>();

/** To report all errors is to try every branch of a union in full, which takes exponential time if it contains itself. */
function compile(schema: JsonObject): Promise<ValidateFunction> {
  const text = JSON.stringify(schema);
  const allErrors = !(text.includes('"$ref"') && /"(any|one)Of"/.test(text));
  return createValidator(withoutForeignPatterns(schema), allErrors);
}

/** The number or boolean that a string spells in JSON. An integer that would lose digits is not taken. */
function parseScalar(text: string): number | boolean | undefined {
  const value = /^(true|false|-?\d[\d.eE+-]*)$/.test(text) ? parseJson(text) : undefined;
  if (typeof value === "boolean") return value;
  if (typeof value !== "number" || !Number.isFinite(value)) return undefined;
  return /^-?\d+$/.test(text) && !Number.isSafeInteger(value) ? undefined : value;
}

/** The types, as `typeof` names them, that an error shows the schema to allow at its path. */
function listAllowedTypes({ keyword, params }: ErrorObject): string[] {
  if (keyword === "type") return [params.type].flat().map((name) => (name === "integer" ? "number" : name));
  if (keyword === "enum") return params.allowedValues.map((value: unknown) => typeof value);
  if (keyword === "const") return [typeof params.allowedValue];
  return ["pattern", "minLength", "maxLength"].includes(keyword) ? ["string"] : [];
}

/** Converts the string at a JSON Pointer if its errors ask for that, and says whether it did. */
function convert(args: JsonObject, pointer: string, errors: ErrorObject[]): boolean {
  const [, ...keys] = pointer.split("/").map((key) => key.replaceAll("~1", "/").replaceAll("~0", "~"));
  const key = keys.pop() ?? "";
  const parent = keys.reduce((container, step) => container[step] as JsonObject, args);
  const scalar = pointer && typeof parent[key] === "string" ? parseScalar(parent[key]) : undefined;
  const allowed = errors.flatMap(listAllowedTypes);
  if (scalar === undefined || allowed.includes("string") || !allowed.includes(typeof scalar)) return false;
  parent[key] = scalar;
  return true;
}

/**
 * For `--lenient`: returns a copy of the arguments in which a string such as "5" or "true" has become a number or a
 * boolean, wherever the schema asks for that type and allows no string. The copy must still be validated.
 */
export async function coerceArguments(schema: JsonObject, given: JsonObject): Promise<JsonObject> {
  const validate = await validators.getOrInsertComputed(schema, compile);
  const args = structuredClone(given);
  for (let round = 0; round < MAX_ROUNDS && !validate(args); round++) {
    const errorsByPointer = Map.groupBy(validate.errors ?? [], (error) => error.instancePath);
    const converted = [...errorsByPointer].filter(([pointer, errors]) => convert(args, pointer, errors));
    if (converted.length === 0) break;
  }
  return args;
}
