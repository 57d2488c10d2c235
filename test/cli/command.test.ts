import { expect, test } from "bun:test";
import { readFileSync, writeFileSync } from "node:fs";
import { defineCommand } from "../../src/cli/command.ts";
import { loadAllCommands } from "../../src/cli/dispatch.ts";
import { ownerOf } from "../support/owner.ts";
import { createSite } from "../support/site.ts";

async function parse(line: string) {
  let parsed: unknown;
  await defineCommand({
    name: "try",
    summary: "Try.",
    operands: ["<first>", "[rest…]"],
    flags: { on: { help: "" }, one: { value: "V", help: "" }, many: { value: "V", repeats: true, help: "" } },
    run(...given) {
      parsed = given;
    },
  }).run(line.split(" "));
  return parsed;
}

test.each([
  ["a", [["a", []], {}]],
  ["--on a --one x b", [["a", ["b"]], { on: true, one: "x" }]],
  ["a --many=x=y --many -1", [["a", []], { many: ["x=y", "-1"] }]],
  ["a -- --on --help", [["a", ["--on", "--help"]], {}]],
])("the command line %j is understood", async (line, parsed) => {
  expect(await parse(line)).toEqual(parsed);
});

test.each([
  ["--on", "<first> is missing"],
  ["a --constructor", "There is no flag --constructor"],
  ["a -s work", "There is no flag -s"],
  ["a --on=yes", "--on takes no value"],
  ["a --one", "--one needs a value"],
  ["a --one --on", "--one needs a value"],
  ["a --one x --one y", "--one is given twice"],
])("the command line %j is wrong usage", async (line, problem) => {
  const error = await parse(line).catch((error) => error);
  expect(error).toMatchObject({ exitCode: 2, message: expect.stringContaining(problem) });
  expect(error.message).toContain("Usage: openprogram try");
});

test("every command can be reached, and has help", async () => {
  await using site = createSite();
  const owner = ownerOf(site);
  const overview = await owner.ok("--help");
  for (const { name, summary } of await loadAllCommands()) {
    expect(overview).toContain(summary);
    expect(await owner.ok(...name.split(" "), "--help")).toStartWith(`Usage: openprogram ${name}`);
  }
  expect(await owner.ok("help", "init")).toStartWith("Usage: openprogram init");
});

test("a missing or unknown command, or a stray argument, exits 2 and shows what there is", async () => {
  await using site = createSite();
  const owner = ownerOf(site);
  expect(await owner.fails(2)).toContain("sessions list");
  expect(await owner.fails(2, "sessions", "lst")).toMatch(/no command "sessions lst".*sessions list/s);
  expect(await owner.fails(2, "config", "path", "x")).toContain("too many arguments");
});

test("the reference in docs/commands.md is the commands' own help (UPDATE_DOCS=1 rewrites it)", async () => {
  const path = new URL("../../docs/commands.md", import.meta.url);
  const [written] = readFileSync(path, "utf8").split(/(?<=^<!-- Generated.*\n)/m);
  const sections = (await loadAllCommands()).map(({ name, help }) => `\n### ${name}\n\n\`\`\`text\n${help}\n\`\`\`\n`);
  const page = written + sections.join("");
  if (process.env.UPDATE_DOCS === "1") writeFileSync(path, page);
  expect(readFileSync(path, "utf8")).toBe(page);
});
