import { expect, test } from "bun:test";
import { readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { createFeed } from "../support/feed.ts";
import { call, say } from "../support/model.ts";
import { ownerOf } from "../support/owner.ts";
import { createSite, OPENPROGRAM, tool } from "../support/site.ts";

const turnsOn = (page: string) => JSON.parse(/id="replays">(.*?)<\/script>/.exec(page)[1]).turns;

test("inspect writes a private page that holds titles as text and no answer, and prints its path alone", async () => {
  await using site = createSite();
  const peer = await site.embed();
  const title = "</script><!-- $& <img src=x>";
  site.model.script(say("private answer"));
  const { session_id } = await peer.prompt(title);
  await peer.prompt("another");
  await peer.close();

  const path = join(site.home.directory, "inspect.html");
  const [all, one] = await Promise.all([
    site.cli("inspect"),
    site.cli("inspect", "--session", session_id, "--out", "one.html"),
  ]);
  expect(all).toMatchObject({ code: 0, stdout: `${path}\n`, stderr: expect.stringContaining("2 turns") });
  expect(statSync(path).mode & 0o777).toBe(0o600);
  const page = readFileSync(path, "utf8");
  expect(turnsOn(page)).toMatchObject([{ title: "another" }, { title }]);
  expect(page).toContain(`content="default-src 'none';`);
  expect(page).not.toMatch(/private answer|<img/);

  expect(one.stdout).toBe(`${join(site.root, "one.html")}\n`);
  expect(turnsOn(readFileSync(one.stdout.trim(), "utf8"))).toMatchObject([{ sessionId: session_id }]);
});

test.each([
  [["--session", "mcp_nope"], 1, "sessions list"],
  [["--follow", "--out", "x.html"], 2, "--follow writes no page"],
  [["--out", "."], 1, "is not a file"],
  [["--out", "state/config.json"], 1, "part of the state directory"],
  [["--out", "state/locks/a-server"], 1, "part of the state directory"],
])("inspect %j is refused with its fix, and replaces nothing", async (flags, code, said) => {
  await using site = createSite();
  const config = readFileSync(site.home.config, "utf8");
  expect(await site.cli("inspect", ...flags)).toEqual({ code, stdout: "", stderr: expect.stringContaining(said) });
  expect(readFileSync(site.home.config, "utf8")).toBe(config);
});

test("inspect --out overwrites an empty file or a page of its own, whichever version wrote it, and no other file", async () => {
  await using site = createSite();
  const [owner, path] = [ownerOf(site), join(site.root, "turns.html")];
  for (const content of ["\n", "SQLite format 3\0", "<!doctype html>\n<title>My site</title>\n"]) {
    writeFileSync(path, content);
    expect(await owner.fails(1, "inspect", "--out", path)).toContain("not a page that inspect wrote");
    expect(readFileSync(path, "utf8")).toBe(content);
  }
  writeFileSync(path, '<!doctype html>\n<html lang="en">\n<head>\n<title>Turns · openprogram</title>\n');
  for (const _ of ["a released page", "today's"]) expect((await owner.run("inspect", "--out", path)).code).toBe(0);
  writeFileSync(path, "");
  expect((await owner.run("inspect", "--out", path)).code).toBe(0);
  expect(turnsOn(readFileSync(path, "utf8"))).toEqual([]);
});

test("inspect --follow prints each new transition once, of every server or of one session", async () => {
  await using site = createSite({ tools: { deploy: tool('return "deployed";', { readOnly: false }) } });
  const [first, second] = [await site.embed(), await site.embed()];
  const { session_id } = await first.prompt("before anyone follows");
  await first.services.store.write(() => {});

  function follow(...flags: string[]) {
    const child = Bun.spawn([...OPENPROGRAM, "inspect", "--follow", ...flags], { env: site.env });
    const output = createFeed<string>();
    void child.stdout.pipeThrough(new TextDecoderStream()).pipeTo(new WritableStream({ write: output.push }));
    const lines = () => output.items.join("").split("\n").slice(0, -1);
    return {
      /** Waits for this many lines, and returns them as cells. */
      rows: (count: number) =>
        output.first(() => lines().length >= count).then(() => lines().map((line) => line.split(/ {2,}/))),
      [Symbol.dispose]: () => child.kill(),
    };
  }
  using all = follow();
  using one = follow("--session", session_id);
  await Promise.all([all.rows(1), one.rows(1)]);

  site.model.script(call("deploy"));
  const other = (await second.prompt("ship it")).session_id;
  const time = expect.stringMatching(/^\d\d:\d\d:\d\d\.\d{3}$/);
  const refusal = "[needsApproval] tool=deploy reason=APPROVAL_UNAVAILABLE_NON_INTERACTIVE";
  expect((await all.rows(12))[5]).toEqual([time, other, "2", "awaiting-denied", refusal]);

  await first.prompt("again", session_id);
  const turnsOf = (rows) =>
    rows
      .slice(1)
      .map((cells) => cells[2])
      .join("");
  expect(turnsOf(await all.rows(17))).toBe("2222222222233333");
  expect(turnsOf(await one.rows(6))).toBe("33333");
});
