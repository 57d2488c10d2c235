import { Database } from "bun:sqlite";
import { afterEach, expect, setSystemTime, spyOn, test } from "bun:test";
import { closeSync, openSync, readdirSync, readFileSync, statSync, writeFileSync, writeSync } from "node:fs";
import { join } from "node:path";
import { now } from "../../src/base/async.ts";
import { openStore } from "../../src/store/database.ts";
import { MIGRATIONS } from "../../src/store/migrations/index.ts";
import { watchProgress } from "../../src/store/retry.ts";
import { call, say, stall } from "../support/model.ts";
import { eventually } from "../support/processes.ts";
import { createSite, tool } from "../support/site.ts";

/** More than the database has room for in the pages that it already has. */
const LONG = "word ".repeat(10_000);

const unavailable = (cause: string) => ({ reason_code: "STORE_UNAVAILABLE", error: expect.stringContaining(cause) });

/** Takes the write lock, as another program would. Returns a function that releases it. */
function lock(site) {
  const other = new Database(site.home.database);
  other.run("BEGIN IMMEDIATE");
  return () => other.close();
}

function pragma(store, name: string, value: number) {
  const before = store.get(`PRAGMA ${name}`)[name];
  store.get(`PRAGMA ${name} = ${value}`);
  return () => store.get(`PRAGMA ${name} = ${before}`);
}

/** Each makes SQLite itself refuse, and returns a function that undoes that. File modes would not stop root. */
const FAILURES = {
  full: (store) => pragma(store, "max_page_count", 1),
  "cannot be written": (store) => pragma(store, "query_only", 1),
  "Upgrade openprogram": (store) => pragma(store, "user_version", MIGRATIONS.length + 1),
};

/** A reply that does `act` first. */
const after = (act, reply) => (request) => {
  act();
  return reply(request);
};

afterEach(() => setSystemTime());

test("eight processes that open a new database at once make one, privately, and lose no write", async () => {
  await using site = createSite();
  const source = (path) => JSON.stringify(join(import.meta.dir, "../../src", path));
  const script = `
    const { openStore } = await import(${source("store/database.ts")});
    const { createSession } = await import(${source("store/sessions.ts")});
    console.log("ready");
    await Bun.stdin.text();
    const store = await openStore(${JSON.stringify(site.home)});
    await store.write(() => createSession(store, { agent: "main", source: store.liveness.claim() }));`;
  const children = Array.from({ length: 8 }, () => Bun.spawn([process.execPath, "-e", script], { stdin: "pipe" }));
  await Promise.all(children.map((child) => child.stdout.getReader().read()));
  for (const child of children) child.stdin.end();
  expect(await Promise.all(children.map((child) => child.exited))).toEqual(Array(8).fill(0));
  const count = (table) => site.withStore((store) => store.all(`SELECT * FROM ${table}`).length);
  expect([await count("sessions"), await count("installation")]).toEqual([8, 1]);
  const files = readdirSync(site.home.directory, { recursive: true });
  expect(files.filter((name) => statSync(join(site.home.directory, name)).mode & 0o077)).toEqual([]);
});

test.each([
  ["of a newer format", "Upgrade openprogram", (path) => new Database(path).run("PRAGMA user_version = 999")],
  ["that is no database", "damaged", (path) => writeFileSync(path, LONG)],
])("a file %s is refused untouched", async (_, fix, make) => {
  await using site = createSite();
  make(site.home.database);
  const before = readFileSync(site.home.database);
  await expect(openStore(site.home)).rejects.toMatchObject({ exitCode: 1, message: expect.stringContaining(fix) });
  expect(readFileSync(site.home.database).equals(before)).toBe(true);
});

test.each(Object.keys(FAILURES))(
  "a store that says %j takes no prompt or note, and can still be read",
  async (cause) => {
    await using site = createSite({ expose: ["memory_append"] });
    const peer = await site.embed();
    const { session_id } = await peer.prompt("first");
    const fix = FAILURES[cause](peer.services.store);
    expect(await peer.prompt(LONG, session_id)).toMatchObject({ ...unavailable(cause), session_id });
    expect(await peer.toolJson("memory_append", { text: LONG })).toMatchObject(unavailable(cause));
    expect(await peer.history(session_id)).toEqual(["first", "echo: first"]);
    expect(site.model.requests).toHaveLength(1);
    fix();
    expect(await peer.prompt("again", session_id)).toMatchObject({ text: "echo: again" });
  },
);

test("an answer that a full disk refuses comes as text, and is saved, and the session freed, once there is room", async () => {
  await using site = createSite();
  const [peer, other] = [await site.embed(), await site.embed()];
  let fix: () => void;
  site.model.script(after(() => (fix = FAILURES.full(peer.services.store)), say(LONG)));
  const { session_id, ...failure } = await peer.prompt("go");
  expect(failure).toEqual({ ...unavailable("full"), text: LONG });
  expect(await other.prompt("mine?", session_id)).toMatchObject({ reason_code: "SESSION_BUSY" });
  fix();
  await eventually(async () => (await other.history(session_id)).at(-1) === LONG);
  expect(await other.prompt("again", session_id)).toMatchObject({ text: "echo: again" });
});

