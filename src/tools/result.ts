import * as v from "valibot";
import { byteLength, clipText, fitText, MAX_FRAME_BYTES } from "../base/clip.ts";
import { isObject } from "../base/json.ts";
import type { PolicyDenyCode } from "../policy/gate.ts";
import type { Content, ToolResult } from "./tool.ts";

/** Why the gate refused a call. The result reads `[denied] <CODE>: …`. */
export type DenyCode = "UNKNOWN_TOOL" | "INVALID_ARGUMENTS" | PolicyDenyCode;

/** Why a call that passed the gate failed. The result reads `[error] <CODE>: …`. */
export type ToolErrorCode =
  | "TOOL_FAILED"
  | "TOOL_TIMEOUT"
  | "UNSUPPORTED_CONTENT"
  | "RESULT_TOO_LARGE"
  | "NOTE_NOT_FOUND"
  | "NOTE_IN_OTHER_SCOPE"
  | "SESSION_NOT_FOUND"
  | "SESSION_BUSY"
  | "STALE_CURSOR"
  | "TOO_MANY_REQUESTS"
  | "FILE_NOT_SHARED"
  | "FILE_NOT_FOUND"
  | "FILE_NOT_TEXT"
  | "FILES_TOO_LARGE"
  | "NOT_A_REPOSITORY"
  | "UNKNOWN_REVISION"
  | "GIT_UNAVAILABLE"
  | "DIFF_NOT_EXPOSED"
  | "NO_CHANGES";

export type ReasonCode = DenyCode | ToolErrorCode;

/** A failure that the caller should read. A built-in tool throws it, and the audit log and the replay page keep its code. */
export class ToolError extends Error {
  constructor(
    readonly code: ToolErrorCode,
    message: string,
  ) {
    super(message);
  }
}

/** Base64 in its canonical form, which every client and provider accepts. Empty if the data is not base64. */
function normalizeBase64(data: string): string {
  try {
    return Uint8Array.fromBase64(data).toBase64();
  } catch {
    return "";
  }
}

const resultSchema = v.object({
  content: v.array(
    v.variant("type", [
      v.object({ type: v.literal("text"), text: v.string() }),
      v.object({
        type: v.literal("image"),
        data: v.pipe(v.string(), v.transform(normalizeBase64), v.nonEmpty()),
        mimeType: v.pipe(v.string(), v.regex(/^image\/[\w.+-]+$/)),
      }),
    ]),
  ),
  isError: v.optional(v.boolean(), false),
});

/** Room in a frame for what surrounds the content. */
const ENVELOPE_BYTES = 4096;

export function createErrorResult(
  code: ReasonCode,
  explanation: string,
  details: ToolResult["details"] = {},
): ToolResult {
  const text = `[${details.denied ? "denied" : "error"}] ${code}: ${explanation}`;
  return { content: [{ type: "text", text }], isError: true, details: { reason_code: code, ...details } };
}

export const joinText = (content: Content[]): string =>
  content.flatMap((block) => (block.type === "text" ? block.text : [])).join("\n");

/** Text that is too long becomes one clipped block, in the place of the first. */
function fitContent(content: Content[], bytes: number): Content[] {
  const texts = content.filter((block) => block.type === "text");
  if (texts.reduce((sum, block) => sum + byteLength(block.text), 0) <= bytes) return content;
  const text = (texts.length === 1 ? fitText : clipText)(joinText(texts), bytes);
  return content.flatMap((block): Content[] =>
    block === texts[0] ? [{ type: "text", text }] : block.type === "text" ? [] : [block],
  );
}

/** What is wrong with a returned value that does not have the shape of a result at all, and the fix. */
export function findResultMistake(value: unknown): string | undefined {
  if (typeof value === "string" || (isObject(value) && Array.isArray(value.content))) return undefined;
  const kind = value == null ? "nothing" : Array.isArray(value) ? "a list" : `a plain ${typeof value}`;
  return `returned ${kind}, but must return a string, such as JSON.stringify(value), or { content: [...] }`;
}

/** Makes a result of what a tool returned, with its text in at most `bytes`. What is not understood fails closed. */
export function toToolResult(value: unknown, bytes: number, frameBytes = MAX_FRAME_BYTES): ToolResult {
  const parsed = v.safeParse(
    resultSchema,
    typeof value === "string" ? { content: [{ type: "text", text: value }] } : value,
  );
  if (!parsed.success) {
    const mistake = findResultMistake(value) ?? "returned something other than text or a base64 image";
    return createErrorResult("UNSUPPORTED_CONTENT", `The tool ${mistake}.`);
  }
  // Escaping makes control characters six times as long, so text that is full of them is clipped further.
  for (const textBytes of [bytes, Math.min(bytes, Math.floor((frameBytes - ENVELOPE_BYTES) / 7))]) {
    const content = fitContent(parsed.output.content, textBytes);
    if (byteLength(JSON.stringify(content)) <= frameBytes - ENVELOPE_BYTES)
      return { content, isError: parsed.output.isError, details: {} };
  }
  return createErrorResult(
    "RESULT_TOO_LARGE",
    `The tool's result does not fit a frame of ${frameBytes / 2 ** 20} MiB. Ask for a smaller one.`,
  );
}

/** The code of a result that is an error. A module's or a mount's deliberate error has none of its own. */
export const getReasonCode = ({ details }: ToolResult): ReasonCode | "TOOL_ERROR" =>
  details.reason_code ?? "TOOL_ERROR";
