import { expect, test } from "bun:test";
import { readFileSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { writePrivateFile } from "../../src/base/files.ts";
import { findStableBun } from "../../src/clients/bun-path.ts";
import { createSite } from "../support/site.ts";

test("a Bun in the cache of npx is copied out for an install, and the copy serves from then on", async () => {
  await using site = createSite();
  const usual = process.env.XDG_DATA_HOME ?? "";
  process.env.XDG_DATA_HOME = join(site.root, "data");
  using _ = { [Symbol.dispose]: () => void Object.assign(process.env, { XDG_DATA_HOME: usual }) };
  const cached = join(site.root, ".npm/_npx/0a1b/node_modules/bun/bin/bun.exe");
  writePrivateFile(cached, "the program");
  await Bun.$`chmod 755 ${cached}`;

  expect(findStableBun(cached, false)).toBe(cached);
  const kept = findStableBun(cached, true);
  rmSync(join(site.root, ".npm"), { recursive: true });
  expect([readFileSync(kept, "utf8"), statSync(kept).mode & 0o777]).toEqual(["the program", 0o755]);
  expect(findStableBun(cached, false)).toBe(kept);
});

test("Homebrew's Bun goes by the path that has no version in it", async () => {
  await using site = createSite();
  const versioned = join(site.root, "Cellar/bun/1.5.0/bin/bun");
  expect(findStableBun(versioned, true)).toBe(versioned);
  writePrivateFile(join(site.root, "opt/bun/bin/bun"), "");
  expect(findStableBun(versioned, true)).toBe(join(site.root, "opt/bun/bin/bun"));
});
