import type { Client } from "@modelcontextprotocol/sdk/client/index.js";
import {
  ElicitRequestSchema,
  ErrorCode,
  McpError,
  ResultSchema,
  ToolListChangedNotificationSchema,
} from "@modelcontextprotocol/sdk/types.js";
import { getErrorMessage } from "../../base/errors.ts";
import type { JsonObject } from "../../base/json.ts";
import { log, redact } from "../../base/log.ts";
import type { Config, MountConfig } from "../../config/schema.ts";
import { compileSchema } from "../json-schema.ts";
import type { ReportProblem } from "../registry.ts";
import { createErrorResult } from "../result.ts";
import type { Tool, ToolContext } from "../tool.ts";
import { connectMount, createClient, hasErrorCode, listAllPages, type RemoteTool } from "./connection.ts";
import { convertRemoteResult, describeSignInLinks } from "./content.ts";
import type { Grant } from "./grants.ts";
import { withoutForeignPatterns } from "./patterns.ts";

/** The granted tools that a server has, by their registered names, or nothing if the server has never started. */
type MountedTools = ReadonlyMap<string, Tool> | undefined;

export type Mount = {
  /** Starts the server if need be, and waits until it has listed its tools or failed to. Never rejects. */
  waitForTools(): Promise<MountedTools>;
  /** The same for a listing, which every turn makes and which must not be held up by a slow or broken server. */
  listTools(): Promise<MountedTools>;
};

type MountOptions = {
  server: string;
  mount: MountConfig;
  grants: Grant[];
  config: Pick<Config, "limits" | "network">;
  report: ReportProblem;
  /** Told of a question that cannot be attributed to one call. */
  onQuestion(): void;
  timing?: typeof TIMING;
};

const TIMING = {
  /** How long listings wait for the server's first start. */
  firstStartMs: 10_000,
  /** How long listings leave a server alone after it failed to start, and how long they wait for a later listing. */
  retryAfterMs: 30_000,
  laterStartMs: 3000,
  /** How long a server has to answer a ping once a call has timed out. */
  pingMs: 5000,
};

/** The SDK insists on a timeout for each request. A call's real one is enforced by `executeTool`. */
const NO_TIMEOUT = 2 ** 31 - 1;

