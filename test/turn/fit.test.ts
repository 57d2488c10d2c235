import { expect, test } from "bun:test";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { PNG } from "../models/support.ts";
import { call, reject, say } from "../support/model.ts";
import { createSite, tool } from "../support/site.ts";

const AT_ONCE = { "retry-after": "0" };
const SMALL = { context_window: 4096, max_output_tokens: 1024 };

/** One session whose prompts may attach files, which are given as their contents by name. */
async function startSession(agent = {}, limits = {}) {
  const site = createSite({ expose: ["agent_ask", "dump"], tools: { dump: tool('return "row ".repeat(150_000);') } });
  const folder = join(site.root, "shared");
  mkdirSync(folder);
  const main = { model: "local/test", briefing: false, summarise: false, ...agent };
  site.configure({ shared_dirs: [folder], agents: { main }, limits });
  site.model.otherwise = say("noted");
  const peer = await site.embed();
  let session_id: string | undefined;
  return Object.assign(site, {
    /** How often each word stands in the last request. */
    count: (...words: string[]) =>
      words.map((word) => JSON.stringify(site.model.requests.at(-1).messages).split(word).length - 1),
    async ask(prompt: string, contents = {}) {
      for (const [name, content] of Object.entries(contents)) writeFileSync(join(folder, name), content);
      const files = Object.keys(contents).map((name) => join(folder, name));
      const args = { prompt, session_id, files: files.length > 0 ? files : undefined };
      const [answer] = (await peer.json("tool_call", { name: "agent_ask", arguments: args })).answers;
      session_id = answer.session_id;
      return answer;
    },
  });
}

const text = (word: string, bytes: number) => `${word} ${"x".repeat(bytes)}`;

const refusingOver = (bytes: number) => (request) =>
  (JSON.stringify(request.messages).length > bytes ? reject(400, "prompt is too long") : say("noted"))(request);

test("an assumed window refuses nothing, clips no result, and keeps the latest turn", async () => {
  await using talk = await startSession();
  talk.model.script(call("dump"));
  await talk.ask("Review.", { "a.txt": text("ALPHA", 600_000) });
  await talk.ask("Which line?");
  expect(talk.count("ALPHA", "row ")).toEqual([1, 150_000]);
});

test("an assumed window still decides when older turns are left out", async () => {
  await using talk = await startSession();
  for (const prompt of [text("ALPHA", 400_000), "Which line?", "Why?"]) await talk.ask(prompt);
  expect(talk.count("ALPHA", "left out")).toEqual([0, 1]);
});

test("a refusal costs the older turns first, and the latest one only once it is refused without them", async () => {
  await using talk = await startSession();
  for (const prompt of [text("ALPHA", 1000), text("BETA", 9000)]) await talk.ask(prompt);
  talk.model.otherwise = refusingOver(9900);
  await talk.ask(text("GAMMA", 500));
  expect(talk.count("ALPHA", "BETA")).toEqual([0, 1]);
  await talk.ask(text("DELTA", 9500));
  expect(talk.count("GAMMA", "DELTA")).toEqual([0, 1]);
  await talk.ask("Which line?");
  expect(talk.count("DELTA")).toEqual([1]);
});

test("the largest prompt that is accepted stays whole for a follow-up, though its answer took the whole output limit", async () => {
  await using talk = await startSession(SMALL);
  talk.model.script(say(text("ANSWER", 4 * 1020)));
  let bytes = 4 * 3072;
  while ((await talk.ask(text("ALPHA", bytes))).failed) bytes -= 100;
  await talk.ask("Which line?");
  const { messages, max_tokens } = talk.model.requests.at(-1);
  expect([bytes > 3 * 3072, ...talk.count("ALPHA", "ANSWER")]).toEqual([true, 1, 1]);
  expect(JSON.stringify(messages).length / 4 + max_tokens).toBeLessThanOrEqual(4096);
});

