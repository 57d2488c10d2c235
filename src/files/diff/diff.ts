import { dirname, resolve } from "node:path";
import { clipText } from "../../base/clip.ts";
import { log, MASK } from "../../base/log.ts";
import { isWithin, resolveLinks } from "../../base/paths.ts";
import { readGitConfig } from "../../git/config.ts";
import { findRepository, isLinkedWorktree, type Repository } from "../../git/repository.ts";
import type { BuiltInContext } from "../../tools/built-in.ts";
import { ToolError } from "../../tools/result.ts";
import { type Content, readContent } from "../open.ts";
import { catchRefusal, createNotSharedError, findEntry, isNotShared, judgePath, readOrHoldBack } from "../sharing.ts";
import { type FileText, findBulkKind, mayBeNamed, NOT_UTF8, redactText, toText } from "../text.ts";
import { openSharedView, type SharedView, toAbsolute } from "../view.ts";
import { type Change, LINK_MODE, listChanges, type Side, SUBMODULE_MODE } from "./changes.ts";
import { type Git, GitFailure, openGit, readBlobs } from "./git.ts";
import { createDiffTooLargeError, createPatcher } from "./patch.ts";

/** `changedFiles` are relative to the repository's top. `skipped` are those of them that come without their lines. */
export type Diff = {
  text: string;
  changedFiles: string[];
  skipped: { path: string; reason: string }[];
  heldBack: number;
  redacted: number;
};

/** A change that may be shown. `reason` says why it has no lines, and `secrets` counts those on both of its sides. */
type Shown = Change & { name: string; reason?: string; isValid: boolean; isEdited: boolean; secrets: number };

const MAX_FILES = 500;

/** A `.git` file can point at any repository, whose files would then all show as deleted from this folder. */
function ownsGitFolder(repository: Repository): boolean {
  const { top, gitFolder, commonFolder } = repository;
  if (isWithin(commonFolder, top) || isLinkedWorktree(repository)) return true;
  const { worktree } = readGitConfig(repository);
  return gitFolder === commonFolder && worktree !== undefined && resolveLinks(resolve(gitFolder, worktree)) === top;
}

/** The repository to compare, and the part of it. Without a path that is the project, of which some part must be shared. */
function findScope(view: SharedView, path?: string): { repository: Repository; scope: string } {
  const { project, roots } = view;
  if (!path && !project)
    throw createNotSharedError(view, "This connection has no project folder. Name the repository.");
  const isPartlyShared = !path && project && roots.some((root) => isWithin(root, project));
  const scope = isPartlyShared ? project : findEntry(view, toAbsolute(view, path ?? ".")).path;
  const repository = readOrHoldBack(() => findRepository(scope));
  if (!repository) throw new ToolError("NOT_A_REPOSITORY", `${scope} lies in no git repository. Name one that does.`);
  if (readOrHoldBack(() => ownsGitFolder(repository))) return { repository, scope };
  throw new ToolError(
    "NOT_A_REPOSITORY",
    "Its .git leads to a git folder that does not name it as a checkout. Run `git worktree repair` in a worktree that was moved, or set core.worktree for a separate git folder.",
  );
}

/** The text of one side, or why it has none. Throws if `file_read` would hold it back. `blob` is an old side's content. */
function readSide(view: SharedView, top: string, { name, mode }: Side, blob?: Content): FileText | string {
  const path = `${top}/${name}`;
  if (mode === SUBMODULE_MODE) return "a submodule or a nested repository";
  if (mode === LINK_MODE) {
    const target = findEntry(view, blob ? resolve(dirname(path), blob.bytes.toString()) : path);
    if (target.kind !== "missing" && !mayBeNamed(target)) throw createNotSharedError(view);
    return "a link";
  }
  const entry = blob ? undefined : findEntry(view, path);
  const content = blob ?? (entry?.kind === "file" && readContent(entry));
  if (!content) return "not checked out";
  const text = catchRefusal(() => toText(content, path));
  if (isNotShared(text)) throw text;
  const reason = findBulkKind(path);
  if (text instanceof ToolError) return reason ?? (text.code === "FILE_NOT_TEXT" ? "binary" : "over 64 MiB");
  return reason ?? (text.text.startsWith("version https://git-lfs.github.com/spec/") ? "stored in Git LFS" : text);
}

