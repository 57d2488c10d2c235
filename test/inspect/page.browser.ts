import { Database } from "bun:sqlite";
import { afterAll, afterEach, beforeAll, expect, test } from "bun:test";
import type { Browser } from "playwright-core";
import { MAX_TURNS } from "../../src/inspect/replay.ts";
import { readTransitions } from "../../src/store/transitions.ts";
import { call, say, stall } from "../support/model.ts";
import { createSite, tool } from "../support/site.ts";
import { launchChromium } from "./browser.ts";
import { seedTurns } from "./seed.ts";

const HOSTILE = '</script><img src=x onerror="document.title=1"><!-- $& <b>bold</b>';

const LONG = "company_knowledge_base__search_the_documents_by_";

const site = createSite({
  config: { agents: { main: { model: "local/test" }, critic: { model: "local/other" } } },
  expose: ["agent_ask"],
  tools: {
    [`${LONG}title`]: tool('return "found";'),
    [`${LONG}author`]: tool('throw new Error("broken");'),
    lookup: tool('return "found";'),
    deploy: tool('return "deployed";', { readOnly: false }),
    crawl: tool('if (args.quick) return "crawled"; ctx.progress("crawling"); await new Promise(() => {});'),
  },
});
let browser: Browser;
let realTurns: string;
/** Console output, uncaught errors, and requests for anything but the page. */
const noise: string[] = [];

async function inspect(where): Promise<string> {
  const { stdout, code } = await where.cli("inspect");
  expect(code).toBe(0);
  return `file://${stdout.trim()}`;
}

async function open(url = realTurns, options = {}) {
  const page = await browser.newPage({ viewport: { width: 1440, height: 900 }, reducedMotion: "reduce", ...options });
  page.on("console", (message) => noise.push(message.text()));
  page.on("pageerror", (error) => noise.push(error.message));
  page.on("request", (request) => url.startsWith(request.url()) || noise.push(request.url()));
  await page.clock.install();
  await page.goto(url);
  return page;
}

/** The states that are painted as lit, judged by what the browser draws. */
const lit = (page) =>
  page.$$eval("[data-state]", (states) =>
    states
      .filter((state) => getComputedStyle(state.firstChild).filter !== "none")
      .map((state) => state.dataset.state)
      .join(),
  );
const texts = (page, selector: string) => page.locator(selector).allTextContents();

beforeAll(async () => {
  const peer = await site.spawn();
  site.model.script(call("lookup"), say("found it"), call("deploy"), say("I may not"), stall("so far"));
  const { session_id } = await peer.prompt("answered");
  await peer.prompt("refused");
  const cancelled = peer.begin("prompt_send", { prompt: "cancelled" });
  await cancelled.reported("so far");
  await peer.call("prompt_cancel", { session_id: await cancelled.reported("session ") });
  await peer.prompt("a second turn", session_id);
  await peer.prompt(HOSTILE);

  await peer.call("tool_call", { name: "agent_ask", arguments: { prompt: "together", agents: ["critic", "main"] } });
  site.model.script(call(`${LONG}title`, `${LONG}author`, "no.such tool"));
  await peer.prompt("errors");

  site.model.script(call(["crawl", { quick: true }], "crawl"));
  await peer.begin("prompt_send", { prompt: "interrupted" }).reported("crawling");
  const crawling = (store) =>
    readTransitions(store).filter((each) => each.state === "running.tool" && each.tool === "crawl").length === 2;
  while (!(await site.withStore(crawling))) await Bun.sleep(5);
  peer.child.kill("SIGKILL");
  await peer.exited;

  realTurns = await inspect(site);
  browser = await launchChromium();
});

afterEach(async () => {
  await Promise.all(browser.contexts().map((context) => context.close()));
  expect(noise.splice(0)).toEqual([]);
});

afterAll(async () => {
  await browser?.close();
  await site[Symbol.asyncDispose]();
});

const TO_MODEL = ["running.fitting", "running.model"];
const TO_GATE = [...TO_MODEL, "running.next", "running.gate"];
const TO_ANSWER = ["running.next", ...TO_MODEL, "running.settling", "running.committing", "done"];

