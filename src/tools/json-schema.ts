import type { ErrorObject, Options, ValidateFunction } from "ajv";
import type { JsonObject } from "../base/json.ts";
import type { Tool } from "./tool.ts";

type Compiler = { compile(schema: object): ValidateFunction; removeKeyword(keyword: string): unknown };

/** Patterns written for other languages escape more than Unicode mode allows, such as `\_`. */
function compilePattern(pattern: string, flags: string): RegExp {
  try {
    return new RegExp(pattern, flags);
  } catch {
    return new RegExp(pattern);
  }
}

/** Nothing is coerced, defaulted or removed, and `format` is an annotation, as 2020-12 has it. */
const OPTIONS: Options = {
  strict: false,
  validateFormats: false,
  addUsedSchema: false,
  ownProperties: true,
  logger: false,
  code: { regExp: Object.assign(compilePattern, { code: "compilePattern" }) },
};

/** Each of ajv's classes knows one draft, and would ignore or reject the keywords of another. */
const DRAFTS: Record<string, () => Promise<new (options: Options) => Compiler>> = {
  "2020-12": async () => (await import("ajv/dist/2020.js")).Ajv2020,
  "2019-09": async () => (await import("ajv/dist/2019.js")).Ajv2019,
  "07": async () => (await import("ajv")).Ajv,
  "06": async () => (await import("ajv")).Ajv,
  "04": async () => (await import("ajv-draft-04")).default,
};

const compilers = new Map<string, Compiler>();

function describeSchemaError({ instancePath, message, params }: ErrorObject): string {
  const field = `arguments${instancePath.replaceAll("/", ".")}`;
  const hint = params.additionalProperty ?? params.unevaluatedProperty ?? params.allowedValues?.join(", ");
  return `${field} ${message}${hint === undefined ? "" : ` (${hint})`}`.slice(0, 500);
}

/** Throws if the schema cannot be enforced. */
export async function createValidator(original: JsonObject, allErrors = false): Promise<ValidateFunction> {
  const { $schema = "/draft/2020-12/schema", ...schema } = original;
  const draft = /\/draft[-/]([\d-]+)\/schema#?$/.exec(String($schema))?.[1] ?? "";
  const load = DRAFTS[draft];
  if (!load) throw new Error("its $schema names no draft from 04 to 2020-12");
  // An asynchronous validator returns a promise, which is truthy and would let every call through.
  if (schema.$async) throw new Error("its inputSchema may not use $async");
  if (schema.type !== undefined && schema.type !== "object") throw new Error('its inputSchema must have type "object"');
  const Ajv = await load();
  const compiler = compilers.getOrInsertComputed(`${draft} ${allErrors}`, () => new Ajv({ ...OPTIONS, allErrors }));
  // Later drafts ignore `id` like any unknown keyword, but ajv would refuse the schema.
  if (draft !== "04") compiler.removeKeyword("id");
  // Without an id, ajv cannot follow `"$ref": "#"` in a schema that it does not keep.
  return compiler.compile({ [draft === "04" ? "id" : "$id"]: "tool", ...schema });
}

/** Makes a tool's `check` from its JSON Schema. */
export async function compileSchema(schema: JsonObject): Promise<Tool["check"]> {
  const validate = await createValidator(schema);
  return (args) => (validate(args) ? undefined : describeSchemaError(validate.errors?.at(-1) as ErrorObject));
}
