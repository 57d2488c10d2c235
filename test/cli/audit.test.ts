import { expect, test } from "bun:test";
import { writeAudit } from "../../src/store/audit.ts";
import { ownerOf } from "../support/owner.ts";
import { createSite, OPENPROGRAM } from "../support/site.ts";

const record = (session_id, request_id) => ({ event: "turn.started", client_id: "c", session_id, request_id });

test("the log is printed whole and oldest first, or for one session", async () => {
  await using site = createSite();
  const owner = ownerOf(site);
  const ids = Array.from({ length: 1500 }, (_, at) => at);
  await site.withStore((store) => ids.map((id) => writeAudit(store, record(id === 1200 ? "rare" : "usual", id))));
  const lines = (await owner.ok("audit", "--json")).split("\n");
  expect(lines.map((line) => JSON.parse(line).request_id)).toEqual(ids);
  expect(await owner.json("audit", "--json", "--session", "rare")).toMatchObject(record("rare", 1200));
  expect(await owner.ok("audit", "--session", "rare")).toMatch(
    /\n[\d :-]{21}turn.started +rare +request_id=1200 client_id=c$/,
  );
});

test("--follow prints each later record once", async () => {
  await using site = createSite();
  await site.withStore((store) => writeAudit(store, record("s", 1)));
  await using child = Bun.spawn([...OPENPROGRAM, "audit", "--json", "--follow", "--session", "s"], { env: site.env });
  const reader = child.stdout.pipeThrough(new TextDecoderStream()).getReader();
  expect(JSON.parse((await reader.read()).value).request_id).toBe(1);
  await site.withStore((store) => [record("other", 2), record("s", 3)].map((each) => writeAudit(store, each)));
  expect(JSON.parse((await reader.read()).value).request_id).toBe(3);
});
