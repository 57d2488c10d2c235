import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { getDefaultEnvironment, StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import type { RequestOptions } from "@modelcontextprotocol/sdk/shared/protocol.js";
import { version } from "../../package.json";
import { getErrorMessage, OwnerError } from "../base/errors.ts";
import { asObject, type JsonObject, parseJson } from "../base/json.ts";
import type { Launch } from "./catalogue.ts";

export type ServerConnection = AsyncDisposable & {
  /** The names of its MCP tools. */
  tools: string[];
  /** What it has written to stderr. That is complete only once it is disposed of. */
  readLog(): string;
  /** Calls one of them, and returns its JSON payload. An `isError` result is thrown. */
  call<Payload>(name: string, args?: JsonObject, options?: RequestOptions): Promise<Payload>;
};

/** All the variables that the server gets: the few that a client passes on, and the entry's. */
export const getLaunchEnvironment = ({ env }: Launch): Launch["env"] => ({ ...getDefaultEnvironment(), ...env });

/** Starts the real server as a client does: under the SDK, by default in `/`, and with that environment. */
export async function launchServer({ command, args, env }: Launch, cwd = "/"): Promise<ServerConnection> {
  const transport = new StdioClientTransport({ command, args, env, cwd, stderr: "pipe" });
  let stderr = "";
  transport.stderr?.on("data", (chunk) => {
    stderr += chunk;
  });
  const client = new Client({ name: "openprogram", version });
  try {
    await client.connect(transport);
    return {
      tools: (await client.listTools()).tools.map(({ name }) => name),
      readLog: () => stderr.trim(),
      async call(name, args, options) {
        const { content, isError } = await client.callTool({ name, arguments: args }, undefined, options);
        const [{ text }] = content as [{ text: string }];
        if (isError) throw new OwnerError(`${asObject(parseJson(text)).error ?? text}`);
        return JSON.parse(text);
      },
      [Symbol.asyncDispose]: () => client.close(),
    };
  } catch (error) {
    await client.close();
    throw new OwnerError(
      `The server did not start: ${stderr.trim().replace(/^Error: /, "") || getErrorMessage(error)}`,
    );
  }
}
