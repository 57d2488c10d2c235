import { expect, test } from "bun:test";
import * as fc from "fast-check";
import { describeBranch, readRowsBackward } from "../../src/sessions/branch.ts";
import { readPage } from "../../src/sessions/read.ts";
import { readNewestRows } from "../../src/sessions/transcript.ts";
import { appendMessage, readBranch, toTranscriptRow } from "../../src/store/messages.ts";
import { findSession, moveHead } from "../../src/store/sessions.ts";
import { createSite } from "../support/site.ts";
import { seedSession } from "./seed.ts";

const CALL = { type: "call", id: "c", name: "t", input: "{}" };
const DRAFTS = [
  { role: "user", text: "prompt", attachments: [{ type: "text", text: "attached" }] },
  { role: "assistant", text: "answer ".repeat(60) },
  { role: "assistant", text: "" },
  { role: "assistant", text: "Let me look.", parts: [CALL] },
  { role: "assistant", text: " \n", parts: [CALL] },
  { role: "tool", text: "result", callId: "c", name: "t", isError: false, ran: true },
];

function readAllPages(store, branch) {
  const rows = new Map();
  for (let cursor: string; cursor !== null; ) {
    const page = readPage(store, branch, cursor, 400);
    for (const row of page.messages)
      rows.set(row.id, { ...row, content: (rows.get(row.id)?.content ?? "") + row.content });
    cursor = page.next_cursor;
  }
  return [...rows.values()];
}

test("after any appends, rewinds and reads, the pages and the count are those of the chain of parents", async () => {
  await using site = createSite();
  const { store } = (await site.embed()).services;
  const step = fc.oneof({ weight: 4, arbitrary: fc.constantFrom(...DRAFTS, "elsewhere", "read", "flush") }, fc.nat());
  await fc.assert(
    fc.asyncProperty(fc.array(step, { maxLength: 30, size: "max" }), async (steps) => {
      const { id, messageIds } = seedSession(store, "first");
      const describe = () => describeBranch(store, findSession(store, id));
      for (const each of steps) {
        if (each === "elsewhere") seedSession(store, "another session");
        else if (each === "read") describe();
        else if (each === "flush") await store.flushDeferred();
        else if (typeof each === "number") moveHead(store, id, messageIds[each % messageIds.length]);
        else messageIds.push(appendMessage(store, id, 1, each));
      }
      const expected = [...readBranch(store, findSession(store, id).head)].flatMap(
        (each) => toTranscriptRow(each) ?? [],
      );
      expect([...readRowsBackward(store, describe())]).toEqual(expected);
      expect(readAllPages(store, describe())).toEqual(expected.toReversed());
      expect(describe().rowCount).toBe(expected.length);
    }),
    { seed: 1, numRuns: 40 },
  );
});

test("a page takes as many queries in a long session as in a short one, and none of them loads attached files", async () => {
  await using site = createSite();
  await site.withStore((store) => {
    const countQueries = (length) => {
      const session = findSession(store, seedSession(store, ...Array(length).fill(DRAFTS[0])).id);
      const results = [];
      const spy =
        (query) =>
        (...args) =>
          results[results.push(query(...args)) - 1];
      const watched = { ...store, get: spy(store.get), all: spy(store.all) };
      readNewestRows(watched, session, 400, { mcp_server: { exposed_tools: [] } });
      readPage(watched, describeBranch(watched, session), undefined, 400);
      expect(JSON.stringify(results)).not.toContain("attached");
      expect(readBranch(store, session.head).next().value.attachments[0].text).toBe("attached");
      return results.flat().length;
    };
    expect(countQueries(400)).toBeLessThanOrEqual(countQueries(20));
  });
});