test("files that do not fit fail with their size, the window and the largest of them", async () => {
  await using talk = await startSession(SMALL);
  const sizes = { "a.txt": 10, "b.txt": 20_000, "c.txt": 40_000, "d.txt": 4000 };
  const answer = await talk.ask(
    "Review.",
    Object.fromEntries(Object.entries(sizes).map(([name, bytes]) => [name, text("", bytes)])),
  );
  expect(answer.text).toMatch(/about 16,\d{3} tokens.*is 4,096 tokens.*c\.txt \(about 10,.*b\.txt.*d\.txt/);
  expect(answer.text).not.toContain("a.txt");
});

test("a refusal names the window only once the provider has stated it", async () => {
  await using talk = await startSession();
  talk.model.otherwise = reject(400, "prompt is too long");
  expect((await talk.ask("Review.")).text).toMatch(/^(?!.*128,000).*prompt is too long.*about \d+ tokens/);
  talk.model.otherwise = reject(400, "prompt is too long: 213462 tokens > 200000 maximum");
  expect((await talk.ask("Review.")).text).toContain("is 200,000 tokens");
});

test.each([
  [429, "Try again.", {}, [1, 1]],
  [503, "Try again.", {}, [1, 1]],
  [503, "Review.", { "a.txt": "ALPHA" }, [1, 1]],
  [503, "Review.", {}, [2, 1]],
  [400, "Try again.", {}, [0, 0]],
])(
  "after HTTP %d, %p with the files %j has the question and the file %j times",
  async (status, prompt, files, counts) => {
    await using talk = await startSession();
    talk.model.otherwise = reject(status, "no", AT_ONCE);
    await talk.ask("Review.", { "a.txt": "ALPHA" });
    talk.model.otherwise = say("noted");
    await talk.ask(prompt, files);
    expect(talk.count("Review.", "ALPHA")).toEqual(counts);
  },
);

test("a follow-up that is tried again still has the large turn that it follows up", async () => {
  await using talk = await startSession();
  await talk.ask(text("ALPHA", 400_000));
  talk.model.script(...Array(4).fill(reject(429, "no", AT_ONCE)));
  for (const prompt of ["Which line?", "Try again."]) await talk.ask(prompt);
  expect(talk.count("ALPHA", "Which line?")).toEqual([1, 1]);
});

test("a file that is attached again stands once, where it stood before, and a changed one in both versions", async () => {
  await using talk = await startSession();
  await talk.ask("Review.", { "a.txt": "ALPHA", "b.txt": "BETA" });
  await talk.ask("Again.", { "a.txt": "ALPHA", "b.txt": "GAMMA" });
  expect(talk.count("ALPHA", "BETA", "GAMMA")).toEqual([1, 1, 1]);
  expect(talk.model.requests[1].messages[0]).toEqual(talk.model.requests[0].messages[0]);
});

test("a repeated file takes its room once, and is still there when its first turn is left out", async () => {
  await using talk = await startSession(SMALL);
  const files = { "a.txt": text("ALPHA", 6000) };
  for (const prompt of [text("FIRST", 3000), "SECOND"]) await talk.ask(prompt, files);
  expect(talk.count("ALPHA", "FIRST")).toEqual([1, 1]);
  await talk.ask(text("THIRD", 2000), files);
  expect(talk.count("ALPHA", "FIRST", "SECOND")).toEqual([1, 0, 1]);
});

const refusingImages = (request) =>
  (JSON.stringify(request).includes("image_url") ? reject(500, "image input is not supported") : say("noted"))(request);

test("an image for a model that takes none fails that answer with the cause, and the session goes on", async () => {
  await using talk = await startSession();
  talk.model.otherwise = refusingImages;
  for (let turn = 0; turn < 2; turn++)
    expect(await talk.ask("Look.", { "a.png": PNG })).toMatchObject({
      failed: true,
      text: expect.stringContaining("attached image"),
    });
  expect([(await talk.ask("Then without.")).text, talk.model.requests.length]).toEqual(["noted", 3]);
});

test("an image stands once, and one of an earlier turn that is refused gives way to a note", async () => {
  await using talk = await startSession();
  for (const prompt of ["Look.", "Again."]) await talk.ask(prompt, { "a.png": PNG });
  expect(talk.count("base64,")).toEqual([1]);
  talk.model.otherwise = refusingImages;
  await talk.ask("And now?");
  expect(talk.count("base64,", "image left out")).toEqual([0, 1]);
  expect(await talk.ask("Look.", { "a.png": PNG })).toMatchObject({ failed: true });
});
