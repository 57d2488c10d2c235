import { write } from "node:fs";
import { createOutbox, type Outbox } from "./outbox.ts";

const UNREAD_BYTES = 1024 * 1024;

/** A pool thread does the write. Bun's own writer would make the descriptor non-blocking, for a client that shares it too. */
const writeLine = (line: string): Promise<unknown> => new Promise((resolve) => write(2, line, resolve));

/**
 * `console` blocks on a full pipe, so a client that never reads stderr would freeze the server, signals and all.
 * From here on its lines wait in a queue, and are dropped while 1 MiB is unread. It returns the queue.
 */
export function queueConsole(): Outbox {
  const outbox = createOutbox(writeLine);
  for (const method of ["log", "info", "debug", "warn", "error"] as const) {
    console[method] = (...values: unknown[]) => {
      if (outbox.bytes > UNREAD_BYTES) return;
      const plain = values.length === 1 && typeof values[0] === "string";
      outbox.post({ line: `${plain ? values[0] : process.getBuiltinModule("node:util").format(...values)}\n` });
    };
  }
  return outbox;
}
