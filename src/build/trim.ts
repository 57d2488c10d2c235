import { dirname } from "node:path";
import type { BunPlugin } from "bun";
import { getErrorMessage } from "../base/errors.ts";

/** A change to one file of a dependency. It alters when work is done, never what comes of it. */
type Trim = { file: string; edit(source: string, path: string): string };

function replace(source: string, pattern: RegExp, replacement: string): string {
  if (source.search(pattern) < 0) throw new Error(`it no longer holds ${pattern}`);
  return source.replace(pattern, replacement);
}

/** This stands in for a schema or a module, and builds it when it is first looked at. */
const LAZILY = `
function lazily(build) {
  let schema;
  return new Proxy({}, { get: (_, key) => (schema ??= build())[key] });
}`;

const MESSAGE_KINDS = {
  JSONRPCRequest: '"method" in value && "id" in value',
  JSONRPCResultResponse: "!!value.result",
  JSONRPCErrorResponse: "!!value.error",
  TaskAugmentedRequestParams: "!!value?.task",
};

/** Makes each import of zod wait for its first use. It names the ES module, as only that becomes a chunk of its own. */
function importZodLazily(source: string, path: string): string {
  const imports = /^import \* as (\w+) from ["'](zod\/[\w-]+)["'];/gm;
  const toRequire = (_: string, name: string, module: string): string =>
    `const ${name} = /* @__PURE__ */ lazily(() => require(${JSON.stringify(Bun.resolveSync(module, dirname(path)))}));`;
  return source.replace(imports, toRequire) + LAZILY;
}

const TRIMS: Trim[] = [
  {
    // We give the server a validator, so its default would load ajv for nothing. It does not log, and needs no levels.
    file: "@modelcontextprotocol/sdk/dist/esm/server/index.js",
    edit: (source) =>
      replace(replace(source, /^import \{ AjvJsonSchemaValidator \}.*$/m, ""), /LoggingLevelSchema\.options/, "[]"),
  },
  { file: "@modelcontextprotocol/sdk/dist/esm/server/zod-compat.js", edit: importZodLazily },
  {
    file: "@modelcontextprotocol/sdk/dist/esm/server/zod-json-schema-compat.js",
    edit: (source, path) => importZodLazily(replace(source, /^import \{ zodToJsonSchema \}.*$/m, ""), path),
  },
  {
    // The SDK builds some 160 schemas as it loads, and only a mount needs any.
    file: "@modelcontextprotocol/sdk/dist/esm/types.js",
    edit(source, path) {
      // Reprinted without comments, only a statement's first and last lines are not indented.
      let text = new Bun.Transpiler({ loader: "js" }).transformSync(source);
      text = replace(
        text,
        /^((?:export )?const \w+Schema = )(.*|[\s\S]*?\n\S.*);$/gm,
        "$1/* @__PURE__ */ lazily(() => $2);",
      );
      // Our transports have checked each message, so its keys tell what kind it is.
      for (const [kind, test] of Object.entries(MESSAGE_KINDS))
        text = replace(text, new RegExp(`=> ${kind}Schema\\.safeParse\\(value\\)\\.success`), `=> ${test}`);
      // Zod would also compile a parser for each schema, which only thousands of messages repay.
      return `${importZodLazily(text, path)}\nglobalThis.__zod_globalConfig ??= { jitless: true };`;
    },
  },
];

/** Applies every trim, and fails the build if one no longer fits its dependency. */
export const trimming: BunPlugin = {
  name: "trim",
  setup(build) {
    const unused = new Set(TRIMS);
    for (const trim of TRIMS) {
      build.onLoad({ filter: new RegExp(`/${trim.file.replaceAll(".", "\\.")}$`) }, async ({ path }) => {
        unused.delete(trim);
        try {
          return { contents: trim.edit(await Bun.file(path).text(), path) };
        } catch (error) {
          throw new Error(`Cannot trim ${trim.file}: ${getErrorMessage(error)}. Update src/build/trim.ts.`);
        }
      });
    }
    build.onEnd(({ success }) => {
      const [trim] = unused;
      if (success && trim) throw new Error(`Cannot trim ${trim.file}: nothing imports it. Update src/build/trim.ts.`);
    });
  },
};
