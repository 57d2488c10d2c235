import { expect, test } from "bun:test";
import {
  appendFileSync,
  chmodSync,
  existsSync,
  readFileSync,
  rmSync,
  statSync,
  symlinkSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { open } from "node:fs/promises";
import { attachFiles } from "../../src/files/attach.ts";
import { showDiff } from "../../src/files/diff/diff.ts";
import { joinAttachments } from "../../src/store/attachments.ts";
import { createRepository, git, writeFiles } from "../support/repository.ts";
import { createSharedSite, PRIVATE_KEY, SECRET, withEnv } from "./shared-site.ts";

const lines = (word: string) => Array.from({ length: 20 }, (_, n) => `${word} ${n}\n`).join("");
const touch = (path: string) => utimesSync(path, 1e6, 1e6);

/** A site whose shared `repo` has these files committed. `diff` gives what `git_diff` does, less its first line. */
async function createGitSite(files, options?) {
  const site = await createSharedSite(files, options);
  git(site.repo, "init", "--quiet", "--initial-branch=trunk");
  const commit = () =>
    [
      ["add", "--all", "--force"],
      ["commit", "--message=Change"],
    ].map((args) => git(site.repo, ...args));
  if (Object.keys(files).length > 0) commit();
  const diff = ({ base = "HEAD", path = undefined, ...context } = {}) =>
    showDiff({ base, path }, site.createContext({ project: site.repo, ...context })).then(
      (text) => text.replace(/^Changes in .*\n/, ""),
      ({ code, message }) => `[error] ${code}: ${message}`,
    );
  return Object.assign(site, { commit, diff, write: (changed) => writeFiles(site.repo, changed) });
}

test("a diff lists each kind of change since the merge base, and then gives their hunks", async () => {
  await using site = await createGitSite({ "a.ts": "one\n", "gone.ts": "two\n", "old.ts": lines("kept"), run: "x" });
  git(site.repo, "branch", "topic");
  site.write({ "upstream.ts": "later\n" });
  site.commit();
  git(site.repo, "switch", "topic");
  git(site.repo, "mv", "old.ts", "new.ts");
  site.commit();
  site.write({ "a.ts": "ONE\n", "naïve b.ts": "@@ three", "yarn.lock": "x", blob: "\0" });
  rmSync(`${site.repo}/gone.ts`);
  chmodSync(`${site.repo}/run`, 0o755);
  expect((await site.diff({ base: "trunk" })).split("\n")).toEqual([
    "modified a.ts",
    "added blob (binary, so its lines are left out)",
    "deleted gone.ts",
    "added naïve b.ts",
    "renamed old.ts to new.ts",
    "modified run (its mode changed from 100644 to 100755)",
    "added yarn.lock (a lock file, so its lines are left out)",
    "",
    ...["diff --git a/a.ts b/a.ts", "--- a/a.ts", "+++ b/a.ts", "@@ -1 +1 @@", "-one", "+ONE"],
    ...[
      "diff --git a/gone.ts b/gone.ts",
      "deleted file mode 100644",
      "--- a/gone.ts",
      "+++ /dev/null",
      "@@ -1 +0,0 @@",
      "-two",
    ],
    ...[
      "diff --git a/naïve b.ts b/naïve b.ts",
      "new file mode 100644",
      "--- /dev/null",
      "+++ b/naïve b.ts",
      "@@ -0,0 +1 @@",
      "+@@ three",
    ],
    "\\ No newline at end of file",
  ]);
  expect(await site.run("git_diff", { path: `${site.repo}/gone.ts` })).toMatch(/:\ndeleted gone.ts\n\n/);
});

test("what git calls unchanged is not listed or counted, though it was touched, converted or untracked", async () => {
  const files = { 'a"b.ts': "a\n", "run.bat": "a\r\n", "dos.txt": "a\r\n", "tls.pem": "a", "cached.ts": "a" };
  await using site = await createGitSite({ ...files, ".gitattributes": "*.bat text eol=crlf\n" });
  symlinkSync("run.bat", `${site.repo}/link`);
  site.commit();
  git(site.repo, "config", "core.autocrlf", "true");
  git(site.repo, "rm", "--cached", "cached.ts");
  for (const name of Object.keys(files)) touch(`${site.repo}/${name}`);
  Bun.spawnSync(["touch", "-h", "-t", "200001010000", `${site.repo}/link`]);
  expect(await site.diff()).toMatch(/^No shared file in .* has changed .*$/);
  const attaching = attachFiles({ diff: "HEAD" }, site.createContext({ project: site.repo }));
  await expect(attaching).rejects.toMatchObject({ code: "NO_CHANGES" });
});

test("a change is held back and counted if either side's name, content or link is private", async () => {
  await using site = await createGitSite({
    ...{ ".gitignore": "*.log\n", "HIDDEN.log": SECRET, "HIDDEN.env": lines("one"), "HIDDEN-moved": lines("two") },
    ...{ "HIDDEN-had": PRIVATE_KEY, "HIDDEN-has": "a", "../out": SECRET },
  });
  symlinkSync("../out", `${site.repo}/HIDDEN-old-link`);
  site.commit();
  git(site.repo, "config", "diff.renameLimit", "1");
  git(site.repo, "mv", "HIDDEN.env", "HIDDEN-plain");
  git(site.repo, "mv", "HIDDEN-moved", "HIDDEN.key");
  git(site.repo, "rm", "HIDDEN-old-link");
  site.write({ "HIDDEN.log": "a", "HIDDEN-had": "a", "HIDDEN-has": PRIVATE_KEY, "untracked.log": SECRET });
  for (const name of ["HIDDEN-plain", "HIDDEN.key"]) appendFileSync(`${site.repo}/${name}`, "more\n");
  symlinkSync("../out", `${site.repo}/HIDDEN-link`);
  expect(await site.diff()).toMatch(/^No shared file .*\nChanged files that are held back as private: 7\.$/);
  expect(await site.diff({ path: "HIDDEN-has" })).toStartWith("[error] FILE_NOT_SHARED");
});

test("both sides are redacted, a change of only a secret is listed, and a stray byte is told of", async () => {
  const settings = (secret, port) => `password: ${Bun.SHA1.hash(secret, "base64")}\nport: ${port}\n`;
  await using site = await createGitSite({ "a.yaml": settings("a", 1), "b.yaml": settings("a", 1) });
  site.write({ "a.yaml": settings("b", 2), "b.yaml": settings("b", 1), "c.txt": Buffer.from("café", "latin1") });
  const diff = await site.diff();
  expect(diff).toMatch(/^modified a.yaml\nmodified b.yaml \(only a secret.*\nadded c.txt \(it is not UTF-8/);
  expect(diff).toContain("\n password: [redacted]\n-port: 1\n+port: 2\n");
});

test("a repository that is partly shared gives that part, and a file that both diff and folder omit counts once", async () => {
  await using site = await createGitSite({ "web/a": "a\n", "HIDDEN/b": "b\n" }, { shares: ["web"] });
  site.write({ "web/a": "A\n", "web/a.lock": "x", "web/a.pem": SECRET, "HIDDEN/b": SECRET });
  const attached = await attachFiles({ diff: "HEAD", files: ["web"] }, site.createContext({ project: site.repo }));
  expect(attached).toMatchObject({ heldBack: 2, skipped: [{ path: `${site.repo}/web/a.lock` }] });
  expect(attached.attachments[0]).toMatchObject({ changedFiles: ["web/a", "web/a.lock"] });
  expect(JSON.stringify(attached)).not.toContain("HIDDEN");
  expect(joinAttachments(attached.attachments).match(/a\.lock/g)).toHaveLength(1);
});

test("a diff runs no program that the repository or its submodule names, and leaves the index alone", async () => {
  await using site = await createGitSite({ ".gitattributes": "* filter=a=b diff=c\n", "a.ts": "a\n", idle: "a\n" });
  const [inner, mark] = [
    createRepository(`${site.repo}/inner`, { ".gitattributes": "* filter=d\n" }),
    `${site.root}/ran`,
  ];
  site.commit();
  const program = `${site.repo}/.git/hooks/post-index-change`;
  writeFiles(site.repo, { ".git/hooks/post-index-change": `#!/bin/sh\ntouch ${mark}\n`, "a.ts": "A\n" });
  chmodSync(program, 0o755);
  for (const key of ["core.fsmonitor", "filter.a=b.clean", "diff.c.textconv", "diff.external"])
    git(site.repo, "config", key, program);
  git(site.repo, "config", "filter.a=b.required", "true");
  git(inner, "config", "filter.d.clean", program);
  for (const name of ["idle", "inner/.gitattributes", ".git/index"]) touch(`${site.repo}/${name}`);
  expect(await site.diff()).toMatch(/^modified a.ts\n\n.*-a\n\+A$/s);
  expect([existsSync(mark), statSync(`${site.repo}/.git/index`).mtimeMs]).toEqual([false, 1e9]);

  appendFileSync(`${site.repo}/.git/config`, Buffer.from(`[filter "\xff"]\nclean = ${program}\n`, "latin1"));
  expect(await site.diff()).toStartWith("[error] GIT_UNAVAILABLE: Git's config has a filter");
});

test("a path is no pattern, the user's config does not shape the patch, and a git in the repository is not run", async () => {
  await using site = await createGitSite({});
  site.write({ "[id].ts": "a\n", "i.ts": "b\n", "../.gitconfig": "[diff]\nnoprefix = true\n" });
  for (const name of ["git", "bin/git"]) chmodSync(`${site.write({ [name]: "#!/bin/sh\nexit 2\n" })}/${name}`, 0o755);
  using _ = withEnv({ HOME: site.root, PATH: ".:bin:/usr/bin" });
  const cwd = process.cwd();
  process.chdir(site.repo);
  const diff = await site.diff({ path: "[id].ts" }).finally(() => process.chdir(cwd));
  expect(diff).toMatch(/^added \[id\].ts\n\n.*\n\+a$/s);
});

test("a partial clone fetches nothing, and says what it lacks", async () => {
  await using site = await createGitSite({ "a.ts": "one\n" });
  site.write({ "a.ts": "two\n" });
  site.commit();
  git(site.repo, "config", "uploadpack.allowFilter", "true");
  git(site.repo, "clone", "--filter=blob:none", `file://${site.repo}`, "partial");
  expect(await site.diff({ path: "partial", base: "HEAD~1" })).toMatch(/^\[error\] GIT_UNAVAILABLE: .*partial clone/);
});

test("a base is only ever a revision, and without a commit every file is new", async () => {
  await using site = await createGitSite({});
  site.write({ "a.ts": "a\n" });
  expect(await site.diff()).toStartWith("added a.ts\n");
  site.commit();
  for (const base of ["--all", "--octopus", "HEAD:a.ts", "a.ts", "a\0b", "HEAD...HEAD"])
    expect([base, await site.diff({ base })]).toEqual([base, expect.stringContaining("UNKNOWN_REVISION")]);
});

test("a linked worktree has a diff, but a .git that only points at another repository has none", async () => {
  await using site = await createGitSite({ "a.ts": "a\n" });
  git(site.repo, "worktree", "add", "../linked");
  writeFiles(site.root, { "linked/a.ts": "A\n" });
  expect(await site.diff({ project: `${site.root}/linked` })).toStartWith("modified a.ts\n");

  const other = createRepository(`${site.root}/other`, { "HIDDEN.ts": SECRET });
  site.write({ "file/.git": `gitdir: ${other}/.git`, "common/.git/commondir": `${other}/.git` });
  site.write({ "common/.git/HEAD": "ref: refs/heads/trunk\n", "common/.git/config.worktree": "[core]\nworktree = .." });
  for (const path of ["file", "common"]) expect(await site.diff({ path })).toStartWith("[error] NOT_A_REPOSITORY");
});

test("a large file may have a small change, but over 4 MiB of lines or 500 files are refused", async () => {
  const large = `${"a line of text".repeat(70)}\n`.repeat(4400);
  await using site = await createGitSite({ large, small: "a\n" });
  site.write({ large: `${large}end\n`, small: "b\n", copy: large });
  site.write(Object.fromEntries(Array.from({ length: 501 }, (_, n) => [`many/${n}.lock`, ""])));
  expect(await site.diff({ path: "large" })).toEndWith("\n+end");
  for (const path of ["copy", "many"]) expect(await site.diff({ path })).toStartWith("[error] FILES_TOO_LARGE");
});

test("a cancel kills git, and a git that is too old or missing is not used", async () => {
  await using site = await createGitSite({ "a.ts": "a\n" });
  const [program, pipe] = [`${site.root}/git`, `${site.root}/pipe`];
  using _ = withEnv({ PATH: site.root });
  expect(await site.diff()).toStartWith("[error] GIT_UNAVAILABLE: There is no git");
  writeFileSync(program, '#!/bin/sh\necho $1 >>$0.log\nunset GIT_CONFIG_COUNT\nexec /usr/bin/git "$@"\n', {
    mode: 0o755,
  });
  expect(await site.diff()).toStartWith("[error] GIT_UNAVAILABLE: This git is too old");
  expect(readFileSync(`${program}.log`, "utf8")).toBe("config\n");

  // The pipe opens once git has started, and ends once it is dead.
  Bun.spawnSync(["/usr/bin/mkfifo", pipe]);
  writeFileSync(program, `#!/bin/sh\n[ $1 = config ] && exec /bin/sleep 100 >${pipe}\n`);
  const controller = new AbortController();
  const diffing = site.diff({ signal: controller.signal });
  await using reader = await open(pipe);
  controller.abort();
  expect(await reader.readFile("utf8")).toBe("");
  expect(await diffing).toStartWith("[error]");
});

test("a separate git folder has a diff in the checkout that git made, and in no copy of it", async () => {
  await using site = await createGitSite({ "a.ts": "a\n", "b.ts": "b\n" });
  git(site.repo, "init", `--separate-git-dir=${site.root}/store`);
  site.write({ "a.ts": "A\n" });
  expect(await site.diff()).toStartWith("modified a.ts\n");
  site.write({ "copy/.git": `gitdir: ${site.root}/store`, "copy/b.ts": "b\n" });
  expect(await site.diff({ path: "copy" })).toStartWith("[error] NOT_A_REPOSITORY");
});

test.each(["refs", "refs/heads/trunk"])(
  "a git folder whose %s is a link into a private repository has no diff",
  async (name) => {
    await using site = await createGitSite({ "a.ts": "a\n" });
    const hidden = createRepository(`${site.root}/hidden`, { "diary.txt": "marzipan\n" });
    site.write({ ".git/objects/info/alternates": `${hidden}/.git/objects\n` });
    rmSync(`${site.repo}/.git/${name}`, { recursive: true });
    symlinkSync(`${hidden}/.git/${name}`, `${site.repo}/.git/${name}`);
    expect(await site.diff()).toStartWith("[error] NOT_A_REPOSITORY");
  },
);
