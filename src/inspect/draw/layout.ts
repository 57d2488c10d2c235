// Where things go on the chart. What there is to draw comes from the machine alone.
// Positions are given, as an automatic layout of this machine is over twice as tall and does not fit on a screen.

export type Box = { x: number; y: number; width: number; height: number };

/** `path` is SVG's `M x y` and then `H x` or `V y`. `label` is the middle of the words, or their `anchor`ed end. */
export type Route = { path: string; label?: [number, number]; anchor?: "start" | "end"; oneLine?: true };

export const SHEET = { width: 908, height: 596 };

const at = (x: number, y: number, width = 128, height = 48): Box => ({ x, y, width, height });

export const BOXES: Record<string, Box> = {
  "awaiting-denied": at(496, 20, 160),
  running: at(20, 116, 868, 308),
  "running.model": at(56, 180),
  "running.next": at(284, 180),
  "running.gate": at(512, 180),
  "running.tool": at(740, 180),
  "running.backoff": at(56, 340),
  "running.settling": at(512, 340),
  "running.committing": at(740, 340),
  cancelling: at(248, 468, 412, 108),
  "cancelling.draining": at(284, 510),
  "cancelling.recording": at(512, 510),
  done: at(740, 510),
};

/** By `from/to`. One with no `from` leads to an initial state. An arrow that is not listed is drawn straight. */
export const ROUTES: Record<string, Route> = {
  "/running": { path: "M120 72 V116" },
  "/running.model": { path: "M33 204 H56" },
  "/cancelling.draining": { path: "M261 534 H284" },
  "running/cancelling": { path: "M454 424 V468", label: [462, 445], anchor: "start" },
  "running/running.settling": { path: "M576 424 V388", label: [568, 409], anchor: "end" },
  "running.model/running.model": { path: "M132 180 V144 H164 V180", label: [172, 139], anchor: "start", oneLine: true },
  "running.model/running.next": { path: "M184 196 H284", label: [234, 177] },
  "running.model/running.backoff": { path: "M150 228 V340", label: [158, 308], anchor: "start" },
  "running.model/running.settling": { path: "M172 228 V272 H284 V364 H512", label: [398, 352], oneLine: true },
  "running.backoff/running.model": { path: "M72 340 V228", label: [80, 300], anchor: "start" },
  "running.next/running.gate": { path: "M412 196 H512", label: [462, 184] },
  "running.next/running.model": { path: "M284 214 H184", label: [234, 226] },
  "running.gate/running.tool": { path: "M640 204 H740", label: [690, 185] },
  "running.gate/awaiting-denied": { path: "M576 180 V68", label: [568, 97], anchor: "end", oneLine: true },
  "running.gate/running.next": { path: "M512 214 H412", label: [462, 233] },
  "running.gate/running.settling": { path: "M576 228 V340", label: [568, 304], anchor: "end", oneLine: true },
  "running.tool/awaiting-denied": { path: "M788 180 V54 H656", label: [722, 66] },
  "running.tool/running.next": { path: "M788 228 V272 H348 V228", label: [690, 260], oneLine: true },
  "running.tool/running.settling": { path: "M820 228 V308 H608 V340", label: [706, 296], oneLine: true },
  "running.settling/running.committing": { path: "M640 356 H740", label: [690, 344] },
  "running.committing/running.settling": { path: "M740 374 H640", label: [690, 393] },
  "running.committing/done": { path: "M820 388 V510", label: [812, 464], anchor: "end" },
  "awaiting-denied/running.tool": { path: "M656 34 H820 V180", label: [738, 22] },
  "awaiting-denied/running.next": { path: "M496 44 H348 V180", label: [422, 32] },
  "cancelling.draining/cancelling.recording": { path: "M412 542 H512", label: [462, 515] },
  "cancelling.recording/done": { path: "M640 534 H740", label: [698, 522] },
};
