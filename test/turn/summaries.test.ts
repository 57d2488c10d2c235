import { expect, test } from "bun:test";
import { reject, say, stall } from "../support/model.ts";
import { ownerOf } from "../support/owner.ts";
import { createSite } from "../support/site.ts";

const WINDOW = 4096;
const toText = (request) => request.messages.map(({ content }) => content).join("\n");
const listFacts = (request) => [...new Set(toText(request).match(/fact-\d+/g))].sort();

/** A session in a small window, whose turn n states `fact-n`. A summary repeats the facts that it was given. */
async function startLongSession(agent = {}, expose = []) {
  const main = {
    model: "local/test",
    instructions: "Be brief.",
    briefing: false,
    context_window: WINDOW,
    max_output_tokens: 512,
    ...agent,
  };
  const site = createSite({ expose, config: { agents: { main } } });
  const talk = Object.assign(site, {
    peer: await site.embed(),
    turns: [],
    summaries: [],
    answers: [],
    summarise: (request) => say(`GIST-${talk.summaries.length} ${listFacts(request).join(" ")}`),
    nextPrompt: (bytes = 700) => `fact-${talk.answers.length} ${"x".repeat(bytes)}`,
    async speak(bytes?: number) {
      talk.answers.push(await talk.peer.prompt(talk.nextPrompt(bytes), talk.answers[0]?.session_id));
      expect(talk.answers.at(-1).text).toBe("noted");
    },
    async speakUntilSummary() {
      for (const before = talk.summaries.length; talk.summaries.length === before; await talk.speak())
        expect(talk.answers.length).toBeLessThan(100);
    },
  });
  site.model.otherwise = (request) => {
    const isTurn = request.messages[0].content.startsWith("Be brief.");
    (isTurn ? talk.turns : talk.summaries).push(request);
    return (isTurn ? say("noted") : talk.summarise(request))(request);
  };
  return talk;
}

test("summaries replace old turns, so that every request fits, no fact is lost, and the caller sees none of it", async () => {
  await using talk = await startLongSession({}, ["session_read"]);
  while (talk.answers.length < 40) await talk.speak();
  expect(talk.turns.map((request) => listFacts(request).length)).toEqual(talk.turns.map((_, index) => index + 1));
  expect(Math.max(...talk.model.requests.map((request) => toText(request).length))).toBeLessThan((WINDOW - 512) * 3);
  expect(talk.summaries.length).toBeWithin(2, 7);
  expect(talk.summaries.map(({ tools }) => tools)).toEqual(talk.summaries.map(() => undefined));
  const { session_id } = talk.answers[0];
  expect(talk.turns.at(-1).messages[0].content).toContain(`session_read with the session_id ${session_id}`);
  expect(await talk.peer.history(session_id)).toHaveLength(80);
  expect(JSON.stringify(talk.peer.frames)).not.toContain("GIST");
  const usage = (await talk.audit("turn.finished")).reduce((sum, record) => sum + record.input_tokens, 0);
  expect(usage).toBe(11 * talk.model.requests.length);
});

test("a summary belongs to its branch, and goes with its session", async () => {
  await using talk = await startLongSession();
  await talk.speakUntilSummary();
  const [{ session_id, assistant_msg_id: first }, { assistant_msg_id: last }] = [talk.answers[0], talk.answers.at(-1)];
  for (const [head, hasSummary] of [
    [first, false],
    [last, true],
  ]) {
    await ownerOf(talk).ok("sessions", "rewind", session_id, head);
    await talk.speak();
    expect(toText(talk.turns.at(-1)).includes("GIST-1")).toBe(hasSummary);
  }
  await ownerOf(talk).ok("sessions", "delete", session_id);
  expect(talk.peer.services.store.all("SELECT id FROM summaries")).toEqual([]);
});

test("a summary that fails is not retried, and the turn goes on with the earlier one", async () => {
  await using talk = await startLongSession();
  await talk.speakUntilSummary();
  talk.summarise = () => reject(503, "busy", { "retry-after": "0" });
  await talk.speakUntilSummary();
  expect(talk.summaries).toHaveLength(2);
  for (let turn = 0; turn < 20; turn++) await talk.speak();
  expect(toText(talk.turns.at(-1))).toMatch(/GIST-1 fact-0/);
});

test("a summary that is too long is clipped, and a large latest turn stays whole beside it", async () => {
  await using talk = await startLongSession();
  talk.summarise = () => say("on and on ".repeat(WINDOW));
  for (const bytes of [700, 700, 8500, 1000]) await talk.speak(bytes);
  expect(talk.summaries).toHaveLength(1);
  expect(toText(talk.turns.at(-1))).toMatch(/on and on.*fact-2 x{8500}\n/s);
  expect(toText(talk.turns.at(-1)).length).toBeLessThan((WINDOW - 512) * 4);
});

test("a turn too large for the window is condensed along with those before it", async () => {
  await using talk = await startLongSession();
  for (const bytes of [700, 700, 12_000, 700]) await talk.speak(bytes);
  expect(listFacts(talk.turns.at(-1))).toEqual(["fact-0", "fact-1", "fact-2", "fact-3"]);
});

test("a cancel while summarising closes that request, starts no other, and keeps none of its text", async () => {
  await using talk = await startLongSession();
  talk.summarise = () => stall("GIST-half");
  for (const bytes of [5000, 5000]) await talk.speak(bytes);
  const { session_id } = talk.answers[0];
  const turn = talk.peer.begin("prompt_send", { prompt: talk.nextPrompt(5000), session_id });
  const { closed } = await talk.model.request(2);
  await talk.peer.call("prompt_cancel", { session_id });
  await closed;
  expect(await turn.response()).toMatchObject({ error: { code: 0 } });
  expect([(await talk.peer.history(session_id)).at(-1), talk.summaries.length, talk.turns.length]).toEqual([
    "[cancelled]",
    1,
    2,
  ]);
});

test("with summaries off, the model is told that turns are left out, and only then", async () => {
  await using talk = await startLongSession({ summarise: false });
  for (let turn = 0; turn < 3; turn++) await talk.speak(5000);
  expect(talk.turns.map(({ messages }) => messages[0].content.includes("left out"))).toEqual([false, false, true]);
  expect(talk.summaries).toEqual([]);
});

test("a prompt that is cancelled before any output and sent again reaches the model once", async () => {
  await using site = createSite();
  const peer = await site.embed();
  const { session_id } = await peer.prompt("first");
  for (const [prompt, streamed] of [
    ["again", ""],
    ["again", ""],
    ["again", "half"],
    ["dropped", ""],
  ]) {
    site.model.script(stall(streamed));
    const asked = site.model.request(site.model.requests.length);
    const turn = peer.begin("prompt_send", { prompt, session_id });
    await (streamed ? turn.reported(streamed) : asked);
    await peer.call("prompt_cancel", { session_id });
  }
  await peer.prompt("again", session_id);
  const prompts = site.model.requests.at(-1).messages.filter(({ role }) => role === "user");
  expect(prompts.map(({ content }) => content)).toEqual(["first", "again", "dropped", "again"]);
});
