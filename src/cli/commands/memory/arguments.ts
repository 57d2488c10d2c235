import * as v from "valibot";
import { OwnerError, UsageError } from "../../../base/errors.ts";
import { describeIssues } from "../../../base/validation.ts";
import { findHome } from "../../../config/home.ts";
import { loadConfig } from "../../../config/load.ts";
import { moveKeysToConfig } from "../../../config/providers.ts";
import { writableScope } from "../../../memory/fields.ts";

/** Returns the value, or throws a usage error that calls it by `name`. */
export function checkArgument<Value>(schema: v.GenericSchema<Value>, value: Value, name: string): Value {
  const result = v.safeParse(schema, value);
  if (result.success) return value;
  throw new UsageError(`${describeIssues(result.issues, name)}.`);
}

export const checkScope = (flag: string | undefined, name = "--scope"): string | undefined =>
  checkArgument(v.optional(writableScope), flag, name);

/** Has the providers' keys redacted from notes, whatever they look like. A mistake in the config does not stop that work. */
export function registerKeys(): void {
  try {
    moveKeysToConfig(loadConfig(findHome()));
  } catch (error) {
    if (!(error instanceof OwnerError)) throw error;
  }
}
