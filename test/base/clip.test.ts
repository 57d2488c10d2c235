import { expect, test } from "bun:test";
import * as fc from "fast-check";
import { byteLength, CLIP_MARK, clipAround, clipText, fitJson, fitRankedList, fitText } from "../../src/base/clip.ts";

const anyText = (limits) => fc.string({ unit: "binary", size: "max", maxLength: 200, ...limits });
const LONG = `OPENING ${'a "河" of 🙂\n'.repeat(500)}VERDICT`;

test("clipped text fills its size with a start and an end of whole characters, around the mark", async () => {
  await fc.assert(
    fc.property(anyText({ minLength: 60 }), fc.integer({ min: 30, max: 59 }), (original, bytes) => {
      const clipped = clipText(original, bytes);
      const [start, end] = clipped.split(CLIP_MARK);
      expect(byteLength(clipped)).toBeWithin(bytes - 3, bytes + 1);
      expect([clipped.isWellFormed(), original.startsWith(start), original.endsWith(end)]).toEqual([true, true, true]);
      expect(Math.min(start.length, end.length)).toBeGreaterThan(0);
    }),
    { seed: 1 },
  );
});

test("a passage holds its match, fits its size, and is marked on each side that was cut", async () => {
  await fc.assert(
    fc.property(anyText(), anyText(), fc.integer({ min: 50, max: 400 }), (before, after, bytes) => {
      const original = `${before}MATCH${after}`;
      const clipped = clipAround(original, { start: before.length, end: before.length + 5 }, bytes, "<>");
      expect(byteLength(clipped)).toBeWithin(Math.min(byteLength(original), bytes - 8), bytes + 1);
      expect([clipped.includes("MATCH"), clipped.isWellFormed()]).toEqual([true, true]);
      expect(clipped.startsWith(`${before}MATCH`) || clipped.startsWith("<>")).toBe(true);
      expect(clipped.endsWith(`MATCH${after}`) || clipped.endsWith("<>")).toBe(true);
    }),
    { seed: 1 },
  );
});

test("long strings in JSON share the room and keep their ends around the given mark, and short ones stay whole", () => {
  const json = fitJson({ answers: [LONG, "Ship it.", LONG] }, 1000, " [see elsewhere] ");
  const clipped = expect.stringMatching(/^OPENING.+ \[see elsewhere\] .+VERDICT$/s);
  expect(JSON.parse(json)).toEqual({ answers: [clipped, "Ship it.", clipped] });
  expect(byteLength(json)).toBeWithin(990, 1001);
});

test("a mark that leaves no room for the text gives way to the plain one", () => {
  expect(JSON.parse(fitJson({ text: LONG }, 100, "m".repeat(90))).text).toMatch(/^OPENING.+\[clipped\].+VERDICT$/s);
});

test("a tool's JSON stays JSON within the limit, and loses nothing without a mark", async () => {
  const value = fc.array(fc.oneof(fc.jsonValue(), anyText({ maxLength: 600 })), { maxLength: 8 });
  await fc.assert(
    fc.property(value, fc.integer({ min: 400, max: 2000 }), (original, bytes) => {
      const fitted = fitText(JSON.stringify(original), bytes);
      expect(byteLength(fitted)).toBeLessThanOrEqual(bytes);
      if (!fitted.includes("[clipped]")) expect(fitted).toBe(JSON.stringify(original));
      expect(JSON.parse(fitted)).toBeObject();
    }),
    { seed: 1 },
  );
});

test("clipping a tool's JSON leaves its numbers as they were written", () => {
  expect(fitText(`[12345678901234567890,1.10,"${"x".repeat(500)}"]`, 200)).toStartWith('[12345678901234567890,1.10,"x');
});

test("a list that cannot fit keeps its first items, and the last of them says so", () => {
  const list = Array.from({ length: 100 }, (_, id) => ({ id, title: "Hi" }));
  expect(JSON.parse(fitJson(list, 110))).toEqual([
    list[0],
    list[1],
    { id: 2, title: "Hi … [clipped: 97 more left out]" },
  ]);
});

test("a ranked list loses its last items before its first is clipped to the passage that matched", () => {
  const hits = [1, 2, 3].map((id) => ({ id, text: `${'"'.repeat(200)}MATCH${"x".repeat(400)}` }));
  const fit = (bytes) => {
    const kept = fitRankedList(hits, bytes, "text", () => ({ start: 200, end: 205 }));
    expect(byteLength(JSON.stringify(kept))).toBeLessThanOrEqual(bytes);
    return kept;
  };
  const passage = (id) => ({ id, text: expect.stringMatching(/\[clipped\].*"MATCHx.*\[clipped\]/) });
  expect(fit(3000)).toEqual(hits);
  expect(fit(1300)).toEqual([hits[0], passage(2)]);
  expect(fit(900)).toEqual([hits[0]]);
  expect(fit(150)).toEqual([passage(1)]);
});
