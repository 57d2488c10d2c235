import { expect, test } from "bun:test";
import { redact } from "../../src/base/log.ts";
import { loadConfig } from "../../src/config/load.ts";
import { moveKeysToConfig } from "../../src/config/providers.ts";
import { redactArguments } from "../../src/policy/secrets/config.ts";
import { redactSecrets } from "../../src/policy/secrets.ts";
import { ownerOf } from "../support/owner.ts";
import { createSite } from "../support/site.ts";
import { noise } from "./secret-samples.ts";

const WORD = "orangeladder";

test.each([
  [["--api-key", "§", "--verbose"], WORD],
  [["--token=§"], "two words"],
  [["-e", "SHOP_TOKEN=§"], WORD],
  [["--env=SHOP_TOKEN=§"], WORD],
  [["--header", "X-Api-Key: §"], WORD],
  [["--config", '{"user":"shop","password":"§"}'], WORD],
  [["postgres://shop:§@db/shop"], WORD],
  [["https://mcp.example.com/s/§/mcp"], noise("path", 32)],
  [["serve", "§"], noise("alone", 32)],
])("the secret in the arguments %j is hidden", (args, secret) => {
  const fill = (value) => args.map((argument) => argument.replace("§", value));
  expect(redactArguments(fill(secret))).toEqual(fill("[redacted]"));
});

test("ordinary arguments are shown", () => {
  const args = [
    "-y",
    "@scope/server-memory@1.2",
    "--key-file",
    "/etc/a.pem",
    "--no-auth",
    "--port",
    "80",
    "secret://a",
  ];
  expect(redactArguments(args)).toEqual(args);
});

test("config get and mcp list hide secrets wherever they stand, and print no window that is not set", async () => {
  const options = { temperature: 0, extra: { api_key: WORD, stop: ["end"] } };
  const agents = { main: { instructions: `Log in with password="${WORD}".`, options } };
  await using site = createSite({ config: { agents, mcp_servers: { db: { command: "x", args: ["--token", WORD] } } } });
  const owner = ownerOf(site);
  for (const command of ["config get", "mcp list", "mcp list --json"])
    expect(await owner.ok(...command.split(" "))).not.toContain(WORD);
  const agent = await owner.json("config", "get", "agents.main");
  expect(agent.options).toEqual({ temperature: 0, extra: { api_key: "[redacted]", stop: ["end"] } });
  expect(agent).not.toHaveProperty("context_window");
});

test("a provider's header or query value leaves logs always, and files only if its name marks a credential", async () => {
  const values = ["title", "version", "header", "query"].map((seed) => noise(seed, 12));
  const [title, version, header, query] = values;
  const base_url = `http://127.0.0.1:9/v1?api-version=${version}&key=${query}`;
  const providers = { gateway: { base_url, headers: { "X-Title": title, Authorization: `Bearer ${header}` } } };
  await using site = createSite({ config: { providers } });
  moveKeysToConfig(loadConfig(site.home));
  expect(redactSecrets(values.join(" "))).toEqual({ text: `${title} ${version} [redacted] [redacted]`, count: 2 });
  expect(redact(values.join(" "))).toBe(values.map(() => "[redacted]").join(" "));
});
