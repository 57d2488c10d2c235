import { expect, test } from "bun:test";
import { existsSync, readFileSync, renameSync, rmSync, statSync, symlinkSync } from "node:fs";
import { homedir } from "node:os";
import { dirname } from "node:path";
import * as fc from "fast-check";
import { openEntry } from "../../src/files/open.ts";
import { readPath } from "../../src/files/read.ts";
import { searchFiles } from "../../src/files/search.ts";
import { findEntry, resolveShares } from "../../src/files/sharing.ts";
import { checkSharedDirs } from "../../src/files/tools.ts";
import { describeSharedProject, findSharedFolder } from "../../src/files/view.ts";
import { isHeldBack, listFolderFiles } from "../../src/files/walk.ts";
import { createRepository, git, writeFiles } from "../support/repository.ts";
import { createSharedSite, PRIVATE_KEY, SECRET, withEnv } from "./shared-site.ts";

const REFUSED = "[error] FILE_NOT_SHARED";
const SEED = Number(process.env.SEED ?? 1);

const fill = (names: string, content: string) => Object.fromEntries(names.split(" ").map((name) => [name, content]));

test("no path or link gets anything private out, and every path that the kernel takes to a public file reads it", async () => {
  await using site = await createSharedSite({
    ".gitignore": "*.log\nbuild/\n",
    ...fill("a.txt src/a.txt", "needle public"),
    ...fill(".env HIDDEN.pem HIDDEN.log build/a.txt src/.env ../out/a.txt ../out/src/a.txt ../repo2/a.txt", SECRET),
    "HIDDEN.txt": SECRET + PRIVATE_KEY,
  });
  const context = site.createContext();
  const names = "a.txt src out repo repo2 state build .env HIDDEN.pem HIDDEN.log HIDDEN.txt one two none .. .. .";
  const relativePath = fc.array(fc.constantFrom(...names.split(" ")), { maxLength: 3 }).map((parts) => parts.join("/"));
  const start = fc.constantFrom(site.root, site.repo, `${site.repo}/src`, `${site.repo}/one`);
  const absolutePath = fc
    .tuple(start, relativePath, fc.constantFrom("", "a.txt"))
    .map((parts) => parts.filter(Boolean).join("/"));
  const links = ["repo/one", "repo/two", "repo/src/one", "out/one", "two"].map((name) => `${site.root}/${name}`);
  const targets = fc.tuple(...links.map(() => fc.oneof(absolutePath, relativePath.filter(Boolean))));
  const readByKernel = (path) => existsSync(path) && statSync(path).isFile() && readFileSync(path, "utf8");
  let publicReads = 0;

  await fc.assert(
    fc.asyncProperty(targets, fc.array(absolutePath, { minLength: 8, maxLength: 8 }), async (linked, paths) => {
      for (const [index, link] of links.entries()) {
        rmSync(link, { force: true });
        symlinkSync(linked[index], link);
      }
      for (const path of paths) {
        const results = [
          await readPath({ path, offset: 1, limit: Infinity }, context).catch(String),
          await searchFiles({ text: "needle", path }, context).catch(String),
          await site.attach(path),
        ];
        expect(JSON.stringify(results)).not.toContain("HIDDEN");
        if (readByKernel(path) !== "needle public") continue;
        for (const result of results) expect(result).toContain("needle public");
        publicReads++;
      }
    }),
    { seed: SEED, numRuns: 40 },
  );
  expect(publicReads).toBeGreaterThan(10);
});

