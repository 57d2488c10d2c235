import { expect, test } from "bun:test";
import { existsSync, readFileSync } from "node:fs";
import { dirname, join, normalize } from "node:path";

const ROOT = join(import.meta.dir, "..");
const files = (pattern: string) => [...new Bun.Glob(pattern).scanSync(ROOT)];
const read = (file: string) => readFileSync(join(ROOT, file), "utf8");
const prose = (file: string) => read(file).replace(/^```.*?^```/gms, "");

const PAGES = ["README.md", "CHANGELOG.md", ...files("docs/*.md")];

function listAnchors(page: string) {
  const headings = [...prose(page).matchAll(/^#+ (.+)/gm)].map(([, heading]) => heading.toLowerCase());
  return headings.map((heading) => heading.replace(/[^\w -]/g, "").replaceAll(" ", "-"));
}

test("every link in the docs leads to a file, and to a heading if it names one", () => {
  const links = PAGES.flatMap((page) =>
    [...prose(page).matchAll(/\]\((?!https?:)([^)]+)\)/g)].map(([, link]) => [page, link]),
  );
  const broken = links.filter(([page, link]) => {
    const [path, anchor] = link.split("#");
    const target = path ? join(dirname(page), path) : page;
    return !existsSync(join(ROOT, target)) || (anchor && !listAnchors(target).includes(anchor));
  });
  expect(links.length).toBeGreaterThan(PAGES.length);
  expect(broken).toEqual([]);
});

test("the README leads to every page", () => {
  expect(files("docs/*.md").filter((page) => !read("README.md").includes(`](${page})`))).toEqual([]);
});

test("the docs name the versions that are pinned", () => {
  const { dependencies, engines } = JSON.parse(read("package.json"));
  expect(read("docs/protocol.md")).toContain(dependencies["@modelcontextprotocol/sdk"]);
  expect(read("README.md")).toContain(`bun@${engines.bun.slice(2)}`);
});

/** Each layer may import from itself and from those after it. */
const LAYERS = [
  "src/cli",
  "src/build",
  "src/inspect",
  "src/clients",
  "src/mcp",
  "src/turn",
  "src/models",
  "src/sessions",
  "src/memory",
  "src/files",
  "src/tools",
  "src/search",
  "src/policy",
  "src/store",
  "src/git",
  "src/config",
  "src/base",
  "machines",
];

const IMPORTS = files("{src,machines}/**/*.ts").flatMap((file) =>
  [...read(file).matchAll(/(?:from |import\()"([^"]+)"/g)].map(([, name]) => [
    file,
    name.startsWith(".") ? normalize(join(dirname(file), name)) : name,
  ]),
);

test("imports point one way", () => {
  const depth = (file: string) => LAYERS.findIndex((layer) => file.startsWith(`${layer}/`));
  const inner = IMPORTS.filter(([, target]) => depth(target) >= 0);
  expect(inner.length).toBeGreaterThan(100);
  expect(inner.filter(([file, target]) => depth(target) < depth(file))).toEqual([]);
});

test("the MCP SDK stays in the server, the test client and the mounts, and SQLite in the store", () => {
  const users = (name: string) => IMPORTS.filter(([, target]) => target.startsWith(name)).map(([file]) => file);
  expect(
    users("@modelcontextprotocol/").filter((file) => !/^src\/(mcp\/|clients\/launch|tools\/mounts\/)/.test(file)),
  ).toEqual([]);
  expect(new Set(users("bun:sqlite").map(dirname))).toEqual(new Set(["src/store"]));
});

test("files, notes and sessions import nothing of each other, but that an import asks which files are held back", () => {
  const feature = (file: string) => /^src\/(files|memory|sessions)\//.exec(file)?.[1];
  const crossing = IMPORTS.filter(
    ([file, target]) => feature(file) && feature(target) && feature(file) !== feature(target),
  );
  expect(
    crossing.filter(([file, target]) => !(file.startsWith("src/memory/import/") && feature(target) === "files")),
  ).toEqual([]);
});
