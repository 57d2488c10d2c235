import { expect, test } from "bun:test";
import { mkdirSync, rmSync, statSync, utimesSync, writeFileSync } from "node:fs";
import { INTERNAL_ERROR_MESSAGE } from "../../src/base/errors.ts";
import { describeInternalError, RESTART_MESSAGE } from "../../src/base/source-changes.ts";
import { eventually } from "../support/processes.ts";
import { createSite } from "../support/site.ts";

test.each([
  ["a file is rewritten", (folder) => writeFileSync(`${folder}/deep/a.ts`, "new")],
  ["a file is given an old date, as by a tarball", (folder) => utimesSync(`${folder}/deep/a.ts`, 1, 1)],
  ["a file is deleted", (folder) => rmSync(`${folder}/deep/a.ts`)],
  ["the folder is deleted", (folder) => rmSync(folder, { recursive: true })],
])("an internal error says to restart once %s", async (_, change) => {
  await using site = createSite();
  const folder = `${site.root}/src`;
  mkdirSync(`${folder}/deep`, { recursive: true });
  writeFileSync(`${folder}/deep/a.ts`, "old");
  const startedAt = statSync(`${folder}/deep/a.ts`).ctimeMs;
  expect(describeInternalError(folder, startedAt)).toBe(INTERNAL_ERROR_MESSAGE);
  // A file system's clock advances in ticks of some milliseconds.
  await eventually(() => {
    writeFileSync(`${site.root}/clock`, "tick");
    return statSync(`${site.root}/clock`).ctimeMs > startedAt;
  });
  change(folder);
  expect(describeInternalError(folder, startedAt)).toBe(RESTART_MESSAGE);
});
