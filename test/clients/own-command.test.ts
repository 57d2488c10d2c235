import { expect, test } from "bun:test";
import { readFileSync, rmSync, statSync, symlinkSync } from "node:fs";
import { dirname, join } from "node:path";
import { writePrivateFile } from "../../src/base/files.ts";
import { findStableBun, quoteForShell } from "../../src/clients/own-command.ts";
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

test.each([
  ["Homebrew", "Cellar/bun/1.5.0/bin/bun", "opt/bun/bin/bun", true],
  ["mise", "mise/installs/bun/1.5.0/bin/bun", "mise/installs/bun/latest/bin/bun", true],
  ["Nix", "store/abc-bun-1.5.0/bin/bun", ".nix-profile/bin/bun", true],
  ["fnm", "node-versions/v24.1.0/bin/bun", "fnm_multishells/12_34/bin/bun", false],
])("a Bun from %s goes by a link only if that leads to it and will last", async (manager, real, linked, lasts) => {
  await using site = createSite();
  const [bun, link] = [real, linked].map((path) => join(site.root, path));
  const { PATH } = process.env;
  process.env.PATH = ["Nix", "fnm"].includes(manager) ? dirname(link) : "";
  using _ = { [Symbol.dispose]: () => void Object.assign(process.env, { PATH }) };
  writePrivateFile(bun, "");
  writePrivateFile(link, "another Bun");
  expect(findStableBun(bun, true)).toBe(bun);
  rmSync(link);
  symlinkSync(bun, link);
  expect(findStableBun(bun, true)).toBe(lasts ? link : bun);
});

test("a quoted word reaches a program as it was, and holds no $NAME for a client to expand", () => {
  const word = `it's "$HOME" \${X} \`id\` a\\b *\n;`;
  expect(`${Bun.spawnSync(["sh", "-c", `printf %s ${quoteForShell(word)}`]).stdout}`).toBe(word);
  expect(quoteForShell(word)).not.toMatch(/\$[\w{]/);
});
