import { Database } from "bun:sqlite";
import { expect, test } from "bun:test";
import {
  copyFileSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { openStore } from "../../src/store/database.ts";
import { MIGRATIONS } from "../../src/store/migrations/index.ts";
import { ownerOf } from "../support/owner.ts";
import { eventually } from "../support/processes.ts";
import { createSite, OPENPROGRAM } from "../support/site.ts";

const RESTART = { reason_code: "STORE_UNAVAILABLE", error: expect.stringContaining("Restart") };

const listNotes = async (site) =>
  JSON.parse((await ownerOf(site).run("memory", "list", "--json")).stdout)
    .map((note) => note.text)
    .sort();

function loadDump(format: number, path: string) {
  using database = new Database(path);
  database.run(readFileSync(`${import.meta.dir}/format-${format}.sql`, "utf8"));
  database.run("PRAGMA journal_mode = WAL");
  return database.query("SELECT * FROM messages").all();
}

/** Each is given the database's path and that of a backup, and is followed by the notes that survive it. */
test.each([
  ["deleted", (path) => rmSync(path), []],
  ["moved", (path) => renameSync(path, `${path}.moved`), []],
  ["overwritten by a backup", (path, backup) => copyFileSync(backup, path), ["backed up"]],
  ["emptied", (path) => writeFileSync(path, ""), []],
  ["replaced by a backup", (path, backup) => renameSync(backup, path), ["backed up"]],
])("a server whose database is %s acknowledges nothing more, and harms no successor", async (_, lose, survivors) => {
  await using site = createSite({ expose: ["memory_append"] });
  const [owner, peer] = [ownerOf(site), await site.embed()];
  await peer.tool("memory_append", { text: "backed up" });
  await owner.ok("backup", `${site.root}/backup.db`);
  await peer.tool("memory_append", { text: "only in the log" });
  lose(site.home.database, `${site.root}/backup.db`);

  expect(await peer.prompt("too late")).toMatchObject(RESTART);
  expect(await peer.json("sessions_list")).toMatchObject(RESTART);
  const added = await owner.run("memory", "add", "by a successor");
  expect(added).toMatchObject({ code: 0, stderr: expect.stringContaining("log of an earlier openprogram.db") });
  expect(await peer.toolJson("memory_append", { text: "too late" })).toMatchObject(RESTART);
  await peer.close();
  expect(await listNotes(site)).toEqual([...survivors, "by a successor"]);
  const [folder] = readdirSync(`${site.home.directory}/replaced`);
  expect(readFileSync(`${site.home.directory}/replaced/${folder}/openprogram.db-wal`).includes("only in the log")).toBe(
    true,
  );
});

test.each(["SIGTERM", "SIGKILL"])(
  "a backup copied over the database gets none of the old log after %s",
  async (signal) => {
    await using site = createSite({ expose: ["memory_append"] });
    const peer = await site.spawn();
    await peer.tool("memory_append", { text: "backed up" });
    await ownerOf(site).ok("backup", `${site.root}/backup.db`);
    await peer.tool("memory_append", { text: "only in the log" });
    copyFileSync(`${site.root}/backup.db`, site.home.database);
    expect(await peer.toolJson("memory_append", { text: "too late" })).toMatchObject(RESTART);
    peer.child.kill(signal);
    await peer.exited;
    expect(await listNotes(site)).toEqual(["backed up"]);
  },
);

test.each(["", "-wal", "-shm"])("a write is not acknowledged if openprogram.db%s goes during it", async (suffix) => {
  await using site = createSite();
  const store = await openStore(site.home);
  const path = site.home.database + suffix;
  await expect(store.write(() => renameSync(path, `${path}.moved`))).rejects.toThrow("Restart");
  renameSync(`${path}.moved`, path);
  await expect(store.write(() => {})).rejects.toThrow("Restart");
  store.close();
});

test("a server whose log is deleted still saves what it acknowledged when it exits", async () => {
  await using site = createSite({ expose: ["memory_append"] });
  const peer = await site.embed();
  await peer.tool("memory_append", { text: "only in the log" });
  for (const suffix of ["-wal", "-shm"]) rmSync(site.home.database + suffix);
  await peer.close();
  expect(await listNotes(site)).toEqual(["only in the log"]);
});

test.each([1, 2])(
  "a process that starts during the migration of format %d waits, and redoes it after a kill",
  async (format) => {
    await using site = createSite();
    const messages = loadDump(format, site.home.database);
    const source = (path) => JSON.stringify(join(import.meta.dir, "../../src/store", path));
    function openAfter(prelude: string) {
      const script = `${prelude}; await (await import(${source("database.ts")})).openStore(${JSON.stringify(site.home)})`;
      return Bun.spawn([process.execPath, "-e", script], { timeout: 20_000, killSignal: "SIGKILL" });
    }
    // After the real migration it deletes every message, writes enough to spill into the log, and never ends.
    const endless = `DELETE FROM messages; CREATE TABLE filler AS SELECT zeroblob(8e6);
    CREATE TABLE never AS WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT count(*) FROM n`;
    const doomed = openAfter(
      `(await import(${source("migrations/index.ts")})).MIGRATIONS.push(${JSON.stringify(endless)})`,
    );
    await eventually(() => statSync(`${site.home.database}-wal`, { throwIfNoEntry: false })?.size > 1e6);
    // A wait for the database's own lock would run out at once.
    const patient = openAfter(`const { sleepSync } = Bun;
    Object.assign(Bun, { sleep: async () => {}, sleepSync: (ms) => (console.log("waiting"), sleepSync(ms)) })`);
    await patient.stdout.getReader().read();
    doomed.kill("SIGKILL");

    expect(await patient.exited).toBe(0);
    await site.withStore((store) => {
      expect(store.all("SELECT * FROM messages")).toMatchObject(messages);
      expect(store.all("PRAGMA integrity_check")).toEqual([{ integrity_check: "ok" }]);
    });
  },
);

function migrateTo(format: number, path: string) {
  using database = new Database(path);
  database.run(`${MIGRATIONS.slice(1, format).join("")}; PRAGMA user_version = ${format}`);
}

const canMount =
  Bun.which("unshare") && Bun.spawnSync(["unshare", "-rm", "mount", "-t", "tmpfs", "none", "/mnt"]).success;

test.skipIf(!canMount).each([1, 2, 3])(
  "on a full disk, format %d can be exported, inspected and backed up, but not written",
  async (format) => {
    await using site = createSite();
    const [{ session_id }] = loadDump(1, site.home.database);
    if (format > 1) migrateTo(format, site.home.database);
    mkdirSync(`${site.root}/disk`);
    const script = `
    mount -t tmpfs -o size=1m none disk && cp -r state disk/ || exit
    cat /dev/zero > disk/filler 2> /dev/null
    "$@" memory export > notes && "$@" sessions export ${session_id} > session && "$@" backup backup.db || exit
    "$@" inspect --out turns.html 2> /dev/null || exit
    "$@" memory add more`;
    const { stderr, exitCode } = Bun.spawnSync(["unshare", "-rm", "sh", "-c", script, "sh", ...OPENPROGRAM], {
      cwd: site.root,
      env: { ...site.env, OPENPROGRAM_HOME: `${site.root}/disk/state` },
    });
    expect([`${stderr}`, exitCode]).toEqual([
      "Error: The disk that holds openprogram.db is full. Free some space.\n",
      1,
    ]);
    expect(readFileSync(`${site.root}/notes`, "utf8")).toContain("The café deploys on Fridays.");
    expect(readFileSync(`${site.root}/session`, "utf8")).toContain("Which river is longest?");
    expect(readFileSync(`${site.root}/backup.db`).includes("Which river is longest?")).toBe(true);
  },
);
