import { expect, test } from "bun:test";
import { lstatSync, readdirSync, readFileSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { lockFile, writePrivateFile } from "../../src/base/files.ts";
import { createSite } from "../support/site.ts";

test("a linked file is replaced behind its link, and becomes private", async () => {
  await using site = createSite();
  const [link, target] = [join(site.root, "link"), join(site.root, "target")];
  writeFileSync(target, "old", { mode: 0o644 });
  symlinkSync(target, link);
  writePrivateFile(link, "new");
  expect(lstatSync(link).isSymbolicLink()).toBe(true);
  expect(readFileSync(target, "utf8")).toBe("new");
  expect(statSync(target).mode & 0o777).toBe(0o600);
});

test("a write that fails names the file and leaves nothing behind", async () => {
  await using site = createSite();
  expect(() => writePrivateFile(site.home.directory, "new")).toThrow(`Cannot write ${site.home.directory}`);
  expect(readdirSync(site.root)).toEqual(["state"]);
});

test("a link whose target is yet to be made stays a link", async () => {
  await using site = createSite();
  symlinkSync("dotfiles/target", join(site.root, "link"));
  writePrivateFile(join(site.root, "link"), "new");
  expect(readFileSync(join(site.root, "dotfiles/target"), "utf8")).toBe("new");
});

test("a lock holds while its process is paused, and goes when that dies", async () => {
  await using site = createSite();
  const script = `require(${JSON.stringify(join(import.meta.dir, "../../src/base/files.ts"))}).lockFile(process.argv[1]);
    console.log("locked"); setInterval(() => {}, 1000);`;
  await using holder = Bun.spawn([process.execPath, "-e", script, site.home.config]);
  await holder.stdout.getReader().read();
  holder.kill("SIGSTOP");
  try {
    expect(() => lockFile(site.home.config, 20)).toThrow("Another process keeps");
  } finally {
    holder.kill("SIGKILL");
  }
  await holder.exited;
  for (const _ of ["after the death", "after a release"]) lockFile(site.home.config, 0)[Symbol.dispose]();
});
