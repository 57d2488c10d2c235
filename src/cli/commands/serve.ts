import { MAX_RESULT_BYTES } from "../../base/clip.ts";
import { UsageError } from "../../base/errors.ts";
import { findHome } from "../../config/home.ts";
import { authenticate, TOKEN_VARIABLE } from "../../policy/tokens.ts";
import { type Command, defineCommand } from "../command.ts";

/** Room for `session_get`'s notice and the start of one message. */
const MIN_RESULT_BYTES = 400;

function parseResultBytes(flag = "1048576"): number {
  if (/^\d+$/.test(flag) && Number(flag) >= MIN_RESULT_BYTES) return Math.min(Number(flag), MAX_RESULT_BYTES);
  throw new UsageError(`--result-bytes takes a whole number of bytes, at least ${MIN_RESULT_BYTES}.`);
}

export const commands: Command[] = [
  defineCommand({
    name: "mcp serve",
    summary: `Serve MCP on stdio to a client that has the token in ${TOKEN_VARIABLE}.`,
    flags: {
      lenient: { help: "Take wait_for_previous, an empty session_id, and arguments sent as a JSON string." },
      "result-bytes": { value: "N", help: "The size that a result's text must fit. The default is 1 MiB." },
    },
    async run(_, flags) {
      const options = {
        lenient: flags.lenient ?? false,
        waitSeconds: 0,
        resultBytes: parseResultBytes(flags["result-bytes"]),
      };
      const home = findHome();
      // Before stdin, the config, the database or any tool is touched.
      const identity = authenticate(home, process.env[TOKEN_VARIABLE]);
      await (await import("../../mcp/serve.ts")).serve(home, identity, options);
    },
  }),
];
