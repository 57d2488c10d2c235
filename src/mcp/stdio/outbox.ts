/** Writes one line. It returns a promise only when the reader is behind, and throws or rejects once the reader is gone. */
export type Sink = (line: string) => Promise<unknown> | undefined;

type Letter = {
  line: string;
  /** The line waits for this, and so do those behind it. */
  after?: Promise<void>;
  /** Asked at the moment of writing, however long the line has waited. */
  wanted?(): boolean;
};

export type Outbox = {
  post(letter: Letter): void;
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
  const letters: Letter[] = [];
  let bytes = 0;
  let broken = false;
  let delivery = Promise.resolve();

  async function deliver(): Promise<void> {
    for (let letter = letters[0]; letter; letter = letters[0]) {
      if (letter.after) await letter.after;
      try {
        const pending = !broken && letter.wanted?.() !== false && sink(letter.line);
        if (pending) await pending;
      } catch {
        broken = true;
        events?.onBroken();
      }
      letters.shift();
      bytes -= letter.line.length + OVERHEAD_BYTES;
      events?.onWritten();
    }
  }

  return {
    post(letter) {
      bytes += letter.line.length + OVERHEAD_BYTES;
      if (letters.push(letter) === 1) delivery = deliver();
    },
    emptied: () => delivery,
    get bytes() {
      return bytes;
    },
  };
}
