import { CString, toArrayBuffer } from "bun:ffi";
import { isObject } from "../../base/json.ts";
import { log, redact } from "../../base/log.ts";
import { openLibc } from "../../base/system.ts";
import { getMinimalEnvironment } from "../processes/groups.ts";

type Libc = ReturnType<typeof openLibc>;
type Listener = (...values: unknown[]) => unknown;

const ERROR_EVENTS: unknown[] = ["uncaughtException", "uncaughtExceptionMonitor", "unhandledRejection"];
const LISTENER_METHODS = [
  "on",
  "once",
  "addListener",
  "prependListener",
  "prependOnceListener",
  "off",
  "removeListener",
];

class ExitRefusedError extends Error {}

/**
 * Points descriptor 1 at stderr, so that nothing a module prints reaches stdout, whether by `console.log`, `Bun.write`
 * or a child of its own. A writer taken from `Bun.stdout` beforehand has its own descriptor and keeps the real stdout.
 */
function divertStdout({ dup2 }: Libc): void {
  if (dup2(2, 1) !== 1) throw new Error("stdout cannot be protected from them");
}

/**
 * Deleting a variable from `process.env` leaves it in the environment that the process started with, and Bun gives
 * that one to a `Worker` and its children. So each secret that was deleted is overwritten there too.
 */
function eraseDeletedSecrets({ getenv }: Libc): void {
  // Bun shows that environment to nothing but a child.
  const listing = Bun.spawnSync(["/usr/bin/env"]).stdout.toString();
  for (const name of listing.match(/^\w+(?==)/gm) ?? []) {
    const address = name in process.env ? null : getenv(Buffer.from(`${name}\0`));
    const value = address ? String(new CString(address)) : "";
    if (address && redact(value) !== value) Buffer.from(toArrayBuffer(address, 0, Buffer.byteLength(value))).fill("*");
  }
}

/** Makes a spawn function default to the minimal environment, as `ctx.spawn` has it. */
function withMinimalEnvironment<Spawn>(spawn: Spawn): Spawn {
  const start = spawn as (...parameters: unknown[]) => unknown;
  const withEnvironment = (options: unknown): object => {
    const given = isObject(options) ? options : {};
    return { ...given, env: given.env ?? getMinimalEnvironment() };
  };
  return ((first: unknown, options: unknown) =>
    Array.isArray(first) ? start(first, withEnvironment(options)) : start(withEnvironment(first))) as Spawn;
}

/**
 * Many libraries listen for uncaught errors in order to log them and exit. An error thrown by such a listener ends
 * the process, and our `process.exit` throws, so each one that is added from now on is wrapped.
 */
function guardErrorListeners(): void {
  const guards = new WeakMap<Listener, Listener>();
  const createGuard =
    (listener: Listener): Listener =>
    async (...values) => {
      try {
        // A listener that exits from a timer would otherwise hear of its own refused exit, again and again.
        if (!(values[0] instanceof ExitRefusedError)) await listener.apply(process, values);
      } catch (error) {
        log("a module's error listener failed", error);
      }
    };
  for (const method of LISTENER_METHODS) {
    const original: Listener = Reflect.get(process, method);
    Reflect.set(process, method, (event: unknown, listener: Listener) => {
      const guard = ERROR_EVENTS.includes(event) && guards.getOrInsertComputed(listener, createGuard);
      return original.call(process, event, guard || listener);
    });
  }
}

let confined = false;

/** Prepares the process for the owner's modules. It guards against carelessness, and is no sandbox. */
export function confineModules(): void {
  if (confined) return;
  const libc = openLibc();
  divertStdout(libc);
  eraseDeletedSecrets(libc);
  Bun.spawn = withMinimalEnvironment(Bun.spawn);
  Bun.spawnSync = withMinimalEnvironment(Bun.spawnSync);
  guardErrorListeners();
  process.exit = () => {
    throw new ExitRefusedError("a module may not call process.exit");
  };
  confined = true;
}
