import * as v from "valibot";
import { isObject, type JsonObject } from "../../base/json.ts";
import { log } from "../../base/log.ts";
import { anyObject, describeIssues, string } from "../../base/validation.ts";
import { CAPABILITIES, seconds } from "../../config/schema.ts";
import { compileSchema } from "../json-schema.ts";
import { findResultMistake } from "../result.ts";
import { isToolName, type Tool } from "../tool.ts";

/** Further keys are allowed, because `execute` may keep its state in them. */
const definition = v.object(
  {
    name: v.pipe(string, v.check(isToolName, 'must be 1 to 64 letters, digits, "_" or "-"')),
    description: v.optional(string, ""),
    inputSchema: v.optional(anyObject, { type: "object" }),
    capability: v.optional(string),
    readOnly: v.optional(v.boolean("must be true or false"), false),
    writes: v.optional(v.array(string, "must be a list of argument names"), []),
    timeoutSeconds: v.optional(seconds),
    execute: v.function("must be a function"),
  },
  "is missing",
);

/** What people write in place of each optional field, in any case and with or without underscores. */
const MISSPELLINGS = {
  inputSchema: ["inputschema", "schema", "parameters"],
  capability: ["capability", "capabilities"],
  readOnly: ["readonly", "readonlyhint"],
  writes: ["writes", "write"],
  timeoutSeconds: ["timeoutseconds", "timeout", "timeoutms"],
};

/** Mistakes that still leave a tool. Nothing is guessed from them, as a guess could allow what the gate now refuses. */
export function findMistakes(exported: JsonObject): string[] {
  const mistakes = Object.entries(MISSPELLINGS).flatMap(([field, spellings]) => {
    const key = Object.keys(exported).find((each) => spellings.includes(each.toLowerCase().replace(/[_-]/g, "")));
    return key && exported[key] !== undefined && !(field in exported) ? [`${key} is ignored; write ${field}`] : [];
  });
  const { capability } = exported;
  if (capability !== undefined && !CAPABILITIES.some((known) => known === capability))
    mistakes.push(
      `the capability "${capability}" is unknown, so no client holds it; use one of ${CAPABILITIES.join(", ")}`,
    );
  return mistakes;
}

/** Makes a tool of what a module exported. Throws if that is not possible. */
export async function toTool(exported: unknown, source: string): Promise<Tool> {
  if (!isObject(exported))
    throw new Error(
      "its default export must be a tool, such as `export default { name, execute }`, or a list of tools",
    );
  const parsed = v.safeParse(definition, exported);
  if (!parsed.success) throw new Error(describeIssues(parsed.issues, "the default export"));
  const { execute, inputSchema, ...labels } = parsed.output;
  // The copy is known to be JSON, and the module cannot change it.
  const schema = JSON.parse(JSON.stringify(inputSchema));
  return {
    ...labels,
    source,
    inputSchema: schema,
    check: await compileSchema(schema),
    // The third argument holds the server's own services, and must not reach the module.
    async execute(args, context) {
      const returned = await execute.call(exported, args, context);
      const mistake = !context.signal.aborted && findResultMistake(returned);
      if (mistake) log(`the tool ${labels.name} in ${source} ${mistake}`);
      return returned;
    },
  };
}
