import { Database } from "bun:sqlite";
import { afterAll, beforeEach, expect, test } from "bun:test";
import { cpSync, mkdtempSync, renameSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { findProject, rememberProjectName } from "../../src/memory/projects.ts";
import { openStore } from "../../src/store/database.ts";
import { createMemorySite, repository, write } from "./support.ts";

const site = createMemorySite();
const store = await openStore(site.home);
let here: { root: string };
beforeEach(() => {
  here = { root: mkdtempSync(join(site.root, "case-")) };
  store.run("DELETE FROM project_names");
});
afterAll(async () => {
  store.close();
  await site[Symbol.asyncDispose]();
});

const find = (path: string, options?: object) => findProject(store, join(here.root, path), options);
const nameOf = async (path: string, origin?: string) => (await findProject(store, repository(here, path, origin))).name;
const writeFrom = async (path: string) => rememberProjectName(store, await find(path));

test.each([
  ["https://example.com/Acme/Shop.git", "acme/shop"],
  ["https://user:secret@example.com:8443/acme/shop.git/", "acme/shop"],
  ["https://example.com/acme/shop?token=secret", "acme/shop"],
  ["https://example.com/group/acme/shop", "group/acme/shop"],
  ["https://org@dev.azure.com/org/acme/_git/shop", "org/acme/shop"],
  ["git@ssh.dev.azure.com:v3/org/acme/shop", "org/acme/shop"],
  ["git@example.com:v3/shop.git", "v3/shop"],
  ["git@example.com:/acme/shop", "acme/shop"],
  ["ssh://git@[::1]:2222/acme/shop.git", "acme/shop"],
  ["git+ssh://example.com/acme/shop", "acme/shop"],
  ["file:///srv/acme/shop/.git", "srv/acme/shop"],
  ["../acme/shop.git", "acme/shop"],
  ["https://user:secret@example.com", "local"],
  [undefined, "local"],
])("the origin %s names the project %s", async (origin, name) => {
  expect(await nameOf("Local", origin)).toBe(name);
});

test("a name is never global, and two that are too long still differ", async () => {
  expect(await nameOf("Global")).toMatch(/^global-\w+$/);
  const [one, two] = [await nameOf("a", `h:${"x".repeat(300)}/a`), await nameOf("b", `h:${"x".repeat(300)}/b`)];
  expect([one.length, one === two]).toEqual([200, false]);
});

test.each(["Shop/.git", "Shop/.bare", "Shop.git"])("a worktree of %s has its name and its own folder", async (git) => {
  write(here, `${git}/worktrees/fix/commondir`, "../..\n");
  write(here, "fix/.git", `gitdir: ../${git}/worktrees/fix\n`);
  if (git === "Shop/.git") await nameOf("Shop");
  expect(await find("fix")).toEqual({ name: "shop", folder: join(here.root, "fix") });
});

test("a submodule is a project of its own, also when it is reached through a link", async () => {
  repository(here, ".");
  write(here, ".git/modules/lib/config", '[remote "origin"]\nurl = host:acme/lib');
  write(here, "vendor/lib/.git", "gitdir: ../../.git/modules/lib\n");
  symlinkSync(write(here, "vendor/lib/src/index.ts", ""), join(here.root, "link"));
  expect(await find("link")).toEqual({ name: "acme/lib", folder: join(here.root, "vendor/lib") });
});

test("a missing folder has no project, and one outside a repository has one only if that is asked for", async () => {
  repository(here, "app");
  write(here, "Plain/.git/notes", "");
  expect([await find("app/missing"), await find("Plain")]).toEqual([undefined, undefined]);
  expect(await find("Plain", { orFolder: true })).toEqual({ name: "plain", folder: join(here.root, "Plain") });
});

test("the later of two namesakes gets a longer name, and each keeps its own", async () => {
  const names = async () => [await nameOf("north/app"), await nameOf("south/app")];
  const first = await names();
  expect(first).toEqual(["app", expect.stringMatching(/^app-\w+$/)]);
  expect(await names()).toEqual(first);
});

test("a repository with no origin keeps its name when it is moved or restored", async () => {
  await nameOf("north/app");
  cpSync(join(here.root, "north"), join(here.root, "backup"), { recursive: true });
  renameSync(join(here.root, "north"), join(here.root, "moved"));
  expect((await find("moved/app")).name).toBe("app");
  renameSync(join(here.root, "backup"), join(here.root, "north"));
  expect((await find("north/app")).name).toBe("app");
});

test("a repository reads the names that it wrote under, and not an origin that it only had", async () => {
  await nameOf("app");
  await nameOf("app", "host:acme/template");
  await nameOf("app", "host:acme/old");
  await writeFrom("app");
  await nameOf("app", "host:acme/new");
  expect((await find("app")).earlierNames.sort()).toEqual(["acme/old", "app"]);
});

test("a clone at the same path takes over the earlier names only if it has the same origin", async () => {
  await nameOf("app");
  await nameOf("app", "host:acme/app");
  await writeFrom("app");
  const cloneAgain = async (origin: string) => {
    renameSync(join(here.root, "app"), join(here.root, origin.replace(/\W/g, "")));
    await nameOf("app", origin);
    return (await find("app")).earlierNames;
  };
  expect([await cloneAgain("host:rival/app"), await cloneAgain("host:acme/app")]).toEqual([undefined, ["app"]]);
});

test("a subgroup reads the short name of format 2, until a repository of that name writes to it", async () => {
  await nameOf("deep", "host:acme/backend/api");
  expect((await find("deep")).earlierNames).toBeUndefined();
  store.run("INSERT INTO project_names VALUES ('', 'backend/api', '')");
  expect((await find("deep")).earlierNames).toEqual(["backend/api"]);
  await nameOf("flat", "host:backend/api");
  await writeFrom("flat");
  expect((await find("deep")).earlierNames).toBeUndefined();
});

test("namesakes that are found while the store is locked get their names before the next write", async () => {
  using other = new Database(site.home.database);
  other.run("BEGIN IMMEDIATE");
  const projects = [];
  for (const path of ["north/app", "south/app"]) projects.push(await findProject(store, repository(here, path)));
  other.run("ROLLBACK");
  expect(await store.write(() => projects.map(({ name }) => name))).toEqual(["app", expect.stringMatching(/^app-/)]);
});
