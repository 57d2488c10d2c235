import { deserializeMessage, serializeMessage } from "@modelcontextprotocol/sdk/shared/stdio.js";
import type { Transport } from "@modelcontextprotocol/sdk/shared/transport.js";
import { getErrorMessage } from "../../base/errors.ts";
import { signalGroup, startGroup } from "../processes/groups.ts";

const MAX_LINE_MIB = 32;
const LINE_FEED = 0x0a;

/** The SDK's `ReadBuffer` copies and scans the whole line for each chunk, which takes quadratic time. */
async function* readLines(stream: ReadableStream<Uint8Array>): AsyncGenerator<string> {
  let parts: Uint8Array[] = [];
  let size = 0;
  for await (const bytes of stream) {
    const chunk = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length);
    let start = 0;
    for (let end = chunk.indexOf(LINE_FEED); end >= 0; end = chunk.indexOf(LINE_FEED, start)) {
      const line = Buffer.concat([...parts, chunk.subarray(start, end)]).toString();
      [parts, size, start] = [[], 0, end + 1];
      yield line;
    }
    parts.push(chunk.subarray(start));
    size += chunk.length - start;
    if (size > MAX_LINE_MIB * 2 ** 20) throw new Error(`a message is larger than ${MAX_LINE_MIB} MiB`);
  }
}

export type GroupTransport = Transport & { exited: Promise<number> };

/**
 * Starts a server in a process group of its own. The SDK's stdio transport starts no group, and so would leave the
 * server's children alive. `onStderr` gets the server's stderr, and our remarks on its stdout.
 */
export function createGroupTransport(
  argv: string[],
  env: Record<string, string>,
  onStderr: (text: string) => void,
): GroupTransport {
  const child = startGroup(argv, { env });
  const kill = (): void => signalGroup(child.pid, "SIGKILL");
  let closed = false;

  async function close(): Promise<void> {
    if (closed) return;
    closed = true;
    kill();
    transport.onclose?.();
  }

  async function readMessages(): Promise<void> {
    for await (const line of readLines(child.stdout)) {
      try {
        // The await lets the SDK deliver progress before the result behind it ends the request.
        if (line.trim()) await transport.onmessage?.(deserializeMessage(line));
      } catch {
        onStderr("(a line on its stdout is not JSON-RPC)\n");
      }
    }
  }

  async function readStderr(): Promise<void> {
    for await (const text of child.stderr.pipeThrough(new TextDecoderStream())) onStderr(text);
  }

  const transport: GroupTransport = {
    exited: Promise.all([child.exited.finally(kill), readStderr().catch(kill)]).then(([code]) => code),
    async start() {
      readMessages()
        .catch((error) => onStderr(`(its stdout cannot be read: ${getErrorMessage(error)})\n`))
        .then(close);
    },
    async send(message) {
      await Promise.all([child.stdin.write(serializeMessage(message)), child.stdin.flush()]);
    },
    close,
  };
  return transport;
}
