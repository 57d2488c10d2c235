import { write } from "node:fs";
/** Writes one line. It returns a promise only when the reader is behind, and throws or rejects once the reader is gone. */
export type Sink = (line: string) => Promise<unknown> | undefined;

type QueuedLine = {
  line: string;
  /** The line waits for this, and so do those behind it. */
  after?: Promise<void>;
  /** It is asked at the moment of writing, however long the line has waited, and returns what to write, if anything. */
  getLineToWrite?(): string | undefined;
};

export type Outbox = {
  post(queued: QueuedLine): void;
  /** Resolves once no line waits. */
  emptied(): Promise<void>;
  /** The memory that waiting lines take, roughly. */
  readonly bytes: number;
};

/** What holding a message costs beyond its text. */
export const OVERHEAD_BYTES = 512;

/** A writer with a descriptor of its own, which keeps the real stdout when descriptor 1 is diverted. */
export function stdoutSink(): Sink {
  const writer = Bun.stdout.writer();
  return (line) => {
    const steps = [writer.write(line), writer.flush()];
    return steps.some((step) => step instanceof Promise) ? Promise.all(steps) : undefined;
  };
}

/** Lines wait here, and not in the stream's buffer, where a cancel could no longer take them back. */
export function createOutbox(sink: Sink, events?: { onWritten(): void; onBroken(): void }): Outbox {
  const queue: QueuedLine[] = [];
  let bytes = 0;
  let broken = false;
  let delivery = Promise.resolve();

  async function deliver(): Promise<void> {
    for (let queued = queue[0]; queued; queued = queue[0]) {
      if (queued.after) await queued.after;
      try {
        const line = queued.getLineToWrite ? queued.getLineToWrite() : queued.line;
        const pending = !broken && line !== undefined && sink(line);
        if (pending) await pending;
      } catch {
        broken = true;
        events?.onBroken();
      }
      queue.shift();
      bytes -= queued.line.length + OVERHEAD_BYTES;
      events?.onWritten();
    }
  }

  return {
    post(queued) {
      bytes += queued.line.length + OVERHEAD_BYTES;
      if (queue.push(queued) === 1) delivery = deliver();
    },
    emptied: () => delivery,
    get bytes() {
      return bytes;
    },
  };
}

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
