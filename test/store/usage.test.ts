import { afterEach, expect, setSystemTime, test } from "bun:test";
import { writeAudit } from "../../src/store/audit.ts";
import { sumRecentTokens } from "../../src/store/usage.ts";
import { ownerOf } from "../support/owner.ts";
import { createSite } from "../support/site.ts";

const HOUR_MS = 3_600_000;

function finishTurnAt(store, time: number | Date, fields = {}) {
  setSystemTime(time);
  writeAudit(store, { event: "turn.finished", client_id: "a", input_tokens: 10, output_tokens: 1, ...fields });
  setSystemTime();
}

afterEach(() => setSystemTime());

test("usage sums by model, agent and client, including records that name none", async () => {
  await using site = createSite();
  const owner = ownerOf(site);
  const priced = { client: "laptop", agent: "critic", model: "p/dear", cached_tokens: 4 };
  await site.withStore((store) => {
    finishTurnAt(store, Date.now() - 31 * 24 * HOUR_MS, priced);
    finishTurnAt(store, Date.now() - 8 * 24 * HOUR_MS, { input_tokens: undefined });
    for (const cost of [0.1, 0.2]) finishTurnAt(store, Date.now(), { ...priced, cost });
    writeAudit(store, { event: "turn.started", client_id: "a" });
  });
  const unnamed = { turns: 1, input_tokens: 0, cached_tokens: 0, output_tokens: 1, cost: null };
  const named = { turns: 2, input_tokens: 20, cached_tokens: 8, output_tokens: 2, cost: 0.3 };
  const usage = (...flags) => owner.json("usage", "--json", ...flags);
  expect(await usage()).toEqual([
    { key: "(unknown)", ...unnamed },
    { key: "p/dear", ...named },
  ]);
  expect(await usage("--by", "client")).toEqual([
    { key: "default", ...unnamed },
    { key: "laptop", ...named },
  ]);
  expect(await usage("--by", "agent", "--since", "7d")).toEqual([{ key: "critic", ...named }]);
  expect(await owner.ok("usage")).toMatch(/\n\(total\) +3 +20 +8 +3 +0\.3000$/);
  expect(await owner.ok("audit")).toContain("client=laptop agent=critic model=p/dear cached_tokens=4 cost=0.2");
  for (const since of ["7", "-1d", "2026-02-30", "2026-03-01 noon", "March"])
    expect(await owner.fails(2, "usage", `--since=${since}`)).toContain("--since takes");
  await owner.fails(2, "usage", "--by", "constructor");
});

test("days and dates are local", async () => {
  await using site = createSite();
  site.env.TZ = "Asia/Tokyo";
  await site.withStore((store) => {
    for (const time of ["02-28T14:59", "02-28T15:01", "03-01T15:01"]) finishTurnAt(store, new Date(`2026-${time}Z`));
  });
  const { stdout } = await site.cli("usage", "--by", "day", "--since", "2026-03-01", "--json");
  expect(JSON.parse(stdout)).toMatchObject([
    { key: "2026-03-01", turns: 1 },
    { key: "2026-03-02", turns: 1 },
  ]);
});

test("a client's recent tokens are those of its own turns in the last 24 hours", async () => {
  await using site = createSite();
  await site.withStore((store) => {
    expect(sumRecentTokens(store, "a")).toBe(0);
    const start = Date.now();
    for (let hour = 0; hour < 20; hour++)
      for (const client_id of ["a", "b"]) finishTurnAt(store, start + hour * HOUR_MS, { client_id });
    for (let expired = 0; expired <= 20; expired++) {
      setSystemTime(start + (23.5 + expired) * HOUR_MS);
      expect(sumRecentTokens(store, "a")).toBe(11 * (20 - expired));
    }
  });
});

test("a turn that is dated in the future counts toward no limit", async () => {
  await using site = createSite();
  await site.withStore((store) => {
    for (const time of [Date.now() + HOUR_MS, Date.now()]) finishTurnAt(store, time);
    expect(sumRecentTokens(store, "a")).toBe(11);
  });
});

test("a sum is an estimate if any of its turns' costs is", async () => {
  await using site = createSite();
  const owner = ownerOf(site);
  await site.withStore((store) => {
    for (const model of ["p/mixed", "p/stated"]) finishTurnAt(store, Date.now(), { model, cost: 1 });
    finishTurnAt(store, Date.now(), { model: "p/mixed", cost: 2, estimated: true });
  });
  const listEstimated = (rows) => rows.map(({ estimated }) => estimated);
  expect(listEstimated(await site.audit())).toEqual([undefined, undefined, true]);
  expect(listEstimated(await owner.json("usage", "--json"))).toEqual([true, undefined]);
  expect(await owner.ok("usage")).toMatch(/mixed.* ~3\.0000\n.*stated.* 1\.0000\n.*total.* ~4\.0000$/);
});
