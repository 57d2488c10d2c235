import { OwnerError } from "./errors.ts";

/**
 * Decodes UTF-8, or UTF-16 as Windows saves it. A byte that is neither becomes U+FFFD, and `isValid` is then false.
 * A blob in memory is decoded at once, so `peek` can take the text without waiting.
 */
export function decodeText(bytes: Uint8Array): { text: string; isValid: boolean } {
  const text = Bun.peek(new Blob([bytes as Uint8Array<ArrayBuffer>]).text()) as string;
  const isUtf16 = bytes[0] === 0xff && bytes[1] === 0xfe;
  return {
    text,
    isValid: isUtf16 || !text.includes("\ufffd") || process.getBuiltinModule("node:buffer").isUtf8(bytes),
  };
}

/** Decodes one of the owner's own files, where a garbled character must not pass unnoticed. */
export function decodeOrRefuse(bytes: Uint8Array, path: string): string {
  const { text, isValid } = decodeText(bytes);
  if (isValid && !text.includes("\0")) return text;
  throw new OwnerError(`${path} is not UTF-8 text. Save it as UTF-8.`);
}

/**
 * Returns a function that takes input, split anywhere, and returns the lines that it completes. A line of more than
 * `maxBytes` comes back as `undefined` at once, and the rest of it is skipped as it arrives.
 */
export function createLineSplitter(maxBytes: number): (chunk: Uint8Array) => (Uint8Array | undefined)[] {
  /** The line so far, copied: a list of its pieces would take far more than its size when they are tiny. */
  let line = new Uint8Array();
  let size = 0;

  function append(piece: Uint8Array): void {
    if (size + piece.length > line.length) {
      const longer = new Uint8Array(Math.min(2 * (size + piece.length), maxBytes));
      longer.set(line);
      line = longer;
    }
    line.set(piece, size);
  }

  return (chunk) => {
    const lines: (Uint8Array | undefined)[] = [];
    for (let start = 0; start < chunk.length; ) {
      const lineFeed = chunk.indexOf(10, start);
      const piece = chunk.subarray(start, lineFeed < 0 ? chunk.length : lineFeed);
      start += piece.length + 1;
      if (size + piece.length <= maxBytes) append(piece);
      else if (size <= maxBytes) {
        line = new Uint8Array();
        lines.push(undefined);
      }
      size += piece.length;
      if (lineFeed < 0) break;
      if (size <= maxBytes) lines.push(line.subarray(0, size));
      line = new Uint8Array();
      size = 0;
    }
    return lines;
  };
}
