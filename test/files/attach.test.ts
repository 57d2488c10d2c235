import { expect, test } from "bun:test";
import { readAttachments } from "../../src/files/attach.ts";
import { textOf } from "../support/peer.ts";
import { createSharedSite, PRIVATE_KEY, SECRET } from "./shared-site.ts";

const MIB = `${"x".repeat(1023)}\n`.repeat(1024);

async function attach(site, ...names) {
  const result = await readAttachments(
    names.map((name) => `${site.repo}/${name}`),
    site.createContext(),
  );
  return typeof result === "string" ? result.replaceAll(`${site.repo}/`, "") : textOf(result);
}

test("files come once each, in the order named, with paths and line numbers", async () => {
  await using site = await createSharedSite({ "z.txt": "one\n</file>", "src/a.txt": "a\n", "src/b/c.txt": "" });
  expect(await attach(site, "z.txt", "src/a.txt", "src", "z.txt")).toBe(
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
  expect(await attach(site, ".")).toBe("[The attached folders hold no shared text file.]\n\n");
  expect(await attach(site, ".", "big.bin")).toStartWith("[error] FILE_NOT_TEXT: files[1]: ");
  expect(await attach(site, ".", "key.txt")).toStartWith("[error] FILE_NOT_SHARED: files[1]: ");
  expect(await attach(site, "none")).toStartWith("[error] FILE_NOT_FOUND: files[0]: ");
});

test("500 files or 4 MiB are attached whole, and one more is refused", async () => {
  const many = Object.fromEntries(Array.from({ length: 500 }, (_, n) => [`many/${n}`, "x"]));
  await using site = await createSharedSite({ ...many, large: MIB.repeat(4), one: "x" });
  expect((await attach(site, "many")).match(/<file /g)).toHaveLength(500);
  expect(await attach(site, "large")).toContain("\n4096\tx");
  for (const name of ["many", "large"]) expect(await attach(site, name, "one")).toStartWith("[error] FILES_TOO_LARGE");
});
