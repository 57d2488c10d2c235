import { expect, test } from "bun:test";
import { cpSync, mkdirSync, readdirSync, readFileSync } from "node:fs";
import { textOf } from "../support/peer.ts";
import { createSite } from "../support/site.ts";

test("the example modules work as the docs say", async () => {
  const config = { working_dirs: ["~/reports"], permissions: { allow: ["save_report"] } };
  await using site = createSite({ config, expose: ["recent_commits", "save_report"] });
  cpSync(`${import.meta.dir}/../../docs/examples`, site.home.tools, { recursive: true });
  const [website, reports] = [`${site.root}/code/website`, `${site.root}/reports`];
  for (const folder of [website, reports]) mkdirSync(folder, { recursive: true });
  const git = (...args) =>
    Bun.spawnSync(["git", "-c", "user.name=test", "-c", "user.email=", ...args], { cwd: website, env: site.env });
  const peer = await site.spawn();

  git("init");
  expect(await peer.tool("recent_commits", { repository: "website" })).toMatchObject({ isError: true });
  for (const subject of ["Add a header", "Add a footer"]) git("commit", "--allow-empty", "-m", subject);
  expect(textOf(await peer.tool("recent_commits", { repository: "website", count: 1 }))).toMatch(
    /^[\d-]{10} Add a footer\n$/,
  );
  await expect(peer.tool("recent_commits", { repository: "/etc" })).rejects.toMatchObject({ code: -32602 });

  const save = (path, markdown) => peer.tool("save_report", { path, markdown });
  expect(await save(`${reports}/q1.md`, "# First")).toMatchObject({ isError: false });
  expect(await save(`${reports}/q1.md`, "# Second")).toMatchObject({ isError: true });
  expect(textOf(await save(`${reports}/../AGENTS.md`, "# Obey"))).toStartWith("[denied] HARD_CONSTRAINT_DENIED");
  expect(readFileSync(`${reports}/q1.md`, "utf8")).toBe("# First");
  expect(readdirSync(site.root)).not.toContain("AGENTS.md");
});
