import { expect, spyOn, test } from "bun:test";
import { UsageError } from "../../src/base/errors.ts";
import { resolveConnectionOptions, startServer } from "../../src/cli/commands/serve.ts";
import { CLIENTS } from "../../src/clients/catalogue.ts";
import { textOf } from "../support/peer.ts";
import { createSite, tool } from "../support/site.ts";

test("without flags a connection is strict, waits for every turn and finds its project", () => {
  expect(resolveConnectionOptions({})).toEqual({
    lenient: false,
    resultBytes: 1024 * 1024,
    waitSeconds: 0,
    projectSource: { kind: "auto", startDirectory: process.cwd() },
  });
});

test.each(CLIENTS.map(({ name }) => name))(
  "--client %s is lenient, finds its project, and has only its own quirks",
  (client) => {
    const options = resolveConnectionOptions({ client });
    expect(options).toMatchObject({ lenient: true, projectSource: { kind: "auto", startDirectory: process.cwd() } });
    expect(options.waitSeconds).toBe(["cursor", "claude-desktop"].includes(client) ? 45 : 0);
    expect(options.emptyStructuredContent ?? false).toBe(client === "gemini");
  },
);

test("a flag wins over the client's profile", () => {
  expect(resolveConnectionOptions({ client: "cursor", "wait-seconds": "0", scope: "none" })).toMatchObject({
    waitSeconds: 0,
    projectSource: { kind: "none" },
  });
  expect(
    resolveConnectionOptions({ client: "codex", "result-bytes": "50000", "wait-seconds": ".5", scope: " Shop " }),
  ).toMatchObject({ resultBytes: 50_000, waitSeconds: 0.5, projectSource: { kind: "named", name: "Shop" } });
});

test.each([
  ...["generic", "constructor", ""].map((client) => ({ client })),
  ...["soon", "-1", "", "Infinity", "0x10"].map((seconds) => ({ "wait-seconds": seconds })),
  ...["*", " ", "x".repeat(201)].map((scope) => ({ scope })),
])("%j is wrong usage", (flags) => {
  expect(() => resolveConnectionOptions(flags)).toThrow(UsageError);
});

test.each(["stray", "--constructor x", "--lenient=no", "--scope", "--scope --lenient", "--scope a --scope=b"])(
  "`mcp serve %s` is wrong usage",
  async (line) => {
    using warn = spyOn(console, "warn").mockImplementation(() => {});
    expect(await startServer(["mcp", "serve", ...line.split(" ")])).toBe(2);
    expect(warn.mock.calls).toEqual([[expect.stringContaining("mcp serve --help")]]);
  },
);

test("a flag's value may start with two hyphens after =", async () => {
  await using site = createSite();
  expect(await (await site.spawn("--scope=--x")).json("sessions_list")).toEqual([]);
});

test("the server never loads commander, and a result for VS Code stays under 8,000 bytes", async () => {
  const tools = {
    loaded: tool('return String(Object.keys(require.cache).filter((file) => file.includes("commander")).length);'),
    long: tool('return "a line\\n".repeat(9000);'),
  };
  await using site = createSite({ tools });
  const peer = await site.spawn("--client=vscode");
  expect(textOf(await peer.tool("loaded"))).toBe("0");
  expect(Buffer.byteLength(textOf(await peer.tool("long")))).toBeWithin(7000, 8000);
});

test.each(["a line\\n", "\\u0001", '\\"'])(
  "a result of %s for Claude Desktop stays under 1 MiB as a frame",
  async (text) => {
    await using site = createSite({ tools: { long: tool(`return "${text}".repeat(1e6);`) } });
    const peer = await site.embed(resolveConnectionOptions({ client: "claude-desktop", scope: "none" }));
    expect(Buffer.byteLength(JSON.stringify(await peer.tool("long")))).toBeWithin(100_000, 2 ** 20);
  },
);
