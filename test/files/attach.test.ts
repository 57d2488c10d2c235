import { expect, test } from "bun:test";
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
    /^<not_attached>\nLeft out, as it is binary: big.bin\n.* held back .*: 2\.\n</,
  );
  expect(await site.attach(".", "big.bin")).toStartWith("[error] FILE_NOT_TEXT: files[1]: ");
  expect(await site.attach(".", "key.txt")).toStartWith("[error] FILE_NOT_SHARED: files[1]: ");
  expect(await site.attach("none")).toStartWith("[error] FILE_NOT_FOUND: files[0]: ");
});

test("500 files or 4 MiB are attached whole, and one more is refused", async () => {
  const many = Object.fromEntries(Array.from({ length: 500 }, (_, n) => [`many/${n}`, "x"]));
  await using site = await createSharedSite({ ...many, large: MIB.repeat(4), one: "x" });
  expect((await site.attach("many")).match(/<file /g)).toHaveLength(500);
  expect(await site.attach("large")).toContain("\n4096\tx");
  for (const name of ["many", "large"]) expect(await site.attach(name, "one")).toStartWith("[error] FILES_TOO_LARGE");
});