test("an answer is the same whether or not something private exists", async () => {
  await using site = await createSharedSite({ ".gitignore": "build/\n*.log\n", "a.txt": "public" });
  symlinkSync("../out/file", `${site.repo}/link`);
  const paths = [
    "../out/file",
    "link",
    ".env",
    "id_rsa",
    "x.log",
    "build",
    "build/x",
    "../state/x",
    "../out/loop",
    ".link",
    "x.git",
  ];
  const detours = ["file/x", "loop/x", `folder/${"n".repeat(300)}`].map((via) => `../out/${via}/../../../repo/a.txt`);
  const ask = () => Promise.all([...paths, ...detours].map((path) => site.read(path)));
  const before = await ask();
  writeFiles(site.repo, fill("../out/file ../out/folder/x .env id_rsa x.log build/x ../state/x x.git/a", SECRET));
  symlinkSync("../out/file", `${site.repo}/.link`);
  symlinkSync("loop", `${site.root}/out/loop`);
  expect(await ask()).toEqual(before);
  expect(before).toEqual([...paths.map(() => expect.stringContaining(REFUSED)), ...detours.map(() => "1\tpublic")]);
});

test("names of secrets, dot names, keys and pipes are neither read, listed nor searched", async () => {
  const hidden = "A.PEM b.key c.p8 d.p12 e.pfx f.jks g.ppk h.env i.Env.local id_rsa id_dsa.1 id_ecdsa id_ed25519.pub";
  const more =
    "j.tfstate.backup k.tfvars l.tfvars.json m.key~ n.pem.old.bak o.git/config Credentials-x.json .gitconfig .github/.x two\nlines";
  await using site = await createSharedSite({
    ...fill(`${hidden} ${more}`, SECRET),
    ...fill(".github/ci.yml .editorconfig a.key.md env.ts read.git", "needle"),
    "late.txt": `${SECRET}\n`.repeat(40_000) + PRIVATE_KEY,
    "wide.txt": Buffer.from(`\ufeff${SECRET}${PRIVATE_KEY}`, "utf16le"),
    "blob.bin": `\0${PRIVATE_KEY}`,
  });
  Bun.spawnSync(["mkfifo", `${site.repo}/pipe`]);
  for (const name of `${hidden} ${more} late.txt wide.txt blob.bin pipe a\0b`.split(" "))
    expect([name, await site.read(name, { limit: 1 })]).toEqual([name, expect.stringContaining(REFUSED)]);
  expect(await site.read(".")).toBe(".editorconfig\n.github/\na.key.md\nenv.ts\nread.git");
  expect((await site.search("needle")).match(/^[^:]+/gm)).toEqual([
    ".editorconfig",
    ".github/ci.yml",
    "a.key.md",
    "env.ts",
    "read.git",
  ]);
});

test("the state directory stays private inside a shared folder, and a dot folder can be shared by itself", async () => {
  await using site = await createSharedSite({ ".ci/a.txt": "needle", ".ci/.b": SECRET }, { shares: ["..", ".ci"] });
  expect(await site.read("../state/config.json")).toStartWith(REFUSED);
  expect(await site.read("..")).toBe("repo/");
  expect(await site.search("needle")).toBe(".ci/a.txt:1: needle");
});

test.skipIf(!Bun.which("git"))("a file is ignored exactly when git ignores it", async () => {
  await using site = await createSharedSite(
    fill("a x.log b/a b/x.log b/c/a b/c/y.txt b/b/c/a c/a c/b/x.log c/[d]/a", "needle"),
  );
  using _ = withEnv({ HOME: site.root, XDG_CONFIG_HOME: "" });
  const listUntracked = () =>
    Bun.spawnSync(["git", "ls-files", "--others", "--exclude-standard"], {
      cwd: site.repo,
      env: site.env,
    }).stdout.toString();
  git(site.repo, "init");
  const patterns =
    "a /a b b/ /b c/ b/c b/c/ b/* b/** **/c **/a c/**/a *.log * */ ? [ab] x.l[aeo]g [wx].log \\[d]*".split(" ");
  const rule = fc.tuple(fc.constantFrom("", "!"), fc.constantFrom(...patterns)).map((parts) => parts.join(""));
  const ruleFile = fc.array(rule, { maxLength: 3 }).map((rules) => rules.join("\n"));
  const ruleFiles = fc.record(
    fill("../.config/git/ignore .git/info/exclude .gitignore b/.gitignore b/c/.gitignore c/.gitignore", ruleFile),
  );
  const revived = { ".git/info/exclude": "", ".gitignore": "c/\n*.txt", "b/.gitignore": "!c/", "b/c/.gitignore": "" };
  await fc.assert(
    fc.asyncProperty(ruleFiles, async (rules) => {
      writeFiles(site.repo, rules);
      const untracked = listUntracked().split("\n");
      const found = (await site.search("needle")).match(/^.+(?=:1: )/gm) ?? [];
      expect(found.sort()).toEqual(untracked.filter((name) => name && !name.endsWith(".gitignore")).sort());
    }),
    { seed: SEED, numRuns: 25, examples: [[revived]] },
  );
});

