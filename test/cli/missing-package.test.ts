import { expect, test } from "bun:test";
import { cpSync } from "node:fs";
import { join } from "node:path";
import { createSite, MAIN, OPENPROGRAM } from "../support/site.ts";

test("a checkout that lacks a package names it, and says to install", async () => {
  await using site = createSite();
  const checkout = join(site.root, "checkout");
  for (const part of ["src", "machines", "package.json"])
    cpSync(join(MAIN, "../..", part), join(checkout, part), { recursive: true });
  const command = [...OPENPROGRAM.with(-1, join(checkout, "src/main.ts")), "config", "get", "limits"];
  const { stdout, stderr, exitCode } = Bun.spawnSync(command, { env: site.env, cwd: site.root });
  expect(stderr.toString()).toMatch(/^Error: Cannot find package '[\w-]+'.* Run `bun install` in openprogram's folder/);
  expect([stdout.toString(), exitCode]).toEqual(["", 1]);
});
