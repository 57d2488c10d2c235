import { expect, test } from "bun:test";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { writePrivateFile } from "../../src/base/files.ts";
import { findClient } from "../../src/clients/catalogue.ts";
import { listHookChanges } from "../../src/clients/hook.ts";
import { changeFiles } from "../../src/clients/settings.ts";
import { createSite } from "../support/site.ts";

const THEIRS = { type: "command", command: "echo mine" };

/** A client whose hooks lie in a file of the site that holds `content`. */
function clientWith(site, content?: string) {
  const file = join(site.root, "hooks.json");
  if (content !== undefined) writeFileSync(file, content);
  const client = { ...findClient("codex"), hook: { file: () => file, timeout: 10 } };
  const change = (action) => changeFiles(listHookChanges(site.home, client, action), join(site.root, "old"));
  const readGroups = () => Bun.JSONC.parse(readFileSync(file, "utf8")).hooks.SessionStart;
  return { file, change, readGroups };
}

test("the hook is added once, and its removal restores the owner's file with its comments", async () => {
  await using site = createSite();
  const before = `{\n  "hooks": {\n    "SessionStart": [\n      { "hooks": [${JSON.stringify(THEIRS)}] /* why */ }\n    ]\n  }\n}\n`;
  const { file, change, readGroups } = clientWith(site, before);
  change("add");
  change("add");
  expect(readGroups()).toEqual([
    { hooks: [THEIRS] },
    { hooks: [{ type: "command", command: expect.stringContaining("memory brief --hook"), timeout: 10 }] },
  ]);
  change("remove");
  expect(readFileSync(file, "utf8")).toBe(before);
});

test("a renewal points the hook at this installation, and keeps the owner's flags, keys and other hooks", async () => {
  await using site = createSite();
  const old = { command: "OPENPROGRAM_HOME=/old /gone/bun memory brief --scope shop --hook", timeout: 99 };
  const groups = [{ matcher: "startup", hooks: [old, THEIRS] }];
  const { change, readGroups } = clientWith(site, JSON.stringify({ hooks: { SessionStart: groups } }));
  change("renew");
  const command = expect.stringMatching(/^OPENPROGRAM_HOME=\S+state .*main\.ts memory brief --scope shop --hook$/);
  expect(readGroups()).toEqual([{ matcher: "startup", hooks: [{ command, timeout: 99 }, THEIRS] }]);
  change("remove");
  expect(readGroups()).toEqual([{ matcher: "startup", hooks: [THEIRS] }]);
});

test("a file that lacks the hook is neither made, parsed nor changed unless the hook is asked for", async () => {
  await using site = createSite();
  const { file, change } = clientWith(site);
  change("renew");
  expect(existsSync(file)).toBe(false);
  writeFileSync(file, '{"hooks": {"SessionStart": "broken"}}');
  expect([change("renew"), change("remove")]).toEqual([[], []]);
  expect(() => change("add")).toThrow("is not a list");
});

test("the installed hook hands over the notes from a path with quotes, holds no token, and exits 0 though it fails", async () => {
  await using site = createSite();
  const directory = join(site.root, `it's "my" $HOME`);
  site.env.OPENPROGRAM_HOME = directory;
  const file = join(site.root, ".gemini/settings.json");
  writePrivateFile(file, "{}");
  await Promise.all([
    site.cli("memory", "add", "Prefer small commits"),
    site.cli("mcp", "config", "gemini", "--install", "--hook"),
  ]);
  const { hooks, mcpServers } = JSON.parse(readFileSync(file, "utf8"));
  const [{ command }] = hooks.SessionStart[0].hooks;
  expect(command).not.toContain(mcpServers.openprogram.env.OPENPROGRAM_MCP_TOKEN);
  expect(readFileSync(join(directory, "client-settings/gemini/settings.json"), "utf8")).toBe("{}");

  const run = () => Bun.spawnSync(["/bin/sh", "-c", command], { cwd: site.root, env: { HOME: site.root } });
  expect(JSON.parse(`${run().stdout}`).hookSpecificOutput.additionalContext).toContain("Prefer small commits");
  writeFileSync(join(directory, "openprogram.db"), "This is no database. ".repeat(100));
  const { exitCode, stdout, stderr } = run();
  expect([exitCode, `${stdout}`, `${stderr}`]).toEqual([0, "", expect.stringContaining("Error")]);
});