test("a tool's result that cannot be stored ends the turn as a failure of the store", async () => {
  await using site = createSite({ tools: { wordy: tool(`return "${LONG}";`) } });
  const peer = await site.embed();
  site.model.script(after(() => FAILURES.full(peer.services.store), call("wordy")));
  expect(await peer.prompt("go")).toEqual({ ...unavailable("full"), session_id: expect.any(String) });
  expect(site.model.requests).toHaveLength(1);
});

test("a table that is damaged in mid-turn is named as that, and the server goes on", async () => {
  await using site = createSite();
  const peer = await site.embed();
  const { store } = peer.services;
  function damage() {
    const { rootpage } = store.get("SELECT rootpage FROM sqlite_schema WHERE name = 'messages'");
    store.get("PRAGMA wal_checkpoint(TRUNCATE)");
    const file = openSync(site.home.database, "r+");
    writeSync(file, LONG.slice(0, 4096), (rootpage - 1) * 4096);
    closeSync(file);
    store.get("PRAGMA shrink_memory");
  }
  site.model.script(after(damage, say("42")));
  const { session_id, ...failure } = await peer.prompt("go");
  expect(failure).toEqual({ ...unavailable("damaged"), text: "42" });
  expect(await peer.json("session_get", { session_id })).toMatchObject(unavailable("damaged"));
  expect(await peer.json("sessions_list")).toMatchObject([{ id: session_id }]);
});

test("an error in our own SQL is not taken for damage", async () => {
  await using site = createSite();
  const failure = await site.withStore((store) => store.run("INSERT INTO nowhere VALUES (1)")).catch((error) => error);
  expect(failure.message).not.toMatch(/damaged|nowhere/);
});

test("while the store is locked, reads and cancels go on, and a prompt waits five seconds", async () => {
  await using site = createSite();
  const peer = await site.embed();
  const { session_id } = await peer.prompt("first");
  const unlock = lock(site);
  const [cancelled, refused] = [peer.begin("prompt_send", { prompt: "two", session_id }), peer.prompt("three")];
  expect(await peer.history(session_id)).toEqual(["first", "echo: first"]);
  expect(await peer.json("prompt_cancel", { session_id })).toMatchObject({ cancelled: true });
  expect(await cancelled.response()).toMatchObject({ error: { code: 0 } });
  using _ = spyOn(Bun, "sleep").mockImplementation(() => new Promise(setImmediate));
  expect(await refused).toMatchObject(unavailable("locked"));
  unlock();
  expect(await site.audit("turn.started")).toHaveLength(1);
});

test("an answer that meets a lock is not given until it is saved", async () => {
  await using site = createSite();
  const peer = await site.embed();
  const commits = Promise.withResolvers();
  peer.services.recordTransition = ({ event }) => event === "commit" && commits.resolve();
  let unlock: () => void;
  site.model.script(after(() => (unlock = lock(site)), say("42")));
  const turn = peer.begin("prompt_send", { prompt: "go" });
  await commits.promise;
  await peer.sdk.ping();
  expect(turn.responses()).toEqual([]);
  unlock();
  expect(await turn.response()).toMatchObject({ result: { isError: false } });
  expect(await peer.history(await turn.reported("session "))).toEqual(["go", "42"]);
});

test("a cancel that meets a lock closes the model's stream, and is recorded even if the server exits next", async () => {
  await using site = createSite();
  const peer = await site.embed();
  site.model.script(stall());
  const turn = peer.begin("prompt_send", { prompt: "go" });
  const { closed } = await site.model.request(0);
  const unlock = lock(site);
  turn.cancel();
  await closed;
  await peer.sdk.ping();
  unlock();
  peer.services.store.close();
  peer.services.store.close = () => {};
  expect(await site.audit("mcp.request.cancelled")).toMatchObject([{ reason: "request_cancelled" }]);
});

test("the transaction that stores an answer or a note waits for the disk", async () => {
  await using site = createSite({ expose: ["memory_append"] });
  const peer = await site.embed();
  const { store } = peer.services;
  const { run } = store;
  const levels = new Map();
  store.run = (sql, ...values) => {
    for (const value of values) levels.set(value, store.get("PRAGMA synchronous").synchronous);
    return run(sql, ...values);
  };
  await peer.prompt("go");
  await peer.tool("memory_append", { text: "a note" });
  const FULL = 2;
  expect([levels.get("echo: go"), levels.get("a note")]).toEqual([FULL, FULL]);
});

test("a sync goes past the drive's cache on macOS", async () => {
  await using site = createSite();
  expect(await site.withStore((store) => store.get("PRAGMA fullfsync"))).toEqual({ fullfsync: 1 });
});