test.each([
  ["an answered", 1, "answered", [...TO_GATE, "running.tool", ...TO_ANSWER]],
  ["a refused", 2, "answered", [...TO_GATE, "awaiting-denied", ...TO_ANSWER]],
  ["a cancelled", 3, "cancelled", [...TO_MODEL, "cancelling.draining", "cancelling.recording", "done"]],
  ["an interrupted", 9, "interrupted", [...TO_GATE, "running.tool", "running.next", "running.gate", "running.tool"]],
])("%s turn shows its path, and the arrow keys light one state after another", async (_, id, outcome, states) => {
  const page = await open();
  await page.locator(".turn", { hasText: `#${id}` }).click();
  expect(await texts(page, "#facts .tag")).toEqual([outcome]);
  const path = await page.$$eval(".state.visited:not(.group)", (all) => all.map((each) => each.dataset.state));
  expect(new Set(path)).toEqual(new Set(states));
  for (const state of states) {
    expect([await lit(page), ...(await texts(page, "#now .state"))]).toEqual([state, state]);
    await page.keyboard.press("ArrowRight");
  }
  expect(await lit(page)).toBe(states.at(-1));
  await page.keyboard.press("ArrowLeft");
  expect(await lit(page)).toBe(states.at(-2));
  await page.keyboard.press("Home");
  expect(await lit(page)).toBe(states[0]);
});

test("a remark leads to its step, with the arrow lit and the event, tool and reason beside it", async () => {
  const page = await open(`${realTurns}#2`);
  await page.click(".remark");
  expect(await page.getAttribute(".edge.lit", "data-edge")).toBe("running.gate/awaiting-denied");
  expect(await texts(page, "#now dd")).toEqual([
    "awaiting-denied",
    "[needsApproval]",
    "deploy",
    "APPROVAL_UNAVAILABLE_NON_INTERACTIVE",
    "It needs an approval, and nobody is there to give one.",
  ]);
});

test("the timeline has a lane for each state and tool, and a bar leads to its step", async () => {
  const page = await open(`${realTurns}#1`);
  expect(await texts(page, ".lane .label")).toEqual([
    "waiting to start",
    "fitting",
    "model",
    "gate",
    "tool lookup",
    "settling",
    "committing",
  ]);
  await page.click(".track .in-tool");
  expect(await lit(page)).toBe("running.tool");
});

test("play steps through a turn, pauses, and stops at the end", async () => {
  const page = await open(`${realTurns}#3`);
  await page.clock.pauseAt(Date.now() + 60_000);
  await page.click("#play");
  await page.clock.runFor(1500);
  await page.keyboard.press("Space");
  await page.clock.runFor(5000);
  expect(await lit(page)).toBe("cancelling.draining");
  await page.keyboard.press("Space");
  await page.clock.runFor(5000);
  expect([await lit(page), await page.textContent("#play")]).toEqual(["done", "Play"]);
});

