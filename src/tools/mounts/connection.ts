import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { ErrorCode, LATEST_PROTOCOL_VERSION, McpError, ResultSchema } from "@modelcontextprotocol/sdk/types.js";
import * as v from "valibot";
import { version } from "../../../package.json";
import { getErrorMessage, OwnerError } from "../../base/errors.ts";
import { expandTilde } from "../../base/paths.ts";
import { anyObject } from "../../base/validation.ts";
import type { Config, MountConfig } from "../../config/schema.ts";
import { createGroupTransport, type GroupTransport } from "./transport.ts";

/** Tools are parsed loosely and one by one, so that a malformed one does not hide the others. */
const remoteTool = v.object({ name: v.string(), description: v.nullish(v.string(), ""), inputSchema: anyObject });

export type RemoteTool = v.InferOutput<typeof remoteTool>;

type StartOptions = {
  network: Config["network"];
  /** How long the server may take to answer each request of its start. */
  seconds: number;
  onStderr(text: string): void;
};

const MAX_PAGES = 100;
const STDERR_TAIL_LENGTH = 2000;
const EXIT_TIMEOUT_MS = 250;
/** A server of revision 2026-07-28 or later answers `initialize` with this code if it speaks no earlier revision. */
const UNSUPPORTED_PROTOCOL_VERSION = -32022;

const CHECK_COMMAND =
  "A mount speaks MCP on stdio and starts in / with few variables, so check its command, use full paths, and give it its env.";

/** It does not claim to show links, so that a server puts its sign-in link into a result, which the caller reads. */
export const createClient = (): Client =>
  new Client({ name: "openprogram", version }, { capabilities: { elicitation: { form: {} } } });

export const hasErrorCode = (error: unknown, code: number): error is McpError =>
  error instanceof McpError && error.code === code;

/** The config's `network` settings, as the variables that most programs read them from. */
function toNetworkVariables({ proxy, no_proxy, ca_file }: Config["network"]): Record<string, string> {
  const NO_PROXY = ["localhost,127.0.0.1,::1", no_proxy].filter(Boolean).join(",");
  return {
    ...(proxy && { HTTPS_PROXY: proxy, HTTP_PROXY: proxy, NO_PROXY }),
    ...(ca_file && { NODE_EXTRA_CA_CERTS: ca_file }),
  };
}

export async function listAllPages(client: Client, timeout: number): Promise<RemoteTool[]> {
  const tools: RemoteTool[] = [];
  let cursor: unknown;
  for (let pages = 0; pages < MAX_PAGES; pages++) {
    const page = await client.request({ method: "tools/list", params: { cursor } }, ResultSchema, { timeout });
    for (const listed of [page.tools].flat()) if (v.is(remoteTool, listed)) tools.push(v.parse(remoteTool, listed));
    cursor = page.nextCursor;
    if (!cursor) break;
  }
  return tools;
}

/** The cause of a failed start and its fix, as sentences. */
async function explainFailure(error: unknown, transport: GroupTransport | undefined): Promise<string> {
  if (hasErrorCode(error, UNSUPPORTED_PROTOCOL_VERSION))
    return `it speaks only MCP revision 2026-07-28 or later, and openprogram speaks ${LATEST_PROTOCOL_VERSION} and earlier. Use a release or setting of that server which supports one of those.`;
  if (hasErrorCode(error, ErrorCode.RequestTimeout))
    return `it timed out. If it is only slow to start, raise limits.tool_seconds. ${CHECK_COMMAND}`;
  // The exit code says more than the broken pipe that an exit leaves. A server that answered has exited because we
  // closed its input, and codes above 128 are signals, such as ours.
  const isGone = /Connection closed|Not connected|EPIPE/.test(getErrorMessage(error));
  const code = isGone && (await Promise.race([transport?.exited, Bun.sleep(EXIT_TIMEOUT_MS)]));
  const cause = typeof code === "number" && code <= 128 ? `it exited with code ${code}` : getErrorMessage(error);
  return `${cause}. ${CHECK_COMMAND}`;
}

/** Starts the server, connects `client` to it and returns all the tools that it offers. */
export async function connectMount(
  client: Client,
  { command, args, env }: MountConfig,
  { network, seconds, onStderr }: StartOptions,
): Promise<RemoteTool[]> {
  let transport: GroupTransport | undefined;
  try {
    const variables = { ...toNetworkVariables(network), ...env };
    transport = createGroupTransport([expandTilde(command), ...args], variables, onStderr);
    await client.connect(transport, { timeout: seconds * 1000 });
    return await listAllPages(client, seconds * 1000);
  } catch (error) {
    await transport?.close();
    throw new Error(await explainFailure(error, transport));
  }
}

/** For the owner's commands: starts a server as a mount, asks what it offers, granted or not, and stops it. */
export async function listRemoteTools(config: Config, server: string, mount: MountConfig): Promise<RemoteTool[]> {
  const client = createClient();
  let stderr = "";
  const onStderr = (text: string): void => {
    stderr = (stderr + text).slice(-STDERR_TAIL_LENGTH);
  };
  const { redactMountOutput } = await import("../../policy/secrets/config.ts");
  try {
    const options = { network: config.network, seconds: config.limits.tool_seconds, onStderr };
    const tools = await connectMount(client, mount, options);
    return tools.map((tool) => ({ ...tool, description: redactMountOutput(tool.description, mount) }));
  } catch (error) {
    const output = stderr.trim() && `\nIts stderr:\n${stderr.trim()}`;
    const cause = redactMountOutput(getErrorMessage(error) + output, mount);
    throw new OwnerError(`The server ${server} did not list its tools: ${cause}`);
  } finally {
    await client.close();
  }
}
