import svg from "../../docs/turn-machine.svg" with { type: "text" };
import { writePrivateFile } from "../base/files.ts";
import type { Home } from "../config/home.ts";
import { openStore } from "../store/database.ts";
import { loadReplays, type Replays } from "./replay.ts";
import body from "./viewer/body.html" with { type: "text" };
import layoutStyle from "./viewer/layout.css" with { type: "text" };
import listStyle from "./viewer/list.css" with { type: "text" };
import replayStyle from "./viewer/replay.css" with { type: "text" };
// The script's modules are imported as text, so that a bundle or an executable holds them too. Without the `.mts`,
// Bun finds them and tsc does not: they need the DOM's types, and have a tsconfig of their own.
import address from "./viewer/script/address" with { type: "text" };
import chart from "./viewer/script/chart" with { type: "text" };
import data from "./viewer/script/data" with { type: "text" };
import dom from "./viewer/script/dom" with { type: "text" };
import filters from "./viewer/script/filters" with { type: "text" };
import heading from "./viewer/script/heading" with { type: "text" };
import list from "./viewer/script/list" with { type: "text" };
import main from "./viewer/script/main" with { type: "text" };
import steps from "./viewer/script/steps" with { type: "text" };
import timeline from "./viewer/script/timeline" with { type: "text" };
import themeStyle from "./viewer/theme.css" with { type: "text" };

const TITLE = "<title>Turns · openprogram</title>";

const MODULES = { address, chart, data, dom, filters, heading, list, main, steps, timeline };

/** Bundles the page's script in memory, which takes a few milliseconds and spares the project a build step. */
async function bundleScript(): Promise<string> {
  const { outputs } = await Bun.build({
    entrypoints: ["/viewer/main.mts"],
    files: Object.fromEntries(Object.entries(MODULES).map(([name, source]) => [`/viewer/${name}.mts`, source])),
    minify: { whitespace: true },
  });
  return new Blob(outputs).text();
}

const hashForPolicy = (text: string): string => `'sha256-${Bun.CryptoHasher.hash("sha256", text, "base64")}'`;

function renderPage(replays: Replays, script: string): string {
  const style = themeStyle + listStyle + replayStyle + layoutStyle;
  const chartStyle = /<style>(.*)<\/style>/s.exec(svg)?.[1] ?? "";
  // Nothing may load, and nothing may run but the page's own script.
  const policy = [
    "default-src 'none'",
    `script-src ${hashForPolicy(script)}`,
    `style-src ${hashForPolicy(style)} ${hashForPolicy(chartStyle)}`,
    "base-uri 'none'",
    "form-action 'none'",
  ].join("; ");
  // With no `<` in it, stored text cannot end the element that holds it.
  const data = JSON.stringify(replays).replaceAll("<", "\\u003c");
  return `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
${TITLE}
<style>${style}</style>
</head>
<body>
${body.replace("<!-- chart -->", () => svg)}
<script type="application/json" id="replays">${data}</script>
<script type="module">${script}</script>
</body>
</html>
`;
}

/** Whether this file is a page of ours. Every version has begun its page with these lines, so keep them as they are. */
export async function isOwnPage(path: string): Promise<boolean> {
  const start = await Bun.file(path)
    .slice(0, 1000)
    .text()
    .catch(() => "");
  return start.startsWith("<!doctype html>\n") && start.includes(`\n${TITLE}\n`);
}

/** Writes the replay page for all sessions or for one, and returns the number of turns on it. */
export async function writePage(home: Home, path: string, sessionId?: string): Promise<number> {
  const script = await bundleScript();
  const store = await openStore(home, { evenIfFull: true });
  const replays = await loadReplays(store, sessionId).finally(store.close);
  writePrivateFile(path, renderPage(replays, script));
  return replays.turns.length;
}
