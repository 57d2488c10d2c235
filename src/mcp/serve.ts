import type { Home } from "../config/home.ts";
import { loadConfig } from "../config/load.ts";
import { keepSecret, log } from "../config/log.ts";
import { takeKeys } from "../config/providers.ts";
import { openStore } from "../store/database.ts";
import { dismissAllGroups, exit, killAllGroups } from "../tools/processes.ts";
import { createRuntime } from "../tools/runtime.ts";
import { stdoutSink } from "./outbox.ts";
import { connect } from "./server.ts";
import { queueConsole } from "./stderr.ts";
import { clientIdOf, TOKEN_VARIABLE } from "./token.ts";
import { createTransport } from "./transport.ts";

type ServeOptions = { lenient: boolean; resultBytes: number };

/** We promise to exit within two seconds, and some clients follow a signal with SIGKILL after half of one. */
const EOF_DEADLINE_MS = 1500;
const SIGNAL_DEADLINE_MS = 200;

/** The server process, from a proven token to its exit. */
export async function serve(home: Home, token: string, { lenient, resultBytes }: ServeOptions): Promise<void> {
  keepSecret(token);
  delete process.env[TOKEN_VARIABLE];
  process.chdir("/");
  const sink = stdoutSink();

  const config = loadConfig(home);
  takeKeys(config);
  const store = await openStore(home, token);
  const runtime = await createRuntime({ home, config, store, clientId: clientIdOf(token), resultBytes });

  const diagnostics = queueConsole();
  // An owner's module may throw from a timer or leave a promise unhandled. Other turns are not to blame.
  process.on("uncaughtException", (error) => log("an uncaught exception", error));
  process.on("unhandledRejection", (error) => log("an unhandled rejection", error));

  const transport = createTransport(Bun.stdin.stream(), sink);
  const connection = await connect(runtime, transport, { lenient });

  async function shutDown(grace: boolean): Promise<never> {
    if (!grace) killAllGroups();
    try {
      const closed = connection.close(grace).then(dismissAllGroups).then(diagnostics.emptied);
      await Promise.race([closed, Bun.sleep(grace ? EOF_DEADLINE_MS : SIGNAL_DEADLINE_MS)]);
      killAllGroups();
      store.close();
    } finally {
      exit(0);
    }
  }

  for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => shutDown(false));
  await transport.ended;
  await shutDown(true);
}
