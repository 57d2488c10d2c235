import { expect, test } from "bun:test";
import { symlinkSync, truncateSync } from "node:fs";
import { searchFiles } from "../../src/files/search.ts";
import { textOf } from "../support/peer.ts";
import { writeFiles } from "../support/repository.ts";
import { createSharedSite, PRIVATE_KEY } from "./shared-site.ts";

test("file_read returns the lines that were asked for, and says why there are none", async () => {
  await using site = await createSharedSite({ "a.txt": "one\r\n\r\nthree\nfour", "empty.txt": "", "a.bin": "\0" });
  expect(await site.read("a.txt")).toBe("1\tone\n2\t\n3\tthree\n4\tfour");
  expect(await site.read("a.txt", { offset: 2, limit: 2 })).toBe("2\t\n3\tthree");
  expect(await site.read("a.txt", { offset: 9 })).toBe("[Lines in this file: 4.]");
  expect(await site.read("empty.txt")).toBe("[Lines in this file: 0.]");
  expect(await site.read(".", { limit: 2 })).toBe("a.bin\na.txt");
  expect(await site.read(".", { offset: 3 })).toBe("empty.txt");
  expect(await site.read("a.bin")).toStartWith("[error] FILE_NOT_TEXT");
  for (const name of ["none", "a.txt/below"]) expect(await site.read(name)).toStartWith("[error] FILE_NOT_FOUND");
});

test("the offsets that clipped pages name lead through the whole file, and a long line keeps its ends", async () => {
  const lines = Array.from({ length: 60 }, (_, n) => (n === 30 ? `start${"河".repeat(500)}end` : `line ${n} 河`));
  await using site = await createSharedSite({ "a.txt": lines.join("\n") }, { resultBytes: 400 });
  const seen = [];
  for (let offset = 1; offset; ) {
    const page = await site.read("a.txt", { offset });
    expect(Buffer.byteLength(page)).toBeLessThanOrEqual(400);
    seen.push(...page.match(/(?<=^\d+\t).*/gm));
    offset = Number(/continue with offset (\d+)\]$/.exec(page)?.[1]);
  }
  expect(seen).toEqual(lines.with(30, expect.stringMatching(/^start河+ … \[clipped\] … 河+end$/)));
});

test.each([
  ["UTF-8", (text) => Buffer.from(text)],
  ["UTF-8 with a BOM", (text) => Buffer.from(`\ufeff${text}`)],
  ["UTF-16LE", (text) => Buffer.from(`\ufeff${text}`, "utf16le")],
])("a file in %s is decoded and numbered to its end", async (_, encode) => {
  await using site = await createSharedSite({ "a.txt": encode(`${"éééééé\r\n".repeat(70_000)}the café`) });
  expect((await site.read("a.txt", { limit: 40_000 })).match(/^\d+\téééééé$/gm)).toHaveLength(40_000);
  expect(await site.search("CAFÉ")).toBe("a.txt:70001: the café");
});

test("file_search finds a literal in any case, once for each line, with the text around the match", async () => {
  await using site = await createSharedSite({
    "a.ts": "sum(axxb)\nSum(a.*b) + sum(a.*b)\n",
    "lib/min.js": `${"x".repeat(9000)}SUM(A.*B)${"y".repeat(9000)}`,
    "lib/blob.bin": "sum(a.*b)\0",
  });
  symlinkSync("../a.ts", `${site.repo}/lib/link.ts`);
  symlinkSync("..", `${site.repo}/lib/up`);
  const [plain, minified, ...rest] = (await site.search("sum(a.*b)")).split("\n");
  expect([plain, rest]).toEqual(["a.ts:2: Sum(a.*b) + sum(a.*b)", []]);
  expect(minified).toMatch(/^lib\/min.js:1: …x{240,}SUM\(A\.\*B\)y{240,}…$/);
  expect(minified.split(": ")[1]).toHaveLength(500);
  expect(await site.search("axxb", "a.ts")).toBe("a.ts:1: sum(axxb)");
  expect(await site.search("absent")).toStartWith("[No line holds that text in ");
  expect(await site.search("sum", "lib/blob.bin")).toStartWith("[error] FILE_NOT_TEXT");
});

