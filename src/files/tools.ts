import * as v from "valibot";
import { OwnerError } from "../base/errors.ts";
import { containsHome } from "../base/paths.ts";
import { positiveInteger, strictObject, string, text } from "../base/validation.ts";
import { type BuiltInTool, defineBuiltIn, optionalArgument, withDescription } from "../tools/built-in.ts";

// Every start of the server loads this module, so it loads the code of each tool on first use.

const literal = v.pipe(
  string,
  v.minLength(1, "must not be empty"),
  v.maxLength(1000, "must be at most 1000 characters"),
  v.check((value) => !value.includes("\n"), "must be one line"),
);

const PATH_FORMS = "Absolute, under ~/, or relative to the project folder.";

const fileRead = defineBuiltIn({
  name: "file_read",
  description:
    "Read a text file in the owner's shared folders as numbered lines, or list a folder. " +
    "A result that is cut short ends with the offset to continue from.",
  usage: "Read a shared file or folder.",
  capability: "memory.read",
  readOnly: true,
  input: strictObject({
    path: withDescription(text, `The file or folder. ${PATH_FORMS}`),
    offset: optionalArgument(positiveInteger, "The first line or entry to return. The default is 1."),
    limit: optionalArgument(positiveInteger, "The most lines or entries to return. The default is all that fit."),
  }),
  execute: async ({ path, offset, limit }, context) =>
    (await import("./read.ts")).readPath({ path, offset: offset ?? 1, limit: limit ?? Infinity }, context),
});

const fileSearch = defineBuiltIn({
  name: "file_search",
  description:
    "Find the lines that hold a text in the owner's shared folders. Each hit is `path:line: text`. " +
    "With only a glob, list the files that match it.",
  usage: "Find literal text, or files by glob.",
  capability: "memory.read",
  readOnly: true,
  input: strictObject({
    text: optionalArgument(literal, "The literal text, in any case. It is not a pattern."),
    path: optionalArgument(text, `A file or folder to search. The default is the project, or else all. ${PATH_FORMS}`),
    glob: optionalArgument(literal, "Only files that match, as in `src/**/*.ts`. `*.ts` matches at any depth."),
  }),
  checkCombination: (args) => (args.text || args.glob ? undefined : "text or glob is required; add one"),
  execute: async (args, context) => (await import("./search.ts")).searchFiles(args, context),
});

const gitDiff = defineBuiltIn({
  name: "git_diff",
  description:
    "List the changed files of a shared git repository and give their unified diff, from the merge base of `base` and HEAD " +
    "to the working tree, with untracked files. It also shows lines that were removed.",
  usage: "Show the changes since base.",
  capability: "memory.read",
  readOnly: true,
  input: strictObject({
    base: optionalArgument(text, "A branch, tag or commit. The default is HEAD, for what is not committed."),
    path: optionalArgument(
      text,
      `Only this file or folder, in its own repository. The default is the project. ${PATH_FORMS}`,
    ),
  }),
  execute: async ({ base, path }, context) =>
    (await import("./diff/diff.ts")).showDiff({ base: base ?? "HEAD", path: path ?? undefined }, context),
});

export const fileTools: BuiltInTool[] = [fileRead, fileSearch, gitDiff];

/** Throws an `OwnerError` if an entry of `shared_dirs` is or contains the home directory, after links. */
export function checkSharedDirs(sharedDirs: string[]): void {
  const folder = sharedDirs.find(containsHome);
  if (folder === undefined) return;
  throw new OwnerError(
    `shared_dirs cannot hold ${folder}, which is or contains your home directory. Share the folders of your projects instead.`,
  );
}
