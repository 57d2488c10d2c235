import { readdirSync } from "node:fs";
import { join } from "node:path";
import * as v from "valibot";
import { getErrorMessage } from "../../base/errors.ts";
import { log } from "../../base/log.ts";
import { anyObject, describeIssues, string } from "../../base/validation.ts";
import { seconds } from "../../config/schema.ts";
import { compileSchema } from "../json-schema.ts";
import { isToolName, type Tool } from "../tool.ts";
import { confineModules } from "./confine.ts";

const LOAD_SECONDS = 5;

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

async function toTool(exported: unknown, source: string): Promise<Tool> {
  const parsed = v.safeParse(definition, exported);
  if (!parsed.success) throw new Error(describeIssues(parsed.issues, "a default export"));
  const { execute, inputSchema, ...labels } = parsed.output;
  // A copy, which the module cannot change and which is known to be JSON.
  const schema = JSON.parse(JSON.stringify(inputSchema));
  return {
    ...labels,
    source,
    inputSchema: schema,
    check: await compileSchema(schema),
    // The third argument holds the server's own services, and stays here.
    execute: (args, context) => execute.call(exported, args, context),
  };
}

async function loadExports(path: string): Promise<unknown[]> {
  const late = Promise.withResolvers<never>();
  const timer = setTimeout(
    late.reject,
    LOAD_SECONDS * 1000,
    new Error(`it took more than ${LOAD_SECONDS} seconds to load`),
  );
  try {
    return [(await Promise.race([import(path), late.promise])).default].flat();
  } catch (error) {
    log(`left out the module ${path}: ${getErrorMessage(error instanceof AggregateError ? error.errors[0] : error)}`);
    return [];
  } finally {
    clearTimeout(timer);
  }
}

/** Loads the owner's tools. What fails is named on stderr and left out. Of two with one name, the first file's stays. */
export async function loadModules(directory: string, taken: ReadonlySet<string>): Promise<Map<string, Tool>> {
  const tools = new Map<string, Tool>();
  let files: string[];
  try {
    files = readdirSync(directory)
      .filter((file) => /^[^.].*(?<!\.d)\.[jt]s$/.test(file))
      .sort();
    if (files.length > 0) confineModules();
  } catch (error) {
    log(`left out every module in ${directory}: ${getErrorMessage(error)}`);
    return tools;
  }

  const modules = await Promise.all(
    files.map(async (file) => ({ file, exports: await loadExports(join(directory, file)) })),
  );
  for (const { file, exports } of modules) {
    for (const exported of exports) {
      try {
        const tool = await toTool(exported, `tools/${file}`);
        if (taken.has(tool.name) || tools.has(tool.name)) throw new Error("the name is taken");
        tools.set(tool.name, tool);
      } catch (error) {
        const name = (exported as { name?: unknown } | undefined)?.name;
        log(
          `left out ${typeof name === "string" ? `the tool ${name}` : "a tool"} in ${join(directory, file)}: ${getErrorMessage(error)}`,
        );
      }
    }
  }
  return tools;
}
