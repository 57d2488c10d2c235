import * as v from "valibot";
import { text } from "../base/validation.ts";
import { ALL_SCOPES, GLOBAL_SCOPE } from "./scopes.ts";

export { GLOBAL_SCOPE };

export const NOTE_BYTES = 64 * 1024;

export const noteText = v.pipe(text, v.maxBytes(NOTE_BYTES, "must be at most 64 KiB; split it into several notes"));

export const shortText = v.pipe(text, v.maxLength(200, "must be at most 200 characters"));

export const writableScope = v.pipe(
  shortText,
  v.check(
    (scope) => scope.trim() !== ALL_SCOPES,
    `cannot be "*" for writing; name one scope, such as "${GLOBAL_SCOPE}"`,
  ),
);