test("deferred writes are bounded, cost one attempt a write, and never crowd out the end of a turn", async () => {
  await using site = createSite();
  const { store } = (await site.embed()).services;
  await store.write(() => {});
  FAILURES.full(store);
  const done = { attempts: 0, records: 0, ends: 0 };
  let room = false;
  function record() {
    done.attempts++;
    if (!room) store.run("INSERT INTO installation VALUES (?)", LONG);
    done.records++;
  }
  for (let n = 0; n < 10_001; n++) store.deferWrite(record);
  store.deferWrite(() => done.ends++, { neverDrop: true });
  await store.write(() => {});
  expect(done.attempts).toBe(1);
  room = true;
  await store.write(() => {});
  expect(done).toMatchObject({ records: 10_000, ends: 1 });
});

test("the wait for a lock starts again while others commit, and ends five seconds after the last of them", async () => {
  await using site = createSite();
  const { store } = (await site.embed()).services;
  await store.flushDeferred();
  using other = new Database(site.home.database);
  other.run("PRAGMA synchronous = OFF; BEGIN IMMEDIATE");
  let waited = 0;
  using _ = spyOn(Bun, "sleep").mockImplementation(async (ms) => {
    if (waited < 20_000) other.run("INSERT INTO installation VALUES ('x'); COMMIT; BEGIN IMMEDIATE");
    waited += ms;
    // An hour passes in each delay, as it would for a process that is paused.
    setSystemTime(Date.now() + 3_600_000);
  });
  await expect(store.write(() => {})).rejects.toThrow("locked");
  expect(waited).toBeWithin(25_000, 26_100);
});

test("a write that others keep overtaking tries more and more often", async () => {
  await using site = createSite();
  const { store } = (await site.embed()).services;
  await store.flushDeferred();
  using other = new Database(site.home.database);
  other.run("PRAGMA synchronous = OFF; BEGIN IMMEDIATE");
  const delays = [];
  using _ = spyOn(Bun, "sleep").mockImplementation(async (ms) => {
    other.run(`INSERT INTO installation VALUES ('x'); COMMIT; ${delays.push(ms) < 60 ? "BEGIN IMMEDIATE" : ""}`);
  });
  await store.write(() => {});
  expect(delays.at(-1)).toBeLessThan(Math.max(...delays) / 2);
});

test("eight writes that wait together each see that others get through", async () => {
  await using site = createSite();
  const { store } = (await site.embed()).services;
  await store.flushDeferred();
  using other = new Database(site.home.database);
  other.run("PRAGMA synchronous = OFF; BEGIN IMMEDIATE");
  let sleeps = 0;
  // The other process commits once in each round of eight attempts, for far longer than a stuck lock is waited for.
  using _ = spyOn(Bun, "sleep").mockImplementation(async () => {
    if (++sleeps === 4000) other.run("COMMIT");
    else if (sleeps < 4000 && sleeps % 8 === 0)
      other.run("INSERT INTO installation VALUES ('x'); COMMIT; BEGIN IMMEDIATE");
  });
  const writes = Array.from({ length: 8 }, (_, index) => store.write(() => index));
  expect(await Promise.all(writes)).toEqual([0, 1, 2, 3, 4, 5, 6, 7]);
});

test("a write of this same process is a sign of progress too", async () => {
  await using site = createSite();
  const { store } = (await site.embed()).services;
  const hasProgressed = watchProgress();
  function meetLock() {
    using _ = { [Symbol.dispose]: lock(site) };
    try {
      store.writeNow(() => {});
    } catch (refusal) {
      return hasProgressed(refusal);
    }
  }
  meetLock();
  expect(meetLock()).toBe(false);
  await store.write(() => {});
  expect(meetLock()).toBe(true);
});

test("no write overtakes a deferred one that met a lock", async () => {
  await using site = createSite();
  const { store } = (await site.embed()).services;
  const order = [];
  let attempts = 0;
  store.deferWrite(() => {
    if (attempts++ === 0) throw Object.assign(new Error("locked"), { code: "EBUSY" });
    order.push("deferred");
  });
  await store.write(() => order.push("later"));
  expect(order).toEqual(["deferred", "later"]);
});

test("the write-ahead log shrinks again after a large write", async () => {
  await using site = createSite();
  const { store } = (await site.embed()).services;
  const logMiB = () => statSync(`${site.home.database}-wal`).size / 2 ** 20;
  await store.write(() => store.run("INSERT INTO installation VALUES (hex(zeroblob(5e6)))"));
  expect(logMiB()).toBeGreaterThan(9);
  await store.write(() => store.run("INSERT INTO installation VALUES ('small')"));
  expect(logMiB()).toBeLessThanOrEqual(6);
});

test("stored times follow the wall clock after the machine has slept", () => {
  const tomorrow = Date.now() + 86_400_000;
  setSystemTime(tomorrow);
  expect(now()).toBeCloseTo(tomorrow / 1000, 0);
});
