import { Database } from "bun:sqlite";
import { expect, test } from "bun:test";
import { readdirSync, readFileSync, statSync, symlinkSync, writeFileSync } from "node:fs";
import { stall } from "../support/model.ts";
import { ownerOf } from "../support/owner.ts";
import { API_KEY, createSite } from "../support/site.ts";

const listNotes = async (owner) => (await owner.json("memory", "list", "--json")).map((note) => note.text).sort();

test("a backup taken during a turn is one private file, and its session can be continued beside the old server", async () => {
  await using site = createSite();
  const [owner, peer] = [ownerOf(site), await site.embed()];
  const { session_id } = await peer.prompt(`I have ${site.token}`);
  site.model.script(stall());
  peer.begin("prompt_send", { prompt: "slow", session_id });
  await site.model.request(1);
  const file = `${site.root}/backup.db`;
  await owner.ok("backup", file);
  expect([readdirSync(site.root).sort(), statSync(file).mode & 0o777]).toEqual([["backup.db", "state"], 0o600]);
  expect([site.token, API_KEY].filter((secret) => readFileSync(file).includes(secret))).toEqual([]);

  await owner.ok("restore", file);
  expect(await peer.prompt("too late")).toMatchObject({ reason_code: "STORE_UNAVAILABLE" });
  const successor = await site.embed();
  expect((await successor.history(session_id)).slice(2)).toEqual(["slow", "[interrupted]"]);
  expect(await successor.prompt("go on", session_id)).toMatchObject({ failed: false });
});

test("a backup replaces no file or link, and leaves nothing behind when it fails", async () => {
  await using site = createSite();
  writeFileSync(`${site.root}/empty`, "");
  symlinkSync(`${site.root}/nowhere`, `${site.root}/link`);
  for (const name of ["empty", "link", "state", "no/folder"])
    expect(await ownerOf(site).fails(1, "backup", `${site.root}/${name}`)).toContain(name);
  expect([readdirSync(site.root).sort(), statSync(`${site.root}/empty`).size]).toEqual([["empty", "link", "state"], 0]);
});

test("a backup keeps an earlier format, and restoring it migrates only the copy", async () => {
  await using site = createSite();
  const [owner, file] = [ownerOf(site), `${site.root}/backup.db`];
  const released = new Database(site.home.database);
  released.run(readFileSync(`${import.meta.dir}/format-1.sql`, "utf8"));
  released.close();
  await owner.ok("backup", file);
  await owner.ok("restore", file);
  expect(await listNotes(owner)).toContain("The café deploys on Fridays.");
  using backup = new Database(file);
  expect(backup.query("PRAGMA user_version").get()).toEqual({ user_version: 1 });
});

test("a restore can be undone from the folder that it keeps, with what was only in the log", async () => {
  await using site = createSite({ expose: ["memory_append"] });
  const [owner, peer, file] = [ownerOf(site), await site.embed(), `${site.root}/backup.db`];
  await peer.tool("memory_append", { text: "earlier" });
  await owner.ok("backup", file);
  await peer.tool("memory_append", { text: "later" });
  const [, kept] = /kept in (\S+)\. /.exec(await owner.ok("restore", file));
  expect(await listNotes(owner)).toEqual(["earlier"]);
  await owner.ok("restore", `${kept}/openprogram.db`);
  expect(await listNotes(owner)).toEqual(["earlier", "later"]);
  expect(readdirSync(`${site.home.directory}/replaced`)).toHaveLength(2);
});

test("restore says why it refuses a file and changes nothing, and it replaces a damaged database", async () => {
  await using site = createSite();
  const [owner, file] = [ownerOf(site), `${site.root}/backup.db`];
  await owner.ok("memory", "add", "backed up");
  await owner.ok("backup", file);
  await owner.ok("memory", "add", "present");
  const sound = readFileSync(file);
  function change(sql: string, bytes?: Buffer) {
    using database = bytes ? Database.deserialize(bytes) : new Database(":memory:");
    database.run(sql);
    return database.serialize();
  }
  const before = readdirSync(site.home.directory);
  for (const [content, cause] of [
    ["some text", "not a"],
    ["", "not an openprogram database"],
    [sound.subarray(0, sound.length / 2), "damaged"],
    [Buffer.from(sound).fill(0, 8192, 24_576), "damaged"],
    [change("CREATE TABLE notes (text); PRAGMA user_version = 1"), "not an openprogram database"],
    [change("CREATE TABLE recipes (name); PRAGMA user_version = 40"), "not an openprogram database"],
    [change("PRAGMA user_version = 999", sound), "Upgrade openprogram"],
  ]) {
    writeFileSync(`${site.root}/bad`, content);
    expect(await owner.fails(1, "restore", `${site.root}/bad`)).toContain(cause);
  }
  for (const path of [`${site.root}/missing`, site.root, site.home.database]) await owner.fails(1, "restore", path);
  expect([readdirSync(site.home.directory), await listNotes(owner)]).toEqual([before, ["backed up", "present"]]);

  writeFileSync(site.home.database, "damaged ".repeat(1000));
  expect(await owner.fails(1, "backup", `${site.root}/second.db`)).toContain("openprogram restore");
  await owner.ok("restore", file);
  expect(await listNotes(owner)).toEqual(["backed up"]);
});

test("restore applies no log to a file that backup wrote", async () => {
  await using site = createSite({ expose: ["memory_append"] });
  const [owner, peer, file] = [ownerOf(site), await site.embed(), `${site.root}/backup.db`];
  await peer.tool("memory_append", { text: "earlier" });
  const olderLog = readFileSync(`${site.home.database}-wal`);
  await peer.tool("memory_append", { text: "later" });
  await owner.ok("backup", file);
  writeFileSync(`${file}-wal`, olderLog);
  await owner.ok("restore", file);
  expect(await listNotes(owner)).toEqual(["earlier", "later"]);
});

test("restore removes the copy that an interrupted one left", async () => {
  await using site = createSite();
  const [owner, file] = [ownerOf(site), `${site.root}/backup.db`];
  await owner.ok("backup", file);
  await Bun.write(`${site.home.directory}/restoring-abc123/openprogram.db`, "half a copy");
  await owner.ok("restore", file);
  expect(readdirSync(site.home.directory).join()).not.toContain("restoring");
});
