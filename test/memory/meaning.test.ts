import { expect, spyOn, test } from "bun:test";
import { getPriority } from "node:os";
import { checkMemory } from "../../src/cli/commands/doctor/memory.ts";
import { loadConfig } from "../../src/config/load.ts";
import { countUnindexed } from "../../src/memory/indexing.ts";
import { claimBackgroundIndexing, isIndexingInBackground } from "../../src/memory/meaning/indexer.ts";
import { addNote } from "../../src/memory/notes.ts";
import { createSearcher } from "../../src/memory/searcher.ts";
import { openStore } from "../../src/store/database.ts";
import { ownerOf } from "../support/owner.ts";
import { eventually, isRunning } from "../support/processes.ts";
import { createMemorySite, memoryOf } from "./support.ts";

const NOTE = "The printer is out of toner";
const QUERY = "need more ink?";

function findSearchProcesses(parent: number): number[] {
  const lines = Bun.spawnSync(["ps", "-A", "-ww", "-o", "pid=,ppid=,args="]).stdout.toString().split("\n");
  const rows = lines.filter((line) => line.includes("meaning/child.ts")).map((line) => line.trim().split(/\s+/));
  return rows.filter(([, ppid]) => Number(ppid) === parent).map(([pid]) => Number(pid));
}

test("the real model finds a note in other words, and its process dies with the server", async () => {
  await using site = createMemorySite({ semantic: true });
  const { peer, append, search } = memoryOf(await site.spawn());
  const literal = "A test fixture, among many widths and flags, is called printer supplies";
  const old = await append(NOTE, { scope: "office" });
  for (const text of [literal, "Rent is due on the first", "แมวชอบกินปลา"]) await append(text);
  expect(findSearchProcesses(peer.child.pid)).toEqual([]);

  expect((await search(QUERY))[0]).toBe(NOTE);
  expect(await search("printer supplies")).toEqual([literal, NOTE]);
  expect(await search(QUERY, { scope: "global" })).not.toContain(NOTE);
  for (const query of ["how do whales breathe?", "รถไฟฟ้า"]) expect(await search(query)).toEqual([]);

  const successor = await append("Fixed on Monday", { scope: "office", replaces: [old.id] });
  expect(await search(QUERY, { scope: "office" })).toEqual(["Fixed on Monday"]);
  await ownerOf(site).ok("memory", "forget", old.id, successor.id);
  expect(await search(QUERY, { scope: "office" })).toEqual([]);

  // A stopped process would not notice that its input has ended.
  const [child] = findSearchProcesses(peer.child.pid);
  process.kill(child, "SIGSTOP");
  peer.child.kill("SIGKILL");
  await eventually(() => !isRunning(child));
});

test("a search whose process dies is answered by a new one, and by words if that dies too", async () => {
  await using site = createMemorySite({ semantic: true });
  const { append, search, browse } = memoryOf(await site.embed());
  const seen = findSearchProcesses(process.pid);
  async function waitForNewProcess() {
    const count = seen.length;
    await eventually(() => seen.push(...findSearchProcesses(process.pid).filter((pid) => !seen.includes(pid))) > count);
    return seen.at(-1);
  }
  await search("nothing yet");
  const first = await waitForNewProcess();
  process.kill(first, "SIGSTOP");
  await append(NOTE);
  using warn = spyOn(console, "warn").mockImplementation(() => {});
  const searching = search("printers");
  expect(await browse()).toEqual([NOTE]);

  process.kill(first, "SIGKILL");
  process.kill(await waitForNewProcess(), "SIGKILL");
  expect(await searching).toEqual([NOTE]);
  expect(warn).toHaveBeenCalledWith(expect.stringContaining("by words alone"));
  expect(await search(QUERY)).toEqual([NOTE]);
  process.kill(await waitForNewProcess(), "SIGKILL");
});

test("an idle search process ends", async () => {
  await using site = createMemorySite({ semantic: true });
  const store = await openStore(site.home);
  const others = findSearchProcesses(process.pid);
  await site.withStore((store) => addNote(store, { text: "Отпуск начинается в июле", author: "me" }));
  await using searcher = createSearcher(site.home, loadConfig(site.home), store, 0);
  expect(await searcher.search({ query: "отпуска", scopes: undefined, limit: 1 })).toEqual([1]);
  await eventually(() => findSearchProcesses(process.pid).every((pid) => others.includes(pid)));
  store.close();
});

test("what a search leaves is indexed by a second process at low priority, unless another one has the job", async () => {
  await using site = createMemorySite({ semantic: true });
  const [store, rival] = [await openStore(site.home), await openStore(site.home)];
  // A note that is not in English is indexed without loading the model. A search takes only one of this length.
  const addNotes = (...names) =>
    names.map((name) => addNote(store, { text: "отпуск ".repeat(500) + name, author: "me" }));
  await store.write(() => addNotes(...Array(5).keys()));
  const others = findSearchProcesses(process.pid);
  const findNew = () => findSearchProcesses(process.pid).filter((pid) => !others.includes(pid));
  await using searcher = createSearcher(site.home, loadConfig(site.home), store);
  const search = () => searcher.search({ query: "отпуска", scopes: undefined, limit: 1 });

  expect(await rival.write(() => claimBackgroundIndexing(rival))).toBe(true);
  expect(await store.write(() => claimBackgroundIndexing(store))).toBe(false);
  await search();
  await store.write(() => addNotes("new"));
  await search();
  expect(store.all("SELECT id FROM note_vectors ORDER BY id")).toEqual([{ id: 5 }, { id: 6 }]);
  const [searching, ...rest] = findNew();
  expect(rest).toEqual([]);

  rival.close();
  await search();
  const indexing = findNew().find((pid) => pid !== searching);
  // This loop never yields, so the finished process is not stopped before its priority has been read.
  while (countUnindexed(store) > 0) Bun.sleepSync(5);
  expect(getPriority(indexing)).toBe(Math.min(getPriority() + 10, 19));
  expect(getPriority(searching)).toBe(getPriority());
  await eventually(() => !isRunning(indexing));
  await eventually(() => !isIndexingInBackground(store));
  store.close();
});

test("memory index revisits an English note that was taken for foreign, and no other", async () => {
  await using site = createMemorySite({ semantic: true });
  await site.withStore((store) => {
    for (const text of ["Locales: en, de, es", "Отпуск начинается в июле"])
      store.run("INSERT INTO note_vectors (id) VALUES (?)", addNote(store, { text, author: "me" }).id);
  });
  expect(await ownerOf(site).ok("memory", "index")).toBe("Indexed 1 note.");
  expect(await site.withStore((store) => store.all("SELECT id FROM note_vectors WHERE vector NOT NULL"))).toEqual([
    { id: 1 },
  ]);
});

test("without the model's packages search is by words, and doctor and memory index say so", async () => {
  await using site = createMemorySite({ semantic: true });
  const { peer, append, search } = memoryOf(await site.embed());
  await append(NOTE);
  using _missing = spyOn(Bun, "resolveSync").mockImplementation(() => {
    throw new Error("Cannot find package");
  });
  expect([await search("printers"), await search(QUERY)]).toEqual([[NOTE], []]);
  const explanation = expect.stringMatching(/by words alone.*@lat\.md\/embed/);
  expect(await checkMemory(site.home, peer.services.config, peer.services.store)).toEqual([
    ["note", "memory", explanation],
  ]);
  expect(await ownerOf(site).ok("memory", "index")).toEqual(explanation);
});
