// Takes docs/inspect.webp: the page for real turns of the real server, with a scripted model that takes its time.
import { join } from "node:path";
import { call, delta, events, type Reply, reject, say, stall } from "../support/model.ts";
import { createSite, tool } from "../support/site.ts";
import { launchChromium } from "./browser.ts";

const delay =
  (ms: number, reply: Reply): Reply =>
  (request) =>
    Bun.sleep(ms).then(() => reply(request));

/** An answer for which the provider states a cost. */
const sayFor = (cost: number, content: string): Reply =>
  events(
    delta({ content }, "stop"),
    { choices: [], usage: { prompt_tokens: 2140, completion_tokens: 310, cost } },
    "[DONE]",
  );

await using site = createSite({
  config: { agents: { main: { model: "local/qwen3" }, critic: { model: "local/gpt-oss" } } },
  expose: ["memory_search", "agent_ask"],
  tools: {
    ci_status: tool('await Bun.sleep(1300); return "green";'),
    changelog: tool('await Bun.sleep(250); throw new Error("no such tag");'),
    deploy: tool('return "deployed";', { readOnly: false }),
    crawl: tool('await Bun.sleep(400); ctx.progress("crawling"); await Bun.sleep(60_000);'),
  },
});
const peer = await site.spawn();

async function ask(prompt: string, ...replies: Reply[]) {
  site.model.script(...replies);
  await peer.prompt(prompt);
}

await ask(
  "Do we release on Fridays?",
  delay(300, call(["memory_search", { query: "release day" }])),
  delay(200, say("No note says so.")),
);
await ask("Draft the notes for release 2.4", delay(900, say("Here they are.")));

const doomed = await site.spawn();
site.model.script(delay(400, call("crawl")));
await doomed.begin("prompt_send", { prompt: "Check every link in the handbook" }).reported("crawling");
doomed.child.kill("SIGKILL");

await ask("Translate the onboarding guide", delay(120, reject(401)));
await ask(
  "Why is the nightly build slow?",
  delay(150, reject(429)),
  delay(400, call("ci_status")),
  delay(500, say("The cache is cold.")),
);

site.model.script(delay(300, call(["memory_search", { query: "incident" }])), stall("The incidents"));
const regretted = peer.begin("prompt_send", { prompt: "Summarise last quarter's incidents" });
await regretted.reported("The incidents");
await Bun.sleep(700);
await peer.call("prompt_cancel", { session_id: await regretted.reported("session ") });

site.model.script(delay(700, sayFor(0.0058, "It is safe.")), delay(1100, sayFor(0.0112, "It locks the table.")));
await peer.call("tool_call", {
  name: "agent_ask",
  arguments: { prompt: "Is this migration safe to run live?", agents: ["main", "critic"] },
});
await ask(
  "Ship 2.4 if the build is green",
  delay(520, call("ci_status", "changelog")),
  delay(430, call("deploy")),
  delay(610, sayFor(0.0174, "It is green, but I may not deploy.")),
);
await peer.close();

const path = join(site.root, "turns.html");
await site.cli("inspect", "--out", path);
await using browser = await launchChromium();
const page = await browser.newPage({
  viewport: { width: 1440, height: 1020 },
  colorScheme: "dark",
  reducedMotion: "reduce",
});
await page.goto(`file://${path}`);
await page.click(".remark.denied");
await page.mouse.move(0, 0);
const picture = new Bun.Image(await page.screenshot()).webp({ lossless: true });
await picture.write(join(import.meta.dir, "../../docs/inspect.webp"));
