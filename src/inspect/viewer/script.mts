// The replay page's script. It is inlined as it stands, so it can import types only.
// Stored text enters the page through `make` and `textContent` alone, and so is never markup.
import type { Replay, Replays, Step } from "../replay.ts";

const STEP_MS = 700;
const FILTERS = ["all", "answered", "refused", "failed", "cancelled", "interrupted", "running"];

function part(id: string): HTMLElement {
  return document.getElementById(id) as HTMLElement;
}

const { turns, total, writtenAt, reasons }: Replays = JSON.parse(part("replays").textContent);
const sessionMenu = part("session") as HTMLSelectElement;
const dates = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

let filter = "all";
let listed: Replay[] = [];
let turn: Replay | undefined;
let cursor = 0;
let player: number | undefined;

function make(tag: string, className: string, ...children: (Node | string)[]): HTMLElement {
  const element = Object.assign(document.createElement(tag), { className });
  element.append(...children);
  return element;
}

function button(className: string, onclick: () => void, ...children: (Node | string)[]): HTMLElement {
  return Object.assign(make("button", className, ...children), { onclick });
}

function duration(ms: number): string {
  if (ms < 999.5) return `${ms.toFixed(ms < 10 ? 1 : 0)} ms`;
  if (ms < 59_950) return `${(ms / 1000).toFixed(1)} s`;
  const seconds = Math.round(ms / 1000);
  return `${Math.floor(seconds / 60)} min ${seconds % 60} s`;
}

function durationOf({ status, ms, steps }: Replay): string {
  if (status === "interrupted" && steps.length === 0) return "time unknown";
  return (status === "interrupted" || status === "running" ? "≥ " : "") + duration(ms);
}

const count = new Intl.NumberFormat().format;
const share = (ms: number, whole: Replay): string => `${(100 * ms) / (whole.ms || 1)}%`;
const titleOf = ({ title }: Replay): string => title || "Untitled session";
const nameOf = (state: string): string => state.replace("running.", "");
const isRefused = ({ remarks }: Replay): boolean => remarks.some(({ tone }) => tone === "denied");

/** The class that gives a state its colour. */
const hueOf = ({ state }: Step): string => `in-${nameOf(state).split(".")[0]}`;

function bar(step: Step, whole: Replay): HTMLElement {
  const element = make("span", `bar ${hueOf(step)}`);
  element.style.left = share(step.at, whole);
  element.style.width = share(step.ms ?? 0, whole);
  return element;
}

/** Makes one child the current one, and scrolls the list, never the page, to show it. */
function mark(list: HTMLElement, at: number): void {
  list.querySelector("[aria-current]")?.removeAttribute("aria-current");
  const row = list.children[at];
  if (!row) return;
  row.setAttribute("aria-current", "true");
  if (list.contains(document.activeElement)) (row as HTMLElement).focus({ preventScroll: true });
  reveal(list, row);
}

function reveal(frame: HTMLElement, element: Element): void {
  const [outer, inner] = [frame.getBoundingClientRect(), element.getBoundingClientRect()];
  const overhang = (start: number, end: number): number => Math.min(0, start - 24) || Math.max(0, end + 24);
  frame.scrollBy(
    overhang(inner.left - outer.left, inner.right - outer.right),
    overhang(inner.top - outer.top, inner.bottom - outer.bottom),
  );
}

function rowOf(each: Replay): HTMLElement {
  const tokens = (each.inputTokens ?? 0) + (each.outputTokens ?? 0);
  const strip = make("span", "strip");
  const row = button(
    "turn",
    () => choose(each),
    make("bdi", "name", titleOf(each)),
    make("span", "soft", durationOf(each)),
    make(
      "span",
      "tags",
      make("span", `tag is-${each.status}`, each.status),
      isRefused(each) ? make("span", "tag is-refused", "refused") : "",
    ),
    make("span", "soft", tokens ? `${count(tokens)} tokens · ` : "", `#${each.id}`),
    strip,
  );
  // A thousand rows can hold tens of thousands of bars, so each row gets its own as it comes into view.
  row.addEventListener("contentvisibilityautostatechange", (event) => {
    if (!(event as ContentVisibilityAutoStateChangeEvent).skipped)
      strip.replaceChildren(...each.steps.map((step) => bar(step, each)));
  });
  return row;
}

