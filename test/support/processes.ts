import { tool } from "./site.ts";

/** Waits for what sends no signal, such as the death of another process's child. */
export async function eventually(holds: () => unknown) {
  while (!(await holds())) await Bun.sleep(5);
}

/** A zombie is dead: it only waits for its parent. */
export function isRunning(pid: number | string) {
  return /^\s*[^Z\s]/.test(Bun.spawnSync(["ps", "-o", "stat=", "-p", String(pid)]).stdout.toString());
}

/** Starts a shell with a child, both deaf to SIGTERM, reports `pids <shell> <child>`, and never returns. */
export const stubborn = tool(`
  const file = Bun.file(import.meta.dir + "/" + crypto.randomUUID());
  ctx.spawn(["sh", "-c", 'trap "" TERM; sleep 60 & echo $$ $! >"$0.new"; mv "$0.new" "$0"; wait', file.name]);
  while (!(await Bun.file(file.name).exists())) await Bun.sleep(2);
  ctx.progress("pids " + (await file.text()).trim());
  await new Promise(() => {});`);