export function createMount(options: MountOptions): Mount {
  const { server, mount, grants, config, report, onQuestion, timing = TIMING } = options;
  const calls = new Set<ToolContext>();
  /** The last listing. It outlives the server, so that a crash does not change what is offered. */
  let tools: MountedTools;
  let running: Promise<Client> | undefined;
  /** A hung server that is being stopped may still hold a port or a lock, so the next start waits for it. */
  let stopping: Promise<void> | undefined;
  /** The client whose server has said that its tools changed. They are listed again when they are next needed. */
  let changed: Client | undefined;
  let relisting: Promise<unknown> | undefined;
  let listingDeadline = 0;
  let failedAt: number | undefined;

  /** Stops a server that ignores a ping, so that the next call starts it afresh. An error is an answer too. */
  async function stopIfHung(client: Client, timeout: number): Promise<void> {
    try {
      await client.ping({ timeout: Math.min(timeout, NO_TIMEOUT) });
    } catch (error) {
      if (!hasErrorCode(error, ErrorCode.RequestTimeout)) return;
      log(`the mount ${server} does not answer a ping, so it is stopped; the next call restarts it`);
      stopping = client.close();
    }
  }

  async function call({ name, remoteName }: Grant, args: JsonObject, context: ToolContext): Promise<unknown> {
    const deadline = performance.now() + config.limits.tool_seconds * 1000;
    const client = await connect();
    calls.add(context);
    try {
      const request = { method: "tools/call", params: { name: remoteName, arguments: args } };
      const result = await client.request(request, ResultSchema, {
        signal: context.signal,
        timeout: NO_TIMEOUT,
        onprogress: ({ message, progress, total }) =>
          context.progress(message ?? `${progress}${total ? `/${total}` : ""}`),
      });
      return convertRemoteResult(result);
    } catch (error) {
      if (context.signal.aborted) {
        // A server may be busy with a call that was cancelled early, so it keeps the rest of that call's time.
        void stopIfHung(client, Math.max(deadline - performance.now(), 0) + timing.pingMs);
        throw error;
      }
      // The SDK reports a closed connection as -32000, which is also a common code for a remote's own errors.
      const isClosed = hasErrorCode(error, ErrorCode.ConnectionClosed) && !client.transport;
      if (isClosed || !(error instanceof McpError)) throw error;
      // Each SDK that an error passes through puts its code in front of the message.
      const message = redact(error.message.replace(/^(MCP error -?\d+: )+/, "") + describeSignInLinks(error.data));
      return createErrorResult("TOOL_FAILED", `${name} returned the error ${error.code}: ${message}`);
    } finally {
      calls.delete(context);
    }
  }

  /** Labels come from the owner's grant alone. The server's annotations grant nothing. */
  async function createTool(grant: Grant, { description, inputSchema }: RemoteTool): Promise<Tool> {
    // ajv never frees a schema that it has compiled, so a server that lists its tools often must not add to them.
    const earlier = tools?.get(grant.name);
    if (earlier && Bun.deepEquals(earlier.inputSchema, inputSchema)) return { ...earlier, description };
    return {
      name: grant.name,
      description,
      inputSchema,
      source: `mount ${server}`,
      capability: grant.labels.capability,
      readOnly: grant.labels.read_only,
      writes: grant.labels.writes,
      check: await compileSchema(withoutForeignPatterns(inputSchema)),
      execute: (args, context) => call(grant, args, context),
    };
  }

  async function createTools(remoteTools: RemoteTool[]): Promise<Map<string, Tool>> {
    const created = new Map<string, Tool>();
    for (const grant of grants) {
      const remote = remoteTools.find(({ name }) => name === grant.remoteName);
      const leftOut = `left out the tool ${grant.name}`;
      try {
        if (remote) created.set(grant.name, await createTool(grant, remote));
        else log(`${leftOut}: the server has only ${remoteTools.map(({ name }) => name).join(", ")}`);
      } catch (error) {
        report({ kind: "error", source: `mount ${server}`, message: `${leftOut}: ${getErrorMessage(error)}` });
      }
    }
    return created;
  }

  async function start(client: Client): Promise<Client> {
    client.setRequestHandler(ElicitRequestSchema, async ({ params }) => {
      // A question does not say which call it belongs to, so it is attributed to one only when there is no other.
      const [call] = calls;
      if (call && calls.size === 1) await call.ask(params.message);
      else onQuestion();
      return { action: "decline" };
    });
    client.setNotificationHandler(ToolListChangedNotificationSchema, () => {
      changed = client;
    });
    try {
      await stopping;
      const remoteTools = await connectMount(client, mount, {
        network: config.network,
        seconds: Math.max(config.limits.tool_seconds, timing.firstStartMs / 1000),
        onStderr: (text) => log(`${server}: ${text.trimEnd()}`),
      });
      tools = await createTools(remoteTools);
      return client;
    } catch (error) {
      failedAt = performance.now();
      log(`the mount ${server} (mcp_servers.${server} in config.json) did not start: ${getErrorMessage(error)}`);
      throw error;
    }
  }

  function connect(): Promise<Client> {
    if (running) return running;
    listingDeadline = performance.now() + (failedAt === undefined ? timing.firstStartMs : timing.laterStartMs);
    const client = createClient();
    const started = start(client);
    const forget = (): void => {
      if (running === started) running = undefined;
    };
    client.onclose = forget;
    started.catch(forget);
    running = started;
    return started;
  }

  async function relist(client: Client): Promise<void> {
    changed = undefined;
    try {
      tools = await createTools(await listAllPages(client, config.limits.tool_seconds * 1000));
    } catch (error) {
      log(`the mount ${server} did not list its changed tools, so the earlier ones stay: ${getErrorMessage(error)}`);
    }
  }

  async function waitForTools(): Promise<MountedTools> {
    if (!tools) await connect().catch(() => {});
    if (changed?.transport)
      relisting ??= Promise.race([relist(changed), Bun.sleep(timing.laterStartMs)]).then(() => (relisting = undefined));
    await relisting;
    return tools;
  }

  return {
    waitForTools,
    async listTools() {
      const failedLately = failedAt !== undefined && performance.now() < failedAt + timing.retryAfterMs;
      if (!tools && !failedLately) await Promise.race([waitForTools(), Bun.sleep(listingDeadline - performance.now())]);
      return tools;
    },
  };
}
