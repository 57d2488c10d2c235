import { type Dirent, readdirSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { clipText } from "../../base/clip.ts";
import { MASK } from "../../base/log.ts";
import { isWithin, resolveLinks, statQuietly } from "../../base/paths.ts";
import { readGitConfig } from "../../git/config.ts";
import { findRepository, isLinkedWorktree, type Repository } from "../../git/repository.ts";
import { redactSecretsPaced } from "../../policy/secrets.ts";
import type { BuiltInContext } from "../../tools/built-in.ts";
import { ToolError } from "../../tools/result.ts";
import { type Content, readContent } from "../open.ts";
import { catchRefusal, createNotSharedError, findEntry, isNotShared, judgePath, readOrHoldBack } from "../sharing.ts";
import { type FileText, findBulkKind, mayBeNamed, NOT_UTF8, toText } from "../text.ts";
import { openSharedView, type SharedView, toAbsolute } from "../view.ts";
import { type Change, findStart, LINK_MODE, listChanges, type Side, SUBMODULE_MODE } from "./changes.ts";
import { type Git, openGit, readBlobs, runGit } from "./git.ts";
import { createDiffTooLargeError, createPatcher } from "./patch.ts";

/** What a model does not get. Files are kept by path, so that one which a diff and a folder both omit counts once. */
export type Omissions = { skipped: Map<string, string>; heldBack: Set<string>; redacted: number };

/** `changedFiles` are relative to the repository's top. */
type Diff = { text: string; changedFiles: string[]; omitted: Omissions };

/** A change that may be shown. `reason` says why it has no lines, and `secrets` counts those on both of its sides. */
type Shown = Change & { reason?: string; isGarbled?: boolean; isEdited?: boolean; secrets?: number; hunks?: string };

const NO_FILE: FileText = { path: "", text: "", isValid: true };

const MAX_FILES = 500;

/** A name and its inode in the output of `ls-files -z --debug`. Git keeps the inode's lower 32 bits. */
const INDEX_ENTRY = /([^\0]+)\0.*\n.*\n.*\bino: (\d+)\n.*\n.*\n/gy;

/** A `.git` file can point at any repository, whose files would then all show as deleted from this folder. */
async function ownsGitFolder(repository: Repository, git: Git): Promise<boolean> {
  const { top, gitFolder, commonFolder } = repository;
  if (isWithin(commonFolder, top) || readOrHoldBack(() => isLinkedWorktree(repository))) return true;
  if (gitFolder !== commonFolder) return false;
  const { worktree } = readOrHoldBack(() => readGitConfig(repository));
  if (worktree !== undefined) return resolveLinks(resolve(gitFolder, worktree)) === top;
  if (gitFolder.endsWith("/.git")) return false;
  // `git init --separate-git-dir` names no checkout, but the index has the inode of each file in it.
  const entries = (await runGit(git, ["ls-files", "-z", "--debug"])).matchAll(INDEX_ENTRY);
  return entries.some(([, name, inode]) => {
    const path = `${top}/${name}`;
    return (statQuietly(path)?.ino ?? Number.NaN) % 2 ** 32 === Number(inode) && resolveLinks(path) === path;
  });
}

/** Whether a link in the git folder leads to refs that lie outside it and the shared folders, and so to a private history. */
function borrowsRefs({ roots }: SharedView, { commonFolder }: Repository): boolean {
  const list = (folder: string, recursive: boolean): Dirent[] =>
    statQuietly(folder)?.isDirectory() ? readdirSync(folder, { withFileTypes: true, recursive }) : [];
  const entries = [
    // People link these to their dotfiles or to a cache, and none of them holds a ref.
    ...list(commonFolder, false).filter(({ name }) => !["hooks", "config", "info", "objects", "lfs"].includes(name)),
    ...["refs", "reftable", "worktrees"].flatMap((name) => list(`${commonFolder}/${name}`, true)),
  ];
  const targets = entries
    .filter((entry) => entry.isSymbolicLink())
    .map(({ parentPath, name }) => resolveLinks(`${parentPath}/${name}`));
  return targets.some((target) => ![commonFolder, ...roots].some((folder) => isWithin(target, folder)));
}

/** The real path that `path` leads to, which may be missing. Throws if that is held back, for its content too. */
function findNamed(view: SharedView, path: string): string {
  const entry = findEntry(view, path);
  if (entry.kind === "missing" || mayBeNamed(entry)) return entry.path;
  throw createNotSharedError(view);
}

/** Opens the repository to compare, and finds the part of it. Without a path that is the project, if some of it is shared. */
async function openScope(view: SharedView, path?: string): Promise<{ git: Git; scope: string }> {
  const { project, roots } = view;
  if (!path && !project)
    throw createNotSharedError(view, "This connection has no project folder. Name the repository.");
  const isPartlyShared = !path && project && roots.some((root) => isWithin(root, project));
  const scope = isPartlyShared ? project : findNamed(view, toAbsolute(view, path ?? "."));
  const repository = readOrHoldBack(() => findRepository(scope));
  if (!repository) throw new ToolError("NOT_A_REPOSITORY", `${scope} lies in no git repository. Name one that does.`);
  if (borrowsRefs(view, repository))
    throw new ToolError(
      "NOT_A_REPOSITORY",
      "Its git folder has a link to refs that are not shared. Replace the link by a copy.",
    );
  const git = await openGit(repository, view.signal);
  if (await ownsGitFolder(repository, git)) return { git, scope };
  throw new ToolError(
    "NOT_A_REPOSITORY",
    "Its .git leads to a git folder that does not know it as a checkout. Run `git worktree repair` in a worktree that was moved, or set core.worktree for a separate git folder.",
  );
}

/** The text of one side, or why it has none. Throws if `file_read` would hold it back. `blob` is an old side's content. */
function readSide(view: SharedView, top: string, side?: Side, blob?: Content): FileText | string {
  if (!side) return NO_FILE;
  const { name, mode } = side;
  const path = `${top}/${name}`;
  if (mode === SUBMODULE_MODE) return "a submodule or a nested repository";
  if (mode === LINK_MODE) {
    findNamed(view, blob ? resolve(dirname(path), blob.bytes.toString()) : path);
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

/** A submodule's id is that of a commit in another repository. */
const getOldBlobId = ({ before }: Change): string | undefined =>
  before?.mode === SUBMODULE_MODE ? undefined : before?.id;

/** Reads both sides of each change that is shared, and compares their redacted texts. */
async function compare(view: SharedView, git: Git, changes: Change[]): Promise<Shown[]> {
  const top = git.cwd;
  const allowed: Change[] = [];
  for (const change of changes) {
    await view.pace();
    const names = [change.name, change.before?.name ?? change.name];
    if (!isNotShared(catchRefusal(() => names.map((name) => judgePath(view, `${top}/${name}`))))) allowed.push(change);
  }
  const ids = allowed.flatMap((change) => getOldBlobId(change) ?? []);
  await using blobs = readBlobs(git, ids);
  await using patcher = createPatcher(git.signal);
  const shown: Shown[] = [];
  for (const change of allowed) {
    await view.pace();
    const blob = getOldBlobId(change) ? (await blobs.next()).value : undefined;
    const before = catchRefusal(() => readSide(view, top, change.before, blob));
    const after = catchRefusal(() => readSide(view, top, change.after));
    if (before instanceof ToolError || after instanceof ToolError) continue;
    if (shown.length === MAX_FILES) throw createDiffTooLargeError();
    if (typeof before === "string" || typeof after === "string") {
      shown.push({ ...change, reason: [after, before].find((side) => typeof side === "string") });
      continue;
    }
    const old = await redactSecretsPaced(before.text, before.path, view.pace);
    const current = await redactSecretsPaced(after.text, after.path, view.pace);
    patcher.add(shown.length, old.text, current.text);
    const isGarbled = !before.isValid || !after.isValid;
    shown.push({ ...change, isGarbled, isEdited: before.text !== after.text, secrets: old.count + current.count });
  }
  const hunks = await patcher.run();
  return shown.map((file, index) => ({ ...file, hunks: hunks.get(index) }));
}

/** A secret far from every hunk does not count, as it would not have been sent. */
const countRedacted = ({ hunks, secrets = 0 }: Shown): number =>
  Math.min(secrets, hunks ? hunks.split(MASK).length - 1 : secrets);

function describeChange({ name, before, after, reason, isGarbled, isEdited, hunks }: Shown): string {
  const verb = !before ? "added" : !after ? "deleted" : before.name === name ? "modified" : `renamed ${before.name} to`;
  const hasNewMode = before && after && before.mode !== after.mode;
  const isHidden = before && after && !reason && !hunks && (isEdited || (verb === "modified" && !hasNewMode));
  const notes = [
    reason && `${reason}, so its lines are left out`,
    hasNewMode && `its mode changed from ${before.mode} to ${after.mode}`,
    isHidden && "only a secret, its line ends, its encoding or a notebook's metadata changed",
    isGarbled && `it ${NOT_UTF8}`,
  ].filter(Boolean);
  return `${verb} ${name}${notes.length > 0 ? ` (${notes.join("; ")})` : ""}`;
}

/** A file's hunks under the header that git would give them. */
function formatPatch({ name, before, after, hunks }: Shown): string {
  const oldName = before?.name ?? name;
  const lines = [
    `diff --git a/${oldName} b/${name}`,
    !before && `new file mode ${after?.mode}`,
    !after && `deleted file mode ${before?.mode}`,
    oldName !== name && `rename from ${oldName}\nrename to ${name}`,
    `--- ${before ? `a/${oldName}` : "/dev/null"}`,
    `+++ ${after ? `b/${name}` : "/dev/null"}`,
  ];
  return hunks ? `${lines.filter(Boolean).join("\n")}\n${hunks}` : "";
}

/** The shared part of the change from the merge base of `base` and HEAD to the working tree. Throws a `ToolError`. */
export async function readDiff(view: SharedView, base: string, path?: string): Promise<Diff> {
  const { git, scope } = await openScope(view, path);
  const start = await findStart(git, base);
  const changes = await listChanges(git, start, scope, view.pace);
  const files = await compare(view, git, changes);
  const changedFiles = files.map(({ name }) => name);
  const toPath = (name: string): string => `${git.cwd}/${name}`;
  const heldBack = new Set(changes.map(({ name }) => toPath(name))).difference(new Set(changedFiles.map(toPath)));
  const range = `from ${JSON.stringify(base)} (merge base ${start.slice(0, 12)}) to the working tree`;
  const list = [
    files.length > 0
      ? `Changes in ${git.cwd}, ${range}:`
      : `No shared file in ${scope} has changed ${range}. For work that is committed, give an earlier base, such as main.`,
    ...files.map(describeChange),
    ...(heldBack.size > 0 ? [`Changed files that are held back as private: ${heldBack.size}.`] : []),
  ];
  const skipped = new Map(files.flatMap(({ name, reason }) => (reason ? [[toPath(name), reason]] : [])));
  const redacted = files.reduce((sum, file) => sum + countRedacted(file), 0);
  const text = `${list.join("\n")}\n\n${files.map(formatPatch).join("")}`.replace(/\n+$/, "");
  return { text, changedFiles, omitted: { skipped, heldBack, redacted } };
}

/** `git_diff`. The list of files comes first, so that a diff which is clipped still says what to ask for. */
export async function showDiff(
  { base, path }: { base: string; path?: string },
  context: BuiltInContext,
): Promise<string> {
  const { text } = await readDiff(await openSharedView(context), base, path);
  return clipText(text, context.resultBytes, "\n[clipped: give `path` to get the diff of one file or folder]\n");
}
