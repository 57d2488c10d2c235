import { expect } from "bun:test";
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { PassThrough } from "node:stream";
import { describeHome } from "../../src/config/home.ts";
import { loadConfig } from "../../src/config/load.ts";
import { connect } from "../../src/mcp/server.ts";
import { createServices } from "../../src/mcp/services.ts";
import { createTransport } from "../../src/mcp/stdio/transport.ts";
import { authenticate, createToken } from "../../src/policy/tokens.ts";
import { readAudit } from "../../src/store/audit.ts";
import { openStore } from "../../src/store/database.ts";
import { createFeed } from "./feed.ts";
import { startModel } from "./model.ts";
import { createPeer } from "./peer.ts";

export const MAIN = join(import.meta.dir, "../../src/main.ts");
export const OPENPROGRAM = [process.execPath, "--no-env-file", "--config=/dev/null", "--no-install", "run", MAIN];
export const API_KEY = "sk-test-0123456789";

/** The source of a module with one harmless tool. `body` is that of `execute(args, ctx)`. */
export function tool(body: string, fields: object = {}) {
  const labels = {
    description: "A test tool.",
    inputSchema: { type: "object" },
    capability: "reply",
    readOnly: true,
    ...fields,
  };
  return (name: string) =>
    `export default { ...${JSON.stringify({ name, ...labels })}, async execute(args, ctx) { ${body} } };`;
}

/**
 * A throwaway installation with a token and a loopback model, for `await using`.
 * `tools` become modules, and are exposed along with `expose`. Disposal asserts that no server wrote noise to stdout.
 */
export function createSite({ config = {}, tools = {}, expose = [] } = {}) {
  const root = realpathSync(mkdtempSync(join(tmpdir(), "openprogram-test-")));
  const home = describeHome(join(root, "state"));
  const token = createToken(home);
  const model = startModel();
  const env = {
    HOME: root,
    PATH: "/usr/bin:/bin",
    OPENPROGRAM_HOME: home.directory,
    BUN_RUNTIME_TRANSPILER_CACHE_PATH: "0",
  };
  const peers = [];

  const site = {
    root,
    home,
    token,
    model,
    env,

    /** Writes config.json: the loopback model as `main`, and `overrides` in place of whole sections. */
    configure(overrides: object) {
      const sections = {
        providers: { local: { type: "openai-compatible", base_url: model.url, api_key: API_KEY } },
        agents: { main: { model: "local/test" } },
        memory: { semantic: false },
        mcp_server: { exposed_tools: [...Object.keys(tools), ...expose] },
      };
      writeFileSync(home.config, JSON.stringify({ ...sections, ...overrides }, null, 2), { mode: 0o600 });
    },

    /** Runs one of the owner's commands. */
    async cli(...args: string[]) {
      const child = Bun.spawn([...OPENPROGRAM, ...args], { env, cwd: root, stderr: "pipe" });
      const [stdout, stderr, code] = await Promise.all([child.stdout.text(), child.stderr.text(), child.exited]);
      return { stdout, stderr, code };
    },

    /** Starts the real server process, and says nothing to it. */
    launch({ flags = [], variables = {} } = {}) {
      const child = Bun.spawn([...OPENPROGRAM, "mcp", "serve", ...flags], {
        env: { ...env, OPENPROGRAM_MCP_TOKEN: token, ...variables },
        cwd: root,
        stdio: ["pipe", "pipe", "pipe"],
      });
      const peer = createPeer(
        (text) => void Promise.all([child.stdin.write(text), child.stdin.flush()]).catch(() => {}),
      );
      const log = createFeed<string>();
      const pump = async (stream, take) => {
        for await (const text of stream.pipeThrough(new TextDecoderStream())) take(text);
      };
      const exited = Promise.all([child.exited, pump(child.stdout, peer.receive), pump(child.stderr, log.push)]).then(
        ([code]) => code,
      );
      const stderr = () => log.items.join("");
      const process = {
        child,
        exited,
        stderr,
        /** Waits until stderr holds this. */
        logged: (text: string) => log.first(() => stderr().includes(text)),
        /** Ends its input, and gives its exit code. */
        close() {
          if (!child.killed) child.stdin.end();
          return exited;
        },
      };
      peers.push(Object.assign(peer, process));
      return peer;
    },

    /** The real server process, initialized. */
    async spawn(...flags: string[]) {
      const peer = site.launch({ flags });
      await peer.initialize();
      return peer;
    },

    /** The same server inside the test's process: far quicker, where the process itself is not the point. */
    async embed(options = {}) {
      const defaults = { lenient: false, resultBytes: 1024 * 1024, waitSeconds: 0 };
      const store = await openStore(home);
      const identity = authenticate(home, token);
      const services = createServices(home, loadConfig(home), store, { client_id: identity.clientId });
      const input = new PassThrough();
      const peer = createPeer((text) => input.write(text));
      let backlog: Promise<void>;
      const sink = (line: string) => peer.receive(line) ?? backlog;
      /** After the next line the client reads no more, until the returned function is called. */
      function pauseReading() {
        const { promise, resolve } = Promise.withResolvers<void>();
        backlog = promise;
        return resolve;
      }
      const connection = await connect(services, identity, createTransport(input, sink), {
        ...defaults,
        ...options,
      });
      let closed: Promise<void>;
      const close = () => (closed ??= connection.close(false).then(store.close));
      peers.push(Object.assign(peer, { services, close, pauseReading }));
      await peer.initialize();
      return peer;
    },

    /** Runs `work(store)` in a write of its own. */
    async withStore(work) {
      const store = await openStore(home);
      return store.write(() => work(store)).finally(store.close);
    },

    /** The audit records, or those of one event. */
    audit: (event?: string) =>
      site.withStore((store) =>
        readAudit(store, { limit: -1 }).records.filter((record) => !event || record.event === event),
      ),

    async [Symbol.asyncDispose]() {
      await Promise.all(peers.map((peer) => peer.close()));
      model.stop();
      rmSync(root, { recursive: true, force: true });
      expect(peers.flatMap((peer) => peer.noise)).toEqual([]);
    },
  };

  site.configure(config);
  for (const [name, source] of Object.entries(tools)) {
    mkdirSync(home.tools, { recursive: true, mode: 0o700 });
    writeFileSync(join(home.tools, `${name}.ts`), typeof source === "function" ? source(name) : source);
  }
  return site;
}
