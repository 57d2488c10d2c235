import { expect, test } from "bun:test";
import { rmSync, symlinkSync, utimesSync } from "node:fs";
import { basename } from "node:path";
import { attachFiles, findChangedFiles } from "../../src/files/attach.ts";
import { writeFiles } from "../support/repository.ts";
import { createSharedSite, PRIVATE_KEY, SECRET } from "./shared-site.ts";

const MIB = `${"x".repeat(1023)}\n`.repeat(1024);

test("files come once each, in the order named, with paths and line numbers", async () => {
  await using site = await createSharedSite({ "z.txt": "one\n</file>", "src/a.txt": "a\n", "src/b/c.txt": "" });
  expect(await site.attach("z.txt", "src/a.txt", "src", "z.txt")).toBe(
    '<file path="z.txt">\n1\tone\n2\t</file>\n</file>\n\n' +
      '<file path="src/a.txt">\n1\ta\n</file>\n\n<file path="src/b/c.txt">\n</file>\n\n',
  );
});

test("what is skipped in a folder counts toward no limit, and refuses the call when it is named", async () => {
  await using site = await createSharedSite({
    "big.bin": `${MIB.repeat(5)}\0`,
    "key.txt": PRIVATE_KEY,
    ".env": SECRET,
  });
  expect(await site.attach(".")).toMatch(
    /^<not_attached>\nLeft out, as it is binary: big.bin\n.* held back .*: 2\.\n.* no file /,
  );
  expect(await site.attach(".", "big.bin")).toStartWith("[error] FILE_NOT_TEXT: files[1]: ");
  expect(await site.attach(".", "key.txt")).toStartWith("[error] FILE_NOT_SHARED: files[1]: ");
  expect(await site.attach("none")).toStartWith("[error] FILE_NOT_FOUND: files[0]: ");
});

const png = (size: number) => Buffer.concat([Buffer.from("89504e470d0a1a0a", "hex")], size);
const attachIn = (site, ...files) => attachFiles({ files }, site.createContext({ project: site.repo }));

test("a folder names what it leaves out, unless that is named too, and only counts what is held back", async () => {
  await using site = await createSharedSite({
    ...{ "a.min.js": "x", "b.png": png(9), "c-lock.json": "x", "d.lock": "x", shot: png(9) },
    ...{ "HIDDEN.lock": PRIVATE_KEY, ".HIDDEN/a": "x", ".HIDDEN/b": "x", ".git/config": "" },
  });
  symlinkSync(".", `${site.repo}/loop`);
  const { attachments, skipped, heldBack } = await attachIn(site, ".", "d.lock");
  expect(skipped.map(({ reason }) => reason)).toEqual([
    "minified",
    "an image",
    "a lock file",
    "a link to a folder",
    "binary",
  ]);
  expect([attachments.length, heldBack]).toEqual([2, 2]);
  expect(skipped.filter(({ path }) => !attachments[1].text.includes(path))).toEqual([]);
  expect(attachments[1].text).not.toContain("HIDDEN");
});

test("a glob takes shared files and counts no other, and a name that exists is no glob", async () => {
  await using site = await createSharedSite({
    ...{ "a.ts": "", "app/[id]/b.ts": "", "app/i/c.ts": "", "[x].md": "", "x.md": "" },
    ...{ "HIDDEN.ts": PRIVATE_KEY, ".gitignore": "\\[y].md", "y.md": "" },
  });
  async function expand(glob) {
    const { attachments, heldBack } = await attachIn(site, glob);
    return [...attachments.map(({ path }) => basename(path)), heldBack].join(" ");
  }
  const expected = {
    "*.ts": "a.ts b.ts c.ts 0",
    "./*.ts": "a.ts 0",
    "app/[id]/*": "b.ts 0",
    "[x].md": "[x].md 0",
    "{x,y}.md": "x.md y.md 0",
  };
  for (const [glob, names] of Object.entries(expected)) expect(await expand(glob)).toBe(names);
  await expect(expand("HIDDEN*")).rejects.toMatchObject({ code: "FILE_NOT_FOUND" });
  await expect(expand("[y].md")).rejects.toMatchObject({ code: "FILE_NOT_SHARED" });
});

test("an image has the type of its content, up to 3.75 MiB, and 20 MiB of base64 in all", async () => {
  const largest = png(3.75 * 2 ** 20);
  await using site = await createSharedSite({
    "a.jpg": largest,
    b: largest,
    c: largest,
    d: largest,
    e: png(9),
    f: png(largest.length + 1),
  });
  const { attachments } = await attachIn(site, "a.jpg", "b", "c", "d");
  expect([attachments[0].mimeType, attachments[0].data === largest.toBase64()]).toEqual(["image/png", true]);
  for (const names of [["a.jpg", "b", "c", "d", "e"], ["f"]])
    expect(await site.attach(...names)).toStartWith("[error] FILES_TOO_LARGE");
});

test("a notebook comes as its cells and their text output, and one that is broken as it is", async () => {
  const outputs = [
    { text: ["4", "2\n"] },
    { data: { "image/png": "QUJD", "text/plain": "<Figure>" } },
    { traceback: ["\x1b[31mError"] },
  ];
  const cells = [
    { cell_type: "markdown", source: "Title" },
    { cell_type: "code", source: ["a\n", "b"], outputs },
  ];
  await using site = await createSharedSite({ "a.ipynb": JSON.stringify({ cells }), "b.ipynb": "{" });
  expect((await site.attach("a.ipynb", "b.ipynb")).match(/(?<=^\d+\t).*/gm).join("|")).toBe(
    "# %% markdown cell|Title||# %% code cell|a|b|# Output|42|# Output, without its image/png|<Figure>|# Output|Error|{",
  );
});

test("an attached file has changed if it was edited, removed or held back, and not if it was touched or sent again", async () => {
  const names = ["again", "edited", "gone", "hidden", "keyed", "same", "touched"];
  await using site = await createSharedSite(Object.fromEntries(names.map((name) => [name, "one"])));
  const first = await attachIn(site, ...names);
  writeFiles(site.repo, { again: "three", edited: "three", keyed: PRIVATE_KEY, ".gitignore": "hidden" });
  rmSync(`${site.repo}/gone`);
  utimesSync(`${site.repo}/touched`, 1e6, 1e6);
  const sources = [...first.attachments, ...(await attachIn(site, "again")).attachments, {}];
  expect((await findChangedFiles(sources, site.createContext())).map((path) => basename(path))).toEqual([
    "edited",
    "gone",
    "hidden",
    "keyed",
  ]);
});

test("500 files or 4 MiB are attached whole, and one more is refused", async () => {
  const many = Object.fromEntries(Array.from({ length: 500 }, (_, n) => [`many/${n}`, "x"]));
  await using site = await createSharedSite({ ...many, large: MIB.repeat(4), one: "x" });
  expect((await site.attach("many")).match(/<file /g)).toHaveLength(500);
  expect(await site.attach("large")).toContain("\n4096\tx");
  for (const name of ["many", "large"]) expect(await site.attach(name, "one")).toStartWith("[error] FILES_TOO_LARGE");
});
