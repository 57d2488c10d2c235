import { toJsonSchema } from "@valibot/to-json-schema";
import * as v from "valibot";
import type { JsonObject } from "../base/json.ts";
import { anyObject, describeIssues } from "../base/validation.ts";
import type { Capability } from "../config/schema.ts";
import type { CallScope, Tool, ToolContext } from "./tool.ts";

export type StrictObjectSchema = v.GenericSchema & { pipe: readonly [unknown, v.GenericSchema] };

/** The JSON Schema that a client is shown for a `closed` object. What JSON Schema cannot say is still checked. */
export function toInputSchema(input: StrictObjectSchema): JsonObject {
  const {
    $schema: _,
    required,
    ...schema
  } = toJsonSchema(input.pipe[1], {
    errorMode: "ignore",
    overrideSchema: ({ valibotSchema, jsonSchema }) => {
      if (valibotSchema === anyObject) return { type: "object", additionalProperties: true };
      // An optional argument may be null, as models like to send it, but is not advertised so.
      return valibotSchema.type === "nullish" ? (jsonSchema.anyOf?.[0] as JsonObject) : undefined;
    },
  });
  return required?.length ? { ...schema, required } : schema;
}

export const withDescription = <Schema extends v.GenericSchema>(schema: Schema, description: string) =>
  v.pipe(schema, v.description(description));

/** An argument that may be left out, or be null. */
export const optionalArgument = <Schema extends v.GenericSchema>(schema: Schema, description: string) =>
  v.nullish(withDescription(schema, description));

export type BuiltInContext = ToolContext & CallScope;

export type BuiltInTool = Tool & {
  /** One sentence that tells a calling model when to use the tool. It goes into the server's instructions. */
  usage: string;
};

type Definition<Input extends StrictObjectSchema> = Pick<
  BuiltInTool,
  "name" | "description" | "usage" | "readOnly" | "preapproved"
> & {
  capability: Capability;
  input: Input;
  /** Says what is wrong with a combination of arguments. Providers refuse a schema that says so with a top-level `anyOf`. */
  checkCombination?(args: v.InferOutput<Input>): string | undefined;
  execute(args: v.InferOutput<Input>, context: BuiltInContext): unknown;
};

/** Built-in tools are checked by valibot, so a server that exposes only these never loads ajv. */
export function defineBuiltIn<Input extends StrictObjectSchema>({
  input,
  checkCombination,
  execute,
  ...labels
}: Definition<Input>): BuiltInTool {
  let inputSchema: JsonObject | undefined;
  return {
    ...labels,
    source: "built-in",
    writes: [],
    get inputSchema() {
      inputSchema ??= toInputSchema(input);
      return inputSchema;
    },
    check(args) {
      const parsed = v.safeParse(input, args);
      return parsed.success ? checkCombination?.(parsed.output) : describeIssues(parsed.issues, "arguments");
    },
    execute: (args, context, scope) => execute(args, { ...context, ...scope }),
  };
}
