import * as v from "valibot";
import { isObject, type JsonObject } from "./json.ts";

/** valibot's own object schemas accept arrays, and its record drops a key named `constructor`. */
export const anyObject = v.custom<JsonObject>(isObject, "must be an object");

export const string = v.string("must be a string");

/** A string with something in it besides white space. */
export const text = v.pipe(string, v.minLength(1, "must not be empty"), v.regex(/\S/, "must not be blank"));

export const positiveInteger = v.pipe(
  v.number("must be a number"),
  v.safeInteger("must be a whole number"),
  v.minValue(1, "must be at least 1"),
);

/** An object with exactly these keys. */
export function strictObject<Entries extends v.ObjectEntries>(entries: Entries) {
  const known = Object.keys(entries).join(", ");
  const message = (issue: v.StrictObjectIssue): string => {
    if (issue.expected !== "never") return "is required; add it";
    return `is not a known key; ${known ? `use only ${known}` : "none are taken"}`;
  };
  return v.pipe(
    anyObject as v.GenericSchema<v.InferInput<v.StrictObjectSchema<Entries, undefined>>>,
    v.strictObject(entries, message),
  );
}

/** Names the field and the fix. The schemas' messages never quote a value, which may be a key or a prompt. */
export function describeIssues([issue]: [v.BaseIssue<unknown>, ...v.BaseIssue<unknown>[]], whole: string): string {
  return `${v.getDotPath(issue)?.slice(0, 200) ?? whole} ${issue.message}`;
}
