// Where things go on the chart. What there is to draw comes from the machine alone.
// The positions are set here, because an automatic layout of this machine does not fit on a screen.

export type Box = { x: number; y: number; width: number; height: number };

/**
 * `path` is SVG's `M x y` followed by `H x` and `V y`. `label` is the middle of the text, or its `anchor`ed end.
 * The text has a line for each transition, unless `lines` asks for a single line or for one word on each.
 */
export type Route = { path: string; label?: [number, number]; anchor?: "start" | "end"; lines?: "single" | "words" };

export const SHEET = { width: 992, height: 692 };

const placeBox = (x: number, y: number, width = 140, height = 48): Box => ({ x, y, width, height });

// The middle row is the way to an answer. Tool calls loop above it, and what goes wrong is handled below it.
export const BOXES: Record<string, Box> = {
  "awaiting-denied": placeBox(534, 20, 160),
  running: placeBox(20, 104, 952, 420),

  "running.summarising": placeBox(56, 164),
  "running.next": placeBox(300, 164),
  "running.gate": placeBox(544, 164),
  "running.tool": placeBox(788, 164),

  "running.fitting": placeBox(56, 300),
  "running.model": placeBox(300, 300),
  "running.settling": placeBox(544, 300),
  "running.committing": placeBox(788, 300),

  "running.backoff": placeBox(56, 436),
  "running.recovering": placeBox(300, 436),
  "running.stopping": placeBox(544, 436),
  "running.locked": placeBox(788, 436),

  cancelling: placeBox(264, 564, 440, 108),
  "cancelling.draining": placeBox(300, 604),
  "cancelling.recording": placeBox(544, 604),
  done: placeBox(788, 604),
};

/** Routes by `from/to`. One with no `from` leads to an initial state. An arrow that is not listed is drawn straight. */
export const ROUTES: Record<string, Route> = {
  "/running": { path: "M126 64 V104" },
  "/running.fitting": { path: "M33 324 H56" },
  "running.fitting/running.model": { path: "M196 324 H300", label: [246, 312] },
  "running.model/running.settling": { path: "M440 324 H544", label: [490, 312] },
  "running.settling/running.committing": { path: "M684 324 H788", label: [734, 312] },
  "running.committing/done": { path: "M928 324 H952 V628 H928", label: [944, 562], anchor: "end" },

  "running.fitting/running.summarising": { path: "M92 300 V212", label: [100, 234], anchor: "start" },
  "running.summarising/running.fitting": { path: "M72 212 V300", label: [65, 256], anchor: "end" },

  "running.model/running.next": { path: "M370 300 V212", label: [362, 282], anchor: "end" },
  "running.next/running.gate": { path: "M440 179 H544", label: [490, 167] },
  "running.next/running.fitting": { path: "M324 212 V260 H160 V300", label: [274, 248] },
  "running.next/running.settling": { path: "M416 212 V260 H580 V300", label: [494, 248] },
  "running.gate/running.tool": { path: "M684 188 H788", label: [734, 176] },
  "running.gate/running.next": { path: "M544 197 H440", label: [494, 209] },
  "running.gate/running.settling": { path: "M614 212 V300", label: [622, 234], anchor: "start" },
  "running.gate/awaiting-denied": { path: "M614 164 V68", label: [622, 89], anchor: "start" },
  "running.tool/running.next": { path: "M818 164 V136 H390 V164", label: [734, 124] },
  "running.tool/running.settling": { path: "M858 212 V260 H648 V300", label: [760, 248] },
  "running.tool/awaiting-denied": { path: "M858 164 V54 H694", label: [810, 66] },
  "awaiting-denied/running.tool": { path: "M694 34 H898 V164", label: [796, 22] },
  "awaiting-denied/running.next": { path: "M534 44 H350 V164", label: [442, 32] },

  "running.fitting/running.recovering": { path: "M176 348 V376 H340 V436", label: [248, 364] },
  "running.model/running.recovering": { path: "M370 348 V436", label: [378, 366], anchor: "start" },
  "running.recovering/running.backoff": { path: "M300 460 H196", label: [250, 480] },
  "running.recovering/running.fitting": { path: "M320 436 V398 H152 V348", label: [233, 411], lines: "single" },
  "running.recovering/running.settling": { path: "M416 436 V388 H580 V348", label: [494, 376] },
  "running.backoff/running.fitting": { path: "M72 436 V348", label: [80, 392], anchor: "start", lines: "words" },

  "running/running.stopping": { path: "M614 524 V484", label: [622, 508], anchor: "start" },
  "running.stopping/running.settling": { path: "M614 436 V348", label: [622, 412], anchor: "start" },
  "running.committing/running.locked": { path: "M858 348 V436", label: [866, 388], anchor: "start", lines: "words" },
  "running.locked/running.settling": { path: "M818 436 V388 H648 V348", label: [736, 376] },

  "running/cancelling": { path: "M484 524 V564", label: [492, 542], anchor: "start" },
  "/cancelling.draining": { path: "M277 628 H300" },
  "cancelling.draining/cancelling.recording": { path: "M440 636 H544", label: [490, 609] },
  "cancelling.recording/done": { path: "M684 636 H788", label: [744, 616] },
};
