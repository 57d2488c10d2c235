import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { ReadBuffer, serializeMessage } from "@modelcontextprotocol/sdk/shared/stdio.js";
import type { Transport } from "@modelcontextprotocol/sdk/shared/transport.js";
import { PaginatedResultSchema } from "@modelcontextprotocol/sdk/types.js";
import * as v from "valibot";
import { version } from "../../../package.json";
import { getErrorMessage, OwnerError } from "../../base/errors.ts";
import { expandTilde } from "../../base/paths.ts";
import { anyObject } from "../../base/validation.ts";
import type { MountConfig } from "../../config/schema.ts";
import { signalGroup, startGroup } from "../processes/groups.ts";

/** Read loosely and one by one: a tool that the SDK would find fault with must not take the others with it. */
const remoteTool = v.object({ name: v.string(), description: v.nullish(v.string(), ""), inputSchema: anyObject });

export type RemoteTool = v.InferOutput<typeof remoteTool>;

const LINE_BYTES = 32 * 1024 * 1024;
const MAX_PAGES = 100;
const STDERR_TAIL_LENGTH = 2000;
const EXIT_TIMEOUT_MS = 250;

/** The SDK's own stdio transport would leave the server's children alive: it starts no process group. */
function createGroupTransport(
  { command, args, env }: MountConfig,
  say: (text: string) => void,
): Transport & { exited: Promise<number> } {
  const child = startGroup([expandTilde(command), ...args], { env });
  const close = async (): Promise<void> => signalGroup(child.pid, "SIGKILL");

  async function readMessages(): Promise<void> {
    const buffer = new ReadBuffer({ maxBufferSize: LINE_BYTES });
    for await (const chunk of child.stdout) {
      buffer.append(Buffer.from(chunk));
      for (;;) {
        try {
          const message = buffer.readMessage();
          if (!message) break;
          // The await lets the SDK deliver progress before the result behind it ends the request.
          await transport.onmessage?.(message);
        } catch {
          say("(a line on its stdout is not JSON-RPC)\n");
        }
      }
    }
  }

  async function readStderr(): Promise<void> {
    for await (const text of child.stderr.pipeThrough(new TextDecoderStream())) say(text);
  }

  const transport: ReturnType<typeof createGroupTransport> = {
    exited: Promise.all([child.exited.finally(close), readStderr().catch(close)]).then(([code]) => code),
    async start() {
      readMessages()
        .catch((error) => say(`(its stdout broke off: ${getErrorMessage(error)})\n`))
        .then(close)
        .then(transport.onclose);
    },
    async send(message) {
      await Promise.all([child.stdin.write(serializeMessage(message)), child.stdin.flush()]);
    },
    close,
  };
  return transport;
}

export const createClient = (): Client =>
  new Client({ name: "openprogram", version }, { capabilities: { elicitation: { form: {}, url: {} } } });

/** Starts the server, connects `client` to it and gives all that it offers. Its stderr goes to `say`. */
export async function connectMount(
  client: Client,
  mount: MountConfig,
  seconds: number,
  say: (text: string) => void,
): Promise<RemoteTool[]> {
  const transport = createGroupTransport(mount, say);
  const options = { timeout: seconds * 1000 };
  try {
    await client.connect(transport, options);
    const tools: RemoteTool[] = [];
    for (let pages = 0, cursor: string | undefined; pages === 0 || (cursor && pages < MAX_PAGES); pages++) {
      const page = await client.request({ method: "tools/list", params: { cursor } }, PaginatedResultSchema, options);
      for (const listed of [page.tools].flat()) if (v.is(remoteTool, listed)) tools.push(v.parse(remoteTool, listed));
      cursor = page.nextCursor;
    }
    return tools;
  } catch (error) {
    await transport.close();
    // An exit of its own says more than the broken pipe that it leaves. Codes above 128 are signals, such as ours.
    const code = await Promise.race([transport.exited, Bun.sleep(EXIT_TIMEOUT_MS)]);
    throw typeof code === "number" && code <= 128 ? new Error(`it exited with code ${code}`) : error;
  }
}

/** For the owner's commands: starts a server as a mount, asks what it offers, granted or not, and stops it. */
export async function listRemoteTools(server: string, mount: MountConfig, seconds: number): Promise<RemoteTool[]> {
  const client = createClient();
  let said = "";
  try {
    return await connectMount(client, mount, seconds, (text) => {
      said = (said + text).slice(-STDERR_TAIL_LENGTH);
    });
  } catch (error) {
    const cause = `${getErrorMessage(error)}.\n${said}`.trim();
    throw new OwnerError(
      `The server ${server} did not list its tools: ${cause}\nA mount speaks MCP on stdio and starts in / with few variables, so check its command, use full paths, and give it its env.`,
    );
  } finally {
    await client.close();
  }
}
