import { deserializeMessage, serializeMessage } from "@modelcontextprotocol/sdk/shared/stdio.js";
import type { Transport } from "@modelcontextprotocol/sdk/shared/transport.js";
import { getErrorMessage } from "../../base/errors.ts";
import { createLineSplitter, decodeText } from "../../base/text.ts";
import { signalGroup, startGroup, stopGroups } from "../processes/groups.ts";

const MAX_LINE_MIB = 32;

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
  let closing: Promise<void> | undefined;

  function close(): Promise<void> {
    if (closing) return closing;
    closing = stopGroups([child]);
    transport.onclose?.();
    return closing;
  }

  async function readMessages(): Promise<void> {
    // The SDK's `ReadBuffer` copies and scans the whole line for each chunk, which takes quadratic time.
    const splitLines = createLineSplitter(MAX_LINE_MIB * 2 ** 20);
    for await (const chunk of child.stdout)
      for (const line of splitLines(chunk)) {
        if (!line) throw new Error(`a message is larger than ${MAX_LINE_MIB} MiB`);
        const { text } = decodeText(line);
        try {
          // The await lets the SDK deliver progress before the result behind it ends the request.
          if (text.trim()) await transport.onmessage?.(deserializeMessage(text));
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