/** Reads both sides of each change that is shared, and compares their redacted texts. */
async function compare(view: SharedView, git: Git, changes: Change[]): Promise<(Shown & { hunks?: string })[]> {
  const top = git.cwd;
  const allowed: Change[] = [];
  for (const change of changes) {
    await view.pace();
    const names = [change.before, change.after].flatMap((side) => side?.name ?? []);
    if (!isNotShared(catchRefusal(() => names.map((name) => judgePath(view, `${top}/${name}`))))) allowed.push(change);
  }
  const getBlobId = ({ before }: Change): string | undefined =>
    before?.mode === SUBMODULE_MODE ? undefined : before?.id;
  await using blobs = readBlobs(
    git,
    allowed.flatMap((change) => getBlobId(change) ?? []),
  );
  await using patcher = createPatcher(git.signal);
  const shown: Shown[] = [];
  for (const change of allowed) {
    await view.pace();
    const { before, after } = change;
    const blob = getBlobId(change) ? (await blobs.next()).value : undefined;
    const sides = catchRefusal(() => [
      before && readSide(view, top, before, blob),
      after && readSide(view, top, after),
    ]);
    if (sides instanceof ToolError) continue;
    if (shown.length === MAX_FILES) throw createDiffTooLargeError();
    const reason = sides.findLast((side) => typeof side === "string");
    const [old, current] = sides.map((side) => (reason || typeof side === "string" ? undefined : side));
    const file = { ...change, name: (after ?? before)?.name ?? "", reason, isValid: true, isEdited: false, secrets: 0 };
    const texts: string[] = [];
    for (const side of [old, current]) {
      const { text, count } = side ? await redactText(side, view.pace) : { text: "", count: 0 };
      texts.push(text.replaceAll("\r\n", "\n"));
      file.isValid &&= side?.isValid ?? true;
      file.secrets += count;
    }
    file.isEdited = old?.text !== current?.text;
    if (texts[0] !== texts[1]) patcher.add(shown.length, texts[0] ?? "", texts[1] ?? "");
    shown.push(file);
  }
  const hunks = await patcher.run();
  return shown.map((file, index) => ({ ...file, hunks: hunks.get(index) }));
}

function describeChange({ name, before, after, reason, isValid, isEdited, hunks }: Shown & { hunks?: string }): string {
  const verb = !before ? "added" : !after ? "deleted" : before.name === name ? "modified" : `renamed ${before.name} to`;
  const hasNewMode = before && after && before.mode !== after.mode;
  const isHidden = before && after && !reason && !hunks && (isEdited || (verb === "modified" && !hasNewMode));
  const notes = [
    reason && `${reason}, so its lines are left out`,
    hasNewMode && `its mode changed from ${before.mode} to ${after.mode}`,
    isHidden && "only a secret, its line ends, its encoding or a notebook's metadata changed",
    !isValid && `it ${NOT_UTF8}`,
  ].filter(Boolean);
  return `${verb} ${name}${notes.length > 0 ? ` (${notes.join("; ")})` : ""}`;
}

function formatPatch({ name, before, after, hunks }: Shown & { hunks?: string }): string {
  const oldName = `a/${before?.name ?? name}`;
  const header = `diff --git ${oldName} b/${name}\n--- ${before ? oldName : "/dev/null"}\n+++ ${after ? `b/${name}` : "/dev/null"}\n`;
  return hunks ? header + hunks : "";
}

/** The shared part of the change from the merge base of `base` and HEAD to the working tree. Throws a `ToolError`. */
export async function readDiff(view: SharedView, signal: AbortSignal, base: string, path?: string): Promise<Diff> {
  const { repository, scope } = findScope(view, path);
  const git = openGit(repository, signal);
  try {
    const { start, changes } = await listChanges(git, base, scope);
    const files = await compare(view, git, changes);
    const heldBack = changes.length - files.length;
    const range = `from ${JSON.stringify(base)} (merge base ${start.slice(0, 12)}) to the working tree`;
    const list = [
      files.length > 0
        ? `Changes in ${repository.top}, ${range}:`
        : `No shared file in ${scope} has changed ${range}. For work that is committed, give an earlier base, such as main.`,
      ...files.map(describeChange),
      ...(heldBack > 0 ? [`Changed files that are held back as private, and cannot be read: ${heldBack}.`] : []),
    ];
    return {
      text: `${list.join("\n")}\n\n${files.map(formatPatch).join("")}`.replace(/\n+$/, ""),
      changedFiles: files.map(({ name }) => name),
      skipped: files.flatMap(({ name, reason }) => (reason ? { path: `${repository.top}/${name}`, reason } : [])),
      heldBack,
      // A secret far from any hunk is not counted, as it would not have been sent.
      redacted: files.reduce(
        (sum, { hunks, secrets }) => sum + Math.min(secrets, hunks ? hunks.split(MASK).length - 1 : secrets),
        0,
      ),
    };
  } catch (error) {
    if (error instanceof GitFailure) log(error.detail);
    throw error;
  }
}

/** `git_diff`. The list of files comes first, so that a diff which is clipped still says what to ask for. */
export async function showDiff(
  { base, path }: { base: string; path?: string },
  context: BuiltInContext,
): Promise<string> {
  const { text } = await readDiff(await openSharedView(context), context.signal, base, path);
  return clipText(text, context.resultBytes, "\n[clipped: give `path` to get the diff of one file or folder]\n");
}
