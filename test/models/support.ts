import { parseConfig } from "../../src/config/load.ts";
import { findAgent } from "../../src/models/agents.ts";
import { createCompatCache } from "../../src/models/compat.ts";
import { findModelLimits } from "../../src/models/limits.ts";
import { requestStep } from "../../src/models/step.ts";

/**
 * A provider on loopback. `answer` gets each request as `{ path, query, headers, body }`. `probes` keeps those that ask
 * whether it is Ollama, and `requests` the others.
 */
export function startProvider(answer, { tls } = {}) {
  const [requests, probes] = [[], []];
  const server = Bun.serve({
    hostname: "127.0.0.1",
    port: 0,
    tls,
    async fetch(http) {
      const { pathname: path, search: query } = new URL(http.url);
      const request = { path, query, headers: http.headers, body: await http.json().catch(() => undefined) };
      (path.endsWith("/api/version") ? probes : requests).push(request);
      return (await answer(request)) ?? new Response("404 page not found", { status: 404 });
    },
  });
  return {
    requests,
    probes,
    port: server.port,
    origin: server.url.origin,
    [Symbol.dispose]: () => void server.stop(true),
  };
}

/** An agent without a turn around it. Each `step` sends one request, and returns its outcome and its limits. */
export function createAgent(base_url: string, { provider = {}, agent = {}, ...sections } = {}) {
  const file = {
    providers: { p: { base_url, ...provider } },
    agents: { main: { model: "p/test", ...agent } },
    ...sections,
  };
  const config = parseConfig(JSON.stringify(file), "config.json");
  const { signal } = new AbortController();
  const target = { config, compatCache: createCompatCache(), agent: findAgent(config, "main"), sessionId: "s", signal };
  return {
    async step({ tools = [], messages = [{ id: 1, role: "user", text: "go" }] } = {}) {
      const limits = await findModelLimits(target);
      if (limits.kind !== "limits") return limits;
      const seen = { streamed: "", usage: undefined };
      const onText = (text) => {
        seen.streamed += text;
      };
      const onUsage = (usage) => {
        seen.usage = usage;
      };
      return { ...(await requestStep(target, { limits, messages, tools, onText, onUsage })), limits, ...seen };
    },
  };
}

export const LOOK = { name: "look", description: "Looks.", inputSchema: { type: "object" } };

/** An image of one pixel. */
export const PNG = Buffer.from(
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==",
  "base64",
);
