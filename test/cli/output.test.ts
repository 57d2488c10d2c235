import { expect, test } from "bun:test";
import { formatTable } from "../../src/cli/output.ts";
import { addNote } from "../../src/memory/notes.ts";
import { call, say } from "../support/model.ts";
import { ownerOf } from "../support/owner.ts";
import { createSite, OPENPROGRAM } from "../support/site.ts";

const ESCAPES = "\x1b]0;title\x07\x9b31m\r\u202eevil";
const CONTROLS = /[^\P{Cc}\n]|\u202e/u;

test("a table lines up wide text, keeps a row on one line, and cuts its last column to the terminal", () => {
  const rows = [
    ["日本語", "two\nlines"],
    ["abc", "語".repeat(30)],
  ];
  expect(Bun.stripANSI(formatTable(["A", "B"], rows, 30)).split("\n")).toEqual([
    "A       B",
    "日本語  two lines",
    `abc     ${"語".repeat(10)}…`,
  ]);
});

test("stored text cannot steer the terminal through any command, and JSON still holds it whole", async () => {
  await using site = createSite({
    expose: ["memory_append"],
    config: { agents: { main: { model: "local/test", tools: ["memory_append"] } } },
  });
  const owner = ownerOf(site);
  const client = await site.embed();
  site.model.script(call(["memory_append", { text: ESCAPES, scope: ESCAPES }]), say(ESCAPES));
  await client.begin("prompt_send", { prompt: ESCAPES }, ESCAPES).response();
  const [{ id }] = await owner.json("sessions", "list", "--json");

  const lines = ["sessions list", `sessions show ${id}`, `sessions export ${id}`, "memory list", "memory search evil"];
  for (const line of [...lines, "audit"].flatMap((line) => [line, `${line} --json`]).concat("memory export")) {
    const stdout = await owner.ok(...line.split(" "));
    expect([line, stdout]).toEqual([line, expect.stringContaining("evil")]);
    expect(stdout).not.toMatch(CONTROLS);
  }
  expect(await owner.json("memory", "list", "--json")).toMatchObject([{ text: ESCAPES }]);
});

test("large output arrives whole through a pipe, and a reader that leaves early is no failure", async () => {
  await using site = createSite();
  await site.withStore((store) => {
    for (let at = 0; at < 10; at++) addNote(store, { text: `${at}${" ".repeat(60_000)}`, author: "me" });
  });
  const head = ["sh", "-c", '{ "$@"; echo "exit $?" >&2; } | head -c 1', "sh", ...OPENPROGRAM, "memory", "export"];
  const cut = Bun.spawn(head, { env: site.env, stderr: "pipe" });
  expect(JSON.parse((await site.cli("memory", "list", "--json")).stdout)).toHaveLength(10);
  expect([await cut.stdout.text(), await cut.stderr.text()]).toEqual(["{", "exit 0\n"]);
});

test("colour appears on a terminal, unless NO_COLOR is set, and never in a pipe", async () => {
  await using site = createSite();
  async function onTerminal(variables: object) {
    const shown = Promise.withResolvers();
    let screen = "";
    const data = (_, bytes) => {
      screen += Buffer.from(bytes);
      if (screen.includes("\n")) shown.resolve(screen);
    };
    await using terminal = new Bun.Terminal({ data });
    await Bun.spawn([...OPENPROGRAM, "audit"], { env: { ...site.env, ...variables }, terminal }).exited;
    return await shown.promise;
  }
  const [coloured, plain, piped] = await Promise.all([
    onTerminal({}),
    onTerminal({ NO_COLOR: "1" }),
    site.cli("audit"),
  ]);
  expect([coloured, plain, piped.stdout].map((text) => text.split("TIME")[0])).toEqual(["\x1b[1m", "", ""]);
});

test("a command whose reader has left still does its work and gives its exit code, and a follower stops", async () => {
  await using site = createSite();
  async function unread(...args: string[]) {
    const child = Bun.spawn([...OPENPROGRAM, ...args], { env: site.env, stderr: "ignore" });
    await child.stdout.cancel();
    return child.exited;
  }
  site.configure({ limit: {} });
  expect(await Promise.all([unread("doctor"), unread("audit", "--follow"), unread("inspect", "--follow")])).toEqual([
    1, 0, 0,
  ]);
});
