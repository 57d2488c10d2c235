import { createErrorResult } from "../tools/result.ts";
import type { ToolResult } from "../tools/tool.ts";

type FileErrorCode = "FILE_NOT_SHARED" | "FILE_NOT_FOUND" | "FILE_NOT_TEXT" | "FILES_TOO_LARGE";

/** A refusal that the caller may see. */
export class FileError extends Error {
  constructor(
    readonly code: FileErrorCode,
    message: string,
  ) {
    super(message);
  }
}

/** The message is the same whatever the reason, so that it tells nothing about a file that is not shared. */
export const createNotSharedError = (): FileError =>
  new FileError(
    "FILE_NOT_SHARED",
    "That path is not shared. Only the owner's shared folders are, without dot names, keys and what git ignores.",
  );

/** Returns a `FileError` as a value, and throws any other error again. */
export function expectFileError(error: unknown): FileError {
  if (error instanceof FileError) return error;
  throw error;
}

/** A model in a turn has no other way to learn which folders are shared, so a refusal lists them. */
export function toFileErrorResult(error: unknown, sharedDirs: string[], prefix = ""): ToolResult {
  const { code, message } = expectFileError(error);
  const folders = sharedDirs.join(", ") || "none. The owner adds one with `openprogram init --share DIR`";
  return createErrorResult(code, prefix + message + (code === "FILE_NOT_SHARED" ? ` Shared folders: ${folders}.` : ""));
}
