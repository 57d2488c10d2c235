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
import { redact } from "../../src/base/log.ts";
import { authenticate, createToken, deriveClientId, revokeToken } from "../../src/policy/tokens.ts";
import { writeAudit } from "../../src/store/audit.ts";
import { listTokenNames } from "../../src/store/token-files.ts";
import { isOnDisk } from "../support/on-disk.ts";
import { ownerOf } from "../support/owner.ts";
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

test("after default is revoked its running server exits without serving, and no new one starts", async () => {
  await using site = createSite();
  const running = await site.spawn();
  await ownerOf(site).ok("mcp", "token", "revoke", "default");
  const request = running.begin("sessions_list");
  await running.exited;
  expect([request.responses(), running.stderr()]).toEqual([[], expect.stringContaining("default was revoked")]);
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

test("a named token is private, has its own id, is listed with its last use, and is revoked alone", async () => {
  await using site = createSite();
  const owner = ownerOf(site);
  const token = await owner.ok("mcp", "token", "create", "laptop");
  const paths = ["tokens", "tokens/laptop"].map((name) => `${site.home.directory}/${name}`);
  expect(paths.map((path) => statSync(path).mode & 0o777)).toEqual([0o700, 0o600]);
  expect(await owner.fails(1, "mcp", "token", "create", "laptop")).toContain("revoke laptop");
  const { clientId, name } = authenticate(site.home, token);
  expect([name, authenticate(site.home, site.token).name]).toEqual(["laptop", undefined]);

  await site.withStore((store) => writeAudit(store, { event: "mcp.connection.opened", client_id: clientId }));
  expect(await owner.json("mcp", "token", "list", "--json")).toEqual([
    { name: "default", client_id: deriveClientId(site.token), last_used: null },
    { name: "laptop", client_id: deriveClientId(token), last_used: expect.any(Number) },
  ]);
  expect(await owner.fails(1, "mcp", "token", "revoke", "--", token)).not.toContain(token);
  await owner.ok("mcp", "token", "revoke", "laptop");
  expect(() => authenticate(site.home, token)).toThrow("does not match");
  expect(listTokenNames(site.home)).toEqual(["default"]);
});

test.each(["", "../config.json", "a b", "a\n", "x".repeat(65)])("%j is no token's name", async (name) => {
  await using site = createSite();
  for (const verb of ["create", "revoke"]) await ownerOf(site).fails(2, "mcp", "token", verb, name);
  expect(readdirSync(site.home.directory).sort()).toEqual(["config.json", "mcp_server_token"]);
});

test("an unusable token file refuses its own client, with the cause, and no other", async () => {
  await using site = createSite();
  const [loose, sound] = ["loose", "sound"].map((name) => createToken(site.home, name));
  chmodSync(`${site.home.directory}/tokens/loose`, 0o644);
  Bun.spawnSync(["mkfifo", `${site.home.directory}/tokens/fifo`]);
  rmSync(site.home.token);
  expect(() => authenticate(site.home, loose)).toThrow("tokens/loose has mode 0644");
  expect(authenticate(site.home, sound).name).toBe("sound");
});

test("revoke alone deletes every token, even after one that it cannot delete", async () => {
  await using site = createSite();
  createToken(site.home, "laptop");
  mkdirSync(`${site.home.directory}/tokens/folder`);
  const { code, stderr } = await ownerOf(site).run("mcp", "token", "revoke");
  expect([code, stderr]).toEqual([1, expect.stringContaining("tokens/folder by hand")]);
  expect(listTokenNames(site.home)).toEqual(["folder"]);
});

test("a named token's server exits without serving its next request, even if the name has a new token", async () => {
  await using site = createSite();
  const peer = site.launch({ variables: { OPENPROGRAM_MCP_TOKEN: createToken(site.home, "laptop") } });
  await peer.initialize();
  revokeToken(site.home, "laptop");
  createToken(site.home, "laptop");
  const request = peer.begin("prompt_send", { prompt: "too late" });
  await peer.exited;
  expect([request.responses(), site.model.requests]).toEqual([[], []]);
  expect(peer.stderr()).toContain("laptop was revoked");
  expect(await site.audit()).toMatchObject([{ event: "mcp.connection.opened", client: "laptop" }]);
});

test("a token that is newer than the server is redacted from the store and the log, wherever it stands", async () => {
  await using site = createSite();
  const peer = await site.embed();
  const stored = createToken(site.home, "stored");
  const { session_id } = await peer.prompt(`key_${stored}s`);
  expect((await peer.history(session_id))[0]).toBe("key_[redacted]s");
  expect(isOnDisk(site, stored)).toBe(false);
  expect(redact(`"${createToken(site.home, "logged")}"`)).toBe('"[redacted]"');
});
