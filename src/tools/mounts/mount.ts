import type { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { ElicitRequestSchema, ResultSchema } from "@modelcontextprotocol/sdk/types.js";
import { getErrorMessage } from "../../base/errors.ts";
import type { JsonObject } from "../../base/json.ts";
import { log } from "../../base/log.ts";
import type { MountConfig } from "../../config/schema.ts";
import { compileSchema } from "../json-schema.ts";
import type { Tool, ToolContext } from "../tool.ts";
import { connectMount, createClient, type RemoteTool } from "./connection.ts";

export type Mount = {
  server: string;
  isListed(): boolean;
  /** The granted tools that the server has. Never rejects. With `patienceMs`, waits only that long after a start. */
  tools(timeoutMs?: number): Promise<Map<string, Tool>>;
};

const LISTING_RETRY_MS = 30_000;
/** The SDK insists on a timeout. Ours is `executeTool`'s. */
const NO_TIMEOUT = 2 ** 31 - 1;

/** `onQuestion` hears of the questions that cannot be put down to one call. */
export function createMount(server: string, config: MountConfig, startSeconds: number, onQuestion: () => void): Mount {
  const calls = new Set<ToolContext>();
  /** The last listing. It outlives the server, so that a crash does not change what is offered. */
  let tools: Map<string, Tool> | undefined;
  let running: Promise<Client> | undefined;
  let startedAt = Number.NEGATIVE_INFINITY;

  async function call(name: string, args: JsonObject, context: ToolContext): Promise<unknown> {
    const client = await connect();
    calls.add(context);
    try {
      return await client.request({ method: "tools/call", params: { name, arguments: args } }, ResultSchema, {
        signal: context.signal,
        timeout: NO_TIMEOUT,
        onprogress: ({ message, progress, total }) =>
          context.progress(message ?? `${progress}${total ? `/${total}` : ""}`),
      });
    } finally {
      calls.delete(context);
    }
  }

  /** Labels come from the owner's grant alone. The server's annotations grant nothing. */
  async function granted(remoteTools: RemoteTool[]): Promise<Map<string, Tool>> {
    const found = new Map<string, Tool>();
    for (const [remoteName, { capability, read_only, writes }] of Object.entries(config.tools)) {
      const name = `${server}__${remoteName}`;
      try {
        const remote = remoteTools.find((tool) => tool.name === remoteName);
        if (!remote) throw new Error(`the server has only ${remoteTools.map((tool) => tool.name).join(", ")}`);
        const { description, inputSchema } = remote;
        const check = await compileSchema(inputSchema);
        const execute: Tool["execute"] = (args, context) => call(remoteName, args, context);
        found.set(name, {
          name,
          description,
          inputSchema,
          source: `mount ${server}`,
          capability,
          readOnly: read_only,
          writes,
          check,
          execute,
        });
      } catch (error) {
        log(`left out the tool ${name}: ${getErrorMessage(error)}`);
      }
    }
    return found;
  }

  async function start(client: Client): Promise<Client> {
    client.setRequestHandler(ElicitRequestSchema, async ({ params }) => {
      // A question does not say which call it belongs to, so it is only put down to one when there is no other.
      const [call] = calls;
      if (call && calls.size === 1) await call.ask(params.message);
      else onQuestion();
      return { action: "decline" };
    });
    try {
      tools = await granted(
        await connectMount(client, config, startSeconds, (text) => log(`${server}: ${text.trimEnd()}`)),
      );
      return client;
    } catch (error) {
      log(`the mount ${server} did not start (${getErrorMessage(error)}); check mcp_servers.${server} in config.json`);
      throw error;
    }
  }

  function connect(): Promise<Client> {
    if (running) return running;
    const client = createClient();
    const started = start(client);
    const forget = (): void => {
      if (running === started) running = undefined;
    };
    client.onclose = forget;
    started.catch(forget);
    startedAt = Date.now();
    running = started;
    return started;
  }

  return {
    server,
    isListed: () => tools !== undefined,
    async tools(timeoutMs) {
      const listing = timeoutMs !== undefined;
      // Every turn lists the tools, and must not pay for a broken mount each time.
      const failedLately = listing && !running && Date.now() < startedAt + LISTING_RETRY_MS;
      if (!tools && !failedLately) {
        const started = connect().catch(() => {});
        await (listing ? Promise.race([started, Bun.sleep(startedAt + timeoutMs - Date.now())]) : started);
      }
      return tools ?? new Map();
    },
  };
}