function showList(wanted = turn): void {
  const ofSession = turns.filter(({ sessionId }) => [sessionId, ""].includes(sessionMenu.value));
  const passing = (name: string): Replay[] =>
    ofSession.filter((each) => name === "all" || name === each.status || (name === "refused" && isRefused(each)));
  for (const chip of part("filters").querySelectorAll("button")) {
    const amount = passing(chip.value).length;
    chip.hidden = amount === 0 && chip.value !== filter;
    chip.ariaPressed = String(chip.value === filter);
    chip.replaceChildren(`${chip.value} `, make("b", "", count(amount)));
  }
  listed = passing(filter);
  part("turns").replaceChildren(...listed.map(rowOf));
  choose(wanted && listed.includes(wanted) ? wanted : listed[0]);
}

/** A lane for each state that the turn stayed in, and for each tool that it ran. */
function lanesOf(shown: Replay): HTMLElement[] {
  const stays = [...shown.steps.entries()].filter(([, { state }]) => state !== "running.next" && state !== "done");
  const lanes = Map.groupBy(stays, ([, { state, tool }]) =>
    state === "running.tool" && tool ? `tool ${tool}` : (nameOf(state).split(".")[0] as string),
  );
  return [...lanes].map(([name, steps]) => {
    const ms = steps.reduce((sum, [, step]) => sum + (step.ms ?? 0), 0);
    const known = steps.some(([, step]) => step.ms !== undefined);
    const bars = steps.map(([at, step]) => {
      const title = `${step.state}: ${step.ms === undefined ? "time unknown" : duration(step.ms)}`;
      const element = Object.assign(bar(step, shown), { title, onclick: () => jump(at) });
      element.dataset.step = String(at);
      return element;
    });
    return make(
      "div",
      "lane",
      make("span", "name", name),
      make("span", "track", ...bars),
      make("span", "", known ? duration(ms) : "unknown"),
      make("span", "soft", known ? `${Math.round((100 * ms) / (shown.ms || 1))}%` : ""),
    );
  });
}

function factsOf(shown: Replay): HTMLElement[] {
  const { inputTokens, outputTokens } = shown;
  const tokens = `${count(inputTokens ?? 0)} tokens in, ${count(outputTokens ?? 0)} out`;
  return [
    make("span", `tag is-${shown.status}`, shown.status),
    make("b", "", durationOf(shown)),
    ...(inputTokens || outputTokens ? [make("span", "", tokens)] : []),
    make("span", "soft", `#${shown.id}, ${dates.format(shown.startedAt * 1000)}`),
    make("code", "soft", shown.sessionId),
  ];
}

function stepRowOf(step: Step, at: number): HTMLElement {
  const row = button(
    `step ${hueOf(step)}`,
    () => jump(at),
    make("span", "name", nameOf(step.state), " ", make("span", "soft", step.tool ?? "")),
    make("span", "soft", step.ms === undefined || step.state === "running.next" ? "" : duration(step.ms)),
  );
  return Object.assign(row, { tabIndex: -1 });
}

function choose(chosen?: Replay): void {
  turn = chosen;
  const { steps = [], remarks = [] } = chosen ?? {};
  if (chosen) history.replaceState(null, "", `#${chosen.id}`);
  mark(part("turns"), chosen ? listed.indexOf(chosen) : -1);
  document.body.classList.toggle("no-steps", steps.length === 0);
  part("title").textContent = chosen ? titleOf(chosen) : "The turn machine";
  part("facts").replaceChildren(...(chosen ? factsOf(chosen) : []));
  part("hint").hidden = chosen !== undefined;
  part("remarks").replaceChildren(
    ...remarks.map(({ tone, text, step }) =>
      step === undefined ? make("p", `remark ${tone}`, text) : button(`remark ${tone}`, () => jump(step), text),
    ),
  );
  part("steps").replaceChildren(...steps.map(stepRowOf));
  part("timeline").replaceChildren(make("h2", "soft", "Where the time went"), ...(chosen ? lanesOf(chosen) : []));
  jump(0);
}

