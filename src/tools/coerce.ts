import { asObject, isObject, type JsonObject, parseJson } from "../base/json.ts";

/** One step from the arguments down to a value: the object or array that is entered, and the key that is taken. */
type Step = { container: JsonObject | unknown[]; key: string | number };

/** A set of the three types that matter here, as bits. */
type Types = number;

const NONE = 0;
const STRING = 1;
const NUMBER = 2;
const BOOLEAN = 4;
const ANY = STRING | NUMBER | BOOLEAN;

const TYPES_BY_NAME = new Map<unknown, Types>([
  ["string", STRING],
  ["number", NUMBER],
  ["integer", NUMBER],
  ["boolean", BOOLEAN],
]);

const intersect = (sets: Types[]): Types => sets.reduce((all, set) => all & set, ANY);
const unite = (sets: Types[]): Types => sets.reduce((all, set) => all | set, NONE);
const toTypes = (names: unknown[]): Types => unite(names.map((name) => TYPES_BY_NAME.get(name) ?? NONE));
const asArray = (value: unknown): unknown[] => (Array.isArray(value) ? value : []);

/** The only values that a schema takes, if it lists them. */
function listConstants(schema: JsonObject): unknown[] | undefined {
  if ("const" in schema) return [schema.const];
  return Array.isArray(schema.enum) ? schema.enum : undefined;
}

/** The number or boolean that a string spells in JSON. An integer that would lose digits is not taken. */
function parseScalar(text: string): number | boolean | undefined {
  const value = /^(true|false|-?\d[\d.eE+-]*)$/.test(text) ? parseJson(text) : undefined;
  if (typeof value === "boolean") return value;
  if (typeof value !== "number" || !Number.isFinite(value)) return undefined;
  return /^-?\d+$/.test(text) && !Number.isSafeInteger(value) ? undefined : value;
}

/** Follows a JSON Pointer such as `#/$defs/item`. Any other reference says nothing about types. */
function resolveReference(root: JsonObject, reference: unknown): unknown {
  if (typeof reference !== "string" || !/^#(\/|$)/.test(reference)) return undefined;
  const keys = reference.split("/").slice(1);
  return keys.reduce<unknown>(
    (parent, key) => Reflect.get(Object(parent), decodeURIComponent(key).replaceAll("~1", "/").replaceAll("~0", "~")),
    root,
  );
}

function matchesPattern(pattern: string, key: string): boolean {
  try {
    return new RegExp(pattern, "u").test(key);
  } catch {
    // A pattern in another dialect may match, so `additionalProperties` must not be applied in its place.
    return true;
  }
}

/** The schemas that `schema` applies to one item or property. */
function listChildSchemas(schema: JsonObject, key: string | number): unknown[] {
  if (typeof key === "number") {
    // Before draft 2020-12, a tuple was written with `items` and `additionalItems`.
    const [tuple, rest] = Array.isArray(schema.items)
      ? [schema.items, schema.additionalItems]
      : [asArray(schema.prefixItems), schema.items];
    return [tuple[key] ?? rest];
  }
  const properties = asObject(schema.properties);
  const schemas = Object.entries(asObject(schema.patternProperties))
    .filter(([pattern]) => matchesPattern(pattern, key))
    .map(([, child]) => child);
  if (Object.hasOwn(properties, key)) schemas.push(properties[key]);
  return schemas.length > 0 ? schemas : [schema.additionalProperties];
}

/** Whether an object cannot be meant for this branch of a union, as it lacks a required key or has another tag. */
function isOtherBranch(branch: JsonObject, object: JsonObject): boolean {
  if (asArray(branch.required).some((key) => !Object.hasOwn(object, String(key)))) return true;
  return Object.entries(asObject(branch.properties)).some(([key, property]) => {
    const tags = listConstants(asObject(property));
    const value = object[key];
    return typeof value === "string" && tags !== undefined && !tags.some((tag) => `${tag}` === value);
  });
}

/** The types that the root schema allows at the end of `path`. In doubt it allows more, so that less is converted. */
function findAllowedTypes(root: JsonObject, path: Step[]): Types {
  // Each schema is visited once for each depth, which ends reference cycles and keeps nested unions cheap.
  const visited = path.map(() => new Map<JsonObject, Types>()).concat(new Map());

  function visit(schema: unknown, depth: number): Types {
    if (!isObject(schema)) return schema === false ? NONE : ANY;
    const known = visited[depth]?.get(schema);
    if (known !== undefined) return known;
    visited[depth]?.set(schema, ANY);
    const sets = [visitOwnKeywords(schema, depth)];
    for (const part of [resolveReference(root, schema.$ref), ...asArray(schema.allOf)]) sets.push(visit(part, depth));
    for (const branches of [schema.anyOf, schema.oneOf, "if" in schema && [schema.then, schema.else]])
      if (Array.isArray(branches)) sets.push(unite(branches.map((branch) => visitBranch(branch, depth))));
    const types = intersect(sets);
    visited[depth]?.set(schema, types);
    return types;
  }

  function visitBranch(branch: unknown, depth: number): Types {
    const container = path[depth]?.container;
    const target = asObject(resolveReference(root, asObject(branch).$ref) ?? branch);
    return isObject(container) && isOtherBranch(target, container) ? NONE : visit(branch, depth);
  }

  function visitOwnKeywords(schema: JsonObject, depth: number): Types {
    const names = schema.type === undefined ? undefined : [schema.type].flat();
    const step = path[depth];
    if (!step) {
      const constantTypes = listConstants(schema)?.map((constant) => typeof constant);
      return (names ? toTypes(names) : ANY) & (constantTypes ? toTypes(constantTypes) : ANY);
    }
    if (names && !names.includes(Array.isArray(step.container) ? "array" : "object")) return NONE;
    return intersect(listChildSchemas(schema, step.key).map((child) => visit(child, depth + 1)));
  }

  return visit(root, 0);
}

/**
 * For `--lenient`: returns a copy of the arguments in which a string such as "5" or "true" has become a number or a
 * boolean, wherever the schema asks for that type and allows no string. The copy must still be validated.
 */
export function coerceArguments(schema: JsonObject, args: JsonObject): JsonObject {
  function coerceObject(container: JsonObject, path: Step[]): JsonObject {
    const entries = Object.entries(container);
    return Object.fromEntries(entries.map(([key, value]) => [key, coerce(value, [...path, { container, key }])]));
  }

  function coerce(value: unknown, path: Step[]): unknown {
    if (Array.isArray(value)) return value.map((item, key) => coerce(item, [...path, { container: value, key }]));
    if (isObject(value)) return coerceObject(value, path);
    const scalar = typeof value === "string" ? parseScalar(value) : undefined;
    if (scalar === undefined) return value;
    const allowed = findAllowedTypes(schema, path);
    return !(allowed & STRING) && allowed & toTypes([typeof scalar]) ? scalar : value;
  }

  return coerceObject(args, []);
}
