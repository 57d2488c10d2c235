import { readFileSync } from "node:fs";
import * as v from "valibot";
import { getErrorCode, getErrorMessage, OwnerError } from "../base/errors.ts";
import { decodeOrRefuse } from "../base/text.ts";
import { describeIssues } from "../base/validation.ts";
import type { Home } from "./home.ts";
import { parseJsonc } from "./jsonc.ts";
import { type Config, configSchema } from "./schema.ts";

/** The text of `config.json`; empty when there is none. */
export function readConfigText(home: Home): string {
  try {
    return decodeOrRefuse(readFileSync(home.config), home.config);
  } catch (error) {
    if (error instanceof OwnerError) throw error;
    if (getErrorCode(error) === "ENOENT") return "";
    throw new OwnerError(`Cannot read ${home.config} (${getErrorMessage(error)}). Make it a file that you can read.`);
  }
}

export function parseConfig(text: string, path: string): Config {
  const value = parseJsonc(text, path);
  const result = v.safeParse(configSchema, value === undefined ? {} : value);
  if (result.success) return result.output;
  throw new OwnerError(`${path}: ${describeIssues(result.issues, "the whole file")}.`);
}

export function loadConfig(home: Home): Config {
  return parseConfig(readConfigText(home), home.config);
}
