// The modules are imported as text, so that a bundle or an executable holds them too. Without the `.mts`, Bun finds
// them and tsc does not: they need the DOM's types, and have a tsconfig of their own.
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

const MODULES = { address, chart, data, dom, filters, heading, list, main, steps, timeline };

/** Bundles the page's script in memory, which takes a few milliseconds and spares the project a build step. */
export async function bundleScript(): Promise<string> {
  const { outputs } = await Bun.build({
    entrypoints: ["/viewer/main.mts"],
    files: Object.fromEntries(Object.entries(MODULES).map(([name, source]) => [`/viewer/${name}.mts`, source])),
    minify: { whitespace: true },
  });
  return new Blob(outputs).text();
}