test("turns are filtered by outcome and by session, the keys move within the filter, and a link leaves it", async () => {
  const page = await open();
  await page.click("#filters [value=refused]");
  expect(await texts(page, ".turn .name")).toEqual(["errors", "refused"]);
  await page.selectOption("#session", { index: 6 });
  expect(await texts(page, "#filters [aria-pressed=true]")).toEqual(["all 2"]);
  expect(await texts(page, ".turn .name")).toEqual(["answered", "answered"]);
  expect(await texts(page, ".turn .position")).toEqual(["turn 2 of 2", "turn 1 of 2"]);
  await page.keyboard.press("ArrowDown");
  await page.waitForURL(/#1\?session=mcp_/);
  await page.goto(`${realTurns}#3`);
  await page.locator("h1", { hasText: "cancelled" }).waitFor();
});

test("a link to a turn that is not on the page says so, and opens no other", async () => {
  const page = await open(`${realTurns}#999`);
  expect(await page.innerText("main header")).toMatch(/Turn 999 is not on this page.*--session/s);
  expect([await lit(page), await page.locator(".turn[aria-current]").count()]).toEqual(["", 0]);
  await page.keyboard.press("ArrowDown");
  expect(await page.innerText("h1")).toBe("interrupted");
});

test("a reload keeps the turn, the step and the filters", async () => {
  const page = await open();
  await page.selectOption("#session", { index: 2 });
  await page.click("#filters [value=tool-error]");
  await page.click(".remark.error");
  const read = () => texts(page, "#position, #now dd, .turn .name, option:checked, #filters [aria-pressed=true]");
  const before = await read();
  await page.waitForURL(/step=.*filter=.*session=/);
  await page.reload();
  expect(await read()).toEqual(before);
  expect(before).toEqual(expect.arrayContaining(["TOOL_FAILED", "tool error 1"]));
});

test("a tool whose last call never ended has no exact time, and no share", async () => {
  const page = await open(`${realTurns}#9`);
  expect(await page.locator(".lane", { hasText: "tool crawl" }).textContent()).toMatch(/crawl≥ [\d.]+ m?s$/);
  expect((await texts(page, ".step")).at(-1)).toBe("tool crawlunknown");
});

test("a tool that threw and a refusal show their codes without a click, and not in a success's colour", async () => {
  const page = await open(`${realTurns}#8`);
  expect(await texts(page, ".turn[aria-current] .tag")).toEqual(["answered", "tool error", "refused"]);
  for (const codes of [".remark code", ".step code"])
    expect(await texts(page, codes)).toEqual(["TOOL_FAILED", "UNKNOWN_TOOL"]);
  const [success, failure] = await page.$$eval(".track .in-tool", (bars) =>
    bars.map((bar) => getComputedStyle(bar).backgroundColor),
  );
  expect(failure).not.toBe(success);
});

test.each([360, 1440])("at %i px long tool names are shown whole", async (width) => {
  const page = await open(`${realTurns}#8`, { viewport: { width, height: 800 } });
  const labels = page.locator(".lane .label, .step > :first-child", { hasText: LONG });
  const areWhole = await labels.evaluateAll((all) => all.map((label) => label.scrollWidth <= label.clientWidth));
  expect(areWhole).toEqual(Array(7).fill(true));
});

test("the turns of one agent_ask are together, lead to each other, and name agent, model and client", async () => {
  const page = await open(`${realTurns}#6`);
  expect(await texts(page, ".request .who")).toEqual(["critic · local/other · default", "main · local/test · default"]);
  await page.click("#facts .link");
  expect(await page.innerText("#facts")).toMatch(/agent main\s+model local\/test\s+client default.*asked with critic/s);
});

test("space presses the focused button, and plays only when none has the focus", async () => {
  const page = await open(`${realTurns}#1`);
  await page.clock.pauseAt(Date.now() + 60_000);
  await page.focus("#forward");
  await page.keyboard.press("Space");
  expect([await lit(page), await page.textContent("#play")]).toEqual(["running.model", "Play"]);
  await page.click("h1");
  await page.keyboard.press("Space");
  expect(await page.textContent("#play")).toBe("Pause");
});

test.each([".turn >> nth=2", ".step >> nth=1", ".remark", "#filters [value=refused]"])(
  "space plays after a click on %s",
  async (selector) => {
    const page = await open(`${realTurns}#2`);
    await page.clock.pauseAt(Date.now() + 60_000);
    await page.click(selector);
    await page.keyboard.press("Space");
    expect(await page.textContent("#play")).toBe("Pause");
  },
);

test("space plays on the row that the arrow keys led to", async () => {
  const page = await open();
  await page.clock.pauseAt(Date.now() + 60_000);
  await page.focus(".turn");
  for (const key of ["ArrowDown", "Space"]) await page.keyboard.press(key);
  expect([await page.innerText("h1"), await page.textContent("#play")]).toEqual(["errors", "Pause"]);
});

test("after a session is chosen, the keys step and play, even if the menu has the focus again", async () => {
  const page = await open();
  await page.clock.pauseAt(Date.now() + 60_000);
  await page.focus("#session");
  await page.selectOption("#session", { index: 6 });
  const session = await page.inputValue("#session");
  await page.keyboard.press("Space");
  expect(await page.textContent("#play")).toBe("Pause");
  await page.focus("#session");
  for (const key of ["ArrowDown", "ArrowRight"]) await page.keyboard.press(key);
  expect([await page.inputValue("#session"), await lit(page)]).toEqual([session, "running.model"]);
});

test("Back returns to the previous turn at its step, and Forward leaves it again", async () => {
  const page = await open(`${realTurns}#1`);
  await page.keyboard.press("ArrowRight");
  await page.locator(".turn", { hasText: "#3" }).click();
  await page.keyboard.press("ArrowRight");
  await page.waitForURL(/#3\?step=2/);
  await page.goBack();
  expect([await page.innerText("h1"), await lit(page)]).toEqual(["answered", "running.model"]);
  await page.goForward();
  expect(await page.innerText("h1")).toBe("cancelled");
});

test.each(["filter=nonsense", "filter=unsaved", "session=mcp_gone"])("%s in the address is dropped", async (query) => {
  const page = await open(`${realTurns}#?${query}`);
  await page.waitForURL(/#9$/);
  expect(await texts(page, "#filters [aria-pressed=true], option:checked")).toEqual(["All sessions", "all 9"]);
});

test("each turn shows its clock time, and each session its agent and time", async () => {
  const page = await open(realTurns, { locale: "en-GB" });
  expect(await texts(page, ".turn time")).toEqual(Array(9).fill(expect.stringMatching(/\d\d:\d\d:\d\d/)));
  expect((await texts(page, "option")).filter((text) => text.includes("together"))).toEqual([
    expect.stringMatching(/together · critic · .*\d\d:\d\d/),
    expect.stringMatching(/together · main · .*\d\d:\d\d/),
  ]);
});

test("a refused tool whose name has a dot and a space is named", async () => {
  const page = await open(`${realTurns}#8`);
  expect(await page.innerText(".remark.denied")).toContain("A call to no.such tool was refused.");
});

/** Opens the page of three seeded turns, after these changes. Each turn has 11 transitions, a second apart. */
async function openSeeded(changes: string[], hash = "") {
  await using seeded = createSite();
  await seeded.withStore((store) => [seedTurns(store, 3), changes.map((sql) => store.run(sql))]);
  return await open((await inspect(seeded)) + hash);
}

test("three seconds with the store locked show as a wait, and the tool keeps only its own time", async () => {
  await using locked = createSite({ tools: { quick: tool('globalThis.lockStore(); return "ran";') } });
  const peer = await locked.embed();
  globalThis.lockStore = () => {
    const other = new Database(locked.home.database);
    other.run("BEGIN IMMEDIATE");
    setTimeout(() => other.close(), 3000);
  };
  locked.model.script(call("quick"));
  await peer.prompt("go");
  await peer.close();
  const page = await open(await inspect(locked));
  const readLane = (name) => page.locator(".lane", { hasText: name }).locator(".time").textContent();
  expect([await readLane("waiting for the store"), await readLane("tool quick")]).toEqual([
    expect.stringMatching(/^[34]\.\d s$/),
    expect.stringMatching(/ ms$/),
  ]);
  expect(await texts(page, ".turn .tag")).toEqual(["answered", "store wait"]);
  await page.click(".remark");
  expect(await page.textContent(".step[aria-current]")).toStartWith("waiting for the store");
});

test("TIME_LIMIT names the tool that was running", async () => {
  const stop = "event = 'timeout', state = 'running.stopping', reason = 'TIME_LIMIT'";
  const page = await openSeeded([`UPDATE transitions SET ${stop} WHERE id = 6`], "#1");
  expect(await page.innerText(".remark.error")).toMatch(/TIME_LIMIT.*\(lookup\)/);
});

test("a turn that summarised is marked, and a filter finds it", async () => {
  const page = await openSeeded(["UPDATE transitions SET state = 'running.summarising' WHERE id = 17"]);
  await page.click("#filters [value=summarised]");
  expect(await texts(page, ".turn :is(.name, .tag)")).toEqual(["Prompt 2", "answered", "summarised"]);
});

test("a cost is shown as stated, marked as an estimate, or left out", async () => {
  const page = await openSeeded([
    "UPDATE turns SET cost = 0.01234 WHERE id = 2",
    "UPDATE turns SET cost = 1.5, estimated = 1 WHERE id = 3",
  ]);
  expect(await texts(page, ".turn .cost")).toEqual(["~$1.50", "$0.0123", ""]);
  expect(await page.innerText("#facts")).toContain("estimated cost ~$1.50");
});

test.each([360, 900])("at %i px the list of turns is on the first screen", async (width) => {
  const page = await open(realTurns, { viewport: { width, height: 640 } });
  const { y, height } = await page.locator(".turn").first().boundingBox();
  expect([y >= 0, y + height <= 640]).toEqual([true, true]);
});

test.each(["light", "dark"])("in the %s scheme every colour of text has a contrast of 4.5:1", async (colorScheme) => {
  const page = await open(realTurns, { colorScheme });
  const faint = await page.evaluate(() => {
    const canvas = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
    const probe = document.body.appendChild(document.createElement("span"));
    // WCAG 2's relative luminance, with the 0.05 that its contrast ratio adds.
    function measure(variable: string) {
      probe.style.color = `var(--${variable})`;
      canvas.fillStyle = getComputedStyle(probe).color;
      canvas.fillRect(0, 0, 1, 1);
      const toLinear = (value) => (value <= 0.04045 ? value / 12.92 : ((value + 0.055) / 1.055) ** 2.4);
      const [red, green, blue] = [...canvas.getImageData(0, 0, 1, 1).data].map((byte) => toLinear(byte / 255));
      return 0.2126 * red + 0.7152 * green + 0.0722 * blue + 0.05;
    }
    return ["faint", "blue", "teal", "violet", "green", "amber", "rose", "red"].flatMap((hue) => {
      probe.style.setProperty("--hue", `var(--${hue})`);
      const isFaint = (ground) => Math.abs(Math.log(measure(hue) / measure(ground))) < Math.log(4.5);
      return ["page", "card", "wash"].filter(isFaint).map((ground) => `${hue} on ${ground}`);
    });
  });
  expect(faint).toEqual([]);
});

test("a hostile title stays text", async () => {
  const page = await open(`${realTurns}#5`);
  expect(await texts(page, "h1, .turn[aria-current] .name")).toEqual([HOSTILE, HOSTILE]);
  expect(await page.locator("img, h1 *").count()).toBe(0);
});

test("the page's policy forbids a request even to its own script", async () => {
  const page = await open();
  await expect(page.evaluate((url) => fetch(url, { mode: "no-cors" }), site.model.url)).rejects.toThrow();
  expect(noise.splice(0).join()).toContain("Content Security Policy");
});

test.each([
  [360, 640],
  [768, 600],
  [1100, 700],
  [1259, 600],
  [1280, 600],
])("at %i by %i px the page does not scroll sideways, and every lit state is in view", async (width, height) => {
  const page = await open(`${realTurns}#2`, { viewport: { width, height }, colorScheme: "dark" });
  // The state counts as seen if nothing clips or covers it at its corners.
  const isLitInView = () =>
    page.$eval(".state.lit:not(.group)", (state) => {
      const { left, top, right, bottom } = state.getBoundingClientRect();
      const corners = [document.elementFromPoint(left + 6, top + 6), document.elementFromPoint(right - 6, bottom - 6)];
      return corners.every((corner) => state.contains(corner));
    });
  await page.keyboard.press("Home");
  for (const _ of await texts(page, ".step")) {
    expect(await isLitInView()).toBe(true);
    await page.click("#forward");
  }
  await page.click(".track .in-awaiting-denied");
  expect(await isLitInView()).toBe(true);
  await page.locator(".turn", { hasText: "#5" }).click();
  expect(await isLitInView()).toBe(true);
  expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBeLessThanOrEqual(width);
});

test("in a narrow window, choosing a filter does not scroll the filters away", async () => {
  const page = await open(realTurns, { viewport: { width: 360, height: 640 } });
  await page.click("#filters [value=answered]");
  const { y } = await page.locator("#filters").boundingBox();
  expect(y).toBeWithin(0, 640);
});

test("an empty store shows the chart and a hint", async () => {
  await using empty = createSite();
  const page = await open(await inspect(empty));
  expect(await page.isVisible('[data-state="awaiting-denied"]')).toBe(true);
  expect(await page.innerText("#subtitle")).toContain("no turns yet");
  expect(await page.isVisible("#player")).toBe(false);
});

test("a full page lists its turns, draws bars for those in view only, and shows one whose transitions are gone", async () => {
  await using full = createSite();
  await full.withStore((store) => {
    seedTurns(store, MAX_TURNS + 1, 9);
    store.run("DELETE FROM transitions WHERE turn_id <= 2");
  });
  const page = await open(await inspect(full));
  expect(await page.locator(".turn").count()).toBe(MAX_TURNS);
  expect(await page.innerText("#written")).toContain("newest 1,000 of 1,001");
  await page.locator(".turn .bar").first().waitFor();
  expect(await page.locator(".turn:has(.bar)").count()).toBeLessThan(MAX_TURNS / 10);
  const stops = await page.$$eval("button:not([tabindex='-1'], [hidden]), select", (all) =>
    all.map((stop) => stop.id || stop.className.split(" ")[0]),
  );
  expect(stops).toEqual(["session", "is-all", "is-answered", "turn", "back", "play", "forward", "step"]);
  // Chromium lays out every row that it has skipped to find the next tab stop, which froze the page for seconds.
  expect(await page.$eval(".turn", (row) => getComputedStyle(row).contentVisibility)).toBe("visible");
  await page.locator(".turn").last().click();
  expect(await page.innerText("main header")).toMatch(/Prompt 2\s.*answered\s+58.0 s.*transitions are gone/s);
  expect(await lit(page)).toBe("");
});
