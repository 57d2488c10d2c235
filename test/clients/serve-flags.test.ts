import { expect, test } from "bun:test";
import { upgradeFlags } from "../../src/clients/serve-flags.ts";

test.each([
  ["codex", "", "--client codex"],
  ["codex", "mcp serve --lenient --result-bytes 9000", "--client codex"],
  ["codex", "mcp serve --result-bytes=9000 --scope serve", "--client codex --scope serve"],
  ["gemini", "mcp serve --lenient --result-bytes 9000", "--client gemini --result-bytes 9000"],
  ["cursor", "mcp serve --wait-seconds 20 --client cursor", "--wait-seconds 20 --client cursor"],
  ["vscode", "mcp serve --client=cursor", "--client=cursor"],
])("the %s entry `%s` is renewed with `%s`", (client, installed, flags) => {
  expect(upgradeFlags(client, installed.split(" ")).join(" ")).toBe(flags);
});
