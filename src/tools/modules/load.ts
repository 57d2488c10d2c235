import { readdirSync, statSync } from "node:fs";
import { join, parse } from "node:path";
import { getErrorMessage } from "../../base/errors.ts";
import { asObject } from "../../base/json.ts";
import type { ReportProblem } from "../registry.ts";
import type { Tool } from "../tool.ts";
import { confineModules } from "./confine.ts";
import { findMistakes, toTool } from "./definition.ts";

const LOAD_SECONDS = 5;

/** Script files with these endings are not loaded as tools, though a module may import them. */
const OTHER_SCRIPT = /^[^.].*(?<!\.d)\.([cm][jt]s|[jt]sx)$/;

/** Hidden files and type declarations are not modules. */
const isModuleFile = (file: string): boolean => /^[^.].*(?<!\.d)\.[jt]s$/.test(file);

/** The message of an error from `import()`, with the line that it came from if that is known. */
function describeImportError(thrown: unknown, path: string): string {
  const error = thrown instanceof AggregateError ? thrown.errors[0] : thrown;
  // Bun gives a syntax error a `position`, and an error from running the module a `sourceURL` and a `line`.
  const { position, sourceURL, line } = Object(error);
  const place = position?.line ? position : sourceURL && { file: sourceURL, line };
  const where = place ? ` (line ${place.line}${place.file === path ? "" : ` of ${place.file}`})` : "";
  return getErrorMessage(error) + where;
}

/** What a module exports as tools, or why it did not load. */
async function importModule(path: string): Promise<unknown[] | string> {
  const late = Promise.withResolvers<string>();
  const timer = setTimeout(late.resolve, LOAD_SECONDS * 1000, `it took more than ${LOAD_SECONDS} seconds to load`);
  try {
    return await Promise.race([import(path).then((module) => [module.default].flat()), late.promise]);
  } catch (error) {
    return describeImportError(error, path);
  } finally {
    clearTimeout(timer);
  }
}

/** The scripts that are neither loaded as tools nor named by another file, and so were probably meant as tools. */
async function findUnusedScripts(directory: string, files: string[]): Promise<string[]> {
  const scripts = files.filter((file) => OTHER_SCRIPT.test(file));
  if (scripts.length === 0) return [];
  // A module that cannot be read is reported when it is loaded, and reading a FIFO would never end.
  const read = async (path: string): Promise<string> => (statSync(path).isFile() ? Bun.file(path).text() : "");
  const paths = [...scripts, ...files.filter(isModuleFile)].map((file) => join(directory, file));
  const sources = await Promise.all(paths.map((path) => read(path).catch(() => "")));
  return scripts.filter((file) => !sources.some((source) => source.includes(`/${parse(file).name}`)));
}

/** Loads the owner's tools. What fails is reported and left out. Of two with one name, the first file's stays. */
export async function loadModules(
  directory: string,
  isReserved: (name: string) => boolean,
  report: ReportProblem,
): Promise<Map<string, Tool>> {
  const tools = new Map<string, Tool>();

  const warn = (file: string, message: string): void => report({ kind: "warning", source: `tools/${file}`, message });
  const leaveOut = (file: string, subject: string, cause: string): void =>
    report({ kind: "error", source: `tools/${file}`, message: `left out ${subject}: ${cause}` });

  async function register(exported: unknown, file: string): Promise<void> {
    const fields = asObject(exported);
    const subject = `${typeof fields.name === "string" ? `the tool ${fields.name}` : "a tool"} in ${join(directory, file)}`;
    try {
      const tool = await toTool(exported, `tools/${file}`);
      if (isReserved(tool.name))
        throw new Error("a built-in tool, a group or a grant has the name, so rename the tool");
      if (tools.has(tool.name)) throw new Error("an earlier module has the name, so rename the tool");
      tools.set(tool.name, tool);
      for (const mistake of findMistakes(fields)) warn(file, `${subject}: ${mistake}`);
    } catch (error) {
      leaveOut(file, subject, getErrorMessage(error));
    }
  }

  let files: string[];
  try {
    files = readdirSync(directory).sort();
    if (files.some(isModuleFile)) confineModules();
  } catch (error) {
    leaveOut("", `every module in ${directory}`, getErrorMessage(error));
    return tools;
  }

  for (const file of await findUnusedScripts(directory, files))
    warn(file, `the file ${join(directory, file)}: it is not loaded; rename it to end in .ts or .js`);

  const imports = files.filter(isModuleFile).map((file) => ({ file, loading: importModule(join(directory, file)) }));
  for (const { file, loading } of imports) {
    const loaded = await loading;
    if (typeof loaded === "string") leaveOut(file, `the module ${join(directory, file)}`, loaded);
    else for (const exported of loaded) await register(exported, file);
  }
  return tools;
}
