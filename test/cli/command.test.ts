import { expect, test } from "bun:test";
import { readFileSync, writeFileSync } from "node:fs";
import { defineCommand } from "../../src/cli/command.ts";
import { runCommand } from "../../src/cli/dispatch.ts";
import { ownerOf } from "../support/owner.ts";
import { createSite, MAIN } from "../support/site.ts";

async function parse(line: string) {
  let parsed: unknown;
  const command = defineCommand({
    name: "try",
    summary: "Try.",
    operands: ["<first>", "[rest…]"],
    flags: {
      on: { help: "" },
      "no-such-thing": { help: "" },
      one: { value: "V", help: "" },
      many: { value: "V", repeats: true, help: "" },
    },
    run(...given) {
      parsed = given;
    },
  });
  await runCommand([command], ["try", ...line.split(" ")]);
  return parsed;
}

test.each([
  ["a", [["a", []], {}]],
  ["--on a --one x b", [["a", ["b"]], { on: true, one: "x" }]],
  ["a --many=x=y --many -1", [["a", []], { many: ["x=y", "-1"] }]],
  ["a --no-such-thing", [["a", []], { "no-such-thing": true }]],
  ["- -\tlisted -item --one -minus", [["-", ["-\tlisted", "-item"]], { one: "-minus" }]],
  ["a --one=--x --many=--y=z --many= -- --one=b", [["a", ["--one=b"]], { one: "--x", many: ["--y=z", ""] }]],
  ["a -- --on --help", [["a", ["--on", "--help"]], {}]],
])("the command line %j is understood", async (line, parsed) => {
  expect(await parse(line)).toEqual(parsed);
});

test.each([
  ["--on", "missing required argument 'first'"],
  ["a --constructor", "unknown option '--constructor'"],
  ["a -s work", "unknown option '-s'"],
  ["a --on=yes", "unknown option '--on'"],
  ["a --one", "argument missing"],
  ["a --one --on", "--one needs a value"],
  ["a --one x --one y", "--one is given twice"],
])("the command line %j is wrong usage", async (line, problem) => {
  const error = await parse(line).catch((error) => error);
  expect(error).toMatchObject({ exitCode: 2, message: expect.stringContaining(problem) });
  expect(error.message).toContain("Usage: openprogram try");
});

/** Each command's help, by the names that the overview lists. */
async function readEveryHelp(owner) {
  const names = [...(await owner.ok("--help")).split("Commands:")[1].matchAll(/^ {2}(\w+(?: \w+)*)/gm)];
  const helps = new Map<string, string>();
  for (const [, name] of names) helps.set(name, await owner.ok(...name.split(" "), "--help"));
  return helps;
}

test("the overview lists the commands of every group, and each has help", async () => {
  await using site = createSite();
  const owner = ownerOf(site);
  const helps = await readEveryHelp(owner);
  expect([...helps.keys()]).toEqual(expect.arrayContaining(["ask", "mcp serve", "mcp token revoke", "restore"]));
  for (const [name, help] of helps) expect(help).toStartWith(`Usage: openprogram ${name}`);
  expect(await owner.ok("help", "init")).toStartWith("Usage: openprogram init");
  expect(await owner.ok("help", "sessions", "list")).toStartWith("Usage: openprogram sessions list");
  expect(await owner.ok("--version")).toMatch(/^\d+\.\d+\.\d+$/);
});

test("a missing or unknown command exits 2 and shows what there is", async () => {
  await using site = createSite();
  const owner = ownerOf(site);
  expect(await owner.fails(2)).toContain("sessions list");
  expect(await owner.fails(2, "sessions", "lst")).toMatch(/unknown command 'lst'.*Did you mean list.*sessions new/s);
});

test("wrong usage repeats no stray argument, no value of an unknown flag, and no token", async () => {
  await using site = createSite();
  const owner = ownerOf(site);
  expect(await owner.fails(2, "config", "path", "hunter2")).not.toContain("hunter2");
  expect(await owner.fails(2, "init", "--key=it's=hunter2")).not.toContain("hunter2");
  expect(await owner.fails(2, "sessions", site.token)).not.toContain(site.token);
});

test("on Windows a command says to use WSL before it does anything", async () => {
  await using site = createSite();
  const preload = `${site.root}/windows.js`;
  writeFileSync(preload, 'Object.defineProperty(process, "platform", { value: "win32" });');
  const { exitCode, stdout, stderr } = Bun.spawnSync([process.execPath, "--preload", preload, MAIN, "--version"]);
  expect([exitCode, `${stdout}`, `${stderr}`]).toEqual([1, "", expect.stringContaining("WSL")]);
});

test("the reference in docs/commands.md is the commands' own help (UPDATE_DOCS=1 rewrites it)", async () => {
  await using site = createSite();
  const path = new URL("../../docs/commands.md", import.meta.url);
  const [written] = readFileSync(path, "utf8").split(/(?<=^<!-- Generated.*\n)/m);
  const sections = [...(await readEveryHelp(ownerOf(site))).values()].map((help) => {
    const [, name, operands, text] = /^Usage: openprogram (.*?) \[options\](.*?)\n\n(.*)/s.exec(help);
    return `\n### \`${name}${operands}\`\n\n\`\`\`text\n${text.replace("Options:\n", "")}\n\`\`\`\n`;
  });
  const page = written + sections.join("");
  if (process.env.UPDATE_DOCS === "1") writeFileSync(path, page);
  expect(readFileSync(path, "utf8")).toBe(page);
});