test("a search with more hits than fit returns the first of them whole, and says so", async () => {
  await using site = await createSharedSite({ "a.txt": "hit\n".repeat(100) }, { resultBytes: 400 });
  expect(await site.search("hit")).toMatch(/^(a\.txt:\d: hit\n)+\[clipped: there are more\./);
});

test("a stray byte harms no other character, and a reader or a search that it may mislead is told", async () => {
  await using site = await createSharedSite({ "a.txt": Buffer.concat([Buffer.from("Größe caf"), Buffer.of(0xe9)]) });
  expect(await site.read("a.txt")).toMatch(/^\[This file is not UTF-8.*\n1\tGröße caf\ufffd$/);
  for (const text of ["GRÖßE", "caf", "café"]) expect(await site.search(text)).toMatch(/\n\[a.txt is not UTF-8/);
  expect(await site.search("absent")).not.toContain("a.txt");
});

test("a file of over 64 MiB is not read, and a search names it unless it is binary", async () => {
  await using site = await createSharedSite({ "huge.txt": "word\n".repeat(60_000), "huge.mov": "", "z.txt": "word" });
  for (const name of ["huge.txt", "huge.mov"]) truncateSync(`${site.repo}/${name}`, 2 ** 26 + 1);
  expect(await site.read("huge.txt")).toStartWith("[error] FILES_TOO_LARGE");
  expect(await site.search("word")).toBe("z.txt:1: word\n[huge.txt was passed over, as it has over 64 MiB.]");
});

test("a search finds a text in UTF-16 and in a notebook's cells, and never in what was redacted", async () => {
  const secret = Bun.SHA1.hash("made up", "hex");
  const cells = [{ cell_type: "code", source: [`password = "${secret}"\n`, 'say("hello")'], outputs: [] }];
  await using site = await createSharedSite({
    "a.ipynb": JSON.stringify({ cells }),
    "b.txt": Buffer.from('\ufeffSay("Hello")', "utf16le"),
  });
  expect(await site.search('say("hello")')).toBe('a.ipynb:3: say("hello")\nb.txt:1: Say("Hello")');
  expect(await site.search(secret.slice(0, 6))).toStartWith("[No line holds");
});

test("without a path a search covers a shared project, and a glob narrows it or alone lists files", async () => {
  await using site = await createSharedSite({
    "shop/a.ts": "needle",
    "shop/src/b.ts": "hay",
    "shop/src/c.md": "needle",
    "shop/keyed.ts": PRIVATE_KEY,
    "other/d.ts": "needle",
  });
  const find = async (query, project = `${site.repo}/shop`) =>
    (await searchFiles(query, site.createContext({ project }))).match(/\w+\.(ts|md)/g);
  expect(await find({ text: "needle" })).toEqual(["a.ts", "c.md"]);
  expect(await find({ text: "needle", glob: "*.ts" }, site.root)).toEqual(["d.ts", "a.ts"]);
  expect(await find({ glob: "*.ts" })).toEqual(["a.ts", "b.ts"]);
  for (const glob of ["src/*", "./*/*", `${site.repo}/*/src/*`])
    expect(await find({ glob, path: "src" })).toEqual(["b.ts", "c.md"]);
  await expect(site.run("file_search", {})).rejects.toThrow("text or glob is required");
});

test("the token is redacted before a file is searched", async () => {
  await using site = await createSharedSite({});
  writeFiles(site.repo, { "a.txt": `token ${site.token}` });
  expect(await site.read("a.txt")).toBe("1\ttoken [redacted]");
  expect(await site.search(site.token.slice(0, 10))).toStartWith("[No line holds that text in ");
});

test("a relative path starts at the project folder, and is refused without one", async () => {
  await using site = await createSharedSite({ "src/a.txt": "public", ".git/HEAD": "ref: refs/heads/main\n" });
  const inProject = await site.embed({ projectSource: { kind: "auto", startDirectory: `${site.repo}/src` } });
  expect(textOf(await inProject.tool("file_read", { path: "src/a.txt" }))).toBe("1\tpublic");
  expect(textOf(await site.peer.tool("file_read", { path: "src/a.txt" }))).toContain(
    `Give an absolute path. Shared folders: ${site.repo}.`,
  );
});

test("with nothing shared, a search says how to share a folder", async () => {
  await using site = await createSharedSite({ "a.txt": "needle" }, { shares: [] });
  expect(await site.search("needle")).toMatch(/^\[error\] FILE_NOT_SHARED.*init --share/);
});

test("a long search lets other work run, and stops when it is aborted", async () => {
  await using site = await createSharedSite({});
  writeFiles(site.repo, { "0.txt": `${"word\n".repeat(1_000_000)}last` });
  const controller = new AbortController();
  const searching = searchFiles({ text: "last", path: `${site.repo}/0.txt` }, site.createContext(controller));
  setImmediate(() => controller.abort(new Error("stopped")));
  await expect(searching).rejects.toThrow("stopped");
});

test("a page is redacted as in the whole file, though its fence or its secret's name stands before it", async () => {
  const secret = Bun.SHA1.hash("made up", "hex");
  const filler = `${"-".repeat(999)}\n`.repeat(1100);
  const text = `\`\`\`yaml\n${filler}password: orange ladder\nsecret: |\n  ${secret}\n  ${secret}\nend`;
  await using site = await createSharedSite({ "a.md": text });
  expect(await site.read("a.md", { offset: 1102, limit: 1 })).toBe("1102\tpassword: [redacted]");
  expect(await site.read("a.md", { offset: 1105 })).toBe("1105\t  [redacted]\n1106\tend");
});

test("a page that redaction has shortened still says where to continue", async () => {
  const line = `password = "${Bun.SHA1.hash("made up", "hex").repeat(20)}"\n`;
  await using site = await createSharedSite({ "a.py": line.repeat(2) }, { resultBytes: 400 });
  expect(await site.read("a.py")).toBe('1\tpassword = "[redacted]"\n[clipped: continue with offset 2]');
});

test("a glob finds a folder whose name has brackets", async () => {
  await using site = await createSharedSite({ "app/[id]/page.ts": "" });
  for (const glob of ["app/[id]/*.ts", "**/[id]/page.ts"])
    expect(await site.run("file_search", { glob })).toBe(`${site.repo}/app/[id]/page.ts`);
});
