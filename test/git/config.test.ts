import { expect, test } from "bun:test";
import { mkdtempSync, realpathSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { readGitConfig } from "../../src/git/config.ts";
import { findRepository, readBranchName } from "../../src/git/repository.ts";
import { checkWritePath } from "../../src/policy/hard-constraints.ts";
import { withEnv } from "../files/shared-site.ts";
import { createRepository, git, writeFiles } from "../support/repository.ts";

/** A home directory of this process, with the repository `work/shop` in it. */
function createHome(files = {}) {
  const home = writeFiles(realpathSync(mkdtempSync(join(tmpdir(), "openprogram-test-"))), files);
  const top = createRepository(`${home}/work/shop`, { "src/a.ts": "" });
  const variables = withEnv({ HOME: home, XDG_CONFIG_HOME: "" });
  function dispose() {
    variables[Symbol.dispose]();
    rmSync(home, { recursive: true });
  }
  return { home, top, [Symbol.dispose]: dispose };
}

const included = (condition: string) => `[includeIf "${condition}"]\npath = more`;

const CONFIGS = [
  "[Core]\n\tExcludesFile=~/one\n[core] excludesfile = ~/two ; a comment",
  '\ufeff[core]\r\nexcludesFile = "/a #b\\"" # [core]\r\n#excludesFile = /c',
  '[core]\nexcludesFile = /a\\\n b\n[core "sub"]\nexcludesFile = /c',
  '[alias]\nx = "[core] \\\nexcludesFile = /a"\n[include]\npath = ~/more\npath = missing',
  "[include]\npath = more\n[core]\nexcludesFile = /later",
  ...[
    "gitdir:~/work/",
    "gitdir:./work/",
    "gitdir:shop/.git",
    "gitdir:~/Work/",
    "gitdir/i:~/Work/",
    "gitdir:~/work",
  ].map(included),
  ...[
    "onbranch:tr*",
    "onbranch:main",
    "hasconfig:remote.*.url:https://*/acme/**",
    "hasconfig:remote.*.url:x",
    "other:x",
  ].map(included),
];

test("the global ignore list is the one that git reads from the same config", () => {
  using site = createHome({ more: "[core]\nexcludesFile = /included" });
  const { home, top } = site;
  git(top, "remote", "add", "origin", "https://example.com/acme/shop");
  for (const config of CONFIGS) {
    writeFiles(home, { ".gitconfig": config });
    const asked = Bun.spawnSync(["git", "config", "--path", "core.excludesFile"], { cwd: top, env: { HOME: home } });
    const expected = asked.stdout.toString().trim() || `${home}/.config/git/ignore`;
    expect([config, readGitConfig(findRepository(top)).excludesFile]).toEqual([config, expected]);
  }
});

test("a condition may name the repository through a link, and a config that includes itself is refused", () => {
  using site = createHome({ ".gitconfig": included("gitdir:~/link/"), more: "[include]\npath = more" });
  symlinkSync("work", `${site.home}/link`);
  expect(() => readGitConfig(findRepository(site.top))).toThrow("includes over 100 files");
});

test("a .git with no HEAD is passed over, a worktree has its own branch, and a detached HEAD has none", () => {
  using site = createHome();
  writeFiles(site.top, { "src/.git/stray": "" });
  git(site.top, "worktree", "add", "../fix");
  git(site.top, "worktree", "add", "--detach", "../detached");
  expect(["shop/src", "fix", "detached", "."].map((name) => readBranchName(`${site.home}/work/${name}`))).toEqual([
    "trunk",
    "fix",
    undefined,
    undefined,
  ]);
});

test("no write reaches git's config, the global list or a linked worktree's rules", () => {
  using site = createHome({ ".gitconfig": "[include]\npath = more", "state/x": "" });
  const { home, top } = site;
  git(top, "worktree", "add", `${home}/fix`);
  git(top, "config", "core.excludesFile", "src/list");
  const bounds = { working_dirs: [home], shared_dirs: [`${home}/work`], stateDirectory: `${home}/state` };
  const refused = [".gitconfig", "more", ".config/git/ignore", "work/shop/src/list", "fix/.gitignore"];
  expect(
    [...refused, "fix/a.ts", "work/shop/src/a.ts"].filter((name) => checkWritePath(`${home}/${name}`, bounds)),
  ).toEqual(refused);
});
