import * as v from "valibot";
import { positiveInteger, strictObject, string, text } from "../base/validation.ts";
import { type BuiltInTool, defineBuiltIn, withDescription } from "../tools/built-in.ts";

const literal = v.pipe(
  string,
  v.minLength(1, "must not be empty"),
  v.maxLength(1000, "must be at most 1000 characters"),
  v.check((value) => !value.includes("\n"), "must be one line"),
);

const PATH_FORMS = "Absolute, under ~/, or relative to the project folder.";

export const fileTools: BuiltInTool[] = [
  defineBuiltIn({
    name: "file_read",
    description:
      "Read a text file in the owner's shared folders as numbered lines, or list a folder. " +
      "A result that is cut short ends with the offset to continue from.",
    usage: "Read a shared file, or list a shared folder.",
    capability: "memory.read",
    readOnly: true,
    input: strictObject({
      path: withDescription(text, `The file or folder. ${PATH_FORMS}`),
      offset: v.nullish(withDescription(positiveInteger, "The first line or entry to return. The default is 1.")),
      limit: v.nullish(
        withDescription(positiveInteger, "The most lines or entries to return. The default is all that fit."),
      ),
    }),
    execute: async ({ path, offset, limit }, context) =>
      (await import("./read.ts")).readPath({ path, offset: offset ?? 1, limit: limit ?? Infinity }, context),
  }),
  defineBuiltIn({
    name: "file_search",
    description: "Find the lines that hold a text in the owner's shared folders. Each hit is `path:line: text`.",
    usage: "Find where a name or phrase occurs in the shared folders.",
    capability: "memory.read",
    readOnly: true,
    input: strictObject({
      text: withDescription(literal, "The literal text, in any case. It is not a pattern."),
      path: v.nullish(withDescription(text, `A file or folder to search, instead of all. ${PATH_FORMS}`)),
    }),
    execute: async ({ text, path }, context) =>
      (await import("./search.ts")).searchFiles({ text, path: path ?? undefined }, context),
  }),
];
