import { availableParallelism, cpus, type } from "node:os";

export function median(values: number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[Math.floor((sorted.length - 1) / 2)] + sorted[Math.floor(sorted.length / 2)]) / 2;
}

const CODEX = "native Codex";
const FEW = "with 100 sessions";
const GRAPH = "server-memory";

/** Each row: the measure, its unit, our figure, the other figure, whose that is, and the two ratios to stay within. */
const ROWS = [
  ["spawn to `tools/list`", "ms", "ours.start", "launcher.start", "Codex through npm", 0.9],
  ["spawn to `tools/list`", "ms", "ours.start", "codex.start", CODEX, undefined, 0.75],
  ["idle RSS", "MiB", "ours.idle", "codex.idle", CODEX, 0.85, 0.55],
  ["first turn of a process", "ms", "ours.first", "codex.first", CODEX, 0.4, 0.15],
  ["first turn, `openai` provider", "ms", "responses.first", "codex.first", CODEX, 0.4, 0.15],
  ["later turn", "ms", "ours.later", "codex.later", CODEX, 0.2, 0.08],
  ["later turn, `openai` provider", "ms", "responses.later", "codex.later", CODEX, 0.2, 0.08],
  ["cancel to model socket closed", "ms", "ours.cancel", "codex.later", `a later turn of ${CODEX}`, 0.1, 0.03],
  ["start-up with 100,000 sessions", "ms", "many.start", "few.start", FEW, 1.5, 1.1],
  ["`sessions_list` with 100,000 sessions", "ms", "many.list", "few.list", FEW, 1.5, 1.1],
  ["a turn with 100,000 sessions", "ms", "many.turn", "few.turn", FEW, 1.5, 1.1],
  ["a turn after 20,000 messages", "ms", "long.turn", "short.turn", "after 2,000", 1.5, 1.1],
  ["search of 20,000 notes, rare word", "ms", "notes.rare", "graph.rare", GRAPH, 0.1, 0.02],
  ["search of 20,000 notes, common word", "ms", "notes.common", "graph.common", GRAPH, 0.1, 0.02],
  ["search of 20,000 notes, question", "ms", "notes.question", "graph.question", GRAPH, 0.1, 0.02],
  ["turns a second, 64 at once", "/s", "oursLoaded.rate", "codexLoaded.rate", CODEX],
  ["peak RSS, 64 turns at once", "MiB", "oursLoaded.peak", "codexLoaded.peak", CODEX],
];

const brief = (value: number): string => (value >= 1000 ? value.toFixed(0) : value.toPrecision(3));
const line = (cells: string[]): string => `| ${cells.join(" | ")} |`;

/** A Markdown table of the medians, and the machine that they were taken on. */
export function report(samples: Record<string, number[]>, rounds: number): string {
  const rows = ROWS.map(([measure, unit, ourFigure, otherFigure, other, must, push]) => {
    const [ours, theirs] = [ourFigure, otherFigure].map((figure) => median(samples[figure]));
    const ratio = ours / theirs;
    const verdict = (most) => (most ? `${most} ${ratio <= most ? "met" : "**missed**"}` : "");
    return line([
      measure,
      `${brief(ours)} ${unit}`,
      `${brief(theirs)} ${unit}, ${other}`,
      brief(ratio),
      verdict(must),
      verdict(push),
    ]);
  });
  const head = ["measure", "openprogram", "against", "ratio", "must reach", "push toward"];
  const machine = `${availableParallelism()} cores of ${cpus()[0].model}, ${type()}, Bun ${Bun.version}`;
  return [line(head), line(head.map(() => "---")), ...rows, "", `Medians of ${rounds} rounds on ${machine}.`].join(
    "\n",
  );
}