test("the rules of a repository above the shared folder apply, and a worktree has its repository's exclusions", async () => {
  await using site = await createSharedSite(
    {
      "../main/.git/info/exclude": "*.mine",
      "../main/.git/worktrees/w/commondir": "../..\n",
      ".git": "gitdir: ../main/.git/worktrees/w\n",
      ".gitignore": "\ufeff/pkg/local.json\r\n",
      ...fill("pkg/local.json pkg/plan.mine pkg/a.txt", "x"),
    },
    { shares: ["pkg"] },
  );
  expect(await site.read("pkg")).toBe("a.txt");
});

test("a link that git ignores is not listed, though it leads to a shared file", async () => {
  await using site = await createSharedSite({ ".gitignore": "/HIDDEN-*", "a.txt": "public" });
  for (const name of ["HIDDEN-link", "link"]) symlinkSync("a.txt", `${site.repo}/${name}`);
  expect(await site.read(".")).toBe(".gitignore\na.txt\nlink");
});

test("a repository's own global list and case rule apply in it, and accents match in either form", async () => {
  await using site = await createSharedSite({
    ...fill("one/.git/HEAD two/.git/HEAD", "ref: refs/heads/main"),
    "../.config/git/ignore": "usual\n",
    "two/.git/config": "[core]\nexcludesFile = ~/mine\nignoreCase\n",
    "../mine": "OWN\ncaf\u00e9\nnai\u0308ve\n",
    ...fill("usual one/usual one/own two/usual two/own two/cafe\u0301 two/na\u00efve", "needle"),
  });
  using _ = withEnv({ HOME: site.root, XDG_CONFIG_HOME: "" });
  expect(await site.search("needle")).toBe("one/own:1: needle\ntwo/usual:1: needle");
});

test("a refusal inside a shared folder names its cause, also where the folder is reached through a link", async () => {
  await using site = await createSharedSite({
    ".gitignore": "out/\n",
    "key.txt": PRIVATE_KEY,
    "long/.gitignore": `#${"x".repeat(1 << 20)}`,
    "many/.gitignore": "x\n".repeat(10_001),
    "most/.gitignore": "# comment\n\nx\n".repeat(10_000),
  });
  symlinkSync("repo", `${site.root}/alias`);
  const causes = {
    ".env": "starts with a dot",
    "a.pem": "a key's",
    "out/a": "git ignores it",
    "key.txt": "private key",
  };
  const limits = { "long/a": "over 1 MiB", "many/a": "over 10,000 rules", "most/a": "FILE_NOT_FOUND" };
  for (const [name, cause] of Object.entries({ ...causes, ...limits }))
    expect(await site.read(`../alias/${name}`)).toContain(cause);
});

test("a name with another kind of space or accent leads to a shared file, and to no other", async () => {
  await using site = await createSharedSite({
    ".gitignore": "b\u00a0b\n",
    "cafe\u0301/9\u202fAM": "public",
    "b\u00a0b": SECRET,
  });
  expect(await site.read("caf\u00e9/9 AM")).toBe("1\tpublic");
  expect(await site.read("b b")).toStartWith("[error] FILE_NOT_FOUND");
});

