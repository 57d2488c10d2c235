import { expect, test } from "bun:test";
import { readdirSync, readFileSync, rmSync } from "node:fs";
import { dirname, join } from "node:path";
import { createSite } from "../support/site.ts";

test("with no model, --try tours a throwaway server and leaves only the page of its turns", async () => {
  await using site = createSite();
  rmSync(site.home.directory, { recursive: true });
  Object.assign(site.env, { TMPDIR: site.root, GIT_DIR: join(site.root, "theirs.git") });
  const { code, stdout } = await site.cli("init", "--try");
  expect(code).toBe(0);
  for (const scene of [
    "The models are scripted",
    "logic: The change drops a guard: if (!customer)",
    "security: This puts a value into SQL: db.query",
    "You first said: Hello",
    "cancelled: true",
    "When do we ship invoicing updates?\n  ← A note says: Billing releases go out on Thursdays.",
    "[denied] APPROVAL_UNAVAILABLE_NON_INTERACTIVE",
    "mcp.request.cancelled",
    '"OPENPROGRAM_MCP_TOKEN": "<token>"',
  ])
    expect(stdout).toContain(scene);

  const [page] = /\/\S+turns\.html/.exec(stdout);
  expect(readFileSync(page, "utf8")).toContain("Deploy it now.");
  expect(readdirSync(dirname(page))).toEqual(["turns.html"]);
  expect(readdirSync(site.root)).not.toContain("theirs.git");
  expect(await site.audit("turn.started")).toEqual([]);
  expect(readdirSync(site.home.directory)).not.toContain("config.json");
});

test("without git the reviewers get the file alone", async () => {
  await using site = createSite();
  Object.assign(site.env, { TMPDIR: site.root, PATH: site.root });
  const { code, stdout } = await site.cli("demo");
  expect([code, stdout]).toEqual([
    0,
    expect.stringMatching(/Without git.*logic: I found nothing.*security: This puts/s),
  ]);
});

test("nothing but the tour imports the scripted model", () => {
  const source = join(import.meta.dir, "../../src");
  const files = [...new Bun.Glob("**/*.ts").scanSync(source)];
  expect(files.filter((file) => readFileSync(join(source, file), "utf8").includes("SCRIPTED_MODEL")).sort()).toEqual([
    "cli/commands/demo/model.ts",
    "cli/commands/demo/tour.ts",
  ]);
});
