import * as v from "valibot";
import { string, text } from "../base/validation.ts";
import { ALL_SCOPES, GLOBAL_SCOPE } from "./scopes.ts";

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

/** The local `YYYY-MM-DD` of a Unix time. */
export function formatDate(seconds: number): string {
  const offset = new Date(seconds * 1000).getTimezoneOffset() * 60;
  return new Date((seconds - offset) * 1000).toISOString().slice(0, 10);
}

/** The Unix time at which a local date starts, or at which it ends. */
export const parseDate = (date: string, time: "00:00" | "24:00" = "00:00"): number =>
  Date.parse(`${date}T${time}`) / 1000;

/** The round trip refuses a day that its month does not have. */
export const isDate = (date: string): boolean =>
  /^\d{4}-\d\d-\d\d$/.test(date) && new Date(date).toJSON()?.slice(0, 10) === date;

export const localDate = v.pipe(string, v.check(isDate, "must be a date such as 2026-03-31"));

/** Unix times: from `since`, and up to but not including `until`. */
export type Period = { since?: number; until?: number };

/** The period from the start of one local date to the end of another. */
export const toPeriod = ({ since, until }: { since?: string | null; until?: string | null }): Period => ({
  since: since ? parseDate(since) : undefined,
  until: until ? parseDate(until, "24:00") : undefined,
});