test("a worktree is shared as its caller's project, unless git did not link it or it holds the home directory", async () => {
  await using site = await createSharedSite({});
  createRepository(site.repo, { "CLAUDE.md": "Rules." });
  const [linked, forged] = ["linked", "forged"].map((name) => `${site.root}/${name}`);
  git(site.repo, "worktree", "add", linked);
  writeFiles(forged, { ".git": readFileSync(`${linked}/.git`, "utf8"), "CLAUDE.md": SECRET });
  const describe = (project) => describeSharedProject(site.createContext({ project }));
  expect(await describe(linked)).toEqual({ branch: "linked", agentsFile: `${linked}/CLAUDE.md` });
  expect(await describe(forged)).toBeUndefined();
  expect(await site.read("../linked/CLAUDE.md")).toStartWith(REFUSED);
  expect(await findSharedFolder(linked, site.createContext())).toBe(linked);
  await expect(findSharedFolder(forged, site.createContext())).rejects.toMatchObject({ code: "FILE_NOT_SHARED" });
  using _ = withEnv({ HOME: linked });
  expect(await describe(linked)).toBeUndefined();
});

test("an import gets the files of a folder that is not shared by the same rules, and a count of the rest", async () => {
  await using site = await createSharedSite(
    { ".gitignore": "out/", ...fill("d/a.md d/.b d/out/c d/out/d", "x") },
    { shares: [] },
  );
  const list = (name) => listFolderFiles(`${site.repo}/${name}`, site.home.directory);
  createRepository(site.repo, {});
  expect([list("d"), list("d/out")]).toEqual([
    { files: [`${site.repo}/d/a.md`], heldBack: 2 },
    { files: [], heldBack: 1 },
  ]);
  expect(["a.md", "out/c"].map((name) => isHeldBack(`${site.repo}/d/${name}`, site.home.directory))).toEqual([
    false,
    true,
  ]);
});

test("a folder whose .gitignore cannot be read is not shared", async () => {
  await using site = await createSharedSite({ "pkg/a.txt": SECRET });
  symlinkSync(".gitignore", `${site.repo}/pkg/.gitignore`);
  expect(await site.read("pkg/a.txt")).toStartWith(REFUSED);
});

test.each([
  ["a link", (repo) => symlinkSync("../../out/a.txt", `${repo}/src/a.txt`), "src/a.txt"],
  ["a pipe", (repo) => Bun.spawnSync(["mkfifo", `${repo}/src/a.txt`]), "src/a.txt"],
  ["a file below a link", (repo) => symlinkSync("../out", `${repo}/src`), "src"],
])("a file that becomes %s after it was checked is not opened", async (_, swap, moved) => {
  await using site = await createSharedSite({ "src/a.txt": "public", "../out/a.txt": SECRET });
  const entry = findEntry(resolveShares([site.repo], site.home.directory), `${site.repo}/src/a.txt`);
  openEntry(entry)[Symbol.dispose]();
  renameSync(`${site.repo}/${moved}`, `${site.root}/moved`);
  swap(site.repo);
  expect(() => openEntry(entry)).toThrow("not shared");
});

test("a folder that is or contains the home directory cannot be shared, even by way of a link", async () => {
  await using site = await createSharedSite({});
  const link = `${site.root}/link`;
  symlinkSync(homedir(), link);
  for (const folder of ["/", homedir(), dirname(homedir()), link]) {
    expect(() => checkSharedDirs([site.repo, folder])).toThrow(`shared_dirs cannot hold ${folder},`);
    expect(resolveShares([site.repo, folder], site.home.directory).roots).toEqual([site.repo]);
  }
});

test("a briefing names no AGENTS.md that file_read would refuse", async () => {
  await using site = await createSharedSite({ "CLAUDE.md": "Rules." });
  for (const content of [PRIVATE_KEY, "\0"]) {
    writeFiles(site.repo, { "AGENTS.md": content });
    const { agentsFile } = await describeSharedProject(site.createContext({ project: site.repo }));
    expect(agentsFile).toBe(`${site.repo}/CLAUDE.md`);
  }
});
