import { expect, test } from "bun:test";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { trimming } from "../../src/build/trim.ts";

test.each([
  ["has changed", "@modelcontextprotocol/sdk/dist/esm/server/index.js", "no longer holds"],
  ["has moved", "@modelcontextprotocol/sdk/dist/server.js", "nothing imports it"],
])("the build fails when a file that it trims %s", async (_, file, cause) => {
  const folder = mkdtempSync(join(tmpdir(), "openprogram-trim-"));
  await Bun.write(join(folder, file), "export class Server {}");
  const error = await Bun.build({ entrypoints: [join(folder, file)], plugins: [trimming] }).catch((error) => error);
  rmSync(folder, { recursive: true });
  expect((error.errors?.[0] ?? error).message).toContain(cause);
});
