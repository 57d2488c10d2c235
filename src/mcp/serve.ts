import { log, registerSecret } from "../base/log.ts";
import type { Home } from "../config/home.ts";
import { loadConfig } from "../config/load.ts";
import { moveKeysToConfig } from "../config/providers.ts";
import { checkSharedDirs } from "../files/tools.ts";
import { type Identity, isRevoked, TOKEN_VARIABLE } from "../policy/tokens.ts";
import { openStore } from "../store/database.ts";
import { DEFAULT_TOKEN_NAME } from "../store/token-files.ts";
import { exit, killAllGroups, stopAllGroups } from "../tools/processes/groups.ts";
import { loadMachine } from "../turn/run-turns.ts";
import { type ConnectionOptions, connect } from "./server.ts";
import { createServices } from "./services.ts";
import { queueConsole, stdoutSink } from "./stdio/outbox.ts";
import { createTransport } from "./stdio/transport.ts";

/** We promise to exit within two seconds, and some clients follow a signal with SIGKILL after half of one. */
const EOF_DEADLINE_MS = 1500;
const SIGNAL_DEADLINE_MS = 200;
/** By now the handshake is over, and the first prompt is usually still to come. */
const PREPARE_DELAY_MS = 50;

/** Does, while the server is idle, what would otherwise delay the first turn. */
async function prepareForFirstTurn(): Promise<void> {
  await (await loadMachine()).rehearse();
  Bun.gc(true);
}

/** The server process, from a proven token to its exit. */
export async function serve(home: Home, identity: Identity, options: ConnectionOptions): Promise<void> {
  const { token, clientId, name } = identity;
  registerSecret(token);
  delete process.env[TOKEN_VARIABLE];
  process.chdir("/");
  const sink = stdoutSink();

  const config = loadConfig(home);
  checkSharedDirs(config.shared_dirs);
  moveKeysToConfig(config);
  const store = await openStore(home);
  const services = createServices(home, config, store, { client_id: clientId, client: name });

  const diagnostics = queueConsole();
  // An owner's module may throw from a timer or leave a promise unhandled. That must not end other turns.
  process.on("uncaughtException", (error) => log("an uncaught exception", error));
  process.on("unhandledRejection", (error) => log("an unhandled rejection", error));

  function mayServe(): boolean {
    if (!isRevoked(home, identity)) return true;
    log(`the token ${name ?? DEFAULT_TOKEN_NAME} was revoked, so this server exits.`);
    return false;
  }

  const transport = createTransport(Bun.stdin.stream(), sink, mayServe);
  const connection = await connect(services, identity, transport, options);
  setTimeout(prepareForFirstTurn, PREPARE_DELAY_MS).unref();

  async function shutDown(grace: boolean): Promise<never> {
    if (!grace) killAllGroups();
    try {
      const closed = connection.close(grace).then(stopAllGroups).then(diagnostics.emptied);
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
