import { isUtf8 } from "node:buffer";
import { readSync } from "node:fs";
import type { Pacer } from "../base/async.ts";
import { redact } from "../base/log.ts";
import { createNotSharedError, FileError } from "./errors.ts";
import { openEntry } from "./open.ts";
import type { Entry } from "./sharing.ts";

/** Takes whole lines of a file, with their line ends, and the number of the first of them. */
export type BlockReader = (text: string, firstLine: number) => void;

const CHUNK_BYTES = 256 * 1024;

/** A line is held in memory whole. */
const MAX_LINE_LENGTH = 32 * 1024 * 1024;

const PRIVATE_KEY_HEADER = /---- ?BEGIN [A-Z\d ]{0,40}PRIVATE KEY/;

/** One buffer serves all reads, as each chunk is decoded before anything else can run. */
const buffer = Buffer.allocUnsafe(CHUNK_BYTES);

/** Decoding has two steps, because UTF-8 can be told from Latin-1 only on whole lines and not on any chunk of bytes. */
type Decoder = { decodeChunk(bytes: Buffer): string; decodeLines(text: string): string };

function createDecoder([first, second]: Buffer): Decoder {
  const encoding = first === 0xff && second === 0xfe ? "utf-16le" : first === 0xfe && second === 0xff && "utf-16be";
  if (encoding) {
    const decoder = new TextDecoder(encoding as Bun.Encoding);
    return { decodeChunk: (bytes) => decoder.decode(bytes, { stream: true }), decodeLines: (text) => text };
  }
  return {
    decodeChunk: (bytes) => bytes.toString("latin1"),
    decodeLines(text) {
      const bytes = Buffer.from(text, "latin1");
      return isUtf8(bytes) ? bytes.toString("utf8") : text;
    },
  };
}

function countLineEnds(text: string): number {
  let count = 0;
  for (let at = text.indexOf("\n"); at >= 0; at = text.indexOf("\n", at + 1)) count++;
  return count;
}

/**
 * Passes a file's redacted text to `onBlock`, block by block, and returns the file's size in bytes. A private key or a
 * NUL may turn up in the last block, so the caller must discard all that it was given if this throws.
 */
export async function readText(entry: Entry, pace: Pacer, onBlock: BlockReader): Promise<number> {
  using file = openEntry(entry);
  let decoder: Decoder | undefined;
  let pending = "";
  let line = 1;
  for (let size = 0; ; await pace()) {
    const bytes = buffer.subarray(0, readSync(file.descriptor, buffer));
    size += bytes.length;
    decoder ??= createDecoder(bytes);
    const chunk = decoder.decodeChunk(bytes);
    pending += chunk;
    if (chunk.includes("\0")) {
      if (PRIVATE_KEY_HEADER.test(pending)) throw createNotSharedError();
      throw new FileError("FILE_NOT_TEXT", "That file is binary. Only text can be read.");
    }
    if (pending.length > MAX_LINE_LENGTH)
      throw new FileError("FILES_TOO_LARGE", "That file has a line of over 32 MiB.");

    const atEnd = bytes.length === 0;
    if (!atEnd && (pending.length < CHUNK_BYTES || !chunk.includes("\n"))) continue;
    const cut = atEnd ? pending.length : pending.lastIndexOf("\n") + 1;
    const text = decoder.decodeLines(pending.slice(0, cut));
    pending = pending.slice(cut);
    if (PRIVATE_KEY_HEADER.test(text)) throw createNotSharedError();
    if (text) onBlock(redact(line === 1 ? text.replace(/^\ufeff/, "") : text), line);
    if (atEnd) return size;
    line += countLineEnds(text);
  }
}

/** Splits a block into its lines, without their line ends. */
export function splitLines(text: string): string[] {
  const lines = text.split(/\r?\n/);
  if (lines.at(-1) === "") lines.pop();
  return lines;
}

export const numberLine = (line: string, number: number): string => `${number}\t${line}`;
