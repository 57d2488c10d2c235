import { expect, spyOn, test } from "bun:test";
import {
  chmodSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from "node:fs";
import { authenticate } from "../../src/policy/tokens.ts";
import { createSite } from "../support/site.ts";

test("token create makes a private directory and file, and prints the token alone", async () => {
  await using site = createSite();
  rmSync(site.home.directory, { recursive: true });
  const { stdout, code } = await site.cli("mcp", "token", "create");
  expect([code, stdout]).toEqual([0, expect.stringMatching(/^[\w-]{43}\n$/)]);
  expect(readFileSync(site.home.token, "utf8")).toBe(stdout);
  expect([site.home.directory, site.home.token].map((path) => statSync(path).mode & 0o777)).toEqual([0o700, 0o600]);
  expect(readdirSync(site.home.directory)).toEqual(["mcp_server_token"]);
});

test("token create leaves an existing token as it is", async () => {
  await using site = createSite();
  expect(await site.cli("mcp", "token", "create")).toEqual({
    code: 1,
    stdout: "",
    stderr: expect.stringContaining("revoke"),
  });
  expect(readFileSync(site.home.token, "utf8")).toBe(`${site.token}\n`);
  expect(readdirSync(site.home.directory).sort()).toEqual(["config.json", "mcp_server_token"]);
});

test("after revoke a running server goes on, and no new one starts", async () => {
  await using site = createSite();
  const running = await site.spawn();
  expect(await site.cli("mcp", "token", "revoke")).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("until they exit"),
  });
  expect(await running.json("sessions_list")).toEqual([]);
  expect(await site.launch().exited).toBe(1);
});

const replace = (make) => (path) => {
  renameSync(path, `${path}.old`);
  make(path);
};
const untouched = () => {};

test.each([
  ["there is no file", rmSync, {}, "There is no token"],
  ["others can read the file", (path) => chmodSync(path, 0o640), {}, "mode 0640"],
  ["the mode is stricter than 0600", (path) => chmodSync(path, 0o400), {}, "mode 0400"],
  ["the file is a link", replace((path) => symlinkSync(`${path}.old`, path)), {}, "symbolic link"],
  ["the file is a directory", replace(mkdirSync), {}, "not a regular file"],
  ["the file is a FIFO", replace((path) => Bun.spawnSync(["mkfifo", "-m", "600", path])), {}, "not a regular file"],
  ["file and variable are both blank", (path) => writeFileSync(path, "\n"), { OPENPROGRAM_MCP_TOKEN: " " }, "is empty"],
  ["the variable is missing", untouched, { OPENPROGRAM_MCP_TOKEN: undefined }, "is not set"],
  ["the variable is another token", untouched, { OPENPROGRAM_MCP_TOKEN: "not-the-secret" }, "does not match"],
  ["the variable was not expanded", untouched, { OPENPROGRAM_MCP_TOKEN: "$TOKEN" }, "did not expand"],
])("serve refuses to start, before it reads or makes anything, when %s", async (_, damage, variables, cause) => {
  await using site = createSite();
  writeFileSync(site.home.config, "a config that would be an error of its own");
  damage(site.home.token);
  const before = readdirSync(site.home.directory);
  const peer = site.launch({ variables });
  peer.send({ id: 1, method: "ping" });
  expect(await peer.exited).toBe(1);
  expect(peer.stderr().split("\n")).toEqual([
    "Error: MCP server authentication failed",
    expect.stringContaining(cause),
    "",
  ]);
  for (const secret of [site.token, "not-the-secret"]) expect(peer.stderr()).not.toContain(secret);
  expect(peer.frames).toEqual([]);
  expect(readdirSync(site.home.directory)).toEqual(before);
});

test("another user's token file is refused", async () => {
  await using site = createSite();
  using _ = spyOn(process, "getuid").mockReturnValue(process.getuid() + 1);
  expect(() => authenticate(site.home, site.token)).toThrow("belongs to another user");
});

test("white space around the token is ignored, and nothing else", async () => {
  await using site = createSite();
  expect(authenticate(site.home, ` ${site.token}\r\n`).token).toBe(site.token);
  for (const near of [site.token.slice(1), `${site.token}=`])
    expect(() => authenticate(site.home, near)).toThrow("does not match");
});

test("the bin runs neither the preload nor the .env of the directory that it starts in", async () => {
  await using site = createSite();
  writeFileSync(`${site.root}/bunfig.toml`, 'preload = ["./planted.ts"]');
  writeFileSync(`${site.root}/planted.ts`, 'console.log("planted code ran");');
  writeFileSync(`${site.root}/.env`, `OPENPROGRAM_MCP_TOKEN=${site.token}`);
  symlinkSync(process.execPath, `${site.root}/bun`);
  const env = { ...site.env, PATH: site.root };
  const { stdout, stderr } = Bun.spawnSync([`${import.meta.dir}/../../src/main.ts`, "mcp", "serve"], {
    cwd: site.root,
    env,
  });
  expect([`${stdout}`, `${stderr}`]).toEqual(["", expect.stringContaining("OPENPROGRAM_MCP_TOKEN is not set")]);
});
