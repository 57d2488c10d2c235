import { afterAll, expect, test } from "bun:test";
import { mkdirSync, mkdtempSync, realpathSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { findRepository } from "../../src/memory/projects.ts";

const root = realpathSync(mkdtempSync(join(tmpdir(), "openprogram-test-")));
afterAll(() => rmSync(root, { recursive: true }));

/** Writes files into a new folder, and returns the folder. */
function layOut(files: Record<string, string>) {
  const folder = mkdtempSync(join(root, "case-"));
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), text);
  }
  return folder;
}

const HEAD = "ref: refs/heads/main\n";
const origin = (url: string) => `[remote "origin"]\n\turl = ${url}\n`;
const nameWith = (config: string) =>
  findRepository(join(layOut({ "Local/.git/HEAD": HEAD, "Local/.git/config": config }), "Local")).name;

test.each([
  "https://example.com/Acme/Shop.git",
  "https://user:secret@example.com:8443/acme/shop.git/",
  "https://example.com/acme/shop?token=secret",
  "https://example.com/group/acme/shop",
  "https://org@dev.azure.com/org/acme/_git/shop",
  "git@ssh.dev.azure.com:v3/org/acme/shop",
  "git@example.com:acme/shop.git",
  "git@example.com:/acme/shop",
  "work:acme/shop",
  "ssh://git@[::1]:2222/acme/shop.git",
  "git+ssh://example.com/acme/shop",
  "file:///srv/acme/shop/.git",
  "../acme/shop.git",
  '"https://example.com/acme/shop.git" ; moved',
  "https://example.com/acme/shop.git # moved",
])("the origin %s names the project acme/shop", (url) => {
  expect(nameWith(origin(url))).toBe("acme/shop");
});

test("only the first URL of origin counts, and without one the folder names the project", () => {
  const upstream = '[remote "upstream"]\nurl = host:other/fork\n';
  expect(nameWith(`${upstream}[Remote "origin"]\r\n#url = a:b/c\r\npushurl = a:d/e\r\nURL=a:f/g\r\nurl=a:h/i`)).toBe(
    "f/g",
  );
  expect(nameWith("[remote.origin] url = host:a/b")).toBe("a/b");
  expect(nameWith(origin("https://user:secret@example.com/shop.git"))).toBe("shop");
  for (const config of ["", upstream, `[remote "origin"]\n${upstream}`, origin("https://user:secret@example.com")])
    expect(nameWith(config)).toBe("local");
});

test.each([
  ["Shop/.git", "", "shop"],
  ["Shop/.bare", "", "shop"],
  ["Shop.git", "", "shop"],
  ["Shop/.git", origin("host:acme/shop"), "acme/shop"],
])("a worktree of %s has the main checkout's name and its own folder", (git, config, name) => {
  const folder = layOut({
    [`${git}/config`]: config,
    [`${git}/worktrees/fix/commondir`]: "../..\n",
    "fix/.git": `gitdir: ../${git}/worktrees/fix\n`,
  });
  expect(findRepository(join(folder, "fix"))).toEqual({ name, folder: join(folder, "fix") });
});

test("a submodule is a project of its own, also when it is reached through a link", () => {
  const folder = layOut({
    ".git/HEAD": HEAD,
    ".git/modules/lib/config": origin("host:acme/lib"),
    "vendor/lib/.git": "gitdir: ../../.git/modules/lib\n",
    "vendor/lib/src/index.ts": "",
  });
  symlinkSync(join(folder, "vendor/lib/src"), join(folder, "link"));
  expect(findRepository(join(folder, "link"))).toEqual({ name: "acme/lib", folder: join(folder, "vendor/lib") });
});

test("a missing folder or a stray .git is no repository, and a config that is a FIFO is not read", () => {
  const folder = layOut({ "stray/.git/notes": "", "piped/.git/HEAD": HEAD });
  Bun.spawnSync(["mkfifo", join(folder, "piped/.git/config")]);
  expect(["missing", "stray", "piped"].map((name) => findRepository(join(folder, name))?.name)).toEqual([
    undefined,
    undefined,
    "piped",
  ]);
});