/** The turn's whole path stays marked, and the step at the cursor is lit. */
function light(steps: Step[]): void {
  const holds = (id: string, { state, edge, event }: Step): boolean =>
    `${state}.`.startsWith(`${id}.`) ||
    id === edge ||
    // An initial state's arrow, which is taken along with the one into its parent.
    ((event === "prompt" || edge?.endsWith(`/${state.split(".")[0]}`) === true) && `/${state}.`.startsWith(`${id}.`));
  const step = steps[cursor];
  for (const shape of document.querySelectorAll<SVGElement>("[data-state], [data-edge]")) {
    const id = shape.dataset.state ?? shape.dataset.edge ?? "";
    const visited = steps.some((each) => holds(id, each));
    shape.classList.toggle("visited", visited);
    shape.classList.toggle("lit", step !== undefined && holds(id, step));
    if (id === step?.state) reveal(part("stage"), shape);
  }
}

function show(at: number): void {
  const steps = turn?.steps ?? [];
  cursor = Math.max(0, Math.min(at, steps.length - 1));
  light(steps);
  const step = steps[cursor];
  if (!step) return;
  const { state, event, tool, reason } = step;
  const breakable = (code: string): (Node | string)[] =>
    code.split(/(?<=_)/).flatMap((word) => [word, make("wbr", "")]);
  const terms = Object.entries({ state, event, tool, reason }).flatMap(([term, value]) =>
    value ? [make("dt", "soft", term), make("dd", term, ...breakable(value))] : [],
  );
  part("now").className = hueOf(step);
  part("now").replaceChildren(...terms, reason ? make("dd", "why soft", reasons[reason] ?? "") : "");
  part("position").textContent = `${cursor + 1} of ${steps.length}, at ${duration(step.at)}`;
  part("timeline").style.setProperty("--playhead", share(step.at, turn as Replay));
  part("timeline").querySelector(".lit")?.classList.remove("lit");
  part("timeline").querySelector(`[data-step="${cursor}"]`)?.classList.add("lit");
  mark(part("steps"), cursor);
}

function pause(): void {
  clearInterval(player);
  player = undefined;
  part("play").textContent = "Play";
}

function jump(at: number): void {
  pause();
  show(at);
}

function playOrPause(): void {
  const last = (turn?.steps.length ?? 0) - 1;
  if (player !== undefined || last < 1) {
    pause();
    return;
  }
  if (cursor === last) show(0);
  part("play").textContent = "Pause";
  player = window.setInterval(() => (cursor + 1 < last ? show(cursor + 1) : jump(last)), STEP_MS);
}

function showLinked(): void {
  filter = "all";
  sessionMenu.value = "";
  showList(turns.find(({ id }) => `#${id}` === location.hash));
}

function chooseNeighbour(by: number): void {
  const neighbour = turn && listed[listed.indexOf(turn) + by];
  if (neighbour) choose(neighbour);
}

const KEYS: Record<string, () => void> = {
  ArrowLeft: () => jump(cursor - 1),
  ArrowRight: () => jump(cursor + 1),
  Home: () => jump(0),
  End: () => jump(Number.POSITIVE_INFINITY),
  ArrowUp: () => chooseNeighbour(-1),
  ArrowDown: () => chooseNeighbour(1),
  " ": playOrPause,
};

document.addEventListener("keydown", (event) => {
  const action = KEYS[event.key];
  if (!action || !turn || event.target === sessionMenu || event.altKey || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  action();
});
part("back").onclick = () => jump(cursor - 1);
part("forward").onclick = () => jump(cursor + 1);
part("play").onclick = playOrPause;

for (const value of FILTERS) {
  const pick = (): void => {
    filter = value;
    showList();
  };
  part("filters").append(Object.assign(button(`is-${value}`, pick), { value }));
}
const sessions = new Map(turns.map((each) => [each.sessionId, `${titleOf(each)} (${each.sessionId.slice(0, 12)})`]));
sessionMenu.append(new Option("All sessions", ""), ...[...sessions].map(([id, label]) => new Option(label, id)));
sessionMenu.onchange = () => showList();

const extent = total > turns.length ? `The newest ${count(turns.length)} of ${count(total)} turns, as` : "As";
part("written").textContent = `${extent} of ${dates.format(writtenAt * 1000)}`;
part("hint").textContent =
  turns.length > 0
    ? "No turn passes these filters."
    : "There are no turns yet. Send a prompt with prompt_send and run openprogram inspect again, or try openprogram demo.";
document.body.classList.toggle("no-turns", turns.length === 0);
window.onhashchange = showLinked;
showLinked();
