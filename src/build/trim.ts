import type { BunPlugin } from "bun";
import { getErrorMessage } from "../base/errors.ts";

/** A change to one file of a dependency. It alters when work is done, never what comes of it. */
type Trim = { file: string; edit(source: string): string };

function replace(source: string, pattern: RegExp, replacement: string): string {
  if (source.search(pattern) < 0) throw new Error(`it no longer holds ${pattern}`);
  return source.replace(pattern, replacement);
}

/** This stands in for a schema, and builds it when it is first looked at. */
const LAZILY = `
function lazily(build) {
  let schema;
  return new Proxy({}, { get: (_, key) => (schema ??= build())[key] });
}`;

const TRIMS: Trim[] = [
  {
    // We give the server a validator, so its default would load ajv for nothing.
    file: "@modelcontextprotocol/sdk/dist/esm/server/index.js",
    edit: (source) => replace(source, /^import \{ AjvJsonSchemaValidator \}.*$/m, ""),
  },
  {
    // The SDK builds some 160 schemas as it loads, of which a server uses a few. Zod would also compile a parser for
    // each, which only thousands of messages repay.
    file: "@modelcontextprotocol/sdk/dist/esm/types.js",
    edit(source) {
      // Reprinted without comments, only a statement's first and last lines are not indented.
      const plain = new Bun.Transpiler({ loader: "js" }).transformSync(source);
      const schema = /^((?:export )?const \w+Schema = )(.*|[\s\S]*?\n\S.*);$/gm;
      // Each request is first tried as a result and as an error, which it cannot be without that key.
      const asResult = replace(plain, /=> (JSONRPCResultResponseSchema\.safeParse)/, "=> !!value?.result && $1");
      const asError = replace(asResult, /=> (JSONRPCErrorResponseSchema\.safeParse)/, "=> !!value?.error && $1");
      return `${replace(asError, schema, "$1/* @__PURE__ */ lazily(() => $2);")}${LAZILY}\nz.config({ jitless: true });`;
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
          return { contents: trim.edit(await Bun.file(path).text()) };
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
