import { getErrorCode } from "../base/errors.ts";
import { redactSecretsPaced } from "../policy/secrets.ts";
import type { Attachment, AttachmentSource } from "../store/attachments.ts";
import { ToolError } from "../tools/result.ts";
import { type Omissions, readDiff } from "./diff/diff.ts";
import { forEachLine, numberLine } from "./lines.ts";
import { readContent } from "./open.ts";
import { catchRefusal, type Entry, isNotShared } from "./sharing.ts";
import { findBulkKind, getNotice, mayBeNamed, toText } from "./text.ts";
import { type FileContext, findPath, openSharedView, type SharedView } from "./view.ts";
import { createGlobTest, parseGlob, walkFolder } from "./walk.ts";

/** What the models get, and what the caller is told of it. */
export type Attached = {
  attachments: Attachment[];
  /** The first 50 shared files that were left out. */
  skipped: { path: string; reason: string }[];
  heldBack: number;
  redacted: number;
};

const MIB = 1024 * 1024;
const MAX_FILES = 500;
const MAX_TEXT_BYTES = 4 * MIB;
const MAX_IMAGE_BYTES = 3.75 * MIB;
const MAX_BASE64_BYTES = 20 * MIB;
const MAX_SKIPPED = 50;

/** An image is known by its first bytes in hex, because providers refuse one whose stated type is wrong. */
const IMAGE_TYPES = {
  "image/png": /^89504e470d0a1a0a/,
  "image/jpeg": /^ffd8ff/,
  "image/webp": /^52494646.{8}57454250/,
};

/** A file as the model gets it, with what it counts toward the limit of its type. */
type AttachedFile = { attachment: Attachment; bytes: number; redacted: number };

const createTooLargeError = (limit: string): ToolError =>
  new ToolError("FILES_TOO_LARGE", `${limit}. Name fewer or smaller ones.`);

const TEXT_LIMIT = "One call takes up to 500 files and 4 MiB of text";

const getVersion = (sent: string): string => Bun.hash(sent).toString(36);

async function readAttachment({ pace }: SharedView, file: Entry, takesImage = true): Promise<AttachedFile> {
  const { path } = file;
  const content = readContent(file, MAX_IMAGE_BYTES);
  const decoded = catchRefusal(() => toText(content, path));
  const [mimeType] =
    Object.entries(IMAGE_TYPES).find(([, start]) => start.test(content.bytes.toString("hex", 0, 12))) ?? [];
  if (mimeType && takesImage && !isNotShared(decoded)) {
    if (content.size > MAX_IMAGE_BYTES) throw createTooLargeError("An image may have up to 3.75 MiB");
    const data = content.bytes.toBase64();
    const attachment: Attachment = { type: "image", path, version: getVersion(data), data, mimeType };
    return { attachment, bytes: data.length, redacted: 0 };
  }
  if (decoded instanceof ToolError) throw decoded;
  // A notebook counts without the images that were taken out of it.
  const bytes = Math.min(content.size, Buffer.byteLength(decoded.text));
  if (bytes > MAX_TEXT_BYTES) throw createTooLargeError(TEXT_LIMIT);
  const redacted = await redactSecretsPaced(decoded.text, path, pace);
  // Every line starts with its number, so no file's text can pose as the end of its element.
  const lines: string[] = [];
  await forEachLine(redacted.text, pace, (line, number) => lines.push(`${numberLine(line, number)}\n`));
  const text = `<file path=${JSON.stringify(path)}>\n${getNotice(decoded)}${lines.join("")}</file>\n\n`;
  return { attachment: { type: "text", path, version: getVersion(text), text }, bytes, redacted: redacted.count };
}

