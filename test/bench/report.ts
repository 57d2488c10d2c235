import { availableParallelism, cpus, type } from "node:os";

export function median(values: number[]): number {
  const sorted = values.toSorted((a, b) => a - b);
  return (sorted[Math.floor((sorted.length - 1) / 2)] + sorted[Math.floor(sorted.length / 2)]) / 2;
}

const CODEX = "native Codex";
const FEW = "with 100 sessions";
const GRAPH = "server-memory";

/** Each row has the measure, its unit and our figure, and then the figure that it is held against and what that is. */
const ROWS = [
  ["Spawn to `tools/list`", "ms", "ours.start", "codex.start", CODEX],
  ["Idle RSS", "MiB", "ours.idle", "codex.idle", CODEX],
  ["First turn of a process", "ms", "ours.first", "codex.first", CODEX],
  ["First turn, `openai` provider", "ms", "responses.first", "codex.first", CODEX],
  ["Later turn", "ms", "ours.later", "codex.later", CODEX],
  ["Later turn, `openai` provider", "ms", "responses.later", "codex.later", CODEX],
  ...[
    ["Start-up", "start"],
    ["First turn", "first"],
    ["Later turn", "later"],
  ].map(([measure, figure]) => [
    `${measure} in a shared repository`,
    "ms",
    `oursInRepository.${figure}`,
    `codexInRepository.${figure}`,
    CODEX,
  ]),
  ["Cancel to model socket closed", "ms", "ours.cancel"],
  ["Turns a second, 64 at once", "/s", "oursLoaded.rate", "codexLoaded.rate", CODEX],
  ["Peak RSS, 64 turns at once", "MiB", "oursLoaded.peak", "codexLoaded.peak", CODEX],
  ["`agent_ask` of eight agents", "ms", "panel.eight", "panel.one", "of one"],
  ["A turn with 2 MiB of files", "ms", "files.large", "files.small", "with 200 KiB"],
  ["Store growth, files to eight agents", "MiB", "growth.eight", "growth.one", "to one"],
  ["`file_search` of 4,000 files", "ms", "repository.search", "repository.ripgrep", "`rg -iF`"],
  ["`git_diff` of 50 of them", "ms", "repository.diff", "repository.git", "`git diff HEAD`"],
  ["Start-up with 100,000 sessions", "ms", "many.start", "few.start", FEW],
  ["`sessions_list` with 100,000 sessions", "ms", "many.list", "few.list", FEW],
  ["A turn with 100,000 sessions", "ms", "many.turn", "few.turn", FEW],
  ["A turn after 20,000 messages", "ms", "long.turn", "short.turn", "after 2,000"],
  ["`session_search` of 200,000 messages", "ms", "manyMessages.search", "someMessages.search", "of 20,000"],
  ["20,000 notes by words, a rare word", "ms", "notes.rare", "graph.rare", GRAPH],
  ["20,000 notes by words, a common word", "ms", "notes.common", "graph.common", GRAPH],
  ["20,000 notes by words, a question", "ms", "notes.question", "graph.question", GRAPH],
  ["20,000 notes by meaning, first search", "ms", "meaning.first"],
  ["20,000 notes by meaning, a later one", "ms", "meaning.later"],
  ["RSS while searching by meaning", "MiB", "meaning.resident"],
  ["RSS five idle minutes after that", "MiB", "afterSearch.after", "afterSearch.before", "before"],
  ["`memory brief` over 20,000 notes", "ms", "brief.brief", "ours.start", "the server's start"],
  ...["note", "query", "document"].flatMap((kind) => [
    [`A ${kind} of ten times the size`, "ms", `${kind}10.time`, `${kind}1.time`, "the usual size"],
    [`Peak RSS for that ${kind}`, "MiB", `${kind}10.peak`, `${kind}1.peak`, "the usual size"],
  ]),
];

const brief = (value: number): string => (value >= 1000 ? value.toFixed(0) : value.toPrecision(3));
const line = (cells: string[]): string => `| ${cells.join(" | ")} |`;

/** A Markdown table of the medians, and the machine that they were taken on. */
export function report(samples: Record<string, number[]>, rounds: number): string {
  const rows = ROWS.map(([measure, unit, ourFigure, otherFigure, other]) => {
    const ours = median(samples[ourFigure]);
    const theirs = otherFigure && median(samples[otherFigure]);
    const comparison = theirs ? [`${brief(theirs)} ${unit}, ${other}`, (ours / theirs).toPrecision(3)] : ["", ""];
    return line([measure, `${brief(ours)} ${unit}`, ...comparison]);
  });
  const head = ["Measure", "openprogram", "Against", "Ratio"];
  const machine = `${availableParallelism()} cores of ${cpus()[0].model}, ${type()}, Bun ${Bun.version}`;
  return [line(head), line(head.map(() => "---")), ...rows, "", `Medians of ${rounds} rounds on ${machine}.`].join(
    "\n",
  );
}
