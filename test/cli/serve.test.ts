import { expect, test } from "bun:test";
import { UsageError } from "../../src/base/errors.ts";
import { resolveConnectionOptions } from "../../src/cli/commands/serve.ts";
import { CLIENT_PROFILES } from "../../src/clients/profiles.ts";

test("without flags a connection is strict, waits for every turn and has no project", () => {
  expect(resolveConnectionOptions({})).toEqual({
    lenient: false,
    resultBytes: 1024 * 1024,
    waitSeconds: 0,
    projectSource: { kind: "none" },
  });
});

test.each(Object.keys(CLIENT_PROFILES))(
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
    resolveConnectionOptions({ client: "codex", "result-bytes": "50000", "wait-seconds": ".5", scope: "Shop" }),
  ).toMatchObject({ resultBytes: 50_000, waitSeconds: 0.5, projectSource: { kind: "named", name: "Shop" } });
});

test.each([
  ...["generic", "constructor", ""].map((client) => ({ client })),
  ...["soon", "-1", "", "Infinity", "0x10"].map((seconds) => ({ "wait-seconds": seconds })),
  ...["*", " ", "x".repeat(201)].map((scope) => ({ scope })),
])("%j is wrong usage", (flags) => {
  expect(() => resolveConnectionOptions(flags)).toThrow(UsageError);
});
