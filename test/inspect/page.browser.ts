import { afterAll, afterEach, beforeAll, expect, test } from "bun:test";
import type { Browser } from "playwright-core";
import { MAX_TURNS } from "../../src/inspect/replay.ts";
import { readTransitions } from "../../src/store/transitions.ts";
import { call, say, stall } from "../support/model.ts";
import { createSite, tool } from "../support/site.ts";
import { launchChromium } from "./browser.ts";
import { seedTurns } from "./seed.ts";

const HOSTILE = '</script><img src=x onerror="document.title=1"><!-- $& <b>bold</b>';

const site = createSite({
  tools: {
    lookup: tool('return "found";'),
    deploy: tool('return "deployed";', { readOnly: false }),
    crawl: tool('ctx.progress("crawling"); await new Promise(() => {});'),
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

  site.model.script(call("crawl"));
  await peer.begin("prompt_send", { prompt: "interrupted" }).reported("crawling");
  const crawling = (store) =>
    readTransitions(store).some((each) => each.state === "running.tool" && each.tool === "crawl");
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

const TO_GATE = ["running.model", "running.next", "running.gate"];
const TO_ANSWER = ["running.next", "running.model", "running.settling", "running.committing", "done"];

test.each([
  ["an answered", 1, "answered", [...TO_GATE, "running.tool", ...TO_ANSWER]],
  ["a refused", 2, "answered", [...TO_GATE, "awaiting-denied", ...TO_ANSWER]],
  ["a cancelled", 3, "cancelled", ["running.model", "cancelling.draining", "cancelling.recording", "done"]],
  ["an interrupted", 6, "interrupted", [...TO_GATE, "running.tool"]],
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
    "ruling [needs approval]",
    "deploy",
    "APPROVAL_UNAVAILABLE_NON_INTERACTIVE",
    "It needs an approval, and nobody is there to give one.",
  ]);
});

test("the timeline has a lane for each state and tool, and a bar leads to its step", async () => {
  const page = await open(`${realTurns}#1`);
  expect(await texts(page, ".lane .name")).toEqual(["model", "gate", "tool lookup", "settling", "committing"]);
  await page.click(".track .in-tool");
  expect(await lit(page)).toBe("running.tool");
});

test("play steps through a turn, pauses, and stops at the end", async () => {
  const page = await open(`${realTurns}#3`);
  await page.clock.pauseAt(Date.now() + 60_000);
  await page.click("#play");
  await page.clock.runFor(1000);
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
  expect(await texts(page, ".turn .name")).toEqual(["refused"]);
  await page.selectOption("#session", { index: 3 });
  expect([await texts(page, ".turn"), await page.innerText("#hint")]).toEqual([[], "No turn passes these filters."]);
  await page.click("#filters [value=all]");
  expect(await texts(page, ".turn .name")).toEqual(["answered", "answered"]);
  await page.keyboard.press("ArrowDown");
  expect(page.url()).toEndWith("#1");
  await page.goto(`${realTurns}#3`);
  await page.locator("h1", { hasText: "cancelled" }).waitFor();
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

test.each([360, 768, 1100, 1280])(
  "at %i px the page does not scroll sideways, and the lit state is in view",
  async (width) => {
    const page = await open(`${realTurns}#5`, { viewport: { width, height: 800 }, colorScheme: "dark" });
    await page.keyboard.press("End");
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBeLessThanOrEqual(width);
    const box = await page.locator('[data-state="done"]').boundingBox();
    expect(box.x + box.width).toBeLessThanOrEqual(width);
  },
);

test("an empty store gives the chart and a hint", async () => {
  await using empty = createSite();
  const page = await open(await inspect(empty));
  expect(await page.isVisible('[data-state="awaiting-denied"]')).toBe(true);
  expect(await page.innerText("#hint")).toContain("no turns yet");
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
  await page.locator(".turn").last().click();
  expect(await page.innerText("main header")).toMatch(/Prompt 2\s+answered\s+48.0 s.*transitions are gone/s);
  expect(await lit(page)).toBe("");
});