/** Reads the files, folders and globs that a call names, and adds to `omitted`. A file that is named twice comes once. */
async function readFiles(view: SharedView, paths: string[], omitted: Omissions): Promise<Attachment[]> {
  const attached = new Map<string, Attachment>();
  const bytes = { text: 0, image: 0 };

  async function addFile(entry: Entry, takesImage = true): Promise<void> {
    if (attached.has(entry.path)) return;
    const file = await readAttachment(view, entry, takesImage);
    attached.set(entry.path, file.attachment);
    omitted.redacted += file.redacted;
    bytes[file.attachment.type] += file.bytes;
    if (attached.size > MAX_FILES || bytes.text > MAX_TEXT_BYTES) throw createTooLargeError(TEXT_LIMIT);
    if (bytes.image > MAX_BASE64_BYTES) throw createTooLargeError("One call takes up to 20 MiB of images in base64");
  }

  /** Attaches or skips what was found below a folder. Returns false if it turns out to be held back. */
  async function addFound(path: string, entry: Entry): Promise<boolean> {
    let reason = entry.kind === "folder" ? "a link to a folder" : findBulkKind(entry.path);
    if (reason && !mayBeNamed(entry)) return false;
    try {
      if (!reason) await addFile(entry, false);
    } catch (error) {
      if (isNotShared(error)) return false;
      if (getErrorCode(error) !== "FILE_NOT_TEXT") throw error;
      reason = "binary";
    }
    if (reason) omitted.skipped.set(path, reason);
    return true;
  }

  /** What a glob holds back is not counted, or a caller could find out a private name letter by letter. */
  async function addFolder(folder: Entry, glob?: string): Promise<void> {
    const matches = glob ? createGlobTest(glob, [folder.path]) : () => true;
    let count = 0;
    for (const { path, entry } of walkFolder(view, folder)) {
      await view.pace();
      if (entry && matches(path) && (await addFound(path, entry))) count++;
      else if (!glob) omitted.heldBack.add(path);
    }
    if (glob && count === 0)
      throw new ToolError("FILE_NOT_FOUND", `No shared file in ${folder.path} matches that. Check its spelling.`);
  }

  for (const [index, path] of paths.entries()) {
    await view.pace();
    try {
      const glob = parseGlob(view, path);
      const target = glob?.folder ?? findPath(view, path);
      await (target.kind === "folder" || glob ? addFolder(target, glob?.pattern) : addFile(target));
    } catch (error) {
      throw error instanceof ToolError ? new ToolError(error.code, `files[${index}]: ${error.message}`) : error;
    }
  }
  for (const path of attached.keys()) omitted.skipped.delete(path);
  return [...attached.values()];
}

/** The attachments of `files`, and then a notice of what they left out, but for what a diff has told the model. */
async function readFilesWithNotice(view: SharedView, paths: string[], omitted: Omissions): Promise<Attachment[]> {
  const told = structuredClone(omitted);
  const attachments = await readFiles(view, paths, omitted);
  const skipped = [...omitted.skipped].filter(([path]) => !told.skipped.has(path));
  const lines = skipped.slice(0, MAX_SKIPPED).map(([path, reason]) => `Left out, as it is ${reason}: ${path}`);
  if (skipped.length > MAX_SKIPPED)
    lines.push(`More files that were left out in this way: ${skipped.length - MAX_SKIPPED}.`);
  if (omitted.heldBack.size > told.heldBack.size)
    lines.push(`Files and folders that are held back as private: ${omitted.heldBack.size}.`);
  if (attachments.length === 0) lines.push("The attached folders hold no file that could be sent.");
  if (lines.length === 0) return attachments;
  return [...attachments, { type: "text", text: `<not_attached>\n${lines.join("\n")}\n</not_attached>\n\n` }];
}

/** Reads what goes ahead of a prompt: the diff from the revision `diff`, then the files. Throws a `ToolError`. */
export async function attachFiles(
  { diff, files = [] }: { diff?: string; files?: string[] },
  context: FileContext,
): Promise<Attached> {
  const view = await openSharedView(context);
  const changes = diff === undefined ? undefined : await readDiff(view, diff);
  if (changes?.changedFiles.length === 0) throw new ToolError("NO_CHANGES", changes.text);
  // Each line of a hunk starts with a sign, so none can pose as the end of the element.
  const attachments: Attachment[] = changes
    ? [{ type: "text", changedFiles: changes.changedFiles, text: `<diff>\n${changes.text}\n</diff>\n\n` }]
    : [];
  const omitted: Omissions = changes?.omitted ?? { skipped: new Map(), heldBack: new Set(), redacted: 0 };
  if (files.length > 0) attachments.push(...(await readFilesWithNotice(view, files, omitted)));
  const skipped = [...omitted.skipped].slice(0, MAX_SKIPPED).map(([path, reason]) => ({ path, reason }));
  return { attachments, skipped, heldBack: omitted.heldBack.size, redacted: omitted.redacted };
}

/** The attached files that have since changed, gone or ceased to be shared. Of each path, the last source counts. */
export async function findChangedFiles(sources: AttachmentSource[], context: FileContext): Promise<string[]> {
  const view = await openSharedView(context);
  const changed: string[] = [];
  for (const [path, version] of new Map(sources.map(({ path, version }) => [path, version]))) {
    if (!path || !version) continue;
    try {
      if ((await readAttachment(view, findPath(view, path))).attachment.version !== version) changed.push(path);
    } catch (error) {
      if (!(error instanceof ToolError)) throw error;
      changed.push(path);
    }
    await view.pace();
  }
  return changed;
}
