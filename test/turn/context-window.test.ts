import { expect, test } from "bun:test";
import { fitTurns, measureMessages, toRequestMessages } from "../../src/turn/context-window.ts";

const fitContext = (history, bytes) =>
  toRequestMessages(fitTurns(history.next().value.messages, history, { room: bytes, limit: bytes, followUp: 0 }));

/** The turns of a session that has had `count`, newest first, each of 232 bytes. */
function* turns(count: number) {
  for (let n = count; n > 0; n--) {
    const messages = [
      { id: 2 * n, role: "user", text: "q".repeat(100) },
      { id: 2 * n + 1, role: "assistant", text: "a".repeat(100) },
    ];
    yield { messages, isAnswered: true };
  }
}

test("the newest turns are kept whole, and fill most of the room", () => {
  for (let count = 50; count < 100; count++) {
    const messages = fitContext(turns(count), 10_000);
    expect([messages[0].role, messages.at(-1).id]).toEqual(["user", 2 * count + 1]);
    expect(measureMessages(messages)).toBeWithin(7000, 10_001);
  }
});

test("the current turn stays even when there is no room", () => {
  expect(fitContext(turns(9), 0).map(({ id }) => id)).toEqual([18, 19]);
});

test("once the window is full, most turns still begin as the one before them did", () => {
  const starts = Array.from({ length: 200 }, (_, n) => fitContext(turns(200 + n), 25_000)[0].id);
  expect(new Set(starts).size).toBeLessThan(25);
});

test("no more is read than the window holds, be the turns before it answered or failed", () => {
  for (const older of [() => turns(1).next().value, () => ({ messages: [] })]) {
    let read = 0;
    const session = turns(100_000).map((turn) => (read++ === 0 ? turn : older()));
    fitContext(session, 10_000);
    expect(read).toBeLessThan(1000);
  }
});
