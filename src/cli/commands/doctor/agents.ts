import { asObject } from "../../../base/json.ts";
import type { ServerConnection } from "../../../clients/launch.ts";
import type { Config } from "../../../config/schema.ts";
import { type Agent, findAgent } from "../../../models/agents.ts";
import { lookUpModel } from "../../../models/catalogue.ts";
import { createCompatCache } from "../../../models/compat.ts";
import { asCount } from "../../../models/fields.ts";
import { queryServer } from "../../../models/http.ts";
import { findModelLimits, type ModelLimits } from "../../../models/limits.ts";
import type { Store } from "../../../store/database.ts";
import type { Finding } from "../../output.ts";
import { tryAgent } from "../../trial.ts";

const PROBE_TIMEOUT_MS = 5000;

const WINDOW_SOURCES: Record<ModelLimits["windowSource"], string> = {
  server: "from its server",
  config: "from context_window",
  catalogue: "from the catalogue",
  assumed: "assumed, and only to decide when to summarise",
};

const formatWindowCommand = ({ name }: Agent, tokens: number | "<tokens>"): string =>
  `\`openprogram config set ${/^[\w-]+$/.test(name) ? `agents.${name}` : `'agents."${name}"'`}.context_window ${tokens}\``;

/** The rates are those of a short request, as some models charge more for a long one. */
async function describePrice(agent: Agent, { compat }: ModelLimits): Promise<string> {
  const input = await lookUpModel(compat.vendor, agent, { input_tokens: 1000 });
  const output = await lookUpModel(compat.vendor, agent, { output_tokens: 1000 });
  if (!input || !output) return "Price: not listed, so an answer has a cost only if the provider states one.";
  const format = (cost: number): string => `$${Number((cost * 1000).toPrecision(4))}`;
  return `Price: ${format(input.cost)} in and ${format(output.cost)} out for a million tokens, from the catalogue.`;
}

function checkOllama(agent: Agent, { contextWindow, windowSource }: ModelLimits): string | undefined {
  const fix = formatWindowCommand(agent, "<tokens>");
  if (agent.context_window && contextWindow < agent.context_window)
    return `Ollama gives it only ${contextWindow} tokens of its context_window. Lower that with ${fix}.`;
  if (windowSource === "server" && contextWindow <= 8192)
    return `Ollama runs it with a window of only ${contextWindow} tokens. Ask for more with ${fix}.`;
  return undefined;
}

async function checkLlamaCpp(agent: Agent, limits: ModelLimits, signal: AbortSignal): Promise<string | undefined> {
  if (limits.compat.vendor || limits.compat.api !== "openai-compatible") return undefined;
  const props = await queryServer(agent.provider, "/props", { signal });
  const window = asCount(asObject(props?.default_generation_settings).n_ctx);
  if (!window || window >= limits.contextWindow) return undefined;
  const fix = formatWindowCommand(agent, window);
  return `llama.cpp runs with a window of ${window} tokens, not ${limits.contextWindow}. Run ${fix}, or start it with a larger -c.`;
}

/** Finds what one short prompt cannot show: the window and the price, and a fix if a local server's window is small. */
async function describeModel(config: Config, agent: Agent): Promise<{ facts?: string; fix?: string }> {
  const signal = AbortSignal.timeout(PROBE_TIMEOUT_MS);
  const target = { config, agent, signal, compatCache: createCompatCache(), sessionId: "" };
  const limits = await findModelLimits(target).catch((error: unknown) => {
    if (!signal.aborted) throw error;
  });
  if (limits?.kind !== "limits") return {};
  const window = `Window: ${limits.contextWindow.toLocaleString("en")} tokens, ${WINDOW_SOURCES[limits.windowSource]}.`;
  const isOllama = limits.compat.api === "ollama";
  const fix = isOllama ? checkOllama(agent, limits) : await checkLlamaCpp(agent, limits, signal);
  return { facts: `${window}\n${await describePrice(agent, limits)}`, fix };
}

export async function checkAgent(
  config: Config,
  store: Store,
  server: ServerConnection,
  name: string,
): Promise<Finding> {
  const model = config.agents[name]?.model;
  // A server that only shares tools is a complete installation.
  if (!model && name === "main" && config.mcp_server.exposed_tools.length > 0)
    return ["note", "agent", "main has no model, so prompts fail. Run `openprogram init --model <provider>/<model>`."];
  const { failed, text } = await tryAgent(store, server, name);
  const agent = findAgent(config, name);
  const { facts, fix } = "kind" in agent ? {} : await describeModel(config, agent);
  const lines = [`${name}: ${failed ? text : `${model} answers.`}`, facts, fix];
  return [failed ? "failed" : fix ? "note" : "ok", "agent", lines.filter(Boolean).join("\n")];
}
